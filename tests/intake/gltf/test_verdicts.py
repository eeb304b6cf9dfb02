import base64
import json

import numpy as np
import pytest

from acceptance_pipeline import Limits, Stage, evaluate
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.fixtures.cabinet import LANES, cabinet
from acceptance_pipeline.fixtures.gltf_builder import BOX_TRIANGLES, GltfBuilder
from acceptance_pipeline.store.store import Store
from tests.intake.gltf.models import UNIT_BOX, rigged, textured_box
from tests.rules.scenes import image

DRAWER = {"select": "prims", "match": "*/Drawer"}
SIZE = {"id": "size", "pack": "geometry.asset", "check": "size", "parameters": {"height_m": [0, 2]}}


def speed(most):
    parameters = {"path": DRAWER, "max_m_s": most}
    return {"id": "speed", "pack": "motion.path", "check": "speed", "parameters": parameters}


@pytest.fixture
def by_default(deliver):
    return lambda files: evaluate(deliver(files)).result


def test_a_sound_model_is_gated_by_asset_health_and_its_conversion_is_recorded(by_default):
    model = textured_box(GltfBuilder())
    model.document["extensionsUsed"] = ["KHR_lights_punctual"]
    result = by_default({"crate.glb": model.glb()})
    conversion = result.identity.conversion
    assert (result.verdict, result.contract_id) == ("ACCEPT_FOR_USE", "asset-health-v1")
    assert (conversion.format, conversion.source) == ("glTF", "crate.glb")
    assert result.identity.candidate.files == result.identity.input_files
    assert conversion.losses[0].text in result.coverage.unchecked


def test_primitives_are_joined_so_that_the_whole_is_closed(run_check):
    files = {"a.glb": textured_box(GltfBuilder()).glb()}
    assert run_check(files, "geometry.asset/meshes", closed=True).status == "PASS"


def test_faults_are_told_in_the_producers_terms(by_default):
    model = textured_box(GltfBuilder(), has_uvs=False)
    record = by_default({"crate.glb": model.glb()}).check("materials.wiring")
    authored = record.evidence.faults[0].authored
    assert record.status == "FAIL"
    assert 'In crate.glb, Crate_001 is "Crate.001".' in record.reason
    assert (authored.file, authored.property) == ("crate.glb", "meshes[0]")
    assert "usdc" not in record.model_dump_json()


@pytest.mark.parametrize(
    ("scale", "order", "verdict"), [(-1, 1, "ACCEPT_FOR_USE"), (1, -1, "REJECT")]
)
def test_a_mirror_is_no_fault_and_inside_out_is(by_default, scale, order, verdict):
    model = GltfBuilder()
    mesh = model.add("meshes", primitives=[model.primitive(UNIT_BOX, BOX_TRIANGLES[:, ::order])])
    model.add("nodes", mesh=mesh, scale=[scale, 1, 1])
    assert by_default({"a.glb": model.glb()}).verdict == verdict


def test_a_damaged_embedded_texture_fails_with_no_contract(by_default):
    model = textured_box(GltfBuilder(), content=image()[:-200])
    record = by_default({"a.glb": model.glb()}).check("scene.audit.textures")
    assert (record.status, "a.glb[image_0_oak.png]" in record.reason) == ("FAIL", True)


@pytest.mark.parametrize(
    ("buffer", "picture", "verdict", "named"),
    [
        ("my%20data.bin", "../maps/oak.png", "ACCEPT_FOR_USE", "Passed"),
        ("{embedded}", "../maps/oak.png", "ACCEPT_FOR_USE", "Passed"),
        ("gone.bin", "../maps/oak.png", "INSUFFICIENT_EVIDENCE", "gone.bin"),
        ("my%20data.bin", "gone.png", "INSUFFICIENT_EVIDENCE", "gone.png"),
        ("..%2F..%2Fdata.bin", "../maps/oak.png", "EVALUATION_ERROR", "outside the delivery"),
        ("my%20data.bin", "C:/oak.png", "EVALUATION_ERROR", "absolute path"),
    ],
)
def test_files_that_a_model_names(by_default, buffer, picture, verdict, named):
    model = textured_box(GltfBuilder(), uri=picture)
    embedded = "data:application/octet-stream;base64," + base64.b64encode(model.binary).decode()
    document = json.dumps(model.completed(uri=buffer.format(embedded=embedded)))
    files = {"a/a.gltf": document, "a/my data.bin": bytes(model.binary), "maps/oak.png": image()}
    result = by_default(files)
    assert (result.verdict, named in result.summary()) == (verdict, True), result.summary()


