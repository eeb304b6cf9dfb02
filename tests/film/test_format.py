import os
import shutil
import struct
import subprocess
import sys
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.film.container import open_film
from acceptance_pipeline.film.picture.frames import decode_picture
from acceptance_pipeline.film.timecode import timecode_at
from acceptance_pipeline.film.version import ffmpeg_version
from acceptance_pipeline.fixtures.film import LANES
from tests.film.films import (
    H264,
    contract,
    delivery,
    encode,
    ffmpeg,
    glide,
    tiles,
    title,
    tone,
    variable_rate,
    wav,
)

FORMAT = "film.picture/format"


def test_a_film_as_asked_passes(run_check):
    record = run_check(delivery(), FORMAT, width=160, height=96, fps=30, duration_s=1.5)
    assert record.status == "PASS"
    assert record.evidence.observations["basis"] == "measured"
    assert record.evidence.observations["frames"] == 45


def test_each_difference_is_named(run_check):
    record = run_check(delivery(), FORMAT, width=161, height=90, fps=29.97, duration_s=1.55)
    assert record.status == "FAIL"
    for words in ("width of 161", "height of 90", "29.97 fps", "1.55 s"):
        assert words in record.reason


def test_sound_alone_has_no_format(run_check):
    record = run_check({"mix.wav": wav(tone(-14, 1))}, FORMAT)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "stream_absent")


def test_size_is_as_displayed(run_check):
    wide = encode(tiles(count=3), options=f"{H264} -vf setsar=2")
    assert run_check({"a.mp4": wide}, FORMAT, width=320, height=96).status == "PASS"


