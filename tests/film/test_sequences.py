import tempfile
from pathlib import Path

import numpy as np
import OpenImageIO
import pytest

from acceptance_pipeline.intake.sequences import is_sequence_delivery, sequences_in
from tests.film.films import contract, glide, png, tiles, timeline, title, tone, wav

FORMAT, DEFECTS, COLOURS = (f"film.picture/{name}" for name in ("format", "defects", "colours"))


def stored(pixels, suffix, channels=None, corner=None):
    pixels = np.ascontiguousarray(pixels)
    spec = OpenImageIO.ImageSpec(*pixels.shape[1::-1], pixels.shape[2], _TYPES[pixels.dtype.name])
    if channels:
        spec.channelnames = channels
    if corner:
        (spec.x, spec.y), (spec.full_width, spec.full_height) = corner, (160, 96)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"frame.{suffix}")
        file = OpenImageIO.ImageOutput.create(str(path))
        assert file.open(str(path), spec)
        assert file.write_image(pixels)
        file.close()
        return path.read_bytes()


_TYPES = {"uint8": "uint8", "uint16": "uint16", "float16": "half", "float32": "float"}


def linear(rgb, dtype=np.float16):
    return (((np.asarray(rgb) / 255 + 0.055) / 1.055) ** 2.4).astype(dtype)


def shot(pattern="shot.{:04}.png", first=1001, frames=None):
    frames = glide(6) if frames is None else frames
    return {pattern.format(number): png(one) for number, one in enumerate(frames, start=first)}


@pytest.mark.parametrize(
    ("pattern", "first", "name"),
    [
        ("a.{:04}.png", 998, "a.####.png"),
        ("out/{}.JPG", 8, "out/#.JPG"),
        ("sh010_v2-{:03}.tif", 0, "sh010_v2-###.tif"),
        ("a.{:04}.exr", -2, "a.####.exr"),
        ("take 3_{:05}_beauty_v002.exr", 1, "take 3_#####_beauty_v002.exr"),
        ("%d [é] ({}).png", 1, "%d [é] (#).png"),
    ],
)
def test_a_sequence_is_found_by_its_numbering(pattern, first, name):
    files = {number: pattern.format(number) for number in range(first, first + 4)}
    (sequence,) = sequences_in([*files.values(), "notes.txt", "poster1.png"])
    assert (sequence.name, sequence.files) == (name, files)


def test_textures_and_stills_do_not_make_a_delivery_a_sequence():
    tiles = [f"wood.{number}.png" for number in range(1001, 1005)]
    assert is_sequence_delivery(tiles)
    assert not is_sequence_delivery([*tiles, "chair.fbx"])
    assert not is_sequence_delivery([*tiles, "film.mp4"])
    assert not is_sequence_delivery(["poster_v1.png", "poster_v2.png"])


@pytest.mark.parametrize(
    ("suffix", "convert", "codec"),
    [
        ("jpg", lambda rgb: rgb, "mjpeg"),
        ("tif", lambda rgb: rgb.astype(np.uint16) * 257, "tiff"),
        ("exr", linear, "exr"),
    ],
)
def test_each_kind_of_frame_shows_its_own_colours(judge, suffix, convert, codec):
    frames = enumerate(glide(3), start=7)
    files = {f"r/a.{number}.{suffix}": stored(convert(rgb), suffix) for number, rgb in frames}
    probe = {"time_s": 0.2, "box": [10, 26, 10, 10], "rgb": [240, 200, 40]}
    asked = {"width": 160, "fps": 10, "duration_s": 0.3, "frames": [7, 9], "codecs": [codec]}
    checks = contract(FORMAT, **asked)["checks"] + contract(COLOURS, probes=[probe])["checks"]
    evidence = judge(files, {"checks": checks})
    assert evidence.result.verdict == "ACCEPT_FOR_USE"
    assert evidence.table("film_frames")["frame"].to_list() == [7, 8, 9]


def test_the_beauty_is_found_among_a_renders_passes_and_placed_in_its_frame(run_check):
    names = [f"View.{layer}.{channel}" for layer in ("AO", "Combined") for channel in "RGB"]
    passes = np.full((20, 40, 7), [0, 0, 0, *linear([200, 100, 50]), np.inf], np.float32)
    frame = stored(passes, "exr", [*names, "View.Depth.Z"], corner=(100, 50))
    probes = [
        {"time_s": 0, "box": [100, 50, 40, 20], "rgb": [200, 100, 50]},
        {"time_s": 0, "box": [0, 0, 40, 20], "rgb": [0, 0, 0]},
    ]
    files = {"a.1.exr": frame, "a.2.exr": frame}
    assert run_check(files, COLOURS, probes=probes, tolerance=1).status == "PASS"


