"""`acceptance view` and the evidence's pictures, against pixels that are known by construction."""

import io
import os

import numpy as np
import pytest
from PIL import Image

from acceptance_pipeline import evaluate
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.evaluation import illustrations
from acceptance_pipeline.evaluation.view import view
from acceptance_pipeline.report.gallery import read_gallery
from acceptance_pipeline.scene.pictures.paint import Paint
from acceptance_pipeline.scene.pictures.parts import PaintedPart, within_budget
from acceptance_pipeline.scene.pictures.studio import Studio
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.triangles import TriangleMesh
from tests.office import program
from tests.report.results import Html
from tests.report.scenes import (
    HEAD,
    LEANING_WALL,
    cube,
    middle_px,
    poster,
    stays_at_the_origin,
    where,
)

SIDE_PX = 256
GREEN, BLUE = (0, 0.8, 0), (0, 0, 0.8)


def sides(delivery, **options):
    """The front, side and top views, with the corner that holds the coloured axes blanked."""
    sheet = Image.open(io.BytesIO(view(delivery, size_px=SIDE_PX, **options)))
    corners = (SIDE_PX + 2, 0), (0, SIDE_PX + 2), (SIDE_PX + 2, SIDE_PX + 2)
    views = [sheet.crop((x, y, x + SIDE_PX, y + SIDE_PX)) for x, y in corners]
    for each in views:
        each.paste("white", (0, SIDE_PX - 64, 64, SIDE_PX))
    return views


@pytest.mark.parametrize(
    ("up", "place", "meters"),
    [("Z", (4, 2, 3), 1), ("Y", (4, 3, -2), 0.01), ("Z", (4, 2, 3), None)],
)
def test_the_views_are_unmirrored_and_of_one_scale_far_from_the_origin(deliver, up, place, meters):
    """The blue cube is 4 to the right of the green one, 2 behind it and 3 above."""
    head = HEAD.replace('"Z"', f'"{up}"')
    head = head.replace("metersPerUnit = 1", f"metersPerUnit = {meters}" if meters else "")
    far = np.array([1e7, 0, 0])
    green = cube("Green", tuple((far + place).tolist()), GREEN)
    blue = cube("Blue", tuple((far + 2 * np.array(place)).tolist()), BLUE)
    corner = cube("Corner", tuple(far.tolist()))
    front, side, top = sides(deliver(head + green + blue + corner))
    cube_px = np.sqrt(where(front, "green").sum())
    for picture, expected in ((front, (4, -3)), (side, (2, -3)), (top, (4, -2))):
        offset_px = middle_px(where(picture, "blue")) - middle_px(where(picture, "green"))
        assert offset_px / cube_px == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_a_texture_is_the_right_way_up(deliver, file_format):
    front, _, _ = sides(deliver(poster(file_format)))
    red, green, blue = (middle_px(where(front, each)) for each in ("red", "green", "blue"))
    assert red[0] < SIDE_PX / 2 < green[0]
    assert max(red[1], green[1]) < SIDE_PX / 2 < blue[1]


def test_a_vast_floor_does_not_shrink_the_asset_that_it_cuts(deliver):
    floor = 'def Plane "Floor" {\ndouble width = 200\ndouble length = 200\n}'
    front, _, _ = sides(deliver(HEAD + floor + cube("Sunk", colour=GREEN)))
    assert where(front, "green").mean() > 0.6


def test_a_skin_is_drawn_as_it_is_posed_at_the_time(deliver):
    front, _, _ = sides(deliver(HEAD + LEANING_WALL), time_s=0.5)
    rows, columns = np.nonzero(where(front, "green")[: SIDE_PX // 2])
    assert np.polyfit(-rows, columns, 1)[0] == pytest.approx(0.5 / 2, abs=0.02)


def test_instances_are_drawn_and_what_is_hidden_is_not(deliver):
    instancer = f"""
def PointInstancer "Row" {{
    rel prototypes = </Row/Brick>
    int[] protoIndices = [0, 0, 0, 0]
    point3f[] positions = [(0, 0, 5), (2, 0, 5), (4, 0, 5), (6, 0, 5)]
    int64[] invisibleIds = [2]
    {cube("Brick", colour=GREEN)}
}}"""
    hidden = cube("Ghost", colour=BLUE, more='token visibility = "invisible"')
    guide = cube("Guide", colour=BLUE, more='uniform token purpose = "guide"')
    front, _, _ = sides(deliver(HEAD + instancer + hidden + guide))
    starts = np.flatnonzero(np.diff(where(front, "green").any(axis=0).astype(int)) == 1)
    assert np.diff(starts) / np.diff(starts)[0] == pytest.approx([1, 2], abs=0.05)
    assert not where(front, "blue").any()


def test_a_marked_prim_is_tinted_even_inside_another(deliver):
    delivery = deliver(HEAD + cube("Box", size=2) + cube("Pearl", (0.5, 0, 0.5), size=0.4))
    plain, marked = (np.asarray(sides(delivery, marks=m)[0], int) for m in ([], ["/Pearl"]))
    is_redder = (marked - plain) @ (1, -1, 0) > 25
    assert is_redder.sum() == pytest.approx((SIDE_PX / 1.16 / 5) ** 2, rel=0.1)
    assert middle_px(is_redder) - SIDE_PX / 2 == pytest.approx((55, -55), abs=2)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (HEAD + cube("Door"), {"marks": ["/Dor"]}, "Did you mean Door"),
        (HEAD + cube("Door"), {"marks": ["Door leaf"]}, "no prim path"),
        (HEAD + cube("Door"), {"time_s": 9}, "outside the scene's range"),
        (HEAD + cube("Door"), {"size_px": 9}, "pixels wide"),
        (HEAD, {}, "draws nothing"),
        ("not a scene", {}, "scene.usda"),
        ({"film.mp4": "film"}, {}, "holds no scene"),
    ],
)
def test_what_cannot_be_viewed_says_why(deliver, files, options, message):
    with pytest.raises(UsageError, match=message):
        view(deliver(files), **options)


