"""The checks on how loud a film is."""

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged, reported
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import FilmParameters, LoudnessParameters
from acceptance_pipeline.film.sound.loudness import DUAL_MONO_LU, Loudness
from acceptance_pipeline.film.sound.peaks import decibels
from acceptance_pipeline.film.sound.soundtrack import SMALL_SPEAKER_HZ, Soundtrack, soundtrack_of

# Silence would flatten the rest of a plot.
_PLOTTED_BELOW_WHOLE_LU = 20


@rests_on("measured")
def check_loudness(context: CheckContext, parameters: LoudnessParameters) -> Outcome:
    film = film_of(context, parameters)
    sound = soundtrack_of(context, film)
    is_mono = sound.audio.channels == 1
    loudness = sound.loudness.raised(DUAL_MONO_LU if is_mono and parameters.dual_mono else 0)
    peak_dbtp, most_dbtp = decibels(sound.peaks.true_peak), parameters.max_true_peak_dbtp
    peak_at_s = sound.time_of(sound.peaks.true_peak_at)
    peak = Measure(peak_dbtp, most_dbtp, "dBTP", at_s=peak_at_s, subject=film.name)
    peak_words = f"true peak is {peak_dbtp:.2f} dBTP; the limit is {number(most_dbtp)} dBTP"
    level_lufs = loudness.integrated_lufs()
    if level_lufs is None:
        if peak_dbtp > most_dbtp:
            return failed("true_peak_too_high", f"{film.name}'s {peak_words}.", measure=peak)
        raise _not_measurable(film.name, sound)

    target_lufs, tolerance_lu = parameters.target_lufs, parameters.tolerance_lu
    level = Measure(level_lufs, target_lufs, "LUFS", "equals", tolerance_lu, subject=film.name)
    is_on_level = abs(level_lufs - target_lufs) <= tolerance_lu
    only_peak_fails = is_on_level and not peak_dbtp <= most_dbtp
    _record_curves(context, sound.start_s, loudness, level_lufs)
    mono = ""
    if is_mono:
        mono = " as dual mono" if parameters.dual_mono else " as one channel"
    return judged(
        is_on_level and not only_peak_fails,
        "true_peak_too_high" if only_peak_fails else "loudness_off_target",
        f"{film.name} measures {level_lufs:.2f} LUFS{mono}; the target is {number(target_lufs)} "
        f"± {number(tolerance_lu)}. Its {peak_words}.",
        measure=peak if only_peak_fails else level,
        assumptions=sound.audio.assumptions,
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


@rests_on("measured")
def check_clipping(context: CheckContext, parameters: FilmParameters) -> Outcome:
    film = film_of(context, parameters)
    sound = soundtrack_of(context, film)
    peaks = sound.peaks
    at_s = None if peaks.first_clipped is None else sound.time_of(peaks.first_clipped)
    peak_dbfs = decibels(peaks.sample_peak)
    if at_s is None:
        highest = f"the highest is {peak_dbfs:.2f} dBFS" if peaks.sample_peak else "it is silent"
        reason = f"No sample of {film.name} reaches full scale; {highest}."
    else:
        reason = f"{film.name} has {counted(peaks.clipped, 'sample')} at or beyond full scale, "
        reason += f"the first at {quantity(at_s, 's', 4)}."
    return judged(
        peaks.clipped == 0,
        "clipped",
        reason,
        measure=Measure(peaks.clipped, 0, "samples", at_s=at_s, subject=film.name),
        assumptions=sound.audio.assumptions,
        observations={
            "samples": peaks.count * sound.audio.channels,
            "sample_peak_dbfs": peak_dbfs,
            "dc_offset": peaks.dc_offset,
            "crest_factor": peaks.crest_factor,
            "flat_factor_db": peaks.flat_factor_db,
        },
    )


@rests_on("measured")
def report_small_speaker(context: CheckContext, parameters: FilmParameters) -> Outcome:
    film = film_of(context, parameters)
    sound = soundtrack_of(context, film)
    whole_lufs, small_lufs = sound.loudness.integrated_lufs(), sound.small_speaker.integrated_lufs()
    if whole_lufs is None:
        raise _not_measurable(film.name, sound)
    opening = f"Without its sound below {SMALL_SPEAKER_HZ} Hz, {film.name}"
    observations = {"integrated_lufs": whole_lufs, "small_speaker_lufs": small_lufs}
    if small_lufs is None:
        return reported(f"{opening} is silent.", observations=observations)
    drop_lu = whole_lufs - small_lufs
    return reported(
        f"{opening} loses {round(drop_lu, 1) + 0:.1f} LU, and measures {small_lufs:.1f} LUFS.",
        measure=Measure(drop_lu, None, "LU", subject=film.name),
        assumptions=sound.audio.assumptions,
        observations=observations,
    )


def _not_measurable(name: str, sound: Soundtrack) -> MissingEvidenceError:
    is_short = sound.peaks.count < 0.4 * sound.audio.sample_rate_hz
    cause = "is shorter than 0.4 s" if is_short else "is silent, or stays below −70 LUFS"
    reason = f"The sound of {name} {cause}, so its loudness cannot be measured."
    return MissingEvidenceError("loudness_not_measurable", reason)


def _record_curves(
    context: CheckContext, start_s: float, loudness: Loudness, whole_lufs: float
) -> None:
    curves = {"over 0.4 s": loudness.momentary_lufs, "over 3 s": loudness.short_term_lufs}
    for name, readings_lufs in curves.items():
        if np.isfinite(readings_lufs).any():
            floored_lufs = np.maximum(readings_lufs, whole_lufs - _PLOTTED_BELOW_WHOLE_LU)
            context.record_curve(name, start_s + loudness.times_s, floored_lufs, "LUFS")
