import json
import struct

import numpy as np
import pytest
from PIL import Image

from tests.film.films import (
    BOXES,
    CUES,
    H264,
    contract,
    delivery,
    encode,
    ffmpeg,
    glide,
    grain,
    mix,
    tiles,
    timeline,
    title,
    tone,
    variable_rate,
    wav,
    with_ticks,
)

SYNC, SOUND = "film.picture/cue_sync", "film.audio/cue_sound"
VP9 = "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -pix_fmt yuv420p -c:a opus -strict -2"


@pytest.mark.parametrize(
    ("suffix", "fps", "options"),
    [
        ("mov", "30", "-c:v prores_ks -pix_fmt yuv422p10le -c:a pcm_s24le"),
        ("mov", "30", "-c:v png -c:a pcm_s16le -ar 44100 -ac 1"),
        ("mkv", "30000/1001", f"{H264} -c:a flac -ac 6 -output_ts_offset 100"),
        ("webm", "30", VP9),
    ],
)
def test_ordinary_files_are_on_time(judge, suffix, fps, options):
    film = encode(tiles(), mix(), fps, options, suffix)
    result = judge(delivery(film, f"film.{suffix}"), contract(SYNC, SOUND)).result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert result.check("cue_sync").evidence.measure.observed < 0.0011
    # Some ffmpeg releases write WebM's picture 7 ms after its Opus sound.
    allowed_s = 0.012 if suffix == "webm" else 0.005
    assert result.check("cue_sound").evidence.measure.observed < allowed_s


@pytest.mark.parametrize(("frame", "status"), [(28, "FAIL"), (31, "PASS"), (33, "FAIL")])
def test_the_offset_is_measured(run_check, frame, status):
    record = run_check(delivery(title(right=frame)), SYNC)
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx(abs(frame - 30) / 30)
    assert (record.evidence.measure.subject, record.evidence.measure.at_s) == ("right", 1)


def test_the_search_widens_with_the_limit(run_check):
    files = delivery(title(right=38))
    assert run_check(files, SYNC).evidence.code == "cue_unanswered"
    assert run_check(files, SYNC, max_frames=8).status == "PASS"


def test_boxes_are_in_displayed_pixels_of_a_rotated_film(run_check):
    stored = bytearray(encode(np.rot90(tiles(), axes=(1, 2))))
    matrix = stored.index(b"tkhd") + 44
    quarter_turn = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    stored[matrix : matrix + len(quarter_turn)] = quarter_turn
    assert run_check(delivery(bytes(stored)), SYNC).status == "PASS"


@pytest.mark.parametrize(("frame", "status"), [(30, "PASS"), (36, "FAIL")])
def test_dropped_repeats_neither_hide_a_cue_nor_widen_the_limit(run_check, frame, status):
    frames = tiles(right=45)
    frames[frame:] = tiles(left=0, right=0)[frame:]
    kept = "+".join(f"eq(n\\,{number})" for number in (0, 15, frame, 44))
    film = encode(frames, options=f"{H264} -vf select={kept} {variable_rate()}")
    files = {**delivery(film, fps=30), "cue-boxes.json": json.dumps(dict.fromkeys(BOXES))}
    record = run_check(files, SYNC)
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx((frame - 30) / 30)


def test_steady_movement_is_no_onset(run_check):
    frames = tiles(right=45)
    frames[:, :, 90:] = (5 * np.arange(45))[:, None, None, None]
    assert run_check(delivery(encode(frames)), SYNC).evidence.code == "cue_unanswered"


def test_a_cue_after_the_end_fails(judge):
    cues = [*CUES, {"beat": 9, "name": "left", "sfx": "tick"}]
    result = judge(delivery(cues=cues), contract(SYNC, SOUND)).result
    assert [result.check(name).status for name in ("cue_sync", "cue_sound")] == ["FAIL", "FAIL"]


def test_nothing_to_measure_is_no_pass(judge):
    result = judge(delivery(cues=[]), contract(SYNC, SOUND)).result
    assert {result.check(name).status for name in ("cue_sync", "cue_sound")} == {"UNKNOWN"}


@pytest.mark.parametrize(
    ("left", "ticks_s", "statuses"),
    [
        (0, (0, 1), ["PASS", "PASS"]),
        (3, (1,), ["FAIL", "UNKNOWN"]),
        (45, (0.1, 1), ["FAIL", "UNKNOWN"]),
    ],
)
def test_a_cue_at_the_start_is_measured_like_any_other(judge, left, ticks_s, statuses):
    cues = [{**CUES[0], "beat": 0}, CUES[1]]
    files = delivery(encode(tiles(left=left), mix(ticks_s)), cues=cues)
    result = judge(files, contract(SYNC, SOUND)).result
    assert [result.check(name).status for name in ("cue_sync", "cue_sound")] == statuses


def test_a_cue_at_the_start_that_nothing_can_show_is_unknown_or_fails(judge):
    cues = [{**CUES[0], "beat": 0}, CUES[1]]
    frames = np.maximum(tiles(left=45), grain(sigma=30))
    files = delivery(encode(frames, with_ticks(np.zeros(72_000), [1])), cues=cues)
    result = judge(files, contract(SYNC, SOUND)).result
    assert [result.check(name).status for name in ("cue_sync", "cue_sound")] == ["UNKNOWN", "FAIL"]
    assert result.check("cue_sync").evidence.faults[0].subject == "left"


