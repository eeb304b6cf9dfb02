"""Judges how often a large part of the picture flashes."""

from collections.abc import Iterator

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.faults import on_frame, place, summary
from acceptance_pipeline.film.parameters import FlashesParameters
from acceptance_pipeline.film.picture.fault_pictures import fault_pictures
from acceptance_pipeline.film.picture.flash_meter import FlashMeter
from acceptance_pipeline.film.picture.footage import FlashesNeed, footage_of
from acceptance_pipeline.film.runs import runs_of
from acceptance_pipeline.film.streams import Video

_UNIT = "flashes/s"


def needs(context: CheckContext, parameters: FlashesParameters) -> list[FlashesNeed]:
    return [FlashesNeed(film_of(context, parameters).name)]


@rests_on("measured")
def check_flashes(context: CheckContext, parameters: FlashesParameters) -> Outcome:
    video = film_of(context, parameters).picture()
    footage = footage_of(context, video)
    meter, limit, name = footage.flashes, parameters.max_per_s, video.source.name
    per_s = meter.per_s()
    context.record_curve("in the second before", video.times_s, per_s, _UNIT)
    faults = sorted(_faults(video, meter, limit), key=lambda fault: -(fault.observed or 0))
    most = float(per_s.max())
    sound = (
        f"Over a quarter of its frame, {name} flashes at most {number(most)} times in a second; "
        f"the limit is {number(limit)}."
    )
    at_s = faults[0].at_s if faults else float(video.times_s[per_s.argmax()])
    return judged(
        not faults,
        "flashes_too_often",
        summary(faults) if faults else sound,
        subjects=video.frame_count,
        measure=Measure(most, limit, _UNIT, at_s=at_s, subject=name),
        assumptions=video.assumptions,
        faults=tuple(faults),
        images=fault_pictures(context, video, footage.album, faults),
        observations={
            "luminance_per_s": float(meter.luminance.per_s.max()),
            "red_per_s": float(meter.red.per_s.max()),
        },
    )


def _faults(video: Video, meter: FlashMeter, limit: float) -> Iterator[Fault]:
    """One for each stretch of flashing. Stretches whose seconds overlap are one."""
    luminance, red, per_s = meter.luminance, meter.red, meter.per_s()
    since = np.where(red.per_s > luminance.per_s, red.since, luminance.since)
    is_flashing = np.zeros(video.frame_count, bool)
    for run in runs_of(per_s > limit):
        is_flashing[since[run.start] : run.stop] = True
    for run in runs_of(is_flashing):
        worst = run.start + int(per_s[run.start : run.stop].argmax())
        most, at_s = float(per_s[worst]), video.start_of(int(since[worst]))
        is_red = red.per_s[worst] >= luminance.per_s[worst]
        start_s, end_s = video.start_of(run.start), video.start_of(run.stop)
        fault = Fault(
            video.source.name,
            f"From {place(video, at_s)}, a quarter or more of {video.source.name} flashes "
            f"{'in saturated red ' if is_red else ''}{number(most)} times in a second; the limit "
            f"is {number(limit)}.",
            f"From {number(start_s, 3)} to {quantity(end_s, 's', 3)}, slow the flashing to "
            f"{number(limit)} a second, keep it under a quarter of the frame, or "
            f"{'make the red paler' if is_red else 'lower its contrast'}.",
            observed=most,
            limit=limit,
            unit=_UNIT,
            at_s=at_s,
            interval_s=(start_s, end_s),
        )
        yield on_frame(fault, video)
