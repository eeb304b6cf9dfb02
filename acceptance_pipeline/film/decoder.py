"""Runs ffmpeg and ffprobe on one file, under a time limit, and streams what they decode."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import ffmpeg

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.film.version import ABSENT, ffmpeg_version

# A playlist renamed .mp4 would make ffmpeg open other files. Only the format list stops that.
_ONE_FILE_ONLY = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,mxf,wav"}
_OUR_FAULT = re.compile(
    r"Decoder \(.*\) not found|no decoder found|No such filter|Unrecognized option"
    r"|Option (?:\S+ )?not found|No match for section|Failed to set value|Error applying option"
    r"|Cannot allocate memory|No space left|Resource temporarily unavailable|Too many open files"
)
_ERRORS_ONLY = ("-v", "repeat+error")
_FFMPEG = ("ffmpeg", "-nostdin", *_ERRORS_ONLY, "-copyts", "-filter_complex_threads", "1")
# Stop ffmpeg before the check's own time runs out, so that the reason can name it.
_SHARE_OF_TIME = 0.9

Stream = Any  # a node of ffmpeg-python's filter graph
Complaints = Counter[str]
Feed = Callable[[IO[bytes]], None]


@dataclass(frozen=True)
class Tap:
    """One branch of a decode: its filters, its output options, and the reader of its bytes."""

    filters: Callable[[Stream], Stream]
    options: Mapping[str, Any]
    read: Callable[[IO[bytes]], None]


@dataclass(frozen=True)
class StreamSource:
    """One stream of one file, or several of sound that play as one.

    `name` is the file's path in the delivery. The `excused` complaints are no sign of damage.
    """

    path: Path
    name: str
    indexes: tuple[int, ...]
    timeout_s: float
    options: Mapping[str, Any] = field(default_factory=dict)
    excused: Complaints = field(default_factory=Counter)


@dataclass(frozen=True)
class Reply:
    """What ffmpeg or ffprobe wrote. They conceal much damage and exit 0, so complaints count."""

    output: bytes
    has_succeeded: bool
    complaints: Complaints

    def is_clean(self, excused: Complaints | None = None) -> bool:
        return self.has_succeeded and not self.complaints - (excused or Counter())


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


def probe(path: Path, name: str, entries: str, timeout_s: float, **options: object) -> Reply:
    """ffprobe's JSON."""
    require_ffmpeg()
    # ffmpeg.probe() has no time limit.
    command = ["ffprobe", *_ERRORS_ONLY, "-of", "json=compact=1", "-show_entries", entries]
    for option, value in {**_ONE_FILE_ONLY, **options}.items():
        command += [f"-{option}", str(value)]
    reply = run([*command, _address(path)], name, timeout_s)
    # It opens its JSON before it opens the file, so without any it never looked.
    if not reply.output.lstrip().startswith(b"{"):
        raise _refusal(name, reply)
    return reply


def run(command: list[str], name: str, timeout_s: float) -> Reply:
    with _start(command, stdout=subprocess.PIPE) as process:
        return _finish(process, name, timeout_s)


def decode(
    source: StreamSource,
    splitter: str,
    taps: Sequence[Tap],
    cwd: Path | None = None,
    feed: Feed | None = None,
) -> bool:
    """Decode the stream once and feed every tap. False if ffmpeg found the stream damaged.

    With `feed`, ffmpeg opens no file and reads what that writes.
    """
    with ThreadPoolExecutor(len(taps) + 1) as threads, ExitStack() as its_ends:
        descriptors, outputs, readers, feeders = [], [], [], []
        if feed is None:
            opened = _opened(source)
        else:
            read_end, write_end = os.pipe()
            its_ends.callback(os.close, read_end)
            descriptors.append(read_end)
            feeders.append(threads.submit(_pour, write_end, feed))
            opened = ffmpeg.input(f"pipe:{read_end}", protocol_whitelist="pipe", **source.options)
        streams = [opened[str(index)] for index in source.indexes]
        whole = ffmpeg.filter(streams, "amerge", len(streams)) if streams[1:] else streams[0]
        branches = whole.filter_multi_output(splitter)
        for number, tap in enumerate(taps):
            read_end, write_end = os.pipe()
            its_ends.callback(os.close, write_end)
            descriptors.append(write_end)
            readers.append(threads.submit(_drain, read_end, tap))
            filtered = tap.filters(branches[number])
            outputs.append(filtered.output(f"pipe:{write_end}", **tap.options))
        command = ffmpeg.merge_outputs(*outputs).compile(list(_FFMPEG))
        with _start(command, stdout=subprocess.DEVNULL, pass_fds=descriptors, cwd=cwd) as process:
            its_ends.close()
            reply = _finish(process, source.name, source.timeout_s)
    for feeder in feeders:
        feeder.result()
    has_output = [reader.result() for reader in readers]
    if not reply.has_succeeded and (feed or (not any(has_output) and _decodes_plainly(source))):
        raise _refusal(source.name, reply)
    return reply.is_clean(source.excused)


def _opened(source: StreamSource) -> Stream:
    return ffmpeg.input(_address(source.path), **_ONE_FILE_ONLY, **source.options)


def _decodes_plainly(source: StreamSource) -> bool:
    """Without our filters and outputs. If it does, a failure with them is not the film's."""
    opened = _opened(source)
    streams = [opened[str(index)] for index in source.indexes]
    command = ffmpeg.output(*streams, "-", f="null").compile(list(_FFMPEG))
    return run(command, source.name, source.timeout_s).is_clean(source.excused)


def _refusal(name: str, reply: Reply) -> ToolError:
    said = next(iter(reply.complaints), "it gave no cause").rstrip(".")
    reason = f"ffmpeg {ffmpeg_version()} refused our command for {name}: {said:.200}."
    return ToolError("ffmpeg_failed", reason)


def _address(path: Path) -> str:
    """Without the protocol, `a:b.mp4` is taken for one, and `-x.mp4` for an option."""
    return f"file:{path.absolute()}"


def _pour(descriptor: int, feed: Feed) -> None:
    # If ffmpeg stops reading, its own exit says why.
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        feed(pipe)


def _drain(descriptor: int, tap: Tap) -> bool:
    """Whether the tap got anything."""
    with os.fdopen(descriptor, "rb") as pipe:
        has_output = bool(pipe.peek(1))
        tap.read(pipe)
        while pipe.read(1 << 16):
            pass
    return has_output


def _start(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
        )
    except OSError as error:
        reason = f"{command[0]} could not be started: {error.strerror}."
        raise ToolError("ffmpeg_failed", reason) from error


def _finish(process: "subprocess.Popen[bytes]", name: str, timeout_s: float) -> Reply:
    try:
        output, errors = process.communicate(timeout=timeout_s * _SHARE_OF_TIME)
    except subprocess.TimeoutExpired as error:
        process.kill()
        limit = quantity(timeout_s, "s")
        reason = f"ffmpeg did not finish {name} in time; check_timeout_s is {limit}."
        raise ToolError("timeout", reason) from error
    if process.returncode < 0:
        reason = f"ffmpeg was ended by signal {-process.returncode} while it read {name}."
        raise ToolError("ffmpeg_failed", reason)
    log = errors.decode(errors="replace")
    if fault := _OUR_FAULT.search(log):
        raise ToolError("ffmpeg_failed", f"This ffmpeg could not decode {name}: {fault[0]}.")
    lines = (re.sub(r"\[[^]]* @ [^]]*\]", "", line).strip() for line in log.splitlines())
    return Reply(output or b"", process.returncode == 0, Counter(filter(None, lines)))