@pytest.mark.parametrize(("dark_until", "status"), [(0, "PASS"), (-20, "UNKNOWN")])
def test_a_film_may_fade_in_on_its_first_cue(run_check, dark_until, status):
    frames = glide(20) * ((np.arange(20) - dark_until) / 40)[:, None, None, None]
    files = delivery(encode(frames), cues=[{"t": 0, "name": "all"}])
    assert run_check({**files, "cue-boxes.json": '{"all": null}'}, SYNC).status == status


@pytest.mark.parametrize("box", [[1500, 900, 300, 120], [165, 32, 24, 24], [-30, 32, 24, 24]])
def test_a_box_outside_the_frame_stands_for_no_other_place(run_check, box):
    files = {**delivery(), "cue-boxes.json": json.dumps({**BOXES, "right": box})}
    record = run_check(files, SYNC)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "box_outside_frame")


@pytest.mark.parametrize(("shown", "status"), [(False, "FAIL"), (True, "PASS")])
def test_an_encoders_keyframe_is_no_onset(run_check, shown, status):
    frames = np.maximum(tiles() * shown, grain(sigma=16))
    options = "-c:v libx264 -preset veryfast -crf 30 -g 15 -sc_threshold 0 -pix_fmt yuv420p"
    assert run_check(delivery(encode(frames, options=options)), SYNC).status == status


@pytest.mark.parametrize(("start", "status"), [(15, "PASS"), (18, "FAIL"), (9, "FAIL")])
def test_a_fade_is_timed_from_its_start(run_check, start, status):
    frames = tiles(left=45)
    frames[:, 32:56, 16:40] += (2 * np.clip(np.arange(45) - start, 0, None)).astype(np.uint8)[
        :, None, None, None
    ]
    assert run_check(delivery(encode(frames)), SYNC).status == status


def test_each_cue_off_time_is_a_fault_with_its_sign_and_frame(run_check):
    record = run_check(delivery(encode(tiles(left=13, right=34))), SYNC)
    found = [(one.subject, round(one.observed * 30), one.frame) for one in record.evidence.faults]
    assert found == [("right", 4, 34), ("left", -2, 13)]
    assert "133.3 ms sooner, at frame 30 (00:00:01:00)" in record.evidence.faults[0].fix


def test_a_crop_box_changes_no_result(judge):
    film = bytearray(encode(tiles(), suffix="mov"))
    # The sample entry's boxes, and those around them, grow by a `clap` of 140×84.
    clap = struct.pack(">I4s8i", 40, b"clap", 140, 1, 84, 1, 0, 1, 0, 1)
    moov = film.rindex(b"moov")
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = film.index(kind, moov) - 4
        film[at : at + 4] = (int.from_bytes(film[at : at + 4]) + len(clap)).to_bytes(4)
    at = film.index(b"avcC", moov) - 4
    film[at:at] = clap
    result = judge(delivery(bytes(film), "film.mov"), contract(SYNC, "film.picture/format")).result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert result.check("format").evidence.observations["width"] == 160


def test_a_cue_without_a_box_is_unknown(run_check):
    files = {**delivery(), "cue-boxes.json": json.dumps({"left": None, "_probe": {}})}
    record = run_check(files, SYNC)
    assert record.status == "UNKNOWN"
    assert "cue right" in record.reason


def test_the_owners_timeline_wins(run_check):
    files = delivery(title(right=33), cues=[CUES[0], {"beat": 2.2, "name": "right"}])
    theirs = run_check(files, SYNC)
    assert theirs.status == "PASS"
    assert "The producer chose the cues" in theirs.evidence.does_not_prove
    ours = run_check(files, SYNC, beside={"timeline.json": timeline()})
    assert ours.status == "FAIL"
    assert "chose the cues" not in ours.evidence.does_not_prove


def test_a_malformed_file_is_its_authors_fault(run_check):
    broken = timeline(cues=[CUES[0], {"beat": "two", "name": "right"}])
    theirs = run_check({**delivery(), "timeline.json": broken}, SYNC)
    ours = run_check(delivery(), SYNC, beside={"timeline.json": broken})
    assert (theirs.status, ours.status) == ("UNKNOWN", "ERROR")
    assert "cues[1].beat" in theirs.reason
    assert "cues[1].beat" in ours.reason


def test_a_timeline_as_windows_saves_it(run_check):
    saved = "\ufeff" + json.dumps(json.loads(timeline(notes="é")), indent=2).replace("\n", "\r\n")
    assert run_check({**delivery(), "timeline.json": saved}, SYNC).status == "PASS"