def test_a_required_extension_that_is_not_decoded_is_unknown(by_default):
    model = textured_box(GltfBuilder())
    model.document["extensionsRequired"] = ["EXT_meshopt_compression"]
    result = by_default({"a.glb": model.glb()})
    assert result.verdict == "INSUFFICIENT_EVIDENCE"
    assert "EXT_meshopt_compression" in result.summary()


@pytest.mark.parametrize(("second", "status"), [("Drawer", "UNKNOWN"), ("Lid", "PASS")])
def test_animations_play_together_unless_two_move_one_node(judge, second, status):
    model = GltfBuilder()
    nodes = {name: model.box(name, (0, 0, 0), (1, 1, 1)) for name in ("Drawer", "Lid")}
    for clip, name in (("Open", "Drawer"), ("Shut", second)):
        model.add("animations", name=clip, channels=[], samplers=[])
        model.animate(nodes[name], "translation", (0, 1), np.eye(3)[:2])
    contract = {"include": ["asset-health"], "checks": [speed(2), SIZE]}
    result = judge({"a.glb": model.glb()}, contract).result
    assert {check.id for check in result.checks if check.status != "PASS"} <= {"speed"}
    assert result.check("speed").status == status
    assert ("Open, Shut each move Drawer" in result.summary()) == (status == "UNKNOWN")


@pytest.mark.parametrize(
    ("most", "statuses"),
    [
        (0.23, ["PASS"]),
        (0.224999, ["UNKNOWN", "FAIL"]),
        (0.225001, ["UNKNOWN", "PASS"]),
        (0.22, ["FAIL"]),
    ],
)
def test_a_proof_carries_the_error_of_a_resampled_cubic(judge, most, statuses):
    """The drawer peaks at 1.5 times its mean of 0.15 m/s; its straight pieces, a little under."""
    result = judge({"a.glb": cabinet()}, {"checks": [speed(most)]}).result
    assert result.check("speed").status in statuses


@pytest.mark.parametrize("delivery", LANES[0].deliveries, ids=lambda delivery: delivery.name)
def test_the_demos_cabinets(tmp_path, delivery):
    delivery.write(tmp_path)
    assert evaluate(tmp_path, LANES[0].contract).verdict == delivery.expected


def test_a_model_with_no_animation_is_said_to_have_none(judge):
    model = GltfBuilder()
    model.box("Drawer", (0, 0, 0), (1, 1, 1))
    record = judge({"a.glb": model.glb()}, {"checks": [speed(1)]}).result.check("speed")
    assert (record.status, "a.glb has no animation" in record.reason) == ("UNKNOWN", True)


def eased(*values):
    """Cubic keys with flat tangents."""
    return np.stack([np.zeros_like(values), values, np.zeros_like(values)], axis=1)


@pytest.mark.parametrize(
    ("sign", "path", "status"), [(-1, "/", "FAIL"), (-1, "/root/B", "PASS"), (1, "/", "PASS")]
)
def test_a_cubic_whose_quaternion_changes_sign_wraps(run_check, sign, path, status):
    model = GltfBuilder()
    keys = eased((0, 0.6, 0, 0.8), sign * np.array((0, 0.8, 0, 0.6)))
    spinner, _ = (model.box(name, (0, 0, 0), (1, 1, 1)) for name in "AB")
    model.animate(spinner, "rotation", (0, 1 / 24), keys, "CUBICSPLINE")
    record = run_check({"a.glb": model.glb()}, "motion.keys/wraps", path=path)
    assert record.status == status
    for fault in record.evidence.faults:
        assert fault.observed == pytest.approx(360 - 2 * np.degrees(np.arccos(0.96)), abs=0.01)
        assert "animations[0].samplers[0]" in fault.finding
        assert "from frame 0 to frame 1" in fault.finding


