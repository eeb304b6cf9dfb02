"""What OpenUSD plays of a converted model, against the specification's own formulas."""

import DracoPy
import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdShade
from scipy.spatial.transform import Rotation

from acceptance_pipeline.fixtures.gltf_builder import BOX_TRIANGLES, GltfBuilder
from acceptance_pipeline.scene.bones import all_bones
from acceptance_pipeline.scene.drawn import DrawnScene
from tests.intake.gltf.models import UNIT_BOX, KeyedModel, placed, rigged, textured_box

KINDS = ["LINEAR", "STEP", "CUBICSPLINE"]


def drawn(scene, path="/", code=0):
    (surface,) = DrawnScene(scene).beneath(path)
    return surface.world(code)


def with_primitive(model, primitive, **node):
    model.add("nodes", mesh=model.add("meshes", primitives=[primitive]), **node)
    return model


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_skins_morphs_and_what_rides_a_joint_between_keys(converted, seed, kind):
    model, drawn_at = rigged(seed, kind)
    scene = converted(model)
    surfaces = {each.prim.GetParent().GetName(): each for each in DrawnScene(scene).beneath()}
    for time in np.random.default_rng(seed).uniform(-0.1, 2.1, 40):
        for name, points in drawn_at(time).items():
            error = abs(surfaces[name].points_m(time * 24)[0] - points).max()
            assert error < (1e-3 if kind == "CUBICSPLINE" else 1e-5)
    bones = [bone.joint for bone in all_bones(scene)]
    assert bones == ["hips", "hips/node_2", "hips/node_2/hand", "hips/rig_tail"]


@pytest.mark.parametrize("path", ["translation", "rotation", "scale"])
@pytest.mark.parametrize("seed", range(4))
def test_a_cubics_stated_error_bounds_its_value_and_its_rate(converted, seed, path):
    model = KeyedModel()
    node = model.builder.box("Part", (0, 0, 0), (1, 1, 1))
    model.animate_randomly(np.random.default_rng(seed), node, path, "CUBICSPLINE")
    scene = converted(model.builder)
    part = UsdGeom.Xformable(scene.prim("/root/Part"))
    (keyed,) = (op.GetAttr() for op in part.GetOrderedXformOps() if op.GetNumTimeSamples())
    stated = keyed.GetCustomDataByKey("acceptance:error")
    times = np.linspace(*model.keys[node, path][0][[0, -1]], 1500)
    played = [np.array(part.GetLocalTransformation(time * 24)).T for time in times]
    gaps = np.array(played) - [model.world(node, time) for time in times]
    # A matrix's norm is the furthest that it moves a point at a distance of 1.
    error = np.linalg.norm(gaps, 2, axis=(1, 2)).max()
    rate = np.linalg.norm(np.diff(gaps, axis=0), 2, axis=(1, 2)).max() / (times[1] - times[0])
    assert stated["value"] / 50 < error <= stated["value"] + 1e-6
    assert rate <= stated["rate"] + (stated["value"] * 40 if path == "rotation" else 0)


@pytest.mark.parametrize("axis", [(0, 1, 0), (0.6, 0.8, 0)])
def test_small_turns_about_the_identity_are_not_misread(converted, axis):
    model = KeyedModel()
    node = model.builder.box("Door", (0, 0, 0), (1, 1, 1))
    turns = Rotation.from_rotvec(np.outer([-0.25, 0.25, 0.6, 179, 300], axis), degrees=True)
    model.animate(node, "rotation", np.arange(5), turns.as_quat(), "LINEAR")
    scene = converted(model.builder)
    for time in np.linspace(0, 4, 41):
        wanted = placed(model.world(node, time), UNIT_BOX)
        assert drawn(scene, code=time * 24).points == pytest.approx(wanted, abs=1e-6)


def test_a_step_falls_on_its_frame_and_the_range_runs_from_first_key_to_last(converted):
    model = GltfBuilder()
    node = model.box("Marker", (0, 0, 0), (1, 1, 1))
    model.animate(node, "translation", np.array([1, 11, 20]) / 30, np.eye(3), "STEP")
    scene = converted(model)
    clock = scene.clock()
    assert (clock.start_code, clock.end_code, clock.codes_per_s) == (1, 20, 30)
    corners = [drawn(scene, code=code).points[0].tolist() for code in (10.999, 11, 20)]
    assert corners == np.eye(3).tolist()


def test_a_sparse_accessor_replaces_elements_of_a_view_or_of_zeros(converted):
    for has_view in (True, False):
        model = GltfBuilder()
        primitive = model.primitive(UNIT_BOX, BOX_TRIANGLES)
        accessor = model.document["accessors"][0]
        accessor["sparse"] = {
            "count": 2,
            "indices": {"bufferView": model.view(bytes([1, 6])), "componentType": 5121},
            "values": {"bufferView": model.view(np.arange(6, dtype="<f4").tobytes())},
        }
        if not has_view:
            del accessor["bufferView"]
        wanted = UNIT_BOX * has_view
        wanted[[1, 6]] = [(0, 1, 2), (3, 4, 5)]
        assert drawn(converted(with_primitive(model, primitive))).points.tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("dtype", "stored", "meant"),
    [
        ("i1", (-128, 127, 64), (-1, 1, 64 / 127)),
        ("u1", (0, 255, 51), (0, 1, 0.2)),
        ("i2", (-32768, 32767, -100), (-1, 1, -100 / 32767)),
        ("u2", (0, 65535, 13107), (0, 1, 0.2)),
    ],
)
def test_normalised_integers_in_an_interleaved_view(converted, dtype, stored, meant):
    model = GltfBuilder()
    position = model.accessor([(7, *stored)] * 3, dtype, normalized=True)
    size = int(dtype[1])
    model.document["accessors"][position].update(type="VEC3", byteOffset=size)
    model.document["bufferViews"][0]["byteStride"] = 4 * size
    scene = converted(with_primitive(model, {"attributes": {"POSITION": position}}))
    assert drawn(scene).points == pytest.approx(np.array([meant] * 3))


