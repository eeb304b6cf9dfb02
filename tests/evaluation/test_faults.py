import json

import pytest

from acceptance_pipeline import Cause, Verdict
from acceptance_pipeline.contract.quantities import compared
from tests.evaluation.scenes import cube, entry, height, world

CART = """def Cube "Cart"
{
    double3 xformOp:translate.timeSamples = {101: (0, 0, 0), 136: (0, 0, 0), 137: (1, 0, 0)}
    uniform token[] xformOpOrder = ["xformOp:translate"]
}"""


def test_a_moment_has_the_producers_frame_number(judge):
    speed = entry("it", "motion.path/speed", path="/World/Cart", max_m_s=1)
    evidence = judge(world(CART), {"checks": [speed]})
    fault = evidence.result.check("it").evidence.faults[0]
    assert 136 <= fault.frame <= 137
    assert fault.frame == pytest.approx(101 + 24 * fault.at_s, abs=0.01)
    stored = json.loads((evidence.folder / "result.json").read_text())["checks"][-1]["evidence"]
    assert None not in stored["faults"][0].values()


@pytest.mark.parametrize(("size", "cause"), [(1, Cause.RENAMED), (2, None)])
def test_a_prim_was_renamed_only_if_its_near_miss_passes(judge, size, cause):
    result = judge(world(cube("Door_001", size)), {"checks": [height("/World/Door")]}).result
    assert result.verdict is Verdict.REJECT
    (fault,) = result.check("height").evidence.faults
    assert (fault.subject, fault.cause) == ("/World/Door", cause)
    assert "/World/Door_001" in fault.finding


def test_a_pass_has_no_faults_and_a_refused_delivery_has_one(judge):
    contract = {"checks": [height("/World/Door")]}
    assert not judge(world(cube("Door")), contract).result.check("height").evidence.faults
    result = judge("not a layer", contract).result
    assert [len(record.evidence.faults) for record in result.checks] == [1, 0]


@pytest.mark.parametrize(
    ("observed", "limit", "unit", "expected"),
    [
        (0.0701234, 0.0005, "m", ("70.1 mm", "0.5 mm")),
        (2.10004, 2.1, "m", ("2.10004 m", "2.1 m")),
        (0.98723, 0.01, "m", ("987 mm", "10 mm")),
        (4.74e-6, 0.02, "m", ("0.00474 mm", "20 mm")),
        (6e-13, 0.005, "m", ("0 mm", "5 mm")),
        (91.26, 90, "deg", ("91.3°", "90°")),
        (0, 0, "m", ("0 m", "0 m")),
    ],
)
def test_a_value_and_its_limit_share_a_unit_and_differ(observed, limit, unit, expected):
    assert compared(observed, limit, unit) == expected


@pytest.mark.parametrize("op", ["double xformOp:spin = 1", "double xformOp:translate = 1"])
def test_a_slip_in_a_transform_is_named_by_any_check(judge, op):
    name = op.split()[1]
    scene = world(f'def Cube "Box"\n{{\n{op}\nuniform token[] xformOpOrder = ["{name}"]\n}}')
    checks = [height("/World/Box"), entry("size", "geometry.asset/size", height_m=[1, 3])]
    for record in judge(scene, {"checks": checks}).result.checks[1:]:
        assert record.status == "UNKNOWN"
        assert name in record.reason