def test_each_format_has_its_own_result(judge):
    formats = [
        {"name": "wide", "width": 160, "height": 96},
        {"name": "tall", "width": 96, "height": 160},
    ]
    files = delivery(name="wide.mp4", formats=formats)
    files["tall.mp4"] = encode(tiles(right=33).transpose(0, 2, 1, 3))
    files["tall.json"] = json.dumps({name: [y, x, h, w] for name, (x, y, w, h) in BOXES.items()})
    parameters = {
        "wide": {"film": "wide.mp4", "format": "wide"},
        "tall": {"film": "tall.mp4", "format": "tall", "boxes": "tall.json"},
        "swapped": {"film": "wide.mp4", "format": "tall"},
    }
    check = {"pack": "film.picture", "check": "cue_sync"}
    checks = [{**check, "id": name, "parameters": given} for name, given in parameters.items()]
    result = judge(files, {"checks": checks}).result
    assert [result.check(name).status for name in parameters] == ["PASS", "FAIL", "UNKNOWN"]


def test_hundreds_of_cues_are_each_found(judge):
    frames = np.zeros((1300, 96, 160, 3), np.uint8)
    cues, boxes = [], {}
    for index in range(107):
        x, frame = 8 + 4 * (index % 30), 12 * (index + 1)
        frames[frame : frame + 8, 40:56, x : x + 16] = 255
        cues.append({"t": frame / 30, "name": str(index)})
        boxes[str(index)] = None if index > 3 else [x, 40, 16, 16]
    files = {**delivery(encode(frames), cues=cues), "cue-boxes.json": json.dumps(boxes)}
    table = judge(files, contract(SYNC, max_frames=0)).table("film_cues")
    assert table["finding"].to_list() == ["on_time"] * 107


def test_a_late_sound_fails_though_the_score_says_otherwise(judge):
    score = {"sfx": [{"t": 0.5, "name": "left"}, {"t": 1.01, "name": "right"}]}
    files = {**delivery(title(ticks_s=(0.5, 1.06))), "beats.json": json.dumps(score)}
    result = judge(files, contract(SOUND, "film.audio/sfx_placement", "film.audio/onsets")).result
    assert result.check("cue_sound").status == "FAIL"
    assert result.check("cue_sound").evidence.measure.observed == pytest.approx(0.06, abs=0.005)
    assert result.check("sfx_placement").evidence.measure.observed == pytest.approx(0.01)
    assert result.check("sfx_placement").evidence.observations["basis"] == "declared"
    assert result.check("onsets").evidence.observations["share_on_grid"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("delay", "late_s"), [("PTS+0.08/TB", 0.08), ("PTS+gt(T\\,0.7)/20/TB", 0.05)]
)
def test_sound_is_placed_by_its_timestamps(run_check, delay, late_s):
    film = encode(
        tiles(), mix(), options=f"{H264} -af asetpts={delay} -c:a pcm_s16le", suffix="mkv"
    )
    record = run_check(delivery(film, "film.mkv"), SOUND)
    assert record.status == "FAIL"
    assert record.evidence.measure.observed == pytest.approx(late_s, abs=0.005)


def test_a_steady_tone_answers_no_cue(run_check):
    record = run_check(delivery(wav(tone(-14, 1.5)), "mix.wav", fps=30), SOUND)
    assert (record.status, record.evidence.code) == ("FAIL", "cue_unanswered")


def test_sound_checks_need_sound_and_a_score(judge):
    silent = ffmpeg("-i a.mp4 -an -c copy", {"a.mp4": title()}, "b.mp4")
    names = ("cue_sound", "onsets", "sfx_placement", "loudness", "clipping", "small_speaker")
    result = judge(delivery(silent), contract(*(f"film.audio/{name}" for name in names))).result
    assert {result.check(name).status for name in names} == {"UNKNOWN"}


def test_a_result_does_not_depend_on_the_other_checks(judge):
    names = (SYNC, SOUND, "film.audio/loudness", "film.picture/contact_sheet", "film.picture/holds")
    together = judge(delivery(), contract(*names))
    assert len(together.table("film_frames")) == 45
    for name in names:
        alone, check = (
            judge(delivery(), contract(name, "film.audio/clipping")),
            name.partition("/")[2],
        )
        assert alone.result.check(check).evidence == together.result.check(check).evidence
        for image in alone.result.check(check).evidence.observations.get("images", []):
            with (
                Image.open(alone.folder / image["path"]) as one,
                Image.open(together.folder / image["path"]) as other,
            ):
                assert one.tobytes() == other.tobytes()
                assert 850 < one.width <= 900


@pytest.mark.parametrize(("timeline_fps", "status"), [(60, "FAIL"), (5, "PASS")])
def test_a_slow_render_does_not_widen_one_frame(run_check, timeline_fps, status):
    files = {"film.mp4": encode(tiles(count=8), mix((0.68, 1.18)), fps=5)}
    assert run_check(files, SOUND, {"timeline.json": timeline(fps=timeline_fps)}).status == status


@pytest.mark.parametrize("slip", ["timeline.json.txt", "timeline.json.json", "Timeline.JSON.txt"])
def test_a_misnamed_owners_timeline_does_not_leave_the_producers_to_count(run_check, slip):
    record = run_check(delivery(), SYNC, {slip: timeline()})
    assert (record.status, slip in record.reason) == ("ERROR", True)
