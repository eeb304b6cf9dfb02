"""Decodes a film's sound once, for all the checks that listen to it."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome, Status, worst
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.film.decoder import Stream, StreamSource, Tap, decode, probe
from acceptance_pipeline.film.delivered import heard_film_of
from acceptance_pipeline.film.faults import all_faults, broken_file, on_frame
from acceptance_pipeline.film.parameters import SoundParameters
from acceptance_pipeline.film.sound.attacks import RATE_HZ, AttackFinder
from acceptance_pipeline.film.sound.channel_meter import ChannelMeter
from acceptance_pipeline.film.sound.loudness import Loudness, read_meter
from acceptance_pipeline.film.sound.peaks import PeakMeter, Samples
from acceptance_pipeline.film.sound.speakers import layout_of, weighed
from acceptance_pipeline.film.streams import Audio, Film, Floats, Video

SMALL_SPEAKER_HZ = 150
_BLOCK_SAMPLES = 1 << 15
# Matroska's timestamps wander by a millisecond. Anything more is a real gap or overlap.
_LEAST_GAP_S = 0.003
# Each holds the narrower ones with every channel unchanged: mono keeps a centre of its own.
_WIDE_LAYOUTS = {3: "3.0", 6: "5.1(side)", 8: "7.1"}
_UNUSED_BELOW = 1e-4  # −80 dBFS


@dataclass(frozen=True)
class AttacksNeed:
    """The times at which sounds start in a film."""

    film: str


@dataclass(frozen=True)
class ChannelsNeed:
    film: str


@dataclass(frozen=True)
class Soundtrack:
    """One mix. Times count from the first frame of the picture, or else from the first sample.

    What no check asked for is left empty.
    """

    audio: Audio
    video: Video | None
    start_s: float
    peaks: PeakMeter
    loudness: Loudness
    small_speaker: Loudness
    channels: ChannelMeter
    channel_counts: frozenset[int]
    attacks: AttackFinder

    @property
    def attacks_s(self) -> Floats:
        return np.array([self.start_s + time_s for time_s in self.attacks.times_s])

    @property
    def is_layout_steady(self) -> bool:
        return len(self.channel_counts) == 1

    def time_of(self, sample: int) -> float:
        return self.start_s + sample / self.audio.sample_rate_hz


def judge_each_mix(
    context: CheckContext, parameters: SoundParameters, judge: Callable[[Soundtrack], Outcome]
) -> Outcome:
    """The worst decides, since a viewer may choose any. A spare track of silence is passed over."""
    film = heard_film_of(context, parameters)
    outcomes: list[Outcome] = []
    unchecked = []
    for audio in film.sounds(parameters.sound_track):
        try:
            sound = soundtrack_of(context, film, audio)
            if outcomes and sound.peaks.sample_peak < _UNUSED_BELOW:
                unchecked.append(f"{audio.label} is silent, and was taken to be unused.")
            else:
                outcomes.append(replace(judge(sound), assumptions=audio.assumptions))
        except MissingEvidenceError as error:
            outcomes.append(error.outcome())
    deciding = worst(outcomes)
    reason = deciding.reason
    if outcomes[1:] and deciding.status in (Status.PASS, Status.REPORT):
        reason += f" That is the worst of {len(outcomes)} sound tracks."
    elif outcomes[1:]:
        reason += " Every track is judged, unless the contract names one with `sound_track`."
    return replace(
        deciding,
        reason=reason,
        subjects=sum(outcome.subjects for outcome in outcomes),
        faults=tuple(on_frame(fault, film.video) for fault in all_faults(outcomes)),
        unchecked=tuple(unchecked),
    )


def soundtrack_of(context: CheckContext, film: Film, audio: Audio) -> Soundtrack:
    def measure_and_record() -> Soundtrack:
        sound = _measure(context, film, audio) or _measure_in_one_layout(context, film, audio)
        context.record(
            "film_loudness",
            key=audio.label,
            film=film.name if audio is film.mixes[0] else audio.label,
            time_s=sound.start_s + sound.loudness.times_s,
            momentary_lufs=_with_gaps(sound.loudness.momentary_lufs),
            short_term_lufs=_with_gaps(sound.loudness.short_term_lufs),
        )
        return sound

    return context.shared(("sound", audio.label), measure_and_record)


def _measure(context: CheckContext, film: Film, audio: Audio) -> Soundtrack | None:
    """None if the sound does not decode cleanly at one rate and in one layout."""
    peaks = PeakMeter(audio.channels, audio.full_scale)
    finder, channels = AttackFinder(audio.channels), ChannelMeter(audio.channels)
    starts: list[bytes] = []
    taps = [
        _samples_tap(audio, lambda stream: stream.filter("anull"), peaks.add),
        _meter_tap(audio, "whole.txt", highpasses=0),
        _meter_tap(audio, "small.txt", highpasses=2),
        # ffmpeg counts frames from 0 again whenever their rate or layout changes.
        Tap(
            lambda stream: stream.filter("aselect", "eq(n,0)"),
            {"f": "framecrc"},
            lambda pipe: starts.extend(line for line in pipe if not line.startswith(b"#")),
        ),
    ]
    if AttacksNeed(film.name) in context.needs(AttacksNeed):
        taps.append(_samples_tap(audio, _on_its_timestamps, finder.add))
    if ChannelsNeed(film.name) in context.needs(ChannelsNeed):
        taps.append(_samples_tap(audio, _on_its_timestamps, channels.add))
    with tempfile.TemporaryDirectory() as scratch:
        if not decode(audio.source, "asplit", taps, cwd=Path(scratch)) or starts[1:]:
            return None
        if not peaks.count:
            raise MissingEvidenceError("stream_absent", f"{audio.label} has an empty audio stream.")
        if peaks.not_finite:
            reason = f"{audio.label} has {counted(peaks.not_finite, 'sample')} of NaN or infinity."
            raise broken_file("film_damaged", film.name, reason)
        duration_s = peaks.count / audio.sample_rate_hz
        loudness, first_pts = read_meter(Path(scratch, "whole.txt"), duration_s)
        small, _ = read_meter(Path(scratch, "small.txt"), duration_s)
    peaks.finish()
    finder.finish()
    start_s = first_pts / audio.sample_rate_hz - film.video.origin_s if film.video else 0.0
    counts = frozenset({audio.channels})
    return Soundtrack(audio, film.video, start_s, peaks, loudness, small, channels, counts, finder)


def _measure_in_one_layout(context: CheckContext, film: Film, audio: Audio) -> Soundtrack:
    """Broadcast sound may go from stereo to 5.1. It is measured in a copy that is wide enough."""
    source = audio.source
    entries, index = "frame=channels", source.indexes[0]
    reply = probe(source.path, film.name, entries, source.timeout_s, select_streams=index)
    counts = frozenset(frame["channels"] for frame in json.loads(reply.output).get("frames", []))
    width = next((width for width in _WIDE_LAYOUTS if width >= max(counts, default=99)), None)
    if not reply.is_clean(source.excused) or width is None or source.indexes[1:]:
        raise _damaged(film, audio)
    wide = (
        audio if len(counts) == 1 else replace(audio, channels=width, layout=_WIDE_LAYOUTS[width])
    )

    def widened(stream: Stream) -> Stream:
        return stream.filter("aformat", "flt", audio.sample_rate_hz, layout_of(wide))

    with tempfile.NamedTemporaryFile(suffix=".wav") as copy:
        options = {"f": "wav", "acodec": "pcm_f32le"}
        tap = Tap(widened, options, lambda pipe: shutil.copyfileobj(pipe, copy))
        is_clean = decode(source, "asplit", [tap])
        copy.flush()
        copied = replace(
            wide, source=StreamSource(Path(copy.name), film.name, (0,), source.timeout_s)
        )
        sound = _measure(context, film, copied) if is_clean else None
    if sound is None:
        raise _damaged(film, audio)
    start_s = audio.span_s[0] - film.video.origin_s if film.video and audio.span_s else 0.0
    return replace(sound, start_s=start_s, channel_counts=counts)


def _damaged(film: Film, audio: Audio) -> DefectError:
    reason = f"{audio.label} is damaged: its sound does not all decode."
    return broken_file("film_damaged", film.name, reason)


def _on_its_timestamps(stream: Stream) -> Stream:
    """Fill gaps with silence, so that counting samples tells the time at which they play."""
    return stream.filter("aresample", RATE_HZ, min_hard_comp=_LEAST_GAP_S, **{"async": 1})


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


def _meter_tap(audio: Audio, log_name: str, highpasses: int) -> Tap:
    def filters(stream: Stream) -> Stream:
        stream = weighed(stream, audio)
        for _ in range(highpasses):
            # On whole-number samples the filter would clip.
            stream = stream.filter("highpass", f=SMALL_SPEAKER_HZ, precision="f64")
        metered = stream.filter("ebur128", metadata=1)
        return _counted_anew(metered.filter("ametadata", mode="print", file=log_name))

    return Tap(filters, {"f": "null"}, lambda pipe: None)


def _with_gaps(values: Floats) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]
