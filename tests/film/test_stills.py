import json
from functools import cache

import numpy as np
import pytest

from acceptance_pipeline.film.picture.container_shape import coverage_of, shape_at
from tests.film.films import contract, encode, png

STATES, VISIBLE, SIZE = (f"film.picture/{name}" for name in ("states", "text_visible", "text_size"))
GROUND, FILL = (20, 20, 20), (240, 200, 120)
TIMELINE = {
    "width": 320,
    "height": 240,
    "fps": 10,
    "ground": "#141414",
    "container": {"cx": 160, "cy": 120},
    "states": [
        {"t": 0, "name": "pill", "w": 120, "h": 40, "r": 999, "fill": "#F0C878"},
        {"t": 1.5, "name": "card", "w": 140, "h": 60, "r": 12, "fill": "#F0C878"},
    ],
}


@cache
def drawn(width, height, radius, text_px=30, centre=(160, 120)):
    """A rounded rectangle from 16 samples a pixel, with a bar of text in the ground's colour."""
    y, x = (np.mgrid[:960, :1280] + 0.5) / 4
    across = np.maximum(abs(x - centre[0]) - width / 2 + radius, 0)
    down = np.maximum(abs(y - centre[1]) - height / 2 + radius, 0)
    coverage = (np.hypot(across, down) <= radius).reshape(240, 4, 320, 4).mean(axis=(1, 3))
    coverage[114:126, 145 : 145 + text_px] = 0
    return (GROUND + coverage[..., None] * np.subtract(FILL, GROUND)).round().astype(np.uint8)


@cache
def film(card):
    return encode([drawn(120, 40, 20)] * 15 + [drawn(*card)] * 15, fps=10)


def morph(card=(140, 60, 12), filmed=None):
    pill, still = png(drawn(120, 40, 20)), png(drawn(*card))
    files = {"film.mp4": film(filmed or card), "timeline.json": json.dumps(TIMELINE)}
    files |= {"stills/states/t_1.300.png": pill, "stills/states/t_2.800.png": still}
    for folder in ("masks_on", "masks_off", "clip_off"):
        files |= {f"stills/{folder}/t_1.000.png": pill, f"stills/{folder}/t_2.500.png": still}
    return files


@pytest.mark.parametrize("size", [(100, 50, 25), (101.5, 63.5, 9), (200, 180, 0), (90, 200, 30)])
def test_a_shape_is_measured_to_a_fraction_of_a_pixel(size):
    centre = (160.25, 119.5)
    shape = shape_at(coverage_of(drawn(*size, centre=centre), GROUND, FILL, True), centre)
    assert (shape.width_px, shape.height_px) == pytest.approx(size[:2], abs=0.1)
    assert shape.radius_px == pytest.approx(size[2], abs=0.6)


def test_true_states_and_whole_text_pass(judge):
    result = judge(morph(), contract(STATES, VISIBLE)).result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert result.check("states").evidence.subjects == 2
    assert result.check("states").evidence.observations["basis"] == "supplied"


@pytest.mark.parametrize(("card", "side"), [((145, 60, 12), "width"), ((140, 60, 17), "radius")])
def test_a_wrong_state_fails(run_check, card, side):
    record = run_check(morph(card), STATES)
    assert record.status == "FAIL"
    assert side in record.reason
    assert record.evidence.measure.observed == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize("filmed", [(143, 60, 12), (60, 200, 12)])
def test_a_right_still_does_not_vouch_for_a_wrong_film(run_check, filmed):
    assert run_check(morph(filmed=filmed), STATES).evidence.code == "still_differs"


def test_a_whole_still_does_not_vouch_for_text_that_the_film_clips(run_check):
    assert run_check(morph(filmed=(140, 60, 12, 22)), VISIBLE).evidence.code == "still_differs"


def test_a_missing_or_broken_still_is_unknown(judge):
    files = morph()
    del files["stills/clip_off/t_2.500.png"]
    files["stills/states/t_1.300.png"] = files["stills/states/t_1.300.png"][:200]
    result = judge(files, contract(STATES, VISIBLE)).result
    assert result.check("states").evidence.code == "still_unreadable"
    assert result.check("text_visible").status == "UNKNOWN"
    assert "stills/clip_off/t_2.500.png" in result.check("text_visible").reason


def test_clipped_text_fails_with_a_picture_of_it(judge):
    files = {**morph(), "stills/clip_off/t_2.500.png": png(drawn(140, 60, 12, 36))}
    evidence = judge(files, contract(VISIBLE))
    found = evidence.result.check("text_visible").evidence
    assert (found.code, found.measure.observed, found.measure.at_s) == ("text_clipped", 72, 2.5)
    assert found.observations["region_px"] == [175, 114, 6, 12]
    assert (evidence.folder / found.observations["images"][0]["path"]).is_file()


@pytest.mark.parametrize(("folder", "status"), [("clip_off", "PASS"), ("masks_off", "FAIL")])
def test_only_the_clip_may_differ_faintly(run_check, folder, status):
    files = {**morph(), f"stills/{folder}/t_2.500.png": png(drawn(140, 60, 12) + 8)}
    assert run_check(files, VISIBLE).status == status


def audited(*entries, scenes=({"name": "in", "end": 1.3}, {"name": "out", "end": 9, "settle": 2})):
    audit = [
        {"t": time_s, "items": sizes and [{"text": "Go", "px": px} for px in sizes]}
        for time_s, sizes in entries
    ]
    return {"timeline.json": json.dumps({"scenes": scenes}), "text-audit.json": json.dumps(audit)}


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (audited((1, [40, 60]), (1.5, [10]), (2, [])), "PASS"),
        (audited((1, [60, 39.9]), (2, None)), "FAIL"),
        (audited((1, [60])), "UNKNOWN"),
        (audited((1, [60]), (2, None)), "UNKNOWN"),
        (audited((1, []), (2, [])), "UNKNOWN"),
        (audited((1, [60]), scenes=[{"settle": 1}, "outro"]), "UNKNOWN"),
    ],
)
def test_text_size_needs_every_settled_time(run_check, files, status):
    assert run_check(files, SIZE, min_px=40).status == status
