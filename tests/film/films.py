"""Builds small films, sounds and side files."""

import io
import json
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from acceptance_pipeline.film.decoder import every_frame_once

RATE_HZ = 48_000
WIDTH, HEIGHT = 160, 96
BOXES = {"left": [16, 32, 24, 24], "right": [112, 32, 24, 24]}
CUES = [{"beat": 1, "name": "left", "sfx": "tick"}, {"beat": 2, "name": "right", "sfx": "tick"}]
H264 = "-c:v libx264 -preset veryfast -crf 14 -pix_fmt yuv420p"


def ffmpeg(words, files, name):
    """Run ffmpeg in a folder that holds `files`, and return the file `name` that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        for path, content in files.items():
            Path(folder, path).write_bytes(content)
        subprocess.run(["ffmpeg", "-v", "error", *words.split(), name], cwd=folder, check=True)
        return Path(folder, name).read_bytes()


def variable_rate():
    """ffmpeg 5.1 renamed the option."""
    return f"-{next(iter(every_frame_once()))} vfr"


def encode(frames, sound=None, fps=30, options=H264, suffix="mp4"):
    frames = np.asarray(frames, np.uint8)
    files = {"frames": frames.tobytes()}
    _, height, width, _ = frames.shape
    words = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps} -i frames"
    if sound is not None:
        files["mix.wav"] = wav(sound)
        words += " -i mix.wav"
    return ffmpeg(f"{words} {options}", files, f"film.{suffix}")


def wav(samples, channels=2, dtype="<f4"):
    """One signal on every channel, or a column for each."""
    samples = np.asarray(samples)
    if samples.ndim == 1:
        samples = np.repeat(samples[:, None], channels, axis=1)
    data = samples.astype(dtype).tobytes()
    channels, size = samples.shape[1], np.dtype(dtype).itemsize
    tag, block = 3 if "f" in dtype else 1, channels * size
    layout = struct.pack("<IHHIIHH", 16, tag, channels, RATE_HZ, RATE_HZ * block, block, 8 * size)
    body = b"WAVEfmt " + layout + b"data" + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


def tone(level_dbfs, duration_s, freq_hz=1000, phase=0):
    times_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    return 10 ** (level_dbfs / 20) * np.sin(2 * np.pi * freq_hz * times_s + phase)


def with_ticks(bed, times_s, freq_hz=2000):
    tick = tone(-12, 0.1, freq_hz) * np.exp(-np.arange(4800) / 800)
    mix = bed.copy()
    for time_s in times_s:
        mix[round(time_s * RATE_HZ) :][: len(tick)] += tick
    return mix


def tiles(left=15, right=30, count=45):
    """Frames in which a tile appears in each of `BOXES`, at these frame numbers."""
    frames = np.full((count, HEIGHT, WIDTH, 3), 20, np.uint8)
    for (x, y, width, height), first in zip(BOXES.values(), (left, right), strict=True):
        frames[first:, y : y + height, x : x + width] = 230
    return frames


def grain(sigma, count=1, seed=0):
    """Frames of noise around mid-grey."""
    levels = np.random.default_rng(seed).normal(110, sigma, (count, HEIGHT, WIDTH, 1))
    return np.repeat(levels.clip(0, 255), 3, axis=3).astype(np.uint8)


def glide(count=60, ground=90):
    """Frames in which a square crosses a plain ground, two pixels at a time."""
    frames = np.full((count, HEIGHT, WIDTH, 3), ground, np.uint8)
    for number, frame in enumerate(frames):
        frame[20:44, 2 * number % 136 :][:, :24] = (240, 200, 40)
    return frames


def mix(ticks_s=(0.5, 1.0)):
    return with_ticks(tone(-13.5, 1.5, 220), ticks_s)


@cache
def title(right=30, ticks_s=(0.5, 1.0)):
    """1.5 s at 30 fps. With the defaults it meets `CUES`."""
    return encode(tiles(right=right), mix(ticks_s), options=f"{H264} -movflags faststart")


def timeline(**keys):
    return json.dumps({"width": WIDTH, "height": HEIGHT, "bpm": 120, "cues": CUES, **keys})


def delivery(film=None, name="film.mp4", **keys):
    return {
        name: title() if film is None else film,
        "timeline.json": timeline(**keys),
        "cue-boxes.json": json.dumps(BOXES),
    }


def png(rgb):
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(rgb, np.uint8)).save(buffer, "PNG")
    return buffer.getvalue()


def contract(*names, **parameters):
    """Checks named "pack/check", each with its own name as its id."""
    pairs = [name.split("/") for name in names]
    entries = [{"id": check, "pack": pack, "check": check} for pack, check in pairs]
    return {"checks": [{**entry, "parameters": parameters} for entry in entries]}
