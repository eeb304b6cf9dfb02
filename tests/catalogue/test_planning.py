import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acceptance_pipeline import Limits
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.profile import profile_names
from acceptance_pipeline.catalogue.registry import Catalogue
from tests.examples import CLOCK, FAULTS, acting

V2 = {
    "schema_version": "2.0",
    "id": "panel",
    "intended_use": "A test.",
    "profile": {"id": "panel", "version": "1"},
    "artifact_format": "usd-local-v1",
    "allowed_dependencies": [],
    "evidence_sources": [],
    "packs": {"motion.timing": {"version": "1.0.0"}},
    "checks": [{**CLOCK, "required": True}],
}
FROM_TABLE = {**CLOCK, "parameters": {"duration_s": {"column": "Length s"}, "tolerance_s": 0}}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owner")

    def run(contract, table="", name="chair"):
        (folder / "contract.json").write_text(json.dumps(contract))
        (folder / "items.csv").write_text(table)
        return Planner(folder / "contract.json", "owner", Limits(), FAULTS).plan(name)

    return run


def test_the_short_form_fills_in_ids_and_gates(plan):
    nameless = {key: value for key, value in CLOCK.items() if key != "id"}
    checks = plan({"checks": [nameless, acting("note", stage="note", required=True)]}).checks
    assert [(each.id, each.required) for each in checks] == [
        ("motion.timing.clock", True),
        ("note", False),
    ]


def test_include_adds_a_profile_and_advisory_ungates_it(plan):
    checks = plan({"include": ["usd-delivery-baseline"], "advisory": ["usd.*", "nv.*"]}).checks
    assert len(checks) == 27
    assert {each.id.partition(".")[0] for each in checks if each.required} == {"audit"}


@pytest.mark.parametrize(
    ("contract", "named"),
    [
        ({"cheks": []}, "cheks is not a known field. Did you mean checks?"),
        ({"checks": [{**CLOCK, "requierd": True}]}, "Did you mean required?"),
        ({"checks": []}, "nothing gates"),
        ({"checks": [CLOCK], "advisory": ["*"]}, "nothing gates"),
        ({"checks": [acting("a", stage="note")]}, "nothing gates"),
        ({"checks": [CLOCK], "advisory": ["clok"]}, "Did you mean clock?"),
        ({"checks": [CLOCK, CLOCK]}, "used twice"),
        ({"checks": [{**CLOCK, "id": "core.mine"}]}, "reserved"),
        ({"checks": [CLOCK, acting("b", after=["clok"])]}, "Did you mean clock?"),
        ({"checks": [acting("a", after=["b"]), acting("b", after=["a"])]}, "cycle"),
        ({"checks": [acting("a", stage="note"), acting("b", after=["a"])]}, "only reports"),
        ({"include": ["usd-baseline"]}, "Did you mean usd-delivery-baseline?"),
        ({"checks": [CLOCK], "candidate": "../x.usda"}, "stays inside"),
        ({**V2, "schema_version": "1.0"}, "not supported"),
        ({**V2, "checks": [CLOCK]}, "checks[0].required is missing"),
        ({**V2, "packs": {}}, "packs must list exactly"),
        ([], "must hold a mapping"),
    ],
)
def test_an_invalid_contract_is_refused_whole(plan, contract, named):
    assert named in plan(contract).refusal.reason


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"pack": "motion.timeing"}, "Did you mean motion.timing?"),
        ({"check": "clok"}, "Did you mean clock?"),
        ({"pack": "brief.four-job"}, "not supported"),
        ({"pack": "example.budget"}, "--allow-pack example.budget"),
        ({"parameters": {"duration": 2, "tolerance_s": 0}}, "Did you mean duration_s?"),
        ({"parameters": {"duration_s": True, "tolerance_s": 0}}, "duration_s"),
        ({"parameters": FROM_TABLE["parameters"]}, "there is no table"),
    ],
)
def test_a_bad_check_is_that_checks_error(plan, change, named):
    good, bad = plan({"checks": [CLOCK, {**CLOCK, "id": "bad", **change}]}).checks
    assert good.refusal is None
    assert bad.refusal.status == "ERROR"
    assert named in bad.refusal.reason


@pytest.mark.parametrize(
    ("pin", "named"),
    [({"version": "9.9.9"}, "known versions"), ({"version": "1.0.0", "sha256": "0"}, "Remove it")],
)
def test_pack_pins(plan, pin, named):
    assert plan(V2).checks[0].refusal is None
    assert named in plan({**V2, "packs": {"motion.timing": pin}}).checks[0].refusal.reason


def test_a_delivery_takes_its_values_from_its_row(plan):
    contract = {"table": "items.csv", "checks": [FROM_TABLE]}
    table = "Props;\nNAME;Length (s)\nChair ;2,5\nlamp;tall\nrug;\n"
    assert plan(contract, table).checks[0].parameters["duration_s"] == 2.5
    refusals = {
        name: plan(contract, table, name).checks[0].refusal for name in ("lamp", "rug", "x")
    }
    assert [each.status for each in refusals.values()] == ["ERROR", "UNKNOWN", "UNKNOWN"]
    assert "items.csv, row 4" in refusals["lamp"].reason
    assert "row 6: 'LAMP' repeats row 4" in plan(contract, table + "LAMP;1").refusal.reason


def test_when_skips_other_names(plan):
    contract = {"checks": [{**CLOCK, "when": {"name": "door-*"}}]}
    assert plan(contract, name="Door-7").skipped == ()
    assert plan(contract, name="chair").skipped == ("clock",)


@pytest.mark.parametrize("name", profile_names())
def test_built_in_profiles_are_valid(name):
    checks = Planner.of_profile(name).plan("any").checks
    assert checks
    assert [each.refusal for each in checks if each.refusal] == []


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["column", "select", "name", "path", "x"]), inner)
    ),
    max_leaves=6,
)


@st.composite
def contracts(draw):
    pack, check = draw(st.sampled_from(list(Catalogue())))
    fields = st.sampled_from([*check.parameters.model_fields, "other"])
    entry = {
        "pack": pack.name,
        "check": check.name,
        "parameters": draw(st.dictionaries(fields, JSON)),
    }
    entry |= draw(st.dictionaries(st.sampled_from(["id", "after", "when"]), JSON, max_size=1))
    top = st.sampled_from(["table", "include", "advisory", "candidate", "packs", "schema_version"])
    return {"checks": [entry], **draw(st.dictionaries(top, JSON, max_size=1))}


@settings(max_examples=400)
@given(contract=contracts())
def test_any_contract_is_planned_or_refused_with_a_reason(plan, contract):
    planned = plan(contract)
    assert planned.refusal or planned.skipped or all(c.stage or c.refusal for c in planned.checks)
    assert planned.model_validate_json(planned.model_dump_json()) == planned


def test_declarations_load_without_the_heavy_libraries():
    code = (
        "import sys; from acceptance_pipeline.catalogue.description import reference_page;"
        "reference_page(); print({'pxr', 'mujoco', 'numpy', 'dagster'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", [[], "props/door", ["lid", "door-*.USDZ"], "door-*, lid-*"])
def test_a_when_that_can_match_no_name_is_refused(plan, name):
    contract = {"checks": [CLOCK, {**CLOCK, "id": "doors", "when": {"name": name}}]}
    assert "when: doors" in plan(contract, name="door-1").refusal.reason
