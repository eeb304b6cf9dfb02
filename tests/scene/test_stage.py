import gc

import pytest
from pxr import Sdf, UsdGeom

from acceptance_pipeline.scene.stage import Scene
from tests.scene.stages import box, new_stage, text


def scene_of_a_box(folder):
    stage = new_stage()
    box(stage, "/W/M")
    (folder / "scene.usda").write_text(text(stage))
    return Scene(folder, "scene.usda")


def furthest_m(scene):
    return scene.drawn.beneath()[0].points_m(0).max()


def test_a_supposed_or_scratch_scene_has_surfaces_of_its_own(tmp_path):
    scene = scene_of_a_box(tmp_path)
    assert furthest_m(scene) == 1
    assert furthest_m(scene.supposing(meters=0.01)) == pytest.approx(0.01)
    scratch = scene.scratch_copy()
    UsdGeom.Xformable(scratch.prim("/W/M")).AddScaleOp().Set((3, 3, 3))
    assert furthest_m(scratch) == 3
    assert furthest_m(scene) == 1


def test_its_surfaces_do_not_keep_a_dropped_scene_open(tmp_path):
    gc.disable()
    try:
        assert furthest_m(scene_of_a_box(tmp_path)) == 1
        assert not Sdf.Layer.Find(str(tmp_path / "scene.usda"))
    finally:
        gc.enable()
