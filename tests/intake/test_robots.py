"""URDF and MJCF as deliveries: which files are read, what is refused, and what is said of it."""

import re
from pkgutil import resolve_name
from random import Random

import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.intake.formats.converters import converter_of
from acceptance_pipeline.intake.formats.workspace import Workspace
from tests.robots import (
    arm,
    box_link,
    cube_obj,
    cube_stl,
    inertial,
    link,
    mjcf,
    shape,
    urdf,
    urdf_joint,
)

BALL = '<body name="ball"><freejoint/><geom size="0.1" mass="1"/></body>'
MESH_BODY = '<body name="cube"><freejoint/><geom type="mesh" mesh="cube"/></body>'


def of_mesh(filename, role="collision", *more):
    """With no inertial, a cube of 100 mm weighs 1 kg."""
    return urdf(link("cube", shape(role, f'<mesh filename="{filename}"/>'), *more))


def with_mesh(file, compiler=""):
    return mjcf(MESH_BODY, f'<compiler {compiler}/><asset><mesh file="{file}"/></asset>')


@pytest.fixture
def weigh(judge):
    def run(files, kg=1):
        parameters = {"total_kg": kg, "tolerance_kg": 1e-4}
        check = {"id": "it", "pack": "physics.model", "check": "mass", "parameters": parameters}
        return judge(files, {"checks": [check]}).result

    return run


READABLE = {
    "obj": {"a.urdf": of_mesh("cube.obj"), "cube.obj": cube_obj()},
    "obj with unused normals and a material": {
        "a.urdf": of_mesh("cube.obj"),
        "cube.obj": "mtllib a.mtl\nvn 0 0 1\nvt 0 0\n"
        + cube_obj().replace("f 1 2 4", "f 1/1/1 2/1/1 4/1/1"),
    },
    "stl in capitals": {"a.urdf": of_mesh("CUBE.STL"), "CUBE.STL": cube_stl()},
    "text stl": {"a.urdf": of_mesh("cube.stl"), "cube.stl": cube_stl(as_text=True)},
    "package": {
        "src/arm/urdf/a.urdf": of_mesh("package://parts/meshes/cube.obj"),
        "src/parts/meshes/cube.obj": cube_obj(),
    },
    "the package itself": {
        "urdf/a.urdf": of_mesh("package://arm/meshes/cube.obj"),
        "meshes/cube.obj": cube_obj(),
        "package.xml": "<package/>",
        "urdf/a.urdf.xacro": "<robot/>",
    },
    "a meshdir that the paths already have": {
        "a.urdf": of_mesh("meshes/cube.obj").replace(
            "<link", '<mujoco><compiler meshdir="meshes"/></mujoco><link'
        ),
        "meshes/cube.obj": cube_obj(),
    },
    "no package at all": {"a.urdf": of_mesh("package://cube.obj"), "cube.obj": cube_obj()},
    "blank lines first": {"a.urdf": '\n\n<?xml version="1.0"?>' + urdf(box_link("a", 1, [1] * 3))},
    "utf-16": {"a.urdf": urdf(box_link("Glied_ä", 1, [1] * 3)).encode("utf-16")},
    "inertia on a bare child": {
        "a.urdf": urdf(
            link("base", shape("collision", '<box size="1 1 1"/>')),
            link("base_inertia", inertial(1, (0.1, 0.1, 0.1))),
            urdf_joint("weld", "fixed", "base", "base_inertia"),
        )
    },
    "meshdir": {"a.xml": with_mesh("cube.stl", 'meshdir="assets"'), "assets/cube.stl": cube_stl()},
    "includes": {
        "world.xml": '<mujoco><include file="parts/cube.xml"/></mujoco>',
        "parts/cube.xml": with_mesh("cube.obj"),
        "parts/cube.obj": cube_obj(),
    },
    "attached": {
        "world.xml": mjcf(
            '<attach model="part" body="cube" prefix="my_"/>',
            '<asset><model name="part" file="parts/cube.xml"/></asset>',
        ),
        "parts/cube.xml": with_mesh("cube.obj"),
        "parts/cube.obj": cube_obj(),
    },
    "a sensor's plugin": {
        "a.xml": mjcf(
            BALL,
            '<extension><plugin plugin="x.touch"/></extension>',
            '<sensor><plugin plugin="x.touch"/></sensor>',
        )
    },
}


@pytest.mark.parametrize("files", READABLE.values(), ids=READABLE)
def test_it_is_read_as_it_is_delivered(weigh, files):
    result = weigh(files)
    assert result.accepted, [record.reason for record in result.checks]
    meshes = {path for path in files if path.lower().endswith((".obj", ".stl"))}
    assert meshes <= set(result.identity.candidate.files)