def test_a_variable_rate_keeps_its_real_times(judge):
    options = f"{H264} -vf select=lt(n\\,3)+not(mod(n\\,10)) {variable_rate()}"
    evidence = judge({"a.mp4": encode(tiles(), options=options)}, contract(FORMAT, fps=30))
    assert "variable rate" in evidence.result.check("format").reason
    assert evidence.result.check("format").status == "FAIL"
    times_s = evidence.table("film_frames")["time_s"].to_numpy()
    assert times_s == pytest.approx(np.array([0, 1, 2, 10, 20, 30, 40]) / 30)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_truncated_film_fails_every_gate(judge, suffix):
    whole = title() if suffix == "mp4" else ffmpeg("-i a.mp4 -c copy", {"a.mp4": title()}, "a.mkv")
    checks = contract(FORMAT, "film.audio/clipping", "film.picture/holds")
    result = judge({f"a.{suffix}": whole[: len(whole) * 3 // 4]}, checks).result
    statuses = [result.check(name).status for name in ("format", "clipping", "holds")]
    assert statuses == ["FAIL", "FAIL", "UNKNOWN"]


def test_a_cut_between_two_packets_fails(run_check, tmp_path):
    (tmp_path / "a.mp4").write_bytes(title())
    command = ["ffprobe", "-v", "error", "-show_entries", "packet=pos", "-of", "default=nw=1:nk=1"]
    last = max(map(int, subprocess.check_output([*command, tmp_path / "a.mp4"]).split()))
    assert run_check({"a.mp4": title()[:last]}, FORMAT).evidence.code == "film_truncated"


def test_damage_within_a_frame_fails(run_check):
    noise = np.random.default_rng(0).integers(0, 255, (10, 96, 160, 3))
    film = bytearray(encode(noise))
    film[len(film) // 2 : len(film) // 2 + 2000] = bytes(2000)
    assert run_check({"a.mp4": bytes(film)}, FORMAT).evidence.code == "film_damaged"


def test_a_change_of_size_part_way_fails(run_check):
    halves = [encode(frames, suffix="ts") for frames in (tiles(), tiles()[:, :48, :80])]
    film = ffmpeg("-i a.ts -c copy", {"a.ts": b"".join(halves)}, "a.mkv")
    assert run_check({"a.mkv": film}, FORMAT, width=160).evidence.code == "film_changes_format"


@pytest.mark.parametrize("content", ["ffconcat version 1.0\nfile parts/a.mp4\n", ""])
def test_what_is_no_film_fails(run_check, content):
    record = run_check({"film.mp4": content, "parts/a.mp4": title()}, FORMAT)
    assert (record.status, record.evidence.code) == ("FAIL", "not_a_film")


def test_a_name_is_only_a_name(run_check):
    assert run_check({"-take 1:a%d [é].MP4": title()}, FORMAT).status == "PASS"


def test_the_default_profile_accepts_a_bare_film(deliver, tmp_path):
    result = evaluate(deliver({"a.mp4": title()}), out=tmp_path / "out").result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert [check.status for check in result.checks].count("REPORT") == 3


def test_the_default_profile_does_not_choose_among_films(deliver, tmp_path):
    result = evaluate(deliver({"a.mp4": title(), "b.mov": title()}), out=tmp_path / "out").result
    assert result.verdict == "INSUFFICIENT_EVIDENCE"
    assert "a.mp4, b.mov" in result.check("film.picture.format").reason


def test_without_ffmpeg_a_check_is_an_error_that_says_what_to_install(deliver, tmp_path):
    program = f"{sys.prefix}/bin/acceptance"
    command = [program, "check", deliver({"a.mp4": title()}), "--out", tmp_path / "out", "--json"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 4
    assert "apt install ffmpeg" in done.stdout


def test_without_ffmpeg_the_example_cannot_be_written(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ffmpeg_version() == "absent"
    with pytest.raises(ToolError, match="brew install ffmpeg"):
        LANES[0].deliveries[0].write(tmp_path)


def test_ffmpeg_runs_under_a_time_limit(deliver):
    with pytest.raises(ToolError, match="check_timeout_s"):
        open_film(deliver({"a.mp4": title()}) / "a.mp4", "a.mp4", timeout_s=1e-6)


@pytest.mark.parametrize("example", LANES[0].deliveries, ids=lambda example: example.name)
def test_the_examples_get_their_verdicts(example, deliver, tmp_path):
    folder = deliver({})
    example.write(folder)
    result = evaluate(folder, LANES[0].contract, out=tmp_path / "out").result
    assert result.verdict == example.expected
    failures = [check.id for check in result.checks if check.status not in ("PASS", "REPORT")]
    assert failures == ([] if example.name == "on-time" else ["film.picture.cue_sync"])


@pytest.mark.parametrize(("sound_s", "status"), [(5, "FAIL"), (0.5, "PASS")])
def test_sound_that_outlasts_the_picture_makes_the_film_too_long(run_check, sound_s, status):
    record = run_check({"a.mp4": encode(tiles(), tone(-14, sound_s))}, FORMAT, duration_s=1.5)
    assert record.status == status
    assert f"sound runs from 0 to {sound_s} s" in record.reason


def test_a_size_that_the_producer_chose_is_owned_up_to(run_check):
    files = delivery(formats=[{"name": "wide", "width": 160, "height": 96}])
    record = run_check(files, FORMAT, format="wide")
    assert "The producer chose the size of format wide" in record.evidence.does_not_prove


def with_held_last_frame():
    """29 frames of 1/30 s, and one that stands until 10 s."""
    film = bytearray(encode(tiles(count=30), options=f"{H264} -bf 0 -use_editlist 0"))
    at = film.rindex(b"stts") + 8
    _, count, ticks = struct.unpack_from(">3I", film, at)
    film[at : at + 12] = struct.pack(">5I", 2, count - 1, ticks, 1, 271 * ticks)
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        at = film.rindex(kind) - 4
        film[at : at + 4] = (int.from_bytes(film[at : at + 4]) + 8).to_bytes(4)
    struct.pack_into(">I", film, film.rindex(b"mdhd") + 20, 300 * ticks)
    return {"a.mp4": bytes(film)}


def test_a_held_last_frame_lowers_the_rate(run_check):
    record = run_check(with_held_last_frame(), FORMAT, fps=30, duration_s=10, constant_rate=True)
    assert [fault.observed for fault in record.evidence.faults] == [pytest.approx(3), None]


def test_a_held_last_frame_does_not_hide_a_picture_that_stops_early(run_check):
    (fault,) = run_check(with_held_last_frame(), "film.picture/defects").evidence.faults
    assert (fault.observed, fault.frame) == (270, 29)


def test_vp8s_hidden_frames_are_no_frames(run_check, tmp_path):
    source = [
        "ffmpeg",
        "-v",
        "error",
        "-f",
        "lavfi",
        "-i",
        "testsrc2=160x96:30:2",
        "-c:v",
        "libvpx",
    ]
    source += ["-auto-alt-ref", "1", "-lag-in-frames", "16", "-cpu-used", "4", "-b:v", "200k"]
    for number in ("1", "2"):
        subprocess.run([*source, "-pass", number, "-y", "a.webm"], cwd=tmp_path, check=True)
    count = ["ffprobe", "-v", "error", "-show_entries", "packet=pts", "-of", "csv", "a.webm"]
    assert subprocess.check_output(count, cwd=tmp_path).count(b"packet") > 60
    files = {"a.webm": (tmp_path / "a.webm").read_bytes()}
    assert run_check(files, FORMAT, fps=30, duration_s=2, constant_rate=True).status == "PASS"


@cache
def open_groups():
    options = f"{H264} -x264-params open-gop=1:keyint=30:scenecut=0:bframes=3:b-adapt=0"
    return {"a.mp4": encode(glide(120), tone(-14, 4), options=options)}


@pytest.mark.parametrize("name", ["b.mp4", "b.mkv"])
def test_a_cut_without_encoding_is_no_damage(judge, name):
    cut = ffmpeg("-ss 1.5 -i a.mp4 -c copy", open_groups(), name)
    result = judge({name: cut}, contract(FORMAT, "film.audio/clipping")).result
    assert result.verdict == "ACCEPT_FOR_USE"


def test_a_cut_does_not_excuse_damage_further_on(run_check):
    cut = bytearray(ffmpeg("-ss 1.5 -i a.mp4 -an -c copy", open_groups(), "b.mp4"))
    at = cut.index(b"moov") * 3 // 4
    cut[at : at + 200] = bytes(200)
    assert run_check({"b.mp4": bytes(cut)}, FORMAT).evidence.code == "film_damaged"


@pytest.mark.parametrize("program", ["ffprobe", "ffmpeg"])
def test_a_tool_that_refuses_our_options_is_never_the_producers_fault(
    program, deliver, tmp_path, monkeypatch
):
    fussy = tmp_path / program
    fussy.write_text(
        '#!/bin/sh\ncase "$*" in *" -show_entries "*|*" -filter_complex "*) echo No >&2; exit 1;; '
        f'esac\nexec {shutil.which(program)} "$@"\n'
    )
    fussy.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    path = deliver({"a.mp4": title()}) / "a.mp4"
    with pytest.raises(ToolError, match=r"refused our command for a\.mp4: No"):
        decode_picture(open_film(path, "a.mp4", 60).picture(), [], None)


def test_the_encoding_is_judged(run_check):
    asked = {"codecs": ["H264"], "pixel_formats": ["yuv420p"], "faststart": True, "frames": [1, 45]}
    assert run_check(delivery(), FORMAT, **asked, constant_rate=True).status == "PASS"
    film = encode(tiles(count=44), options="-c:v prores_ks", suffix="mov")
    faults = run_check({"a.mov": film}, FORMAT, **asked).evidence.faults
    for fault, words in zip(faults, ("44 frames", "prores", "yuv444p", "index"), strict=True):
        assert words in fault.finding


@pytest.mark.parametrize(("sound_s", "status"), [(1.2, "PASS"), (0.8, "FAIL"), (2.2, "FAIL")])
def test_picture_and_sound_must_end_together(run_check, sound_s, status):
    files = {"a.mp4": encode(tiles(), tone(-14, sound_s))}
    assert run_check(files, FORMAT, max_length_gap_s=0.5).status == status


def test_a_silent_film_has_no_gap_to_pass_and_is_told_of_film_picture(judge, run_check):
    files = {"a.mp4": encode(glide(5))}
    assert run_check(files, FORMAT, max_length_gap_s=1).status == "UNKNOWN"
    result = judge(files, {"include": ["film-delivery"]}).result
    assert result.check("film.picture.format").status == "PASS"
    assert "film-picture" in result.check("film.audio.loudness").reason
    assert judge(files, {"include": ["film-picture"]}).result.verdict == "ACCEPT_FOR_USE"


def test_an_mxf_is_a_film_unless_it_is_cut_short(run_check):
    film = encode(glide(25), fps=25, options="-c:v mpeg2video -bf 2", suffix="mxf")
    assert run_check({"a.mxf": film}, FORMAT, fps=25, duration_s=1).status == "PASS"
    assert run_check({"a.mxf": film[: len(film) // 2]}, FORMAT).evidence.code == "film_truncated"


@pytest.mark.parametrize(
    ("first", "frames", "timecode"),
    [
        (None, 1800, "00:01:00:00"),
        ("00:00:00;00", 1799, "00:00:59;29"),
        ("00:00:00;00", 1800, "00:01:00;02"),
        ("00:00:00;00", 17_982, "00:10:00;00"),
        ("09:59:00;02", 1798, "10:00:00;00"),
    ],
)
def test_timecode_runs_on_from_the_films_own(first, frames, timecode):
    video = SimpleNamespace(frame_s=1.001 / 30, first_timecode=first, sequence=None)
    assert timecode_at(video, frames * video.frame_s) == timecode


def test_transparency_is_named_as_unmeasured(run_check):
    film = encode(tiles(count=3), options="-c:v qtrle -pix_fmt argb", suffix="mov")
    (assumption,) = run_check({"a.mov": film}, FORMAT).evidence.assumptions
    assert "transparency" in assumption.text
