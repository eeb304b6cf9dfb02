"""The checks on when a film's sounds start."""

from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption, Measure, Outcome, reported
from acceptance_pipeline.contract.quantities import counted, listed, number
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.cue_offsets import (
    CueOnset,
    furthest,
    judge_onsets,
    milliseconds,
    record_onsets,
)
from acceptance_pipeline.film.delivered import heard_film_of
from acceptance_pipeline.film.parameters import (
    CueSoundParameters,
    TimelineParameters,
)
from acceptance_pipeline.film.side_files import Section, producers_file
from acceptance_pipeline.film.sound.soundtrack import AttacksNeed, Soundtrack, soundtrack_of
from acceptance_pipeline.film.streams import Film, Floats
from acceptance_pipeline.film.timeline import Cue, Tempo, cues_of, one_frame_s, timeline_of

_SCORE = "beats.json"
_SEARCH_S = 0.25
_ON_GRID_S = 0.02
# An encoder may put this much silence before the first sample.
_OPENING_S = 0.05


class _Effect(Section):
    t: float
    name: str


class _Score(Section):
    sfx: list[_Effect]


def needs(context: CheckContext, parameters: TimelineParameters) -> list[AttacksNeed]:
    return [AttacksNeed(heard_film_of(context, parameters).name)]


@rests_on("measured")
def check_cue_sound(context: CheckContext, parameters: CueSoundParameters) -> Outcome:
    film = heard_film_of(context, parameters)
    timeline = timeline_of(context, parameters)
    cues = cues_of(timeline, "sound")
    sound = soundtrack_of(context, film, film.sounds()[0])
    limit_s = parameters.max_offset_s
    if limit_s is None:
        limit_s = one_frame_s(timeline, film.video)
    attacks_s = sound.attacks_s
    onsets = [_nearest_attack(cue, sound, attacks_s) for cue in cues]
    return replace(
        judge_onsets(context, onsets, limit_s, "sound", film.video),
        assumptions=_default_mix_only(film),
        does_not_prove=running_check(context).does_not_prove + timeline.caveat("the cues"),
    )


@rests_on("measured")
def report_onsets(context: CheckContext, parameters: TimelineParameters) -> Outcome:
    film = heard_film_of(context, parameters)
    timeline = timeline_of(context, parameters)
    bpm = timeline.read(Tempo).bpm
    if bpm is None:
        raise timeline.error("bpm is missing.")
    attacks_s = soundtrack_of(context, film, film.sounds()[0]).attacks_s
    if not len(attacks_s):
        raise MissingEvidenceError("no_subjects", f"The sound of {film.name} has no attacks.")
    grid_s = 60 / bpm / 4
    offsets_s = attacks_s - np.round(attacks_s / grid_s) * grid_s
    median_s = float(np.median(np.abs(offsets_s)))
    on_grid = float(np.mean(np.abs(offsets_s) <= _ON_GRID_S))
    return reported(
        f"{film.name} has {counted(len(attacks_s), 'attack')}, a median {milliseconds(median_s)} "
        f"from the quarter beats at {number(bpm)} bpm; {on_grid:.0%} are within "
        f"{milliseconds(_ON_GRID_S)}.",
        subjects=len(attacks_s),
        assumptions=_default_mix_only(film),
        measure=Measure(median_s, None, "s", subject=film.name),
        observations={"share_on_grid": on_grid, "median_lateness_s": np.median(offsets_s)},
        does_not_prove=running_check(context).does_not_prove + timeline.caveat("the tempo"),
    )


@rests_on("declared")
def report_sfx_placement(context: CheckContext, parameters: TimelineParameters) -> Outcome:
    timeline = timeline_of(context, parameters)
    cues = cues_of(timeline, "sound")
    placed_s: dict[str, list[float]] = {}
    for effect in producers_file(context, _SCORE).read(_Score).sfx:
        placed_s.setdefault(effect.name, []).append(effect.t)
    onsets = [CueOnset(cue, _nearest(np.array(placed_s.get(cue.name, [])), cue)) for cue in cues]
    record_onsets(context, onsets, None)
    worst = furthest(onsets, None)
    if worst is None:
        raise MissingEvidenceError("no_subjects", f"{_SCORE} names no cue of {timeline.name}.")
    unplaced = [onset.cue.name for onset in onsets if onset.onset_s is None]
    omission = f" It has no effect for {listed(unplaced)}." if unplaced else ""
    return reported(
        f"At worst, by {_SCORE}, the effect for {worst[1]}.{omission}",
        subjects=len(cues) - len(unplaced),
        measure=worst[0],
        does_not_prove=running_check(context).does_not_prove + timeline.caveat("the cues"),
    )


def _nearest(times_s: Floats, cue: Cue) -> float | None:
    return float(times_s[np.abs(times_s - cue.time_s).argmin()]) if len(times_s) else None


def _nearest_attack(cue: Cue, sound: Soundtrack, attacks_s: Floats) -> CueOnset:
    onset_s = _nearest(attacks_s, cue)
    if onset_s is None or abs(onset_s - cue.time_s) > _SEARCH_S:
        return CueOnset(cue, absence=f"no sound starts within {number(_SEARCH_S)} s")
    opens_the_sound = onset_s == attacks_s[0] and onset_s - sound.start_s < _OPENING_S
    is_first = opens_the_sound and cue.time_s < _OPENING_S
    if is_first and not sound.attacks.dies_away(onset_s - sound.start_s):
        doubt = "the film opens with a steady sound, in which no attack stands out"
        return CueOnset(cue, absence=doubt, measurable=False)
    return CueOnset(cue, round(onset_s, 4))


def _default_mix_only(film: Film) -> tuple[Assumption, ...]:
    mix, *others = film.sounds()
    text = (
        f"Of the {len(film.tracks)} audio streams, only {mix.label} matters, which plays by "
        "default. The others were not measured."
    )
    return (Assumption(text),) if others else mix.assumptions