def test_each_object_of_an_obj_is_a_convex_part(weigh):
    files = {"a.urdf": of_mesh("two.obj"), "two.obj": cube_obj((0, 0, 0), (1, 0, 0))}
    assert weigh(files, kg=2).accepted


LEAVING = {
    "mesh above": {"a.urdf": of_mesh("../secret.obj")},
    "absolute mesh": {"a.urdf": of_mesh("{outside}/secret.obj")},
    "file url": {"a.urdf": of_mesh("file://{outside}/secret.obj")},
    "package above": {"a.urdf": of_mesh("package://parts/../../secret.obj"), "parts/x": "x"},
    "no package, above": {"a.urdf": of_mesh("package://..\\secret.obj")},
    "visual": {"a.urdf": of_mesh("../secret.obj", "visual")},
    "include": {"a.xml": '<mujoco><include file="../secret.xml"/></mujoco>'},
    "nested include": {
        "a.xml": '<mujoco><include file="b.xml"/></mujoco>',
        "b.xml": '<mujocoinclude><include file="{outside}/secret.xml"/></mujocoinclude>',
    },
    "meshdir": {"a.xml": with_mesh("secret.obj", 'meshdir=".."')},
    "assetdir": {"a.xml": with_mesh("secret.obj", 'assetdir="{outside}"')},
    "backslashes": {"a.xml": with_mesh("..\\secret.obj")},
    "model": {"a.xml": mjcf(BALL, '<asset><model name="b" file="../secret.xml"/></asset>')},
}


@pytest.mark.parametrize("files", LEAVING.values(), ids=LEAVING)
def test_a_path_that_leaves_the_delivery_is_refused(weigh, deliver, tmp_path, files):
    folder = deliver({path: text.format(outside=tmp_path) for path, text in files.items()})
    for place in (tmp_path, folder.parent):
        (place / "secret.obj").write_text(cube_obj())
        (place / "secret.xml").write_text(mjcf(BALL))
    record = weigh(folder).check("core.input")
    assert (record.status, record.evidence.code) == ("ERROR", "path_outside")


REFUSED = {
    "xacro": ({"a.urdf.xacro": "<robot/>"}, "UNKNOWN", "xacro FILE > robot.urdf"),
    "unexpanded": ({"a.urdf": urdf(link("${prefix}base"))}, "UNKNOWN", "xacro FILE"),
    "plugin": (
        {"a.xml": mjcf(BALL, '<actuator><plugin plugin="mujoco.pid"/></actuator>')},
        "UNKNOWN",
        "No plugin is loaded",
    ),
    "ply": ({"a.urdf": of_mesh("cube.ply"), "cube.ply": "ply"}, "UNKNOWN", "Send it as OBJ or STL"),
    "absent include": ({"a.xml": '<mujoco><include file="b.xml"/></mujoco>'}, "UNKNOWN", "b.xml"),
    "absent mesh": ({"a.xml": with_mesh("cube.stl")}, "UNKNOWN", "cube.stl"),
    "itself": ({"a.xml": '<mujoco><include file="a.xml"/></mujoco>'}, "ERROR", "a second time"),
    "cut short": ({"a.urdf": arm()[:300]}, "ERROR", "a.urdf is not XML, at line"),
    "entity": ({"a.urdf": '<!DOCTYPE r [<!ENTITY a "b">]><robot/>'}, "ERROR", "entity a"),
    "decimal comma": (
        {"a.urdf": arm().replace('value="2"', 'value="2,5"')},
        "ERROR",
        'mass, line 8, has value="2,5"',
    ),
    "damaged mesh": ({"a.urdf": of_mesh("cube.stl"), "cube.stl": bytes(99)}, "ERROR", "cube.stl"),
    "in an include": (
        {
            "a.xml": '<mujoco><include file="b.xml"/></mujoco>',
            "b.xml": mjcf('<geom name="g" sise="1"/>'),
        },
        "ERROR",
        'b.xml, at geom "g", line 4',
    ),
    "too many": (
        {"a.xml": mjcf('<replicate count="9999">' * 2 + '<geom size="1"/>' + "</replicate>" * 2)},
        "ERROR",
        "max_prims",
    ),
    "too deep": ({"a.xml": mjcf("<body>" * 500 + "</body>" * 500)}, "ERROR", "nests over"),
}


