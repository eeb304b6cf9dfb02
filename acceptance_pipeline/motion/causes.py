"""Why a check failed. A cause is named only if the check passes once that cause is undone."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Authored, Cause, Fault
from acceptance_pipeline.contract.outcome import Outcome, Status
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.motion import parameters as models
from acceptance_pipeline.motion.faults import vector, way
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.wraps import Wrap, angles_at, euler_attributes, unwrapped, wraps_of
from acceptance_pipeline.scene.authorship import authored_on_stage
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import transform_chain

_USUAL_RATES = (1, 10, 12, 15, 24000 / 1001, 24, 25, 30000 / 1001, 30, 48, 50, 60, 100, 120, 1000)
_USUAL_UNITS_M = (1.0, 0.01, 0.001, 0.0254, 0.3048)
# Angles that were meant as radians are no larger than some tens of turns.
_MOST_RADIANS = 200
_MOST_PRIMS_SUSPECTED = 100
_MOST_TRIAL_SAMPLES = 4_000

Model = TypeVar("Model", bound=Parameters)
Run = Callable[[CheckContext, Model], Outcome]


@dataclass(frozen=True)
class Suspect:
    """A cause, with the scene or the parameters as they would be without it."""

    cause: Cause
    fix: str
    authored: Authored | None = None
    scene: Scene | None = None
    parameters: Parameters | None = None

    def blamed_for(self, fault: Fault) -> Fault:
        authored = self.authored or fault.authored
        return replace(fault, cause=self.cause, fix=self.fix, authored=authored)


Finder = Callable[[CheckContext, Any, Outcome], Iterable[Suspect]]


def diagnosed(*finders: Finder) -> Callable[[Run[Model]], Run[Model]]:
    """Let a check that fails try each suspect in turn, and give its faults the one that holds."""

    def decorate(check: Run[Model]) -> Run[Model]:
        @wraps(check)
        def run(context: CheckContext, parameters: Model) -> Outcome:
            try:
                outcome = check(context, parameters)
            except MissingEvidenceError as refusal:
                # A range that is too short is what a fast clock looks like.
                if refusal.code != "time_outside_range" or wrong_clock not in finders:
                    raise
                suspects = wrong_clock(context, parameters, refusal.outcome())
                return _confirmed(check, context, parameters, refusal.outcome(), suspects)
            if outcome.status is not Status.FAIL:
                return outcome
            found = (each for find in finders for each in find(context, parameters, outcome))
            return _confirmed(check, context, parameters, outcome, found)

        return run

    return decorate


def _confirmed(
    check: Run[Any],
    context: CheckContext,
    parameters: Parameters,
    outcome: Outcome,
    suspects: Iterable[Suspect],
) -> Outcome:
    for suspect in suspects:
        try:
            trial = check(_on_trial(context, suspect.scene), suspect.parameters or parameters)
        except AcceptanceError:
            continue
        if trial.status is Status.PASS:
            faults = outcome.faults or (Fault(context.scene.root_layer, outcome.reason, ""),)
            return replace(outcome, faults=tuple(map(suspect.blamed_for, faults)))
    return outcome


def _on_trial(context: CheckContext, scene: Scene | None) -> CheckContext:
    """A context whose tables are thrown away, and whose searches are short."""
    samples = min(context.limits.max_proof_samples, _MOST_TRIAL_SAMPLES)
    limits = context.limits.model_copy(update={"max_proof_samples": samples})
    trial = replace(context, limits=limits, rows=[], set_aside=lambda rows: [])
    return replace(trial, open_scene=lambda: scene, _shared={}) if scene else trial


def wrapped_keys(context: CheckContext, _: Parameters, outcome: Outcome) -> Iterator[Suspect]:
    scene, clock = context.scene, context.scene.playback_clock()
    found: dict[Usd.Attribute, list[Wrap]] = {}
    for prim in _carriers(scene, outcome):
        for wrap in wraps_of(prim, clock):
            found.setdefault(wrap.attribute, []).append(wrap)
    keys = {each: unwrapped(each, own) for each, own in found.items() if each.GetTimeSamples()}
    if keys:
        at_s = (outcome.measure and outcome.measure.at_s) or 0.0
        every = (wrap for own in found.values() for wrap in own)
        nearest = min(every, key=lambda wrap: abs(clock.elapsed_s(wrap.first) - at_s))
        authored = scene.authored(nearest.attribute)
        yield Suspect(Cause.EULER_WRAP, nearest.fix(clock), authored, _rekeyed(scene, keys))


def radians(context: CheckContext, _: Parameters, outcome: Outcome) -> Iterator[Suspect]:
    """Each keyed angle alone, then all of them."""
    scene, keys = context.scene, {}
    for attribute in (
        each for prim in _carriers(scene, outcome) for each in euler_attributes(prim)
    ):
        if codes := attribute.GetTimeSamples():
            angles = angles_at(attribute, np.array(codes))
            if np.ptp(angles, axis=0).any() and np.abs(angles).max() <= _MOST_RADIANS:
                keys[attribute] = dict(zip(codes, np.degrees(angles), strict=True))
    choices = [{attribute: own} for attribute, own in keys.items()][:3]
    for chosen in [*choices, keys] if len(keys) > 1 else choices:
        names = " and ".join(str(attribute.GetPath()) for attribute in chosen)
        fix = f"Key {names} in degrees, not radians: multiply each value by 180/π."
        authored = scene.authored(next(iter(chosen)))
        yield Suspect(Cause.RADIANS_FOR_DEGREES, fix, authored, _rekeyed(scene, chosen))


def wrong_clock(context: CheckContext, parameters: Any, outcome: Outcome) -> Iterator[Suspect]:
    """The usual rates nearest to the one at which the scene would last as long as is asked."""
    scene, clock = context.scene, context.scene.clock()
    found_s, wanted_s = clock.duration_s, _last_moment_s(context, parameters)
    if isinstance(parameters, models.ActiveParameters) and outcome.measure:
        found_s = outcome.measure.observed
    if not (found_s > 0 and wanted_s > 0):
        return
    fitting = clock.codes_per_s * found_s / wanted_s
    rates = sorted(_USUAL_RATES, key=lambda rate: abs(rate - fitting))[:2]
    if isinstance(parameters, models.ClockParameters) and parameters.time_codes_per_second:
        rates = [parameters.time_codes_per_second]
    for rate in rates:
        if rate != clock.codes_per_s and abs(rate / fitting - 1) < 0.05:
            fix = (
                f"Set timeCodesPerSecond, the frame rate, to {number(rate)} in place of "
                f"{number(clock.codes_per_s)}, and leave the keys as they are."
            )
            other = replace(clock, codes_per_s=rate, stated_frames_per_s=None)
            authored = authored_on_stage(scene, "timeCodesPerSecond")
            yield Suspect(Cause.CLOCK_RATE, fix, authored, scene.supposing(clock=other))


def wrong_units(context: CheckContext, parameters: Any, outcome: Outcome) -> Iterator[Suspect]:
    scene, stated = context.scene, context.scene.meters_per_unit()
    actual_m, expected_m = _witness(outcome)
    for meters in _USUAL_UNITS_M:
        if meters != stated and _is_near(actual_m * meters / stated, expected_m, parameters):
            fix = f"Set metersPerUnit to {number(meters)} in place of {number(stated)}."
            authored = authored_on_stage(scene, "metersPerUnit")
            yield Suspect(Cause.UNITS, fix, authored, scene.supposing(meters=meters))


def wrong_up_axis(context: CheckContext, parameters: Any, outcome: Outcome) -> Iterator[Suspect]:
    """The contract may be written for the other up axis."""
    scene = context.scene
    is_y_up = UsdGeom.GetStageUpAxis(scene.stage) == UsdGeom.Tokens.y
    signs = np.array([1, 1, -1] if is_y_up else [1, -1, 1])

    def turned(values: Array) -> Array:
        return np.asarray(values[[0, 2, 1]] * signs, dtype=float)

    if isinstance(parameters, models.TurnsParameters):
        # About nearly any other axis, a prim makes no turns.
        if not parameters.turns:
            return
    elif not isinstance(parameters, models.OrientationParameters):
        actual_m, expected_m = _witness(outcome)
        if not _is_near(actual_m, turned(expected_m), parameters):
            return
    stated, wanted = ("Y", "Z") if is_y_up else ("Z", "Y")
    fix = f"Export the scene with {wanted} up, as the contract takes it, in place of {stated} up."
    authored = authored_on_stage(scene, "upAxis")
    yield Suspect(Cause.UP_AXIS, fix, authored, parameters=_mapped(context, parameters, turned))


def constant_offset(context: CheckContext, parameters: Any, outcome: Outcome) -> Iterator[Suspect]:
    actual_m, expected_m = _witness(outcome)
    offset_m = actual_m - expected_m
    size_m = float(length(offset_m))
    fix = (
        f"Move {parameters.path} {quantity(size_m, 'm', 3)} along {way(-offset_m / size_m)} at "
        "all times: it is off by the same amount throughout."
    )
    shifted = _mapped(context, parameters, lambda place_m: place_m + offset_m)
    yield Suspect(Cause.CONSTANT_OFFSET, fix, parameters=shifted)


def _carriers(scene: Scene, outcome: Outcome) -> list[Usd.Prim]:
    """The outcome's prims and all that place them."""
    prims = map(scene.prim, outcome.prims[:_MOST_PRIMS_SUSPECTED])
    links = (link.GetPrim() for prim in prims for link in transform_chain(prim))
    # What lies within a native instance cannot be edited.
    return [prim for prim in dict.fromkeys(links) if not prim.IsInstanceProxy()]


