"""What the film checks cost beside one decode, and how their memory grows with a film's length.

The film is constructed: 20 s of 1080p60 H.264 and AAC, in which a bar glides and a tile appears
with a tick at each of 50 cues. Flat graphics decode fastest, so this is the hard case for a ratio.
One contract is the profile `film-master`. The other holds format, loop seam, contact sheet, cue
sync and six `film.audio` checks.

CPU: a whole `evaluate` in a warm worker, ffmpeg and the evidence included and nothing cached,
over `ffmpeg -i film.mp4 -f null -`. Each is the least of three alternating runs.

Memory: the peak resident size of `acceptance check` and all its descendants, polled every 20 ms,
for that film played ten times over (500 cues) against the film itself.
"""

import itertools
import json
import subprocess
import time
import wave
from contextlib import suppress

import numpy as np
import psutil

from acceptance_pipeline import evaluate
from benchmarks.ratio import PROGRAM, Ratio, cpu_s, resident_bytes

DURATION_S = 20
RATE_HZ = 48_000
CUE_FRAMES = [12 + 24 * index for index in range(50)]
BOXES = [[80 + 180 * (index % 10), 80 + 170 * (index // 10), 120, 110] for index in range(50)]
PICTURE_CHECKS = ("format", "loop_seam", "contact_sheet", "cue_sync")
SOUND_CHECKS = ("loudness", "clipping", "cue_sound", "onsets", "small_speaker", "sfx_placement")


def measure(scratch):
    short = write_delivery(scratch / "short", repeats=1)
    render(short / "film.mp4", scratch)
    long = write_delivery(scratch / "long", repeats=10)
    ffmpeg("-stream_loop", 9, "-i", short / "film.mp4", "-c", "copy", long / "film.mp4")
    checks = [{"pack": "film.picture", "check": name} for name in PICTURE_CHECKS]
    checks += [{"pack": "film.audio", "check": name} for name in SOUND_CHECKS]
    cues, master = scratch / "cues.json", scratch / "master.json"
    cues.write_text(json.dumps({"checks": checks}))
    master.write_text(json.dumps({"include": ["film-master"]}))
    folders = (scratch / f"evidence-{number}" for number in itertools.count())

    def judge_cues():
        evidence = evaluate(short, cues, out=next(folders))
        require_measured(evidence.folder)
        findings = evidence.table("film_cues")["finding"].to_list()
        assert findings.count("on_time") == 2 * len(CUE_FRAMES)

    def judge_master():
        assert evaluate(short, master, out=next(folders)).result.verdict == "ACCEPT_FOR_USE"

    def decode():
        ffmpeg("-i", short / "film.mp4", "-f", "null", "-")

    judge_cues()
    runs_s = [[cpu_s(action) for action in (judge_master, judge_cues, decode)] for _ in range(3)]
    master_s, cues_s, decode_s = np.min(runs_s, axis=0)
    for what, contract, checks_s, most_memory in (
        ("film-master", master, master_s, 1.2),
        ("ten checks with 50 cues", cues, cues_s, 1.5),
    ):
        yield Ratio(
            f"CPU time of {what} over one decode, 20 s of 1080p60",
            checks_s / decode_s,
            2,
            f"{checks_s:.2f} s against {decode_s:.2f} s",
        )
        short_mib, long_mib = (peak_mib(film, contract, next(folders)) for film in (short, long))
        yield Ratio(
            f"peak memory of {what} for a film ten times as long",
            long_mib / short_mib,
            most_memory,
            f"{long_mib:.0f} MiB against {short_mib:.0f} MiB",
        )


def ffmpeg(*words):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *map(str, words)], check=True)


def render(path, scratch):
    times_s = np.arange(DURATION_S * RATE_HZ) / RATE_HZ
    mix = 0.24 * np.sin(2 * np.pi * 220 * times_s)
    tick = 0.3 * np.exp(-60 * times_s[:4800]) * np.sin(2 * np.pi * 2000 * times_s[:4800])
    for frame in CUE_FRAMES:
        mix[frame * RATE_HZ // 60 :][: len(tick)] += tick
    with wave.open(str(scratch / "mix.wav"), "wb") as file:
        file.setparams((2, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes(np.repeat(mix * 32767, 2).astype("<i2").tobytes())
    # Drawn at a quarter of the size, which is much quicker.
    tiles = [
        f"drawbox={':'.join(str(side // 4) for side in box)}:0x54aeff:fill:enable='gte(n,{frame})'"
        for box, frame in zip(BOXES, CUE_FRAMES, strict=True)
    ]
    graph = (
        f"color=0x141414:480x270:60:d={DURATION_S},{','.join(tiles)},"
        "scale=1920:1080:flags=neighbor[tiles];color=white:240x40:60[bar];"
        "[tiles][bar]overlay=840+800*sin(t*PI/2):980:shortest=1"
    )
    encoding = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p", "-c:a", "aac")
    ffmpeg("-i", scratch / "mix.wav", "-filter_complex", graph, *encoding, path)


def write_delivery(folder, repeats):
    cues = [
        {"name": f"tile{index}", "t": repeat * DURATION_S + frame / 60, "sfx": "tick"}
        for repeat in range(repeats)
        for index, frame in enumerate(CUE_FRAMES)
    ]
    files = {
        "timeline.json": {"bpm": 120, "loop": True, "cues": cues},
        "cue-boxes.json": {f"tile{index}": box for index, box in enumerate(BOXES)},
        "beats.json": {"sfx": cues},
    }
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def require_measured(evidence):
    for check in json.loads((evidence / "result.json").read_text())["checks"]:
        assert check["status"] in ("PASS", "FAIL", "REPORT"), check["reason"]
        assert check["evidence"]["subjects"], check["reason"]


def peak_mib(delivery, contract, out):
    command = [PROGRAM, "check", delivery, "--contract", contract, "--out", out]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, resident_bytes(process))
        time.sleep(0.02)
    require_measured(out)
    return peak / 2**20
