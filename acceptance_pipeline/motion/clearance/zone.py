"""Whether a box of space, such as an aisle or the room to open a hatch, is empty at one moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, finding_and_fix, first_faults
from acceptance_pipeline.contract.outcome import (
    Measure,
    Outcome,
    Status,
    failed,
    passed,
    unknown,
    worst_first,
)
from acceptance_pipeline.contract.quantities import counted, listed, quantity
from acceptance_pipeline.motion.clearance.checks import MOST_PARTS, conversion_error_m
from acceptance_pipeline.motion.clearance.gauge import APPROXIMATIONS_M, is_closed, is_curved
from acceptance_pipeline.motion.clearance.zone_gaps import box_gaps, zone_gap
from acceptance_pipeline.motion.clearance.zone_parameters import ZoneParameters
from acceptance_pipeline.motion.clearance.zone_selection import obstacles
from acceptance_pipeline.motion.faults import authored_motion, vector, way
from acceptance_pipeline.motion.parts import MovingPart, MovingShape
from acceptance_pipeline.motion.setting import RESOLUTION_M, Setting, too_near
from acceptance_pipeline.scene.geometry import Array, solid_reach
from acceptance_pipeline.scene.meshes import require_finite
from acceptance_pipeline.scene.surface import placed_points
from acceptance_pipeline.scene.triangles import TriangleMesh

_ROUNDING_M = 1e-6


@dataclass(frozen=True)
class Zone:
    """Less the contact tolerance. `doubt_m` is the error of a converted format's keys."""

    setting: Setting
    parameters: ZoneParameters
    centre_m: Array
    half_m: Array
    doubt_m: float

    @classmethod
    def of(cls, setting: Setting, parameters: ZoneParameters, doubt_m: float) -> Self:
        low_m, high_m = np.array(parameters.zone_min_m), np.array(parameters.zone_max_m)
        half_m = (high_m - low_m) / 2 - parameters.contact_tolerance_m
        return cls(setting, parameters, (low_m + high_m) / 2, half_m, doubt_m)

    @property
    def code(self) -> float:
        return self.setting.window.start

    @property
    def is_solid(self) -> bool:
        return self.parameters.representation == "closed-solids"

    @property
    def clear_above_m(self) -> float:
        """The least gap that passes. What rests on the zone may be in it by a float's rounding."""
        margin_m = self.parameters.numeric_margin_m
        if self.parameters.contact_policy == "forbid":
            return margin_m
        return -min(margin_m, _ROUNDING_M, float(self.half_m.min()) / 2)

    def matrices(self, shape: MovingShape) -> Array:
        """For each copy, from the shape's axes to metres from the zone's centre."""
        matrices = shape.surface.matrices_m(self.code)
        matrices[:, 3, :3] -= self.centre_m
        return matrices


@dataclass(frozen=True)
class _Survey:
    """What one shape's copies come to. `boxes_m` holds the low and high corner of each."""

    outcomes: list[Outcome]
    gap_m: float
    boxes_m: Array


def clear_zone(context: CheckContext, parameters: ZoneParameters) -> Outcome:
    setting = Setting.over(context, [parameters.time_s])
    shapes, refusals = obstacles(setting, parameters)
    if sum(shape.surface.copies for shape in shapes) > MOST_PARTS:
        reason = f"More than {MOST_PARTS:,} parts are selected. Select fewer."
        raise MissingEvidenceError("limit_exceeded", reason)
    doubt_m = conversion_error_m(setting, shapes) if context.admission.conversion else 0.0
    zone, surveys = Zone.of(setting, parameters, doubt_m), {}
    for shape in shapes:
        try:
            surveys[shape] = _survey(zone, shape)
        except MissingEvidenceError as error:
            refusals[shape.surface.path] = error
    outcomes = [outcome for survey in surveys.values() for outcome in survey.outcomes]
    outcomes += _open_around(zone, surveys) if zone.is_solid else ()
    for path, refusal in refusals.items():
        fault = Fault(path, *finding_and_fix(refusal.reason, "Supply it."))
        outcomes.append(replace(refusal.outcome(), faults=(fault,)))
    count = sum(len(survey.boxes_m) for survey in surveys.values())
    if outcomes:
        return _worst_of(outcomes, count)
    if not count:
        reason = "No geometry is selected, so nothing was shown to keep out. Supply the obstacles."
        return unknown("no_subjects", reason, subjects=0)
    return _clear(zone, surveys, count)


