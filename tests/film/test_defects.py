import numpy as np
import pytest
from PIL import Image

from tests.film.films import H264, contract, encode, glide, grain, tone, variable_rate, wav

DEFECTS, COLOURS = "film.picture/defects", "film.picture/colours"
STRICT = {"max_frozen_s": 0.8, "max_repeats": 0}
ORDINARY = "-c:v libx264 -preset veryfast -crf 26 -g 12 -pix_fmt yuv420p"


def an_edit():
    """Two shots, a fade through black, a held title and live grain."""
    fade = np.abs(np.arange(-8, 9)).clip(1) - 1
    faded = glide(17) * (fade / 7)[:, None, None, None]
    title = np.repeat(glide(1, ground=20), 20, axis=0)
    return np.concatenate([glide(15), glide(15, ground=200), faded, title, grain(8, count=30)])


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp4", ORDINARY),
        ("webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -pix_fmt yuv420p"),
        ("mov", "-c:v prores_ks"),
    ],
)
def test_ordinary_editing_is_no_defect(run_check, suffix, options):
    film = encode(an_edit(), options=options, suffix=suffix)
    record = run_check({f"a.{suffix}": film}, DEFECTS, **STRICT)
    assert (record.status, record.evidence.images) == ("PASS", ())


def test_every_defect_is_found_at_its_frame_and_shown(judge):
    frames = glide(110)
    frames[10] = 255
    frames[20:22] = (0, 150, 0)  # as bright as the frames around them
    frames[30] = frames[29]
    frames[40:70] = frames[40]
    frames[92:] = 0
    film = encode(frames, options=f"{ORDINARY} -timecode 01:00:00:00", suffix="mov")
    evidence = judge({"a.mov": film}, contract(DEFECTS, **STRICT))
    found = evidence.result.check("defects").evidence
    assert [(fault.frame, fault.timecode) for fault in found.faults] == [
        (40, "01:00:01:10"),
        (92, "01:00:03:02"),
        (10, "01:00:00:10"),
        (20, "01:00:00:20"),
        (30, "01:00:01:00"),
    ]
    assert found.measure.observed == 5
    assert [fault.observed for fault in found.faults[:2]] == pytest.approx([1, 0.6])

    strip, *close_ups = (np.asarray(Image.open(evidence.folder / one.path)) for one in found.images)
    is_marked = strip[86, 12:-12, 1] < 60
    at_frames = is_marked[((np.arange(110) + 0.5) * len(is_marked) / 110).astype(int)]
    assert np.flatnonzero(at_frames).tolist() == [10, 20, 21, 30, *range(40, 70), *range(92, 110)]
    before, white, after = close_ups[2][160, [150, 450, 750], 0]
    assert (before, white, after) == pytest.approx((90, 255, 90), abs=4)


@pytest.mark.parametrize(("level", "count", "status"), [(0, 15, "PASS"), (255, 16, "FAIL")])
def test_a_blank_may_last_as_long_as_the_limit(run_check, level, count, status):
    frames = glide(30)
    frames[:count] = level
    assert run_check({"a.mp4": encode(frames)}, DEFECTS).status == status


@pytest.mark.parametrize(
    ("gains", "status"),
    [
        ([0.75, 0.5, 0.25, 0, 0.25, 0.5, 0.75], "PASS"),
        ([0.66, 0.33, 0, 0, 0.33, 0.66], "PASS"),
        ([0.9, 0.8, 0, 0.8, 0.9], "FAIL"),
        ([0.9, 0.8, 0.7, 0, 0.5, 0.4], "FAIL"),
    ],
)
def test_a_quick_dip_to_black_is_no_stray_frame_and_hides_none(run_check, gains, status):
    gains = np.array([1] * 5 + gains + [gains[-1]] * 5)[:, None, None, None]
    film = encode(glide(len(gains), ground=160) * gains, options=ORDINARY)
    assert run_check({"a.mp4": film}, DEFECTS).status == status


def test_the_dim_ends_of_a_slow_fade_are_not_black(run_check):
    share = (np.abs(np.arange(-60, 61)) / 60)[:, None, None, None]
    film = encode(glide(121) * (3 * share**2 - 2 * share**3), options=ORDINARY)
    assert run_check({"a.mp4": film}, DEFECTS).status == "PASS"


@pytest.mark.parametrize("gains", [[0.04] * 15 + [0] * 3, [0.1, 0.05] + [0] * 16])
def test_neither_a_cut_to_near_black_nor_a_fade_hides_a_black_tail(run_check, gains):
    frames = glide(28) * np.array([1] * 10 + gains)[:, None, None, None]
    assert run_check({"a.mp4": encode(frames)}, DEFECTS).status == "FAIL"


