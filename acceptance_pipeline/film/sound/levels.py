"""The checks on how loud a film is."""

import math

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged, passed, reported
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.faults import fault_of, place
from acceptance_pipeline.film.parameters import (
    LoudnessParameters,
    SmallSpeakerParameters,
    SoundParameters,
)
from acceptance_pipeline.film.sound.loudness import DUAL_MONO_LU, Loudness
from acceptance_pipeline.film.sound.peaks import Burst, decibels
from acceptance_pipeline.film.sound.soundtrack import SMALL_SPEAKER_HZ, Soundtrack, judge_each_mix

# Silence would flatten the rest of a plot.
_PLOTTED_BELOW_WHOLE_LU = 20


@rests_on("measured")
def check_loudness(context: CheckContext, parameters: LoudnessParameters) -> Outcome:
    return judge_each_mix(context, parameters, lambda sound: _loudness(context, sound, parameters))


@rests_on("measured")
def check_clipping(context: CheckContext, parameters: SoundParameters) -> Outcome:
    return judge_each_mix(context, parameters, _clipping)


@rests_on("measured")
def check_small_speaker(context: CheckContext, parameters: SmallSpeakerParameters) -> Outcome:
    most_lu = parameters.max_loss_lu
    return judge_each_mix(context, parameters, lambda sound: _small_speaker(sound, most_lu))


def _loudness(context: CheckContext, sound: Soundtrack, parameters: LoudnessParameters) -> Outcome:
    name, is_mono = sound.audio.label, sound.audio.channels == 1
    loudness = sound.loudness.raised(DUAL_MONO_LU if is_mono and parameters.dual_mono else 0)
    peak_dbtp, most_dbtp = decibels(sound.peaks.true_peak), parameters.max_true_peak_dbtp
    peak_at_s = sound.time_of(sound.peaks.true_peak_at)
    peak = Measure(peak_dbtp, most_dbtp, "dBTP", at_s=peak_at_s, subject=name)
    peak_words = f"true peak is {peak_dbtp:.2f} dBTP; the limit is {number(most_dbtp)} dBTP"
    faults = []
    if not peak_dbtp <= most_dbtp:
        where = place(sound.video, max(0.0, peak_at_s))
        fix = f"Limit its peaks by {peak_dbtp - most_dbtp:.2f} dB or more, measured after encoding."
        faults.append(fault_of(peak, f"At {where} of {name}, the {peak_words}.", fix))
    level_lufs = loudness.integrated_lufs()
    if level_lufs is None:
        if faults:
            return failed(
                "true_peak_too_high", faults[0].finding, measure=peak, faults=(faults[0],)
            )
        raise _not_measurable(sound)

    target_lufs, tolerance_lu = parameters.target_lufs, parameters.tolerance_lu
    level = Measure(level_lufs, target_lufs, "LUFS", "equals", tolerance_lu, subject=name)
    mono = ""
    if is_mono:
        mono = " as dual mono" if parameters.dual_mono else " as one channel"
    level_words = (
        f"{name} measures {level_lufs:.2f} LUFS{mono}; the target is {number(target_lufs)} "
        f"± {number(tolerance_lu)}."
    )
    is_on_level = abs(level_lufs - target_lufs) <= tolerance_lu
    only_peak_fails = is_on_level and bool(faults)
    if not is_on_level:
        fix = _gain_fix(target_lufs - level_lufs, peak_dbtp, most_dbtp)
        faults.insert(0, fault_of(level, level_words, fix))
    _record_curves(context, sound, loudness, level_lufs)
    return judged(
        not faults,
        "true_peak_too_high" if only_peak_fails else "loudness_off_target",
        f"{level_words} Its {peak_words}.",
        measure=peak if only_peak_fails else level,
        faults=tuple(faults),
        observations={
            "integrated_lufs": level_lufs,
            "allowed_lufs": [target_lufs - tolerance_lu, target_lufs + tolerance_lu],
            "true_peak_dbtp": peak_dbtp,
            "true_peak_at_s": peak_at_s,
            "loudness_range_lu": loudness.range_lu(),
            "dual_mono": is_mono and parameters.dual_mono,
            "codec": sound.audio.codec,
            "channels": sound.audio.channels,
            "layout": sound.audio.layout,
            "sample_rate_hz": sound.audio.sample_rate_hz,
        },
    )