def test_a_fault_is_shown_at_its_moment_with_its_part_tinted(judge):
    runner = cube("Runner", {101: (0, 0, 0), 125: (8, 0, 0)})
    evidence = judge(HEAD + runner + cube("Post", (2, 0, 0), GREEN), stays_at_the_origin("/Runner"))
    portrait, fault = read_gallery(evidence.folder).views
    assert (portrait.path, fault.check, fault.fault) == ("images/asset.png", "stays", 0)
    assert not where(evidence.folder / portrait.path, "red").any()
    red, green = (middle_px(where(evidence.folder / fault.path, c)) for c in ("red", "green"))
    assert red[0] > green[0] + 50
    assert len(Html(evidence.report).attributes("img", "src")) == 2
    assert evidence.damage() == []


def test_what_cannot_be_drawn_is_named_and_the_rest_is_drawn(deliver):
    broken = """
def Mesh "Torn" {
    int[] faceVertexCounts = [3]
    int[] faceVertexIndices = [0, 1, 9]
    point3f[] points = [(0, 0, 0), (1, nan, 0)]
}
def PointInstancer "Swarm" {
    int[] protoIndices = [3]
}"""
    files = poster() | {"poster.png": b"not a picture"}
    files["scene.usda"] += broken + cube("Sound", (2, 0, 0), GREEN)
    evidence = evaluate(deliver(files))
    notes = Html(evidence.report).sections["replay"]
    assert all(name in notes for name in ("/Torn", "/Swarm", "poster.png"))
    assert where(evidence.folder / "images/asset.png", "green").sum() > 1000


def test_of_too_many_surfaces_those_at_fault_and_the_largest_are_kept(deliver):
    crowd = [cube(f"Box{number}", size=1 + number) for number in range(30)]
    studio = Studio(Scene(deliver(HEAD + "".join(crowd)), "scene.usda"), 4, favoured=["/Box2"])
    assert [each.path for each in studio.surfaces] == ["/Box2", "/Box29", "/Box28", "/Box27"]
    assert studio.notes == ["Only 4 large ones of the 30 surfaces are shown."]


def crash(*_):
    os.abort()


def test_a_crash_while_drawing_costs_no_result(judge, monkeypatch):
    scene, contract = HEAD + cube("Runner"), stays_at_the_origin("/Runner")
    whole = judge(scene, contract)
    monkeypatch.setattr(illustrations, "_ILLUSTRATE", f"{__name__}:crash")
    evidence = judge(scene, contract)
    assert evidence.result.accepted
    assert evidence.result.reproducible() == whole.result.reproducible()
    assert "No picture could be made" in Html(evidence.report).sections["not-established"]


def test_thinning_keeps_to_the_budget_the_shape_and_the_small_parts():
    around, tube = np.meshgrid(*[np.linspace(0, 2 * np.pi, 201)] * 2)
    reach = 1 + 0.2 * np.cos(tube)
    points = np.stack([reach * np.cos(around), reach * np.sin(around), 0.2 * np.sin(tube)], 2)
    first = np.arange(201 * 201).reshape(201, 201)[:-1, :-1].reshape(-1, 1)
    mesh = TriangleMesh(
        points.reshape(-1, 3), np.vstack([np.add(first, (0, 1, 202)), np.add(first, (0, 202, 201))])
    )
    ring = PaintedPart("/Ring", mesh, Paint(np.ones(3)))
    small = PaintedPart("/Small", mesh.only(np.arange(50)), ring.paint)
    crowd = PaintedPart("/Crowd", small.mesh, ring.paint, copies=np.arange(10_000))
    thin, kept, fewer = within_budget([ring, small, crowd], 6000)
    assert kept is small
    assert 1500 < thin.triangle_count <= 3000 and 1500 < fewer.triangle_count <= 3000
    area = np.linalg.norm(thin.mesh.areas(), axis=1).sum()
    assert area == pytest.approx(4 * np.pi**2 * 0.2, rel=0.06)
    np.testing.assert_array_equal(thin.mesh.points, mesh.points[thin.source])


def test_a_fault_of_another_variant_is_drawn_in_that_variant(judge):
    options = """variantSet "look" = {
        "near" {
        }
        "far" {
            double3 xformOp:translate = (3, 0, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"]
            BLUE
        }
    }""".replace("BLUE", cube("Badge", (0, 0, 0.6), BLUE))
    head = 'def Xform "Lamp" (\nvariants = {string look = "near"}\nvariantSets = "look"\n)'
    scene = f"{HEAD}{head} {{{cube('Stem')}{options}\n}}"
    evidence = judge(scene, {**stays_at_the_origin("/Lamp"), "variants": "all"})
    portrait, fault = read_gallery(evidence.folder).views[:2]
    assert not where(evidence.folder / portrait.path, "blue").any()
    assert where(evidence.folder / fault.path, "blue").sum() > 1000


def test_the_command_writes_a_sheet_and_never_into_the_delivery(deliver, tmp_path):
    delivery = deliver(HEAD + cube("Door", colour=GREEN))
    done = program("acceptance", "view", delivery, "--time-s", 1, "--out", tmp_path / "door.png")
    assert done.returncode == 0
    assert Image.open(tmp_path / "door.png").size == (1026, 1026)
    refused = program("acceptance", "view", delivery, "--out", delivery / "door.png")
    assert (refused.returncode, (delivery / "door.png").exists()) == (4, False)