@pytest.mark.parametrize(("mark_px", "status"), [(0, "FAIL"), (6, "PASS")])
def test_plain_white_is_found_within_a_letterbox(run_check, mark_px, status):
    frames = glide(30)
    frames[10:] = 255
    frames[10:, 20 : 20 + mark_px, 20:80] = 0
    film = encode(frames, options=f"{ORDINARY} -vf pad=160:120:0:12")
    assert run_check({"a.mp4": film}, DEFECTS).status == status


def test_a_move_that_shows_only_in_colour_is_no_freeze(run_check):
    film = encode(glide(ground=194), options=ORDINARY)
    assert run_check({"a.mp4": film}, DEFECTS, max_frozen_s=0.3).status == "PASS"


def test_allow_excuses_only_its_own_intervals(run_check):
    frames = glide(70)
    frames[5] = frames[30:] = 0
    files = {"a.mp4": encode(frames)}
    assert run_check(files, DEFECTS, allow=[[0.1, 0.2], [1, 2]]).status == "PASS"
    (fault,) = run_check(files, DEFECTS, allow=[[0.1, 0.2], [1, 1.5]]).evidence.faults
    assert fault.frame == 45
    assert run_check(files, DEFECTS, allow=[[0, 9]]).status == "UNKNOWN"


@pytest.mark.parametrize(
    ("kept", "lost"),
    [
        ("not(between(n\\,20\\,21))", [2]),
        ("mod(n+1\\,3)", [1] * 19),
        ("not(between(n\\,14\\,43)*mod(n\\,2))", [1] * 15),
        ("lt(n\\,30)+not(mod(n\\,3))", []),
    ],
    ids=["two together", "every third", "every other for a second", "a slower rate"],
)
def test_frames_missing_from_a_steady_rate(run_check, kept, lost):
    film = encode(glide(), options=f"{H264} -vf select={kept} {variable_rate()}", suffix="mkv")
    assert [fault.observed for fault in run_check({"a.mkv": film}, DEFECTS).evidence.faults] == lost


def test_repeats_are_counted_over_the_whole_film(run_check):
    files = {"a.mp4": encode(glide(48)[np.arange(60) * 24 // 30], options=ORDINARY)}
    assert run_check(files, DEFECTS, max_repeats=11).status == "PASS"
    assert run_check(files, DEFECTS, max_repeats=10).evidence.measure.observed == 11


def test_the_turn_of_a_swing_is_no_repeat(run_check):
    places = np.round(30 - 30 * np.cos((np.arange(40) + 0.5) * np.pi / 10)).astype(int)
    assert run_check({"a.mp4": encode(glide(61)[places])}, DEFECTS, max_repeats=0).status == "PASS"


def test_a_keyframe_does_not_end_a_freeze(run_check):
    film = encode(np.repeat(grain(16), 60, axis=0), options=ORDINARY)
    assert run_check({"a.mp4": film}, DEFECTS, max_frozen_s=1.5).status == "FAIL"


def test_the_picture_checks_need_a_picture(judge):
    checks = contract(DEFECTS, "film.picture/flashes")
    result = judge({"mix.wav": wav(tone(-14, 1))}, checks).result
    assert {result.check(name).status for name in ("defects", "flashes")} == {"UNKNOWN"}


GREEN = {"time_s": 0.03, "box": [16, 16, 64, 32], "rgb": [20, 200, 60]}


def green(options, size=(96, 160)):
    frames = np.broadcast_to(GREEN["rgb"], (2, *size, 3))
    return {"a.mp4": encode(frames, options=f"{H264} {options}")}


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ("-vf scale=out_color_matrix=bt709 -colorspace bt709", None),
        ("", None),
        ("-bsf:v h264_metadata=matrix_coefficients=1", "BT.601 decoded as BT.709"),
        ("-bsf:v h264_metadata=video_full_range_flag=1", "limited range decoded as full"),
    ],
)
def test_colours_are_decoded_by_the_films_tags(run_check, options, fix):
    record = run_check(green(options), COLOURS, probes=[GREEN])
    assert record.status == ("FAIL" if fix else "PASS")
    assert all(fix in fault.fix for fault in record.evidence.faults)


def test_an_untagged_film_in_high_definition_is_read_as_players_read_it(run_check):
    record = run_check(green("", (720, 128)), COLOURS, probes=[GREEN])
    # By hand, from the two matrices: green falls from 200 to 175.
    assert record.evidence.faults[0].observed == pytest.approx(-25, abs=2)
    assert "BT.709" in record.evidence.assumptions[0].text


@pytest.mark.parametrize("change", [{"time_s": 5}, {"box": [150, 0, 20, 20]}])
def test_a_probe_outside_the_film_is_no_pass(run_check, change):
    assert run_check(green(""), COLOURS, probes=[GREEN, GREEN | change]).status == "UNKNOWN"
