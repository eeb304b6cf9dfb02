import pytest
import usd_validation_nvidia as nvidia
from pxr import Usd, UsdValidation

from acceptance_pipeline import Limits
from tests.rules.scenes import (
    BASELINE,
    STAGE,
    image,
    painted,
    prim,
    scene,
    translated,
    triangle,
)

OPENUSD, NVIDIA = "openusd/validators", "nvidia.asset-validator/rules"
NESTED = prim("Cube", "Outer", prim("Cube", "Inner"))
NESTING = "usdGeomValidators:EncapsulationChecker"
MISSING = "usdUtilsValidators:MissingReferenceValidator"


def test_the_baseline_accepts_a_sound_scene_and_counts_each_rules_subjects(judge):
    result = judge({"scene.usda": painted(), "maps/wood.png": image()}, BASELINE).result
    subjects = {check.id: check.evidence.subjects for check in result.checks[1:]}
    assert result.verdict == "ACCEPT_FOR_USE"
    assert len(subjects) == 27
    assert (subjects["nv.00"], subjects["usd.11"], subjects["audit.textures"]) == (1, 4, 1)
    assert {check.id for check in result.checks if check.nothing_to_assess} == {
        *("usd.04", "usd.05", "usd.08", "usd.09", "usd.10"),
        *("usd.13", "usd.14", "usd.15", "usd.16", "audit.authored_motion"),
    }


def test_the_baseline_does_not_accept_a_scene_without_geometry(judge):
    assert judge(scene(), BASELINE).result.verdict == "INSUFFICIENT_EVIDENCE"


def test_a_validator_of_prims_finds_a_fault_inside_an_instance(run_check):
    files = {
        "scene.usda": scene(
            prim("", "Copy", metadata="instanceable = true\nreferences = @a.usda@")
        ),
        "a.usda": scene(NESTED),
    }
    record = run_check(files, OPENUSD, validators=[NESTING])
    assert (record.status, record.evidence.subjects) == ("FAIL", 2)
    assert "/World/Copy/Outer/Inner" in record.reason


def test_a_negative_mass_is_found_and_bodies_are_counted(run_check):
    schemas = 'apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]'
    body = prim("Cube", "Body", "float physics:mass = -1", metadata=schemas)
    record = run_check(scene(body, triangle()), NVIDIA, rules=["MassChecker", "RigidBodyChecker"])
    assert record.status == "FAIL"
    assert record.evidence.observations["subjects_by_rule"]["RigidBodyChecker"] == 1


@pytest.mark.parametrize(
    ("check", "parameters", "meant"),
    [
        (OPENUSD, {"validators": [NESTING, "usdGeomValidators:SubsetFamily"]}, "SubsetFamilies"),
        (OPENUSD, {"validators": ["EncapsulationChecker"]}, NESTING),
        (NVIDIA, {"rules": ["ExtentChecker"]}, "ExtentsChecker"),
    ],
)
def test_a_misspelt_name_is_an_error_that_suggests_the_nearest(run_check, check, parameters, meant):
    record = run_check(scene(triangle()), check, **parameters)
    assert (record.status, record.evidence.action) == ("ERROR", "fix_contract")
    assert f"{meant}?" in record.reason


@pytest.mark.parametrize(("strict", "status"), [(False, "PASS"), (True, "FAIL")])
def test_a_warning_fails_only_when_asked(run_check, strict, status):
    flat = scene(triangle(indices="0, 1, 1"))
    record = run_check(flat, NVIDIA, rules=["ZeroAreaFaceChecker"], warnings_as_failures=strict)
    assert record.status == status
    assert "zero area" in record.reason


@pytest.mark.parametrize(
    ("mesh", "status"),
    [(triangle(normal="(0, 0, -1)"), "FAIL"), (triangle(indices="0, 1, 9"), "ERROR")],
)
def test_nvidias_error_is_a_failure_unless_the_rule_crashed(run_check, mesh, status):
    record = run_check(scene(mesh), NVIDIA, rules=["NormalsWindingsChecker"])
    assert record.status == status
    assert "/World/Panel" in record.reason


@pytest.mark.parametrize(
    ("asset", "status", "mention"),
    [("Walnut.mdl", "UNKNOWN", "MDL"), ("./Maps/Wood.png", "FAIL", "maps/wood.png")],
)
def test_an_unresolved_file_is_explained(run_check, asset, status, mention):
    files = {"scene.usda": painted(f"asset inputs:file = @{asset}@"), "maps/wood.png": image()}
    record = run_check(files, OPENUSD, validators=[MISSING])
    assert record.status == status
    assert mention in record.reason


def test_findings_are_those_of_nvidias_own_engine(judge, deliver):
    folder = deliver(
        scene(
            triangle("Flipped", normal="(0, 0, -1)"),
            triangle("Long", normal="(0, 0, 2)"),
            triangle("Flat", indices="0, 1, 1"),
            triangle("Loose", "rel material:binding = </World/Gone>"),
            prim("Mesh", "Empty", 'uniform token subdivisionScheme = "none"'),
        )
    )
    table = judge(folder, BASELINE).table("rule_findings")
    ours = {row for row in table.select("rule", "prim", "message").rows() if ":" not in row[0]}
    engine = nvidia.ValidationEngine(init_rules=False, variants=False)
    for name in {rule for rule, _, _ in ours}:
        engine.enable_rule(getattr(nvidia, name))
    issues = engine.validate(Usd.Stage.Open(str(folder / "scene.usda"))).issues
    assert len(engine.enabled_rules) == 7
    assert ours == {(i.rule.__name__, str(i.at.path), i.message.strip()) for i in issues}


