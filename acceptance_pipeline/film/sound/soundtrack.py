"""Decodes a film's sound once, for all the checks that listen to it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.film.decoder import Stream, Tap, decode
from acceptance_pipeline.film.sound import attacks
from acceptance_pipeline.film.sound.loudness import Loudness, read_meter
from acceptance_pipeline.film.sound.peaks import PeakMeter, Samples
from acceptance_pipeline.film.streams import Audio, Film, Floats

SMALL_SPEAKER_HZ = 150
_BLOCK_SAMPLES = 1 << 15
# Matroska's timestamps wander by a millisecond. Anything more is a real gap or overlap.
_LEAST_GAP_S = 0.003


@dataclass(frozen=True)
class AttacksNeed:
    """The times at which sounds start in a film."""

    film: str


@dataclass(frozen=True)
class Soundtrack:
    """Times count from the first frame of the picture, or else from the first sample."""

    audio: Audio
    start_s: float
    peaks: PeakMeter
    loudness: Loudness
    small_speaker: Loudness
    attacks_s: Floats

    def time_of(self, sample: int) -> float:
        return self.start_s + sample / self.audio.sample_rate_hz


def soundtrack_of(context: CheckContext, film: Film) -> Soundtrack:
    def measure_and_record() -> Soundtrack:
        sound = _measure(film, wants_attacks=AttacksNeed(film.name) in context.needs(AttacksNeed))
        context.record(
            "film_loudness",
            key=film.name,
            film=film.name,
            time_s=sound.start_s + sound.loudness.times_s,
            momentary_lufs=_with_gaps(sound.loudness.momentary_lufs),
            short_term_lufs=_with_gaps(sound.loudness.short_term_lufs),
        )
        return sound

    return context.shared(("sound", film.name), measure_and_record)


def _measure(film: Film, wants_attacks: bool) -> Soundtrack:
    audio = film.sound()
    peaks = PeakMeter(audio.channels, audio.full_scale)
    finder = attacks.AttackFinder(audio.channels)
    taps = [
        _samples_tap(audio, lambda stream: stream.filter("anull"), peaks.add),
        _meter_tap("whole.txt", highpasses=0),
        _meter_tap("small.txt", highpasses=2),
    ]
    if wants_attacks:
        taps.append(_samples_tap(audio, _on_its_timestamps, finder.add))
    with tempfile.TemporaryDirectory() as scratch:
        if not decode(audio.source, "asplit", taps, cwd=Path(scratch)):
            reason = f"{film.name} is damaged: its sound does not all decode."
            raise DefectError("film_damaged", reason)
        if not peaks.count:
            raise MissingEvidenceError("stream_absent", f"{film.name} has an empty audio stream.")
        if peaks.not_finite:
            reason = f"{film.name} has {counted(peaks.not_finite, 'sample')} of NaN or infinity."
            raise DefectError("film_damaged", reason)
        duration_s = peaks.count / audio.sample_rate_hz
        loudness, first_pts = read_meter(Path(scratch, "whole.txt"), duration_s)
        small_speaker, _ = read_meter(Path(scratch, "small.txt"), duration_s)
    peaks.finish()
    finder.finish()
    start_s = first_pts / audio.sample_rate_hz - film.video.origin_s if film.video else 0.0
    return Soundtrack(
        audio, start_s, peaks, loudness, small_speaker, start_s + np.array(finder.times_s)
    )


def _on_its_timestamps(stream: Stream) -> Stream:
    """Fill gaps with silence, so that counting samples tells the time at which they play."""
    return stream.filter("aresample", attacks.RATE_HZ, min_hard_comp=_LEAST_GAP_S, **{"async": 1})


def _counted_anew(stream: Stream) -> Stream:
    """Overlapping timestamps are no damage, but an output would complain of them."""
    return stream.filter("asetpts", "N/SR/TB")


def _samples_tap(
    audio: Audio, filters: Callable[[Stream], Stream], take: Callable[[Samples], None]
) -> Tap:
    def read(pipe: IO[bytes]) -> None:
        sample_bytes = 4 * audio.channels
        while block := pipe.read(_BLOCK_SAMPLES * sample_bytes):
            if count := len(block) // sample_bytes:
                samples = np.frombuffer(block, "<f4", count * audio.channels)
                take(np.ascontiguousarray(samples.reshape(count, audio.channels).T))

    options = {"f": "f32le", "flush_packets": 0}
    return Tap(lambda stream: _counted_anew(filters(stream)), options, read)


def _meter_tap(log_name: str, highpasses: int) -> Tap:
    def filters(stream: Stream) -> Stream:
        for _ in range(highpasses):
            # On whole-number samples the filter would clip.
            stream = stream.filter("highpass", f=SMALL_SPEAKER_HZ, precision="f64")
        metered = stream.filter("ebur128", metadata=1)
        return _counted_anew(metered.filter("ametadata", mode="print", file=log_name))

    return Tap(filters, {"f": "null"}, lambda pipe: None)


def _with_gaps(values: Floats) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]
