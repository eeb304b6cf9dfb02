"""Judges a film's channels: their number, dead ones, left against right, and silences."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import compared, counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import heard_film_of
from acceptance_pipeline.film.faults import fault_of, place, summary
from acceptance_pipeline.film.parameters import ChannelsParameters
from acceptance_pipeline.film.runs import runs_of
from acceptance_pipeline.film.sound.channel_meter import BLOCK_S
from acceptance_pipeline.film.sound.soundtrack import ChannelsNeed, Soundtrack, judge_each_mix
from acceptance_pipeline.film.sound.speakers import speakers_of
from acceptance_pipeline.film.streams import Floats, Span

_SILENT_DBFS = -60
_SILENT_POWER = 10 ** (_SILENT_DBFS / 10)
# Unrelated sounds correlate a little by chance, to either side of 0.
_UNRELATED_WITHIN = 0.1
# A wide mix dips below 0 for a moment. Only inverted sound stays this low for a second.
_INVERTED = -0.8
_SECOND_BLOCKS = round(1 / BLOCK_S)
_SPOKEN = {"FL": "left", "FR": "right", "FC": "centre"}


@dataclass(frozen=True)
class _ChannelFault:
    """With the code and the measure that the outcome takes, if this fault comes first."""

    code: str
    measure: Measure
    fault: Fault


def needs(context: CheckContext, parameters: ChannelsParameters) -> list[ChannelsNeed]:
    return [ChannelsNeed(heard_film_of(context, parameters).name)]


@rests_on("measured")
def check_channels(context: CheckContext, parameters: ChannelsParameters) -> Outcome:
    return judge_each_mix(context, parameters, lambda sound: _judge(sound, parameters))


def _judge(sound: Soundtrack, parameters: ChannelsParameters) -> Outcome:
    label, count = sound.audio.label, sound.audio.channels
    correlation, silences = _correlation(sound), _silences(sound)
    longest_s = max((end_s - start_s for start_s, end_s in silences), default=0.0)
    found = [*_wrong_count(sound, parameters.count)]
    if sound.is_layout_steady:
        found += _dead_channels(sound)
    if correlation is not None:
        found += _cancellations(sound, correlation, parameters.min_correlation)
    found += _long_silences(sound, silences, parameters.max_silence_s)
    observations = {"channels": count, "correlation": correlation, "longest_silence_s": longest_s}
    if found:
        deciding, faults = found[0], tuple(one.fault for one in found)
        return failed(
            deciding.code,
            summary(faults),
            measure=deciding.measure,
            faults=faults,
            observations=observations,
        )
    if not sound.is_layout_steady:
        reason = f"{label} changes its channels part of the way through, so a dead one could hide."
        raise MissingEvidenceError("layout_changes", reason)
    if sound.channels.highest_powers.max() < _SILENT_POWER:
        reason = f"All of {label} is under {_SILENT_DBFS} dBFS, so its channels cannot be compared."
        raise MissingEvidenceError("no_subjects", reason)

    words = [f"{label} has {counted(count, 'channel')}, none dead"]
    measure: Measure | None = None
    if parameters.max_silence_s is not None:
        words.append(f"its longest silence lasts {quantity(longest_s, 's', 3)}")
        measure = Measure(longest_s, parameters.max_silence_s, "s", subject=label)
    if correlation is not None:
        words.insert(1, f"left and right correlate by {correlation:.2f}")
        measure = Measure(correlation, parameters.min_correlation, "", "at_least", subject=label)
    return passed(
        f"{'; '.join(words)}.", subjects=count, measure=measure, observations=observations
    )


def _found(
    code: str, measure: Measure, finding: str, fix: str, span: Span | None = None
) -> _ChannelFault:
    return _ChannelFault(code, measure, fault_of(measure, finding, fix, span))


def _wrong_count(sound: Soundtrack, wanted: int | None) -> Iterator[_ChannelFault]:
    label = sound.audio.label
    for count in sorted(sound.channel_counts - {wanted}) if wanted else ():
        in_part = "" if len(sound.channel_counts) == 1 else " for part of its length"
        yield _found(
            "channel_count_differs",
            Measure(count, wanted, "channels", "equals", 0, subject=label),
            f"{label} has {counted(count, 'channel')}{in_part}; the contract asks for {wanted}.",
            f"Export the mix with {counted(wanted or 0, 'channel')}.",
        )


def _dead_channels(sound: Soundtrack) -> Iterator[_ChannelFault]:
    powers, label = sound.channels.highest_powers, sound.audio.label
    speakers = speakers_of(sound.audio)
    dead = [
        index
        for index, speaker in enumerate(speakers)
        if powers[index] < _SILENT_POWER <= powers.max() and not speaker.startswith("LFE")
    ]
    for index in dead:
        channel = f"channel {index + 1} ({_SPOKEN.get(speakers[index], speakers[index])})"
        yield _found(
            "channel_silent",
            Measure(len(dead), 0, "silent channels", subject=label),
            f"In {label}, {channel} stays under {_SILENT_DBFS} dBFS while another sounds.",
            f"Route the mix to {channel} too, or export it with fewer channels.",
        )


def _correlation(sound: Soundtrack) -> float | None:
    """None unless there are a left and a right, and both sound."""
    is_pair = speakers_of(sound.audio)[:2] in (["FL", "FR"], ["1", "2"])
    if not is_pair or sound.channels.highest_powers[:2].min() < _SILENT_POWER:
        return None
    correlation = float(_correlations(sound.channels.pair_powers().mean(axis=0)))
    return 0.0 if -_UNRELATED_WITHIN < correlation < 0 else round(correlation, 3)


def _correlations(pair_powers: Floats) -> Floats:
    left, right, product = pair_powers.T
    correlations: Floats = product / np.sqrt(np.maximum(left * right, 1e-30))
    return correlations


def _cancellations(sound: Soundtrack, correlation: float, least: float) -> Iterator[_ChannelFault]:
    label = sound.audio.label
    fix = "Invert the polarity of one channel{}, or narrow the stereo effect."
    if correlation < least:
        observed, limit = compared(correlation, least, "")
        effect = ", so they cancel in mono" if correlation < 0 else ""
        yield _found(
            "channels_cancel",
            Measure(correlation, least, "", "at_least", subject=label),
            f"Left and right of {label} correlate by {observed}{effect}; the least is {limit}.",
            fix.format("") if correlation < 0 else "Narrow the stereo image.",
        )
        return
    powers = sound.channels.pair_powers()
    starts = np.arange(0, len(powers) - _SECOND_BLOCKS + 1, _SECOND_BLOCKS // 5)
    totals = np.vstack([np.zeros(3), powers.cumsum(axis=0)])
    seconds = (totals[starts + _SECOND_BLOCKS] - totals[starts]) / _SECOND_BLOCKS
    by_second = _correlations(seconds)
    is_heard = seconds[:, :2].min(axis=1) >= _SILENT_POWER
    for run in runs_of(is_heard & (by_second < min(least, _INVERTED))):
        start_s, end_s = (sound.start_s + BLOCK_S * float(starts[at]) for at in (run[0], run[-1]))
        lowest, where = float(by_second[run].min()), place(sound.video, max(0.0, start_s))
        yield _found(
            "channels_cancel",
            Measure(lowest, least, "", "at_least", at_s=max(0.0, start_s), subject=label),
            f"For {quantity(end_s + 1 - start_s, 's', 3)} from {where}, left and right of {label} "
            f"correlate by {number(lowest, 2)}, so they cancel in mono.",
            fix.format(f" in the sound that starts near {where}"),
            (start_s, end_s + 1),
        )


def _silences(sound: Soundtrack) -> list[Span]:
    """Picture that plays before or after the sound is silent too."""
    is_silent = sound.channels.loudest_powers() < _SILENT_POWER
    end_s = sound.start_s + BLOCK_S * len(is_silent)
    before = max(0, round(sound.start_s / BLOCK_S))
    after = max(0, round((sound.video.duration_s - end_s) / BLOCK_S)) if sound.video else 0
    origin_s = sound.start_s - BLOCK_S * before
    return [
        (max(0.0, origin_s + BLOCK_S * run.start), origin_s + BLOCK_S * run.stop)
        for run in runs_of(np.pad(is_silent, (before, after), constant_values=True))
    ]


def _long_silences(
    sound: Soundtrack, silences: list[Span], most_s: float | None
) -> Iterator[_ChannelFault]:
    label = sound.audio.label
    for start_s, end_s in sorted(silences, key=lambda span: span[0] - span[1]):
        if most_s is not None and (lasts_s := round(end_s - start_s, 6)) > most_s:
            (observed, limit), where = compared(lasts_s, most_s, "s"), place(sound.video, start_s)
            yield _found(
                "silence_too_long",
                Measure(lasts_s, most_s, "s", at_s=start_s, subject=label),
                f"{label} is silent for {observed} from {where}; the limit is {limit}.",
                f"Restore the sound from {where} to {quantity(end_s, 's', 4)}.",
                (start_s, end_s),
            )