def _rekeyed(scene: Scene, keys: Mapping[Usd.Attribute, Mapping[float, Array]]) -> Scene:
    scratch = scene.scratch_copy()
    for original, values in keys.items():
        attribute = scratch.stage.GetAttributeAtPath(original.GetPath())
        for code, angles in values.items():
            attribute.Set(vector(angles) if len(angles) == 3 else float(angles[0]), code)
    return scratch


def _last_moment_s(context: CheckContext, parameters: Any) -> float:
    if isinstance(parameters, models.ClockParameters | models.ActiveParameters):
        return parameters.duration_s
    if isinstance(parameters, models.FollowsParameters):
        return context.waypoints(parameters)[-1].elapsed_s
    if isinstance(parameters, models.TurnsParameters):
        return parameters.interval_s[1] if parameters.interval_s else 0.0
    return float(parameters.samples[-1].elapsed_s)


def _witness(outcome: Outcome) -> tuple[Array, Array]:
    """Where the point was at the worst moment, and where it should have been."""
    assert outcome.measure is not None
    return np.array(outcome.measure.actual_m), np.array(outcome.measure.expected_m)


def _is_near(actual_m: Array, expected_m: Array, parameters: Any) -> bool:
    return bool(np.abs(actual_m - expected_m).max() <= parameters.tolerance_m + 1e-9)


def _mapped(context: CheckContext, parameters: Any, change: Callable[[Array], Array]) -> Parameters:
    """The parameters, with every world position or axis in them changed."""

    def changed(model: Parameters) -> Parameters:
        names = {"world_m", "world_origin_m", "axis_world"} & set(type(model).model_fields)
        return model.model_copy(
            update={n: vector(change(np.array(getattr(model, n)))) for n in names}
        )

    rows: dict[str, Any] = {}
    if isinstance(parameters, models.FollowsParameters):
        waypoints = tuple(map(changed, context.waypoints(parameters)))
        rows = {"waypoints": waypoints, "waypoints_file": None}
    elif hasattr(parameters, "samples"):
        rows = {"samples": tuple(map(changed, parameters.samples))}
    return changed(parameters).model_copy(update=rows)