def test_a_joint_wraps_too(run_check):
    builder, _ = rigged(0, "LINEAR")
    tail = [node.get("name") for node in builder.document["nodes"]].index("rig:tail")
    keys = eased((0, 0.6, 0, 0.8), (0, -0.8, 0, -0.6))
    builder.animate(tail, "rotation", (0, 1 / 24), keys, "CUBICSPLINE")
    (fault,) = run_check({"a.glb": builder.glb()}, "motion.keys/wraps").evidence.faults
    assert fault.subject == "/root/Hero/Skeleton/hips/rig_tail"


def test_checks_that_sample_carry_the_error_of_a_cubic(judge):
    """It sinks 0.5 m and slides 1 m in one frame, which 32 straight pieces follow to 0.8 mm."""
    model = GltfBuilder()
    model.box("Floor", (-9, -9, -9), (9, 0, 9))
    keys = eased((0, 0, 0), (1, -0.5, 0))
    model.animate(
        model.box("A", (0, 0, 0), (1, 1, 1)), "translation", (0, 1 / 24), keys, "CUBICSPLINE"
    )
    checks = []
    for spare_m in (-0.01, 0.0003, 0.01):
        depth = {"a": "/root/A", "b": "/root/Floor", "max_depth_m": 0.5 + spare_m}
        slide = {"path": "/root/A", "ground": "/root/Floor", "max_slide_m": 1 + spare_m}
        checks += [
            {"pack": "geometry.contact", "check": "penetration", "parameters": depth},
            {"pack": "motion.contact", "check": "planted", "parameters": slide},
        ]
    checks = [{"id": f"c{number}", **check} for number, check in enumerate(checks)]
    result = judge({"a.glb": model.glb()}, {"checks": checks}).result
    statuses = [result.check(check["id"]).status for check in checks]
    assert statuses == ["FAIL", "FAIL", "UNKNOWN", "UNKNOWN", "PASS", "PASS"]


@pytest.mark.parametrize(
    ("check", "more"),
    [("range", {"range_deg": [0, 90.01]}), ("turns", {"turns": 0.25, "tolerance_deg": 0.01})],
)
def test_a_cubic_about_one_axis_keeps_its_error(run_check, check, more):
    model = GltfBuilder()
    keys = eased((0, 0, 0, 1), (0, 0.5**0.5, 0, 0.5**0.5))
    model.animate(
        model.box("A", (0, 0, 0), (1, 1, 1)), "rotation", (0, 1 / 24), keys, "CUBICSPLINE"
    )
    files = {"a.glb": model.glb()}
    record = run_check(files, f"motion.pose/{check}", path="/root/A", axis_world="up", **more)
    assert record.evidence.code == "within_margin"


def test_an_eased_door_may_run_from_stop_to_stop(run_check):
    model = GltfBuilder()
    keys = eased((0, 0, 0, 1), (0, 0.5**0.5, 0, 0.5**0.5))
    model.animate(model.box("A", (0, 0, 0), (1, 1, 1)), "rotation", (0, 2), keys, "CUBICSPLINE")
    swing = {"path": "/root/A", "axis_world": "up", "range_deg": [0, 90]}
    assert run_check({"a.glb": model.glb()}, "motion.pose/range", **swing).status == "PASS"


def test_a_model_is_converted_once_for_all_contracts(tmp_path, deliver):
    evaluator = Evaluator(Store(tmp_path / "store"), Limits())
    snapshot, _ = evaluator.take_snapshot(deliver({"a.glb": cabinet()}))
    states = []
    for name in ("asset-health", "usd-delivery-baseline"):
        with evaluator.open(evaluator.request(snapshot, Planner.of_profile(name), "a")) as opened:
            states.append(opened.output(Stage.INPUTS).state)
            assert not opened.output(Stage.RULES).summary.has_error
    assert states == ["measured", "cached"]


def test_weights_that_a_pointer_animates_on_the_mesh_are_not_taken_to_be_still(judge):
    model = GltfBuilder()
    model.animate(model.box("Drawer", (0, 0, 0), (1, 1, 1)), "translation", (0, 1), np.eye(3)[:2])
    pointer = {"KHR_animation_pointer": {"pointer": "/meshes/0/weights"}}
    channel = {"sampler": 0, "target": {"path": "pointer", "extensions": pointer}}
    model.document["animations"][0]["channels"].append(channel)
    record = judge({"a.glb": model.glb()}, {"checks": [speed(9)]}).result.check("speed")
    assert record.evidence.code == "not_read"
