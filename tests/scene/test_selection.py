from pxr import UsdGeom, UsdPhysics, UsdShade

from acceptance_pipeline.scene.bones import find_bone
from acceptance_pipeline.scene.selection import select
from acceptance_pipeline.scene.stage import Scene
from tests.scene.stages import box, key_joints, move, new_stage, rig, text


def opened(stage, folder):
    (folder / "scene.usda").write_text(text(stage))
    return Scene(folder, "scene.usda")


def test_a_bone_is_selected_by_its_own_path_and_found_by_its_whole_one(tmp_path):
    stage, joints = new_stage(10), ["hips", "hips/footL", "hips/footR"]
    skeleton, animation = rig(stage, joints)
    move(skeleton, {0: (0, 0, 1)})
    key_joints(animation, joints, 0, [(1, 0, 0), (0, 2, 0), (0, -2, 0)])
    scene = opened(stage, tmp_path)
    assert select(scene, "bones", "hips/*", exclude="*R") == ["/W/Rig/Skel/hips/footL"]
    assert find_bone(scene, "/W/Rig/Skel/hips/footL").matrix(0.0)[3].tolist() == [1, 2, 1, 1]
    assert find_bone(scene, "/W/Rig/Skel/footL") is None


def test_prims_are_the_topmost_that_match_and_never_materials(tmp_path):
    stage = new_stage()
    box(stage, "/W/Door_001/DoorShape")
    UsdShade.Material.Define(stage, "/W/Looks/DoorPaint")
    assert select(opened(stage, tmp_path), "prims", "*/Door*") == ["/W/Door_001"]


def test_a_body_welded_to_the_world_through_others_does_not_move(tmp_path):
    stage = new_stage()
    for name in ("Base", "Plate", "Arm", "Tool", "Driven"):
        prim = UsdGeom.Xform.Define(stage, f"/W/{name}").GetPrim()
        UsdPhysics.RigidBodyAPI.Apply(prim).CreateKinematicEnabledAttr(name == "Driven")
    for kind, parent, child in (
        (UsdPhysics.FixedJoint, None, "Base"),
        (UsdPhysics.FixedJoint, "Base", "Plate"),
        (UsdPhysics.RevoluteJoint, "Plate", "Arm"),
        (UsdPhysics.FixedJoint, "Arm", "Tool"),
    ):
        joint = kind.Define(stage, f"/W/To{child}")
        joint.CreateBody0Rel().SetTargets([f"/W/{parent}"] if parent else [])
        joint.CreateBody1Rel().SetTargets([f"/W/{child}"])
    assert select(opened(stage, tmp_path), "moving_bodies") == ["/W/Arm", "/W/Tool"]
