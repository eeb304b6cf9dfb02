"""Numbered frames as a film. We read the files, and ffmpeg is handed only their pixels."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import number as written
from acceptance_pipeline.film.decoder import StreamSource, probe, require_ffmpeg
from acceptance_pipeline.film.faults import broken_file, on_frame
from acceptance_pipeline.film.frame_files import DEMUXERS, FrameHeader, read_frame, read_header
from acceptance_pipeline.film.streams import Film, Video
from acceptance_pipeline.intake.sequences import FrameSequence

USUAL_FPS = 24.0
_PLACEHOLDER_LEVEL = 128


def open_sequence(folder: Path, sequence: FrameSequence, fps: float | None, limits: Limits) -> Film:
    """Its size is that of most of its frames."""
    require_ffmpeg()
    name, examples, counts = sequence.name, {}, Counter[FrameHeader]()
    for path in sequence.files.values():
        with suppress(DefectError):  # The decode names each frame that is at fault.
            header = read_header(folder / path)
            examples[header] = folder / path
            counts[header] += 1
    if not counts:
        first, *_, last = sequence.files
        reason = f"None of the frames {first} to {last} of {name} is a picture that decodes."
        raise broken_file("film_damaged", name, reason)
    usual = counts.most_common(1)[0][0]
    width, height = usual.size
    if width * height > limits.max_texture_pixels:
        reason = f"The frames of {name} are {width}×{height}, more than max_texture_pixels."
        raise MissingEvidenceError("frame_unsupported", reason)
    kinds = {(header.file_format, header.storage): path for header, path in examples.items()}
    named = [_ffprobes_names(path, kind[0], name, limits) for kind, path in kinds.items()]

    why = "as the contract's format check says" if fps else "as no format check gives a rate"
    fps = fps or USUAL_FPS
    numbers = np.array(list(sequence.files))
    times_s = (numbers - numbers[0]) / fps
    options = {"f": "rawvideo", "pix_fmt": "rgb24", "s": f"{width}x{height}"}
    video = Video(
        source=StreamSource(folder, name, (0,), limits.check_timeout_s, options),
        codec=" and ".join(sorted({codec for codec, _ in named})),
        pixel_format=" and ".join(sorted({pixel_format for _, pixel_format in named})),
        size=(round(width * usual.pixel_aspect), height),
        decoded_size=usual.size,
        times_s=times_s,
        duration_s=float(times_s[-1]) + 1 / fps,
        fps=fps,
        frame_s=1 / fps,
        is_constant_rate=True,
        assumptions=(Assumption(f"{name} plays at {written(fps)} fps, {why}."),),
        is_lossy=usual.file_format == "jpeg",
        sequence=sequence,
    )
    return Film(name, video)


def _ffprobes_names(path: Path, file_format: str, name: str, limits: Limits) -> tuple[str, str]:
    """Of one frame's codec and pixel format."""
    demuxer = DEMUXERS[file_format]
    entries, timeout_s = "stream=codec_name,pix_fmt", limits.check_timeout_s
    reply = probe(path, name, entries, timeout_s, f=demuxer, format_whitelist=demuxer)
    stream = (json.loads(reply.output).get("streams") or [{}])[0]
    return stream.get("codec_name", "unknown"), stream.get("pix_fmt", "unknown")


class SequenceFeed:
    """Writes each frame as raw RGB, and notes every one that is missing or at fault.

    With `wants_digests`, it also hashes each frame's stored values, at their own depth.
    """

    def __init__(self, video: Video, limits: Limits, wants_digests: bool = False) -> None:
        assert video.sequence is not None
        self.faults: list[Fault] = []
        self.digests: list[bytes] = []
        self._video, self._files = video, video.sequence.files
        self._most_pixels, self._wants_digests = limits.max_texture_pixels, wants_digests

    def __call__(self, pipe: IO[bytes]) -> None:
        width, height = self._video.decoded_size
        for number, name in self._files.items():
            try:
                pipe.write(self._pixels(self._video.source.path / name))
            except DefectError as error:
                finding = f"Frame {number}, {name}, {error.reason}."
                self._note(number, number, name, finding, f"Render frame {number} again.")
                pipe.write(bytes([_PLACEHOLDER_LEVEL]) * (3 * width * height))
        for before, after in pairwise(self._files):
            if after - before > 1:
                self._note_gap(before + 1, after - 1)
        self.faults.sort(key=lambda fault: fault.frame or 0)

    def _pixels(self, path: Path) -> bytes:
        size, usual = read_header(path).size, self._video.decoded_size
        if size != usual:
            reason = f"is {size[0]}×{size[1]}, where the others are {usual[0]}×{usual[1]}"
            raise DefectError("film_changes_format", reason)
        rgb, parts = read_frame(path, self._most_pixels)
        if self._wants_digests:
            self.digests.append(hashlib.sha256(b"".join(map(np.ndarray.tobytes, parts))).digest())
        return rgb.tobytes()

    def _note_gap(self, first: int, last: int) -> None:
        name = self._video.source.name
        frames = f"frame {first}" if first == last else f"frames {first} to {last}"
        finding = f"{name} is missing {frames}."
        self._note(first, last, name, finding, f"Render {frames}, and deliver the whole range.")

    def _note(self, first: int, last: int, subject: str, finding: str, fix: str) -> None:
        start = next(iter(self._files))
        from_s, to_s = ((number - start) / self._video.fps for number in (first, last + 1))
        fault = Fault(subject, finding, fix, at_s=from_s, interval_s=(from_s, to_s))
        self.faults.append(on_frame(fault, self._video))