@pytest.mark.parametrize(("files", "status", "text"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_read_is_named(weigh, files, status, text):
    record = weigh(files).checks[0]
    assert (record.status, text in record.reason) == (status, True), record.reason
    assert "delivered-" not in record.reason


def test_collada_blocks_the_physics_only_where_it_collides(weigh, run_check):
    solid = shape("collision", '<box size="0.1 0.1 0.1"/>')
    drawn = weigh({"a.urdf": of_mesh("cube.dae", "visual", solid), "cube.dae": "<COLLADA/>"})
    assert drawn.accepted
    assert "cube.dae is COLLADA (DAE). Send it as OBJ or STL" in drawn.model_dump_json()
    files = {"a.urdf": of_mesh("cube.dae", "collision", inertial(1, [1] * 3)), "cube.dae": "x"}
    assert weigh(files).accepted
    for record in (
        run_check(files, "physics.model/inertia"),
        weigh({**files, "a.urdf": of_mesh("cube.dae")}).checks[0],
    ):
        assert (record.status, "cube.dae is COLLADA" in record.reason) == ("UNKNOWN", True)


@pytest.mark.parametrize("heights", ['nrow="2" ncol="2"', 'file="hills.png"'])
def test_terrain_blocks_only_what_could_touch_it(weigh, run_check, heights):
    asset = f'<asset><hfield name="hills" size="1 1 1 1" {heights}/></asset>'
    files = {"a.xml": mjcf(f'<geom type="hfield" hfield="hills"/>{BALL}', asset), "hills.png": "x"}
    assert weigh(files).accepted
    record = run_check(files, "physics.model/colliders", max_overlap_m=0.005)
    assert (record.status, "height field hills" in record.reason) == ("UNKNOWN", True)


def test_a_fault_is_told_in_the_producers_names(run_check):
    record = run_check(
        {"arm.urdf": arm().replace('value="2"', 'value="-2"')}, "physics.model/sanity"
    )
    assert (record.status, "upper-arm" in record.reason) == ("FAIL", True)


@pytest.mark.parametrize(
    "files",
    [
        {"arm.urdf": arm()},
        {"a.urdf": of_mesh("cube.stl", "visual"), "cube.stl": cube_stl()},
        {
            "a.xml": mjcf(
                f'<geom type="plane" size="0 0 1"/>{BALL}<geom type="ellipsoid" size="1 2 3"/>'
            )
        },
    ],
)
def test_the_baseline_finds_nothing_in_what_the_reader_writes(deliver, files):
    result = evaluate(deliver(files)).result
    assert result.accepted, [each.reason for each in result.checks if each.status != "PASS"]


@pytest.mark.parametrize(("effort", "status"), [(12, "PASS"), (0, "FAIL")])
def test_equal_limits_lock_a_joint_unless_all_is_left_at_zero(run_check, effort, status):
    text = arm().replace(
        'lower="-2" upper="2" effort="12"', f'lower="0" upper="0" effort="{effort}"'
    )
    record = run_check({"arm.urdf": text}, "physics.model/drives")
    assert (record.status, record.evidence.subjects) == (status, 1 if effort else 2)


MECHANISM = mjcf(
    '<geom type="plane" size="1 1 1"/><body name="a" pos="0 0 1"><joint name="a" range="-9 9"/>'
    '<geom type="mesh" mesh="cube" contype="2"/><body name="b"><joint name="b" type="slide"/>'
    '<geom size="0.1" rgba="1 0 0 1"/></body></body>',
    '<asset><mesh file="cube.obj"/></asset><contact><exclude body1="a" body2="b"/></contact>',
    '<tendon><fixed name="t"><joint joint="a" coef="1"/></fixed></tendon>',
    '<equality><joint joint1="a" joint2="b"/><connect body1="b" anchor="0 0 0"/></equality>',
    '<actuator><position tendon="t" kp="1"/></actuator>',
)
TRIALS = 900
SLIPS = ("", "0", "-1", "nan", "1e400", "0 0 0", "1,5", "world", "a", "b", "free", "ball", "base")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.urdf", arm(link("tool", shape("visual", '<mesh filename="cube.obj"/>')))),
        ("a.xml", MECHANISM),
    ],
    ids=["urdf", "mjcf"],
)
def test_no_slip_gives_a_traceback(deliver, tmp_path, name, text):
    random, refused = Random(0), 0
    places = list(re.finditer(r'(?<==")[^"]*|<[^<>]*/>| \w+="[^"]*"(?=/)', text))
    for _ in range(TRIALS):
        place = random.choice(places)
        slip = "" if place[0].startswith(("<", " ")) else random.choice(SLIPS)
        damaged = text[: place.start()] + slip + text[place.end() :]
        files = {name: damaged, "cube.obj": cube_obj()}
        try:
            workspace = Workspace(deliver(files), files, name, tmp_path, Limits())
            resolve_name(converter_of(name).convert)(workspace)
        except AcceptanceError:
            refused += 1
    assert 0 < refused < TRIALS
