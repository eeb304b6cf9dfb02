from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from acceptance_pipeline.film.picture.flash_meter import FlashMeter
from tests.film.films import encode

FLASHES = "film.picture/flashes"
BLACK, WHITE, RED = (0, 0, 0), (255, 255, 255), (230, 0, 0)


def most_per_s(frames, fps):
    times_s = np.arange(len(frames)) / fps
    meter = FlashMeter(SimpleNamespace(frame_count=len(frames), times_s=times_s, fps=fps))
    for number, cells in enumerate(frames):
        meter.add(SimpleNamespace(number=number, cells=cells))
    return meter.per_s().max()


def strobe(rate_hz, fps, area=1, colours=(BLACK, WHITE), duration_s=2):
    """`area` is the share of the frame that alternates between the colours."""
    frames = np.full((round(duration_s * fps), 20, 100, 3), 60, np.uint8)
    halves = np.floor(np.arange(len(frames)) * 2 * rate_hz / fps + 1e-9).astype(int)
    frames[:, :, : round(100 * area)] = np.array(colours)[halves % 2][:, None, None]
    return frames


@pytest.mark.parametrize("fps", [24, 25, 30, 50, 60, 120])
@pytest.mark.parametrize("rate_hz", [1, 3, 3.5, 4, 12])
def test_the_count_is_the_rate(rate_hz, fps):
    assert most_per_s(strobe(rate_hz, fps), fps) == rate_hz


@pytest.mark.parametrize(("area", "count"), [(0.1, 0), (0.24, 0), (0.25, 5), (0.6, 5)])
def test_a_flash_covers_a_quarter_of_the_frame(area, count):
    assert most_per_s(strobe(5, 30, area), 30) == count


@pytest.mark.parametrize(
    ("colours", "count"),
    [
        ((BLACK, (88,) * 3), 0),  # a luminance of 0.098
        ((BLACK, (90,) * 3), 5),  # 0.102
        (((232,) * 3, WHITE), 0),  # the darker is above 0.8
        (((230,) * 3, WHITE), 5),
        ((RED, (113,) * 3), 5),  # equally bright
        (((120, 0, 0), BLACK), 5),  # a luminance of 0.04
        (((60, 0, 0), BLACK), 0),  # (R − G − B) × 320 is 14
        (((0, 0, 255), BLACK), 0),
        (((200, 110, 110), (136,) * 3), 0),  # not saturated
    ],
)
def test_the_thresholds_of_luminance_and_of_red(colours, count):
    assert most_per_s(strobe(5, 30, colours=colours), 30) == count


@pytest.mark.parametrize(("each_px", "count"), [(50, 5), (15, 5), (12, 0)])
def test_two_parts_that_take_turns_flash_over_their_joint_area(each_px, count):
    frames = strobe(5, 30, area=each_px / 100)
    frames[:, :, -each_px:] = 255 - frames[:, :, :each_px]
    assert most_per_s(frames, 30) == count


def test_a_smooth_flicker_over_a_picture_flashes():
    picture = np.random.default_rng(0).uniform(100, 255, (20, 100, 1)).repeat(3, axis=2)
    gains = 0.75 - 0.25 * np.cos(2 * np.pi * 4 * np.arange(240) / 120)
    assert most_per_s((gains[:, None, None, None] * picture).astype(np.uint8), 120) == 4


def test_a_pan_over_a_pattern_does_not():
    rough = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(36, 200)), 2)
    ground = (128 + 50 * rough / rough.std()).clip(0, 255).astype(np.uint8)[..., None].repeat(3, 2)
    assert most_per_s([ground[:, 2 * step :][:, :64] for step in range(60)], 30) <= 3


@pytest.mark.parametrize(("rate_hz", "status"), [(3, "PASS"), (5, "FAIL")])
def test_a_strobe_is_found_in_an_encoded_film(run_check, rate_hz, status):
    frames = np.concatenate([strobe(0, 30), strobe(rate_hz, 30, 0.3, (RED, BLACK))])
    record = run_check({"a.mkv": encode(frames, suffix="mkv")}, FLASHES)
    assert record.status == status
    if status == "FAIL":
        (fault,) = record.evidence.faults
        assert (fault.observed, fault.frame, len(record.evidence.images)) == (5, 60, 2)