def every_rule():
    validators = UsdValidation.ValidationRegistry().GetAllValidatorMetadata()
    names = [rule.__name__ for rule in nvidia.CategoryRuleRegistry().rules]
    native = {"validators": sorted(entry.name for entry in validators)}
    return {
        "checks": [
            {"id": "usd", "pack": "openusd", "check": "validators", "parameters": native},
            {
                "id": "nv",
                "pack": "nvidia.asset-validator",
                "check": "rules",
                "parameters": {"rules": sorted(names)},
            },
        ]
    }


def test_every_rule_runs_and_says_the_same_in_any_folder(judge):
    text = painted().replace(STAGE, "")
    first, second = (judge(text, every_rule()) for _ in range(2))
    findings = first.table("rule_findings")
    assert [check.status for check in first.result.checks[1:]] == ["FAIL", "FAIL"]
    assert findings.equals(second.table("rule_findings"))
    assert not findings["message"].str.contains("0x|/files/|/tmp/").any()


@pytest.mark.parametrize("in_sublayer", [True, False])
def test_a_zero_clock_rate_hangs_no_rule(judge, in_sublayer):
    moving = triangle(
        "Panel",
        translated(".timeSamples = {0: (0, 0, 0), 9: (1, 0, 0)}"),
        "float3 xformOp:scale.timeSamples = {0: (1, 1, 1), 9: (2, 2, 2)}",
        metadata='apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]',
    ).replace("points = [", "points.timeSamples = {0: [(0, 0, 0)], 9: [", 1)
    moving = moving.replace("(0, 1, 0)]", "(0, 1, 0)]}", 1)
    zero = f"{STAGE}\ntimeCodesPerSecond = 0"
    files = {"scene.usda": scene(moving, metadata=zero)}
    if in_sublayer:
        root = scene(metadata=f"{zero}\nsubLayers = [@keys.usda@]")
        files = {"scene.usda": root, "keys.usda": scene(moving)}
    result = judge(files, {**BASELINE, **every_rule()}, limits=Limits(check_timeout_s=30)).result
    assert not [check.reason for check in result.checks if check.status == "ERROR"]
    assert result.check("nv.00").status == ("UNKNOWN" if in_sublayer else "FAIL")
    assert "timeCodesPerSecond is 0" in result.check("audit.authored_motion").reason


def test_many_findings_fill_the_table_and_not_the_result(judge):
    bare = (prim("Mesh", f"Part{index}") for index in range(1500))
    rules = {"rules": ["ValidateTopologyChecker", "ExtentsChecker"]}
    entry = {"id": "it", "pack": "nvidia.asset-validator", "check": "rules", "parameters": rules}
    evidence = judge(scene(*bare), {"checks": [entry]})
    rows = evidence.table("rule_findings").select("rule", "prim").rows()
    record = evidence.result.check("it")
    assert len(rows) == 3000
    assert rows == sorted(rows)
    assert [group["count"] for group in record.evidence.observations["groups"]] == [1500, 1500]
    assert "1,499 more like it and 1,500 other findings" in record.reason
    assert (evidence.folder / "result.json").stat().st_size < 30_000


def test_each_finding_is_a_fault_with_its_file_and_a_fix(judge):
    files = {
        "scene.usda": scene(prim("", "Copy", metadata="references = @a.usda@")),
        "a.usda": scene(NESTED),
    }
    (fault,) = judge(files, BASELINE).result.check("usd.03").evidence.faults
    assert (fault.authored.file, fault.authored.property) == ("a.usda", "/World/Outer/Inner")
    assert fault.fix.startswith("Move /World/Copy/Outer/Inner out of")


@pytest.mark.parametrize(
    ("binding", "verdict"),
    [
        ("material:binding = None", "ACCEPT_FOR_USE"),
        ("material:binding:collection:a = None", "REJECT"),
    ],
)
def test_a_binding_of_none_is_no_fault(judge, binding, verdict):
    panel = triangle("Panel", f"rel {binding}", metadata='apiSchemas = ["MaterialBindingAPI"]')
    assert judge(scene(panel), BASELINE).result.verdict == verdict


def test_a_mesh_of_loose_points_does_not_crash_the_rule_on_windings(run_check):
    outline = """#usda 1.0
def Mesh "Circle" {
    int[] faceVertexCounts = []
    int[] faceVertexIndices = []
    normal3f[] normals = [] (interpolation = "faceVarying")
    point3f[] points = [(0, 1, 0), (1, 0, 0), (0, -1, 0)]
}"""
    rules = ["NormalsWindingsChecker"]
    assert run_check(outline, "nvidia.asset-validator/rules", rules=rules).status == "PASS"
