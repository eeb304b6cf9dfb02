import numpy as np
import pytest
from PIL import Image

from tests.film.films import H264, contract, delivery, encode, glide, grain, tiles, title, tone, wav

SEAM, DETERMINISM = "film.picture/loop_seam", "film.picture/determinism"
FORMAT = "film.picture/format"
LOSSLESS = "-c:v ffv1 -pix_fmt yuv444p"


def pulsing(cycles):
    levels = 128 + 100 * np.sin(2 * np.pi * cycles * (np.arange(40) / 40 + 0.125))
    return np.broadcast_to(levels.round()[:, None, None, None], (40, 96, 160, 3))


@pytest.mark.parametrize(("cycles", "status"), [(1, "PASS"), (0.5, "FAIL")])
def test_the_seam_is_measured_in_grey_levels(run_check, cycles, status):
    frames = pulsing(cycles)
    record = run_check(delivery(encode(frames), loop=True), SEAM)
    assert record.status == status
    seam = abs(frames[0] - frames[-1]).mean()
    assert record.evidence.measure.observed == pytest.approx(seam, abs=1.5)


@pytest.mark.parametrize(("jump_px", "status"), [(0, "PASS"), (20, "FAIL")])
def test_an_encoders_noise_is_no_seam_and_hides_none(run_check, jump_px, status):
    frames = np.repeat(grain(12), 60, axis=0)
    for number, frame in enumerate(frames):
        x = round(60 + 20 * np.sin(number * np.pi / 15) + jump_px * number / 60)
        frame[40:52, x : x + 12] = 255
    options = "-c:v libx264 -preset veryfast -crf 28 -g 25 -pix_fmt yuv420p"
    record = run_check(delivery(encode(frames, options=options), loop=True), SEAM)
    assert record.status == status
    assert len(record.evidence.images) == len(record.evidence.faults) == (status == "FAIL")


def test_a_loop_may_be_at_its_fastest_at_the_seam(run_check):
    levels = 128 + 120 * np.sin(2 * np.pi * (np.arange(16) + 0.5) / 16)
    levels[4:12] = np.linspace(levels[4], levels[11], 8)
    frames = np.broadcast_to(levels.round()[:, None, None, None], (16, 96, 160, 3))
    film = encode(frames, options=LOSSLESS, suffix="mkv")
    assert run_check(delivery(film, "a.mkv", loop=True), SEAM).status == "PASS"


def test_holds_that_finds_nothing_states_its_thresholds(judge):
    result = judge({"a.mp4": encode(glide(9))}, contract(FORMAT, "film.picture/holds")).result
    assert "no black span (nothing above 16 levels for 0.1 s)" in result.check("holds").reason


def test_no_loop_is_no_pass(run_check):
    assert run_check(delivery(encode(pulsing(1)), loop=False), SEAM).status == "UNKNOWN"
    assert run_check(delivery(encode(tiles(count=1)), loop=True), SEAM).status == "UNKNOWN"


def test_holds_are_listed_and_a_slow_fade_is_none(judge):
    levels = [0] * 6 + list(range(40, 70)) + [200] * 18
    frames = np.broadcast_to(np.array(levels)[:, None, None, None], (54, 96, 160, 3))
    result = judge({"a.mp4": encode(frames)}, contract(FORMAT, "film.picture/holds")).result
    found = result.check("holds").evidence.observations
    assert (found["black_s"], found["frozen_s"]) == ([[0, 0.2]], [[1.2, 1.8]])


def test_the_sheet_has_the_middle_of_each_beat(judge):
    evidence = judge(delivery(), contract(FORMAT, "film.picture/contact_sheet"))
    found = evidence.result.check("contact_sheet").evidence.observations
    assert found["times_s"] == pytest.approx(np.array([7, 22, 37]) / 30, abs=1e-6)
    with Image.open(evidence.folder / found["images"][0]["path"]) as sheet:
        row = np.asarray(sheet.convert("L"))[66]
    is_tile = (row > 222) & (row < 238)
    assert [round(part.sum() / 32) for part in np.array_split(is_tile, 4)] == [0, 1, 2, 0]


def test_reports_need_a_picture(judge):
    checks = contract("film.picture/contact_sheet", "film.picture/holds", SEAM)
    result = judge(delivery(wav(tone(-14, 1)), "mix.wav", loop=True), checks).result
    assert {result.check(check["id"]).status for check in checks["checks"]} == {"UNKNOWN"}


@pytest.fixture
def compare(run_check):
    def run(first, second, **parameters):
        files = {"film.mp4": title()}
        for name, frames in {"a.mkv": first, "b.mkv": second}.items():
            files[name] = encode(frames, options=LOSSLESS, suffix="mkv")
        return run_check(files, DETERMINISM, renders=["a.mkv", "b.mkv"], **parameters)

    return run


def test_equal_openings_pass_for_their_window(compare):
    record = compare(tiles()[:31], tiles()[:31])
    assert (record.status, record.evidence.subjects) == ("PASS", 31)
    assert "from 0 to 1 s" in record.evidence.proves


def test_one_pixel_fails_unless_outside_the_interval(compare):
    other = tiles()
    other[36, 5, 5] += 2
    measure = compare(tiles(), other).evidence.measure
    assert (measure.observed, measure.at_s) == (1, pytest.approx(1.2))
    assert compare(tiles(), other, interval_s=[0, 1]).status == "PASS"


def test_missing_frames_differ(compare):
    assert compare(tiles(), tiles()[:40]).evidence.measure.observed == 5


def test_renders_of_something_else_prove_nothing(compare):
    assert compare(tiles(right=45), tiles(right=45)).evidence.code == "render_differs"


def test_renders_must_cover_the_interval(compare):
    assert compare(tiles()[:9], tiles()[:9], interval_s=[0, 1]).evidence.code == "render_too_short"


def test_a_copy_passes_on_a_stated_assumption(run_check):
    render = encode(tiles(), options=H264)
    files = {"film.mp4": title(), "r/a.mp4": render, "r/b.mp4": render}
    record = run_check(files, DETERMINISM, renders=["r/a.mp4", "r/b.mp4"])
    assert "same bytes" in str(record.evidence.assumptions)
    assert run_check(files, DETERMINISM, renders=["r/a.mp4", "r/a.mp4"]).status == "ERROR"
    assert run_check(files, DETERMINISM, renders=["r/a.mp4", "r/c.mp4"]).status == "UNKNOWN"
