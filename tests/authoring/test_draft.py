import pytest

from acceptance_pipeline import UsageError, Verdict, evaluate
from acceptance_pipeline.authoring.audit.auditor import audit
from acceptance_pipeline.authoring.draft.contract import draft
from acceptance_pipeline.contract.documents import parse_document
from acceptance_pipeline.fixtures.lanes import LANES
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.fixtures.ramp import ramp
from tests.authoring.scenes import crank_files, holes
from tests.examples import GOOD, scene
from tests.office import program


def data_of(drafted):
    assert drafted.verdict is Verdict.ACCEPT, drafted.obstacle
    return parse_document(drafted.text.encode(), "draft.yaml")


def checks_of(drafted):
    return {check["id"]: check for check in data_of(drafted)["checks"]}


def written(drafted, folder):
    (folder / "draft.yaml").write_text(drafted.text)
    return folder / "draft.yaml"


def test_the_command_writes_a_contract_that_tells_the_panel_from_its_faults(deliver, tmp_path):
    delivery, out = deliver(GOOD), tmp_path / "panel.yaml"
    assert program("acceptance", "draft", delivery, "--out", out).returncode == 0
    assert "tolerance_m: 0.01  # CHOOSE" in out.read_text()
    assert evaluate(deliver(panel_scene("rescaled")), out).verdict is Verdict.ACCEPT
    assert evaluate(deliver(panel_scene("excursion")), out).verdict is Verdict.REJECT
    assert holes(audit(delivery, out)) == set()

    again = program("acceptance", "draft", delivery, "--out", out)
    assert (again.returncode, "never overwritten" in again.stderr) == (4, True)


def test_a_straight_move_needs_two_waypoints(deliver):
    path = checks_of(draft(deliver(GOOD)))["panel.path"]["parameters"]
    assert path["waypoints"] == [
        {"elapsed_s": 0, "world_m": [0, 0, 0]},
        {"elapsed_s": 2, "world_m": [1, 0, 0]},
    ]


def test_a_part_that_turns_is_followed_at_a_point_off_its_origin(deliver, tmp_path):
    drafted = draft(deliver(crank_files()))
    follows = checks_of(drafted)["crank.off-origin-path"]
    assert follows["parameters"]["local_point_m"][0] == 0.2
    wrapped = crank_files()
    wrapped["parts/crank.usda"] = wrapped["parts/crank.usda"].replace(b"48: 400", b"48: 40")
    result = evaluate(deliver(wrapped), written(drafted, tmp_path)).result
    assert result.check("crank.off-origin-path").status == "FAIL"


def test_physical_values_are_drafted_as_assumptions(deliver, tmp_path):
    drafted = draft(deliver(ramp(0.65)))
    rows = checks_of(drafted)["physical-values"]["parameters"]["parameters"]
    assert {row["basis"] for row in rows} == {"assumed"}
    assert {row["value"] for row in rows if row["attribute"].endswith("Friction")} == {0.65}
    contract = written(drafted, tmp_path)
    assert evaluate(deliver(ramp(0.7)), contract).verdict is Verdict.REJECT


def test_rules_that_the_scene_fails_are_advisory(deliver):
    drafted = draft(deliver(GOOD.replace('defaultPrim = "World"', "")))
    assert data_of(drafted)["advisory"] == ["usd.01"]


def test_a_range_that_is_no_round_number_of_seconds_is_followed_to_its_end(deliver, tmp_path):
    ntsc = deliver(GOOD.replace("timeCodesPerSecond = 1", "timeCodesPerSecond = 29.97"))
    drafted = draft(ntsc)
    assert checks_of(drafted)["panel.path"]["check"] == "follows"
    assert holes(audit(ntsc, written(drafted, tmp_path))) == set()


def test_a_scene_with_no_clock_says_what_to_author(deliver):
    drafted = draft(deliver(GOOD.replace("timeCodesPerSecond = 1", "")))
    assert "clock" not in checks_of(drafted)
    assert "timeCodesPerSecond" in drafted.text


def test_names_stay_text_and_ids_distinct(deliver):
    mover = """def Xform "{0}" {{ def Cube "Null" {{
        double3 xformOp:translate.timeSamples = {{0: (0, 0, 0), 2: (1, 0, 0)}}
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}
    }}"""
    name = 'yes: "#1"\nadvisory: [clock]'
    drafted = draft(deliver(scene("\n".join(map(mover.format, "AB"))), name=name))
    assert {"null.path", "null.path-2"} <= set(checks_of(drafted))
    assert name in data_of(drafted)["intended_use"]
    assert "clock" not in data_of(drafted).get("advisory", [])


def test_an_absent_file_is_reported_since_no_contract_could_pass(deliver):
    files = crank_files()
    del files["maps/paint.png"]
    drafted = draft(deliver(files))
    assert drafted.verdict is Verdict.INSUFFICIENT
    assert "paint.png" in drafted.obstacle


def test_what_cannot_be_read_is_refused(deliver):
    with pytest.raises(UsageError, match=r"scene.usda"):
        draft(deliver("not a layer"))


@pytest.mark.parametrize("lane", LANES, ids=lambda lane: lane.name)
def test_each_lanes_good_fixture_passes_its_own_draft(lane, tmp_path):
    accepted = [each for each in lane.deliveries if each.expected is Verdict.ACCEPT]
    (accepted or lane.deliveries)[0].write(tmp_path)
    assert checks_of(draft(tmp_path))