def _gain_fix(gain_db: float, peak_dbtp: float, most_dbtp: float) -> str:
    fix = f"Turn the mix {'up' if gain_db > 0 else 'down'} by {abs(gain_db):.1f} dB"
    if peak_dbtp + gain_db > most_dbtp:
        fix += f", and limit its peaks to {number(most_dbtp)} dBTP"
    return f"{fix}."


def _clipping(sound: Soundtrack) -> Outcome:
    name, peaks = sound.audio.label, sound.peaks
    at_s = sound.time_of(peaks.bursts[0].first) if peaks.bursts else None
    peak_dbfs = decibels(peaks.sample_peak)
    if at_s is None:
        highest = f"the highest is {peak_dbfs:.2f} dBFS" if peaks.sample_peak else "it is silent"
        reason = f"No sample of {name} reaches full scale; {highest}."
    else:
        reason = f"{name} has {counted(peaks.clipped, 'sample')} at or beyond full scale, "
        reason += f"the first at {quantity(at_s, 's', 4)}."
    bursts = sorted(peaks.bursts, key=lambda burst: -burst.count)
    return judged(
        peaks.clipped == 0,
        "clipped",
        reason,
        measure=Measure(peaks.clipped, 0, "samples", at_s=at_s, subject=name),
        faults=first_faults(_clipped(sound, burst) for burst in bursts),
        observations={
            "samples": peaks.count * sound.audio.channels,
            "sample_peak_dbfs": peak_dbfs,
            "dc_offset": peaks.dc_offset,
            "crest_factor": peaks.crest_factor,
            "flat_factor_db": peaks.flat_factor_db,
        },
    )


def _clipped(sound: Soundtrack, burst: Burst) -> Fault:
    name, span = sound.audio.label, (sound.time_of(burst.first), sound.time_of(burst.last + 1))
    where = place(sound.video, max(0.0, span[0]))
    return fault_of(
        Measure(burst.count, 0, "samples", at_s=span[0], subject=name),
        f"From {where}, {name} has {counted(burst.count, 'sample')} at or beyond full scale.",
        f"Turn the mix down or limit it from {where}, and export it again from the source.",
        span,
    )


def _small_speaker(sound: Soundtrack, most_lu: float | None) -> Outcome:
    name = sound.audio.label
    whole_lufs, small_lufs = sound.loudness.integrated_lufs(), sound.small_speaker.integrated_lufs()
    if whole_lufs is None:
        raise _not_measurable(sound)
    if small_lufs is None:
        loss_lu, words = math.inf, "is silent"
    else:
        loss_lu = whole_lufs - small_lufs
        words = f"loses {round(loss_lu, 1) + 0:.1f} LU, and measures {small_lufs:.1f} LUFS"
    reason = f"Without its sound below {SMALL_SPEAKER_HZ} Hz, {name} {words}"
    measure = Measure(loss_lu, most_lu, "LU", subject=name)
    observations = {"integrated_lufs": whole_lufs, "small_speaker_lufs": small_lufs}
    if most_lu is None:
        return reported(f"{reason}.", measure=measure, observations=observations)
    reason += f"; it may lose {quantity(most_lu, 'LU')}."
    if loss_lu <= most_lu:
        return passed(reason, measure=measure, observations=observations)
    fix = f"Turn down the sound below {SMALL_SPEAKER_HZ} Hz, or give it overtones above that."
    faults = (fault_of(measure, reason, fix),)
    return failed(
        "lost_on_small_speaker", reason, measure=measure, observations=observations, faults=faults
    )


def _not_measurable(sound: Soundtrack) -> MissingEvidenceError:
    is_short = sound.peaks.count < 0.4 * sound.audio.sample_rate_hz
    cause = "is shorter than 0.4 s" if is_short else "is silent, or stays below −70 LUFS"
    reason = f"The sound of {sound.audio.label} {cause}, so its loudness cannot be measured."
    return MissingEvidenceError("loudness_not_measurable", reason)


def _record_curves(
    context: CheckContext, sound: Soundtrack, loudness: Loudness, whole_lufs: float
) -> None:
    curves = {"over 0.4 s": loudness.momentary_lufs, "over 3 s": loudness.short_term_lufs}
    track = sound.audio.label.removeprefix(sound.audio.source.name)
    for name, readings_lufs in curves.items():
        if np.isfinite(readings_lufs).any():
            floored_lufs = np.maximum(readings_lufs, whole_lufs - _PLOTTED_BELOW_WHOLE_LU)
            context.record_curve(
                name + track, sound.start_s + loudness.times_s, floored_lufs, "LUFS"
            )
