import json

import pytest

from acceptance_pipeline import UsageError
from acceptance_pipeline.authoring.inspection.delivery import inspect
from acceptance_pipeline.fixtures.ramp import ramp
from tests.authoring.doors import HEADER, box, door
from tests.authoring.scenes import crank_files
from tests.office import program


def test_the_command_lists_parts_with_their_paths_and_sizes(deliver):
    delivery = deliver(door())
    said = program("acceptance", "inspect", delivery).stdout
    assert "/root/Door: 0.9 × 0.08 × 2.1 m, 24 triangles, moves" in said
    assert "2 s: frames 1 to 49, at 24 a second" in said
    assert "usd-delivery-baseline, asset-health" in said
    scene = json.loads(program("acceptance", "inspect", delivery, "--json").stdout)["scene"]
    assert (scene["height_m"], scene["triangles"]) == (2.2, 36)


def test_long_lists_are_cut_and_counted(deliver):
    boxes = "\n".join(box(f"Box{row}", (row, 0, 0), (row + 0.5, 1, 1)) for row in range(50))
    parts = inspect(deliver(f'{HEADER}def Xform "root" {{\n{boxes}\n}}\n')).scene.parts
    assert (parts.count, len(parts.first)) == (50, 20)


def test_bodies_bring_the_profile_for_props(deliver):
    contents = inspect(deliver(ramp(0.65)))
    assert contents.scene.bodies.first == ("/World/Block",)
    assert "sim-ready-prop" in contents.profiles


def test_what_is_absent_or_unstated_is_said(deliver):
    files = crank_files()
    del files["maps/paint.png"]
    assert "paint.png" in inspect(deliver(files)).problems.first[0]
    unitless = inspect(deliver(door().replace("metersPerUnit = 1", ""))).scene
    assert unitless.size_m is None
    assert "metersPerUnit" in unitless.lacks[0]


def test_what_cannot_be_read_is_refused(deliver):
    with pytest.raises(UsageError, match=r"scene\.usda"):
        inspect(deliver("not a layer"))