@pytest.mark.parametrize(
    ("mode", "triangles"),
    [(5, [[0, 1, 2], [1, 3, 2], [2, 3, 4]]), (6, [[0, 1, 2], [0, 2, 3], [0, 3, 4]])],
)
def test_strips_and_fans(converted, mode, triangles):
    model = GltfBuilder()
    primitive = {"attributes": {"POSITION": model.accessor(UNIT_BOX[:5])}, "mode": mode}
    assert drawn(converted(with_primitive(model, primitive))).triangles.tolist() == triangles


def test_draco_is_decoded(converted):
    model = GltfBuilder()
    primitive = model.primitive(UNIT_BOX * 2, BOX_TRIANGLES)
    for accessor in model.document["accessors"]:
        del accessor["bufferView"]
    packed = model.view(DracoPy.encode(UNIT_BOX * 2.0, BOX_TRIANGLES, quantization_bits=16))
    draco = {"bufferView": packed, "attributes": {"POSITION": 0}}
    primitive["extensions"] = {"KHR_draco_mesh_compression": draco}
    mesh = drawn(converted(with_primitive(model, primitive)))
    volume = np.linalg.det(mesh.points[mesh.triangles]).sum() / 6
    assert volume == pytest.approx(8, rel=1e-3)


def test_a_mesh_of_several_nodes_and_of_instances(converted):
    model = textured_box(GltfBuilder())
    quarter = Rotation.from_euler("y", 90, degrees=True).as_quat()
    attributes = {
        "TRANSLATION": model.accessor([(0, 0, 0), (5, 0, 0)]),
        "ROTATION": model.accessor([(0, 0, 0, 1), quarter]),
        "SCALE": model.accessor([(1, 1, 1), (2, 1, 1)]),
    }
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    model.add("nodes", name="Many", mesh=0, translation=[0, 3, 0], extensions=instancing)
    scene = converted(model)
    (many,) = DrawnScene(scene).beneath("/root/Many")
    second = many.points_m(0)[1]
    assert [*second.min(axis=0), *second.max(axis=0)] == pytest.approx(
        [5, 3, -2, 6, 4, 0], abs=1e-5
    )
    bound, _ = UsdShade.MaterialBindingAPI(many.prim.GetChild("Oak")).ComputeBoundMaterial()
    assert bound.GetPath() == "/root/_materials/Oak"


@pytest.mark.parametrize(
    ("camera", "seen"),
    [
        ({"yfov": 0.8, "aspectRatio": 1.5}, (1 / (1.5 * np.tan(0.4)) / 4, 2 / np.tan(0.4) / 4)),
        ({"xmag": 2, "ymag": 5}, (1 / 2, 2 / 5)),
    ],
)
def test_a_camera_projects_as_the_specification_has_it(converted, camera, seen):
    model, kind = GltfBuilder(), "perspective" if "yfov" in camera else "orthographic"
    model.box("Subject", (0, 0, 0), (1, 1, 1))
    lens = model.add("cameras", type=kind, **{kind: {**camera, "znear": 0.1, "zfar": 50}})
    model.add("nodes", name="Eye", camera=lens, translation=[0, 0, 4])
    scene = converted(model)
    frustum = UsdGeom.Camera(scene.prim("/root/Eye")).GetCamera(Usd.TimeCode(0)).frustum
    projection = frustum.ComputeViewMatrix() * frustum.ComputeProjectionMatrix()
    assert tuple(projection.Transform((1, 2, 0)))[:2] == pytest.approx(seen, rel=1e-5)


def test_a_texture_transform_reaches_the_same_texel(converted):
    model = textured_box(GltfBuilder())
    moved = {"offset": [0.1, 0.2], "rotation": 0.7, "scale": [2, 3]}
    model.document["materials"][1]["normalTexture"]["extensions"] = {"KHR_texture_transform": moved}
    scene = converted(model)
    shader = UsdShade.Shader(scene.prim("/root/_materials/Oak/normalTexture_transform"))
    scale, degrees, shift = (shader.GetInput(n).Get() for n in ("scale", "rotation", "translation"))
    st = np.array(scene.prim("/root/Crate_001/mesh_0").GetAttribute("primvars:st").Get())[8:]
    anticlockwise = Rotation.from_euler("z", degrees, degrees=True).as_matrix()[:2, :2]
    s, t = ((st * scale) @ anticlockwise.T + shift).T
    turn = np.array([[np.cos(0.7), np.sin(0.7)], [-np.sin(0.7), np.cos(0.7)]])
    wanted = (UNIT_BOX[:, :2] * (2, 3)) @ turn.T + (0.1, 0.2)
    assert np.column_stack([s, 1 - t]) == pytest.approx(wanted, abs=1e-5)


def test_a_character_is_a_skel_root_and_the_rest_of_the_scene_is_not(converted):
    builder, _ = rigged(0, "LINEAR")
    nodes = {node.get("name"): number for number, node in enumerate(builder.document["nodes"])}
    builder.document["nodes"][nodes["Hero"]]["children"].append(nodes["Body"])
    builder.box("Floor", (0, 0, 0), (1, 1, 1))
    roots = [prim for prim in converted(builder).prims() if prim.GetTypeName() == "SkelRoot"]
    assert [prim.GetPath() for prim in roots] == ["/root/Hero"]
