"""Runs ffmpeg and ffprobe on one file, under a time limit, and streams what they decode."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import ffmpeg

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.film.version import ABSENT, ffmpeg_version

# A playlist renamed .mp4 would make ffmpeg open other files. Only the format list stops that.
_ONE_FILE_ONLY = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,wav"}
_OUR_FAULT = re.compile(
    r"Decoder \(.*\) not found|no decoder found|No such filter|Unrecognized option"
    r"|Cannot allocate memory|No space left|Resource temporarily unavailable|Too many open files"
)
# Stop ffmpeg before the check's own time runs out, so that the reason can name it.
_SHARE_OF_TIME = 0.9

Stream = Any  # a node of ffmpeg-python's filter graph


@dataclass(frozen=True)
class Tap:
    """One branch of a decode: its filters, its output options, and the reader of its bytes."""

    filters: Callable[[Stream], Stream]
    options: Mapping[str, Any]
    read: Callable[[IO[bytes]], None]


@dataclass(frozen=True)
class StreamSource:
    """One stream of one file. `name` is the file's path in the delivery."""

    path: Path
    name: str
    index: int
    timeout_s: float
    options: Mapping[str, Any] = field(default_factory=dict)


def require_ffmpeg() -> None:
    if ffmpeg_version() == ABSENT:
        raise ToolError(
            "ffmpeg_absent",
            "Films need ffmpeg and ffprobe. Install them with `sudo apt install ffmpeg` "
            "or `brew install ffmpeg`.",
        )


def every_frame_once() -> dict[str, str]:
    """By default ffmpeg repeats and drops frames to even out the rate. 5.1 renamed the option."""
    is_old = re.match(r"n?(4\.|5\.0)", ffmpeg_version())
    return {"vsync" if is_old else "fps_mode": "passthrough"}


def probe(path: Path, name: str, entries: str, timeout_s: float) -> tuple[bytes, bool]:
    """ffprobe's JSON, and whether it read the file without complaint."""
    require_ffmpeg()
    # ffmpeg.probe() has no time limit.
    command = ["ffprobe", "-v", "error", "-of", "json=compact=1", "-show_entries", entries]
    for option, value in _ONE_FILE_ONLY.items():
        command += [f"-{option}", value]
    with _start([*command, _address(path)], stdout=subprocess.PIPE) as process:
        return _finish(process, name, timeout_s)


def decode(
    source: StreamSource, splitter: str, taps: Sequence[Tap], cwd: Path | None = None
) -> bool:
    """Decode the stream once and feed every tap. False if ffmpeg found the stream damaged."""
    opened = ffmpeg.input(_address(source.path), **_ONE_FILE_ONLY, **source.options)
    branches = opened[str(source.index)].filter_multi_output(splitter)
    with ThreadPoolExecutor(len(taps)) as threads, ExitStack() as our_ends:
        outputs, descriptors, readers = [], [], []
        for number, tap in enumerate(taps):
            read_end, write_end = os.pipe()
            our_ends.callback(os.close, write_end)
            descriptors.append(write_end)
            readers.append(threads.submit(_drain, read_end, tap))
            filtered = tap.filters(branches[number])
            outputs.append(filtered.output(f"pipe:{write_end}", **tap.options))
        program = ["ffmpeg", "-nostdin", "-v", "error", "-copyts", "-filter_complex_threads", "1"]
        command = ffmpeg.merge_outputs(*outputs).compile(program)
        with _start(command, stdout=subprocess.DEVNULL, pass_fds=descriptors, cwd=cwd) as process:
            our_ends.close()
            _, is_clean = _finish(process, source.name, source.timeout_s)
    for reader in readers:
        reader.result()
    return is_clean


def _address(path: Path) -> str:
    """Without the protocol, `a:b.mp4` is taken for one, and `-x.mp4` for an option."""
    return f"file:{path.absolute()}"


def _drain(descriptor: int, tap: Tap) -> None:
    with os.fdopen(descriptor, "rb") as pipe:
        tap.read(pipe)
        while pipe.read(1 << 16):
            pass


def _start(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
        )
    except OSError as error:
        reason = f"{command[0]} could not be started: {error.strerror}."
        raise ToolError("ffmpeg_failed", reason) from error


def _finish(process: "subprocess.Popen[bytes]", name: str, timeout_s: float) -> tuple[bytes, bool]:
    try:
        output, complaints = process.communicate(timeout=timeout_s * _SHARE_OF_TIME)
    except subprocess.TimeoutExpired as error:
        process.kill()
        limit = quantity(timeout_s, "s")
        reason = f"ffmpeg did not finish {name} in time; check_timeout_s is {limit}."
        raise ToolError("timeout", reason) from error
    if process.returncode < 0:
        reason = f"ffmpeg was ended by signal {-process.returncode} while it read {name}."
        raise ToolError("ffmpeg_failed", reason)
    if fault := _OUR_FAULT.search(complaints.decode(errors="replace")):
        raise ToolError("ffmpeg_failed", f"This ffmpeg could not decode {name}: {fault[0]}.")
    # ffmpeg conceals much damage and exits 0, so any logged error counts.
    return output, process.returncode == 0 and not complaints.strip()