def _survey(zone: Zone, shape: MovingShape) -> _Survey:
    """Only a copy whose box comes near is looked at closely."""
    copies = np.flatnonzero(shape.surface.exists(zone.code))
    matrices = zone.matrices(shape)[copies]
    boxes_m = _boxes(shape, zone.code, matrices)
    gaps_m = box_gaps(boxes_m[:, 0], boxes_m[:, 1], zone.half_m) - zone.doubt_m
    outcomes = []
    for row in np.flatnonzero(~(gaps_m > zone.clear_above_m)):
        gaps_m[row], outcome = _examine(zone, MovingPart(shape, int(copies[row])), matrices[row])
        outcomes += [outcome] if outcome else []
    return _Survey(outcomes, float(gaps_m.min(initial=np.inf)), boxes_m)


def _boxes(shape: MovingShape, code: float, matrices: Array) -> Array:
    """The low and high corner of a box around each copy. That of a round solid is exact."""
    local = shape.local
    if local.is_round and not local.skin:
        # Each column is one axis of the world, in the axes of one copy.
        columns = matrices[:, :3, :3].transpose(1, 0, 2).reshape(3, -1)
        ends = np.reshape(solid_reach(local.prim, columns, Usd.TimeCode(code)), (2, -1, 3))
        boxes: Array = ends.transpose(1, 0, 2) + matrices[:, None, 3, :3]
        return boxes
    placed = placed_points(shape.corners, matrices)
    if local.is_strands:
        require_finite(local.cage(code), local.prim)
    return np.stack([placed.min(axis=1), placed.max(axis=1)], axis=1)


def _examine(zone: Zone, part: MovingPart, matrix: Array) -> tuple[float, Outcome | None]:
    """The least gap, and the outcome if it is not clear. A curved shape is cut finer as needed."""
    given_m, shape = zone.parameters.approximation_m, part.shape
    for approximation_m in [given_m] if given_m else APPROXIMATIONS_M:
        tolerance = shape.surface.local_tolerance(approximation_m)
        gap_m, outcome = _judge(zone, part, shape.local.mesh(zone.code, tolerance).placed(matrix))
        if not (outcome and outcome.status is Status.UNKNOWN and is_curved(shape)):
            break
    return gap_m, outcome


def _judge(zone: Zone, part: MovingPart, mesh: TriangleMesh) -> tuple[float, Outcome | None]:
    margin_m, error_m = zone.parameters.numeric_margin_m, mesh.error + zone.doubt_m
    found = zone_gap(mesh, zone.half_m, margin_m + error_m)
    least_m, most_m = found.gap - error_m, found.gap + error_m
    holds_centre = zone.is_solid and is_closed(part.shape) and _holds_origin(mesh)
    if most_m < -margin_m:
        finding = f"{part.path} reaches {quantity(-found.gap, 'm', 3)} into the zone"
        return least_m, _failure(zone, part, mesh, "zone_entered", finding, found.gap, found.place)
    if holds_centre and (least_m > margin_m or zone.half_m.min() > margin_m + error_m):
        finding, depth_m = f"{part.path} encloses the zone", float(zone.half_m.min())
        return least_m, _failure(zone, part, mesh, "zone_enclosed", finding, -depth_m, np.zeros(3))
    if most_m <= RESOLUTION_M and zone.parameters.contact_policy == "forbid":
        finding = f"{part.path} touches the zone"
        return least_m, _failure(zone, part, mesh, "zone_touched", finding, found.gap, found.place)
    if not holds_centre and least_m > zone.clear_above_m:
        return least_m, None
    within = quantity(abs(found.gap) + error_m, "m", 3)
    finding = f"{part.path} is within {within} of the zone's boundary."
    fix = f"Move {part.path} further off, or give the contract a contact_tolerance_m under `allow`."
    return least_m, too_near(finding, faults=(Fault(part.path, finding, fix),))


def _holds_origin(mesh: TriangleMesh) -> bool:
    return bool(abs(mesh.winding_numbers(np.zeros((1, 3)))[0]) > 0.5)


