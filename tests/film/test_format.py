import subprocess
import sys

import numpy as np
import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.film.streams import open_film
from acceptance_pipeline.film.version import ffmpeg_version
from acceptance_pipeline.fixtures.film import LANES
from tests.film.films import H264, contract, delivery, encode, ffmpeg, tiles, title, tone, wav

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
    options = f"{H264} -vf select=lt(n\\,3)+not(mod(n\\,10)) -vsync vfr"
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