def test_every_broken_frame_is_named(judge):
    files = shot(frames=glide(12))
    del files["shot.1003.png"], files["shot.1004.png"]
    files["shot.1001.png"] = png(glide(1)[0, :48])
    files["shot.1006.png"] = b""
    files["shot.1008.png"] = files["shot.1008.png"][:-60]
    files["shot.1010.png"] = b"ffconcat version 1.0\nfile shot.1002.png\n"
    result = judge(files, contract(FORMAT, DEFECTS)).result
    found = result.check("format").evidence
    assert [fault.frame for fault in found.faults] == [1001, 1003, 1006, 1008, 1010]
    assert "frames 1003 to 1004" in found.faults[1].finding
    assert found.faults[1].timecode == "00:00:41:19"
    assert len(found.images) == 4
    assert result.check("defects").status == "FAIL"


@pytest.mark.parametrize("suffix", ["jpg", "tif", "exr"])
def test_a_truncated_frame_fails(run_check, suffix):
    frame = stored(linear(glide(1)[0]) if suffix == "exr" else glide(1)[0], suffix)
    files = {f"a.1.{suffix}": frame, f"a.2.{suffix}": frame[: len(frame) * 9 // 10]}
    assert [fault.frame for fault in run_check(files, FORMAT).evidence.faults] == [2]


def test_one_nan_in_any_channel_fails(run_check):
    frames = np.ones((3, 8, 8, 4), np.float16)
    frames[1, 4, 4, 3] = np.nan
    files = {f"a.{number}.exr": stored(one, "exr") for number, one in enumerate(frames, start=41)}
    assert "Frame 42, a.42.exr, has a NaN" in run_check(files, FORMAT).reason


def test_frames_missing_at_the_end_need_a_range(run_check):
    record = run_check(shot(), FORMAT, frames=[1001, 1008])
    assert "runs from frame 1001 to 1006" in record.evidence.faults[0].finding
    assert "24 fps" in record.evidence.assumptions[0].text


def test_a_far_frame_number_costs_nothing(run_check):
    record = run_check(shot("a.{}.png", 1) | shot("a.{}.png", 10**11), FORMAT)
    assert (record.status, record.evidence.faults[0].frame) == ("FAIL", 7)


def test_several_sequences_are_named_and_one_can_be_chosen(run_check):
    files = shot("beauty/a.{}.png") | shot("depth/a.{}.png", frames=glide(24))
    assert "beauty/a.####.png, depth/a.####.png" in run_check(files, FORMAT).reason
    for name in ("beauty", "beauty/a.%04d.png"):
        record = run_check(files, FORMAT, film=name)
        assert record.status == "PASS"
        assert record.evidence.unchecked == ("No check looked at depth/a.####.png.",)


def test_a_movie_is_measured_before_the_frames_beside_it(run_check):
    assert "a.mp4 is" in run_check({"a.mp4": title(), **shot()}, FORMAT).reason


def test_cues_and_sound_are_judged_beside_a_sequence(judge):
    files = shot(frames=tiles(right=33)) | {"mix.wav": wav(tone(-14, 1.5))}
    files |= {"timeline.json": timeline(), "cue-boxes.json": '{"left": null, "right": null}'}
    others = contract("film.picture/cue_sync", "film.audio/loudness")["checks"]
    result = judge(files, {"checks": contract(FORMAT, fps=30)["checks"] + others}).result
    assert [fault.frame for fault in result.check("cue_sync").evidence.faults] == [1034]
    assert result.check("loudness").status == "PASS"


def test_renders_are_compared_at_their_own_depth(run_check):
    frames = linear(glide(3), np.float32)
    files = {f"a/{number}.exr": stored(one, "exr") for number, one in enumerate(frames)}
    frames[1, 0, 0] += 1e-6
    files |= {f"b/{number}.exr": stored(one, "exr") for number, one in enumerate(frames)}
    record = run_check(files, "film.picture/determinism", renders=["a", "b"])
    assert [fault.frame for fault in record.evidence.faults] == [1]


@pytest.mark.parametrize(("sound_s", "status"), [(2, "PASS"), (0.5, "FAIL")])
def test_the_sound_beside_a_sequence_must_last_as_long(judge, sound_s, status):
    files = shot(frames=glide(48)) | {"mix.wav": wav(tone(-14, sound_s))}
    result = judge(files, {"include": ["film-master"]}).result
    assert result.check("film.picture.format").status == status


def test_infinite_brightness_fails(run_check):
    frames = np.ones((2, 8, 8, 3), np.float16)
    frames[1, 4, 4] = np.inf
    files = {f"a.{number}.exr": stored(one, "exr") for number, one in enumerate(frames)}
    assert "a.1.exr, has pixels of infinite brightness" in run_check(files, FORMAT).reason