def _failure(
    zone: Zone,
    part: MovingPart,
    mesh: TriangleMesh,
    code: str,
    finding: str,
    gap_m: float,
    place_m: Array,
) -> Outcome:
    """The fix is the shortest move along an axis that takes the part's whole box out."""
    setting, parameters = zone.setting, zone.parameters
    moves_m = (
        zone.half_m + mesh.error + np.array([-mesh.points.min(axis=0), mesh.points.max(axis=0)])
    )
    side, axis = np.unravel_index(moves_m.argmin(), moves_m.shape)
    direction, move_m = np.eye(3)[axis] * (1, -1)[side], round(float(moves_m.min()), 9)
    distance = f"more than {quantity(move_m, 'm', 3)}" if move_m > 0 else "away"
    finding += f" at {setting.moment(zone.code)}."
    fault = Fault(
        part.path,
        finding,
        f"Move {part.path} {distance} along {way(direction)}, or reshape it.",
        observed=gap_m,
        limit=0.0,
        unit="m",
        at_s=parameters.time_s,
        world_m=vector(zone.centre_m + place_m),
        direction=vector(direction),
        authored=authored_motion(setting, [part], zone.code, part.mover.prim),
    )
    measure = Measure(gap_m, 0.0, "m", "at_least", None, parameters.time_s, part.shape.surface.path)
    prims = (str(part.mover.prim.GetPath()),)
    return failed(code, finding, measure=measure, faults=(fault,), prims=prims)


def _open_around(zone: Zone, surveys: dict[MovingShape, _Survey]) -> Iterator[Outcome]:
    """Open meshes have no inside. That matters only if together they could hold the zone."""
    boxes_m = {
        shape.surface.path: survey.boxes_m
        for shape, survey in surveys.items()
        if len(survey.boxes_m) and not (shape.local.is_strands or is_closed(shape))
    }
    corners_m = np.concatenate([np.empty((0, 2, 3)), *boxes_m.values()]).reshape(-1, 3)
    if (corners_m < 0).any(axis=0).all() and (corners_m > 0).any(axis=0).all():
        paths = sorted(boxes_m, key=lambda path: np.abs(boxes_m[path].mean(axis=1)).min())
        finding = (
            f"The zone lies among open or inconsistently wound meshes, which have no inside: "
            f"{listed(paths)}."
        )
        fix = "Close them, or set representation to `surfaces` if they are only walls."
        yield unknown("geometry_open", f"{finding} {fix}", faults=(Fault(paths[0], finding, fix),))


def _worst_of(outcomes: Sequence[Outcome], count: int) -> Outcome:
    first, *others = ranked = worst_first(outcomes, key=lambda each: each)
    also = f" Also {counted(len(others), 'other obstacle')} not shown to be clear." * bool(others)
    return replace(
        first,
        reason=first.reason + also,
        subjects=count,
        faults=first_faults(fault for each in ranked for fault in each.faults),
        prims=tuple(dict.fromkeys(prim for each in ranked[:50] for prim in each.prims)),
    )


def _clear(zone: Zone, surveys: dict[MovingShape, _Survey], count: int) -> Outcome:
    parameters = zone.parameters
    nearest = min(surveys, key=lambda shape: surveys[shape].gap_m)
    path, gap_m = nearest.surface.path, max(surveys[nearest].gap_m, 0.0)
    proved = f"The zone is clear of {counted(count, 'part')} at {zone.setting.moment(zone.code)}."
    state = f"is at least {quantity(gap_m, 'm', 3)} from it"
    if gap_m < _ROUNDING_M and parameters.contact_policy == "allow":
        state = "touches it"
    selector, unchecked = parameters.selector, []
    if selector and (selector.tag or selector.collection):
        kind = "tag" if selector.tag else "collection"
        unchecked.append(f"Geometry that the producer left out of the {kind} may be in the zone.")
    return passed(
        f"{proved} The nearest, {path}, {state}.",
        subjects=count,
        measure=Measure(gap_m, 0.0, "m", "at_least", at_s=parameters.time_s, subject=path),
        proves=proved,
        unchecked=tuple(unchecked),
    )
