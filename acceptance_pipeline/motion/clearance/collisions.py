"""The faults of a clearance: each time that a pair is too near, where, and the way out."""

from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.motion.clearance.pairs import Approach, Clearance, DistanceRule
from acceptance_pipeline.motion.faults import Episode, authored_motion, episodes, vector, way
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.search import AT_LEAST
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.geometry import Array

_CURVE_POINTS = 65
# A depth costs about a hundred distances at each moment. These many faults get several moments.
_CLOSELY_EXAMINED = 8
_MOMENTS = 5
_TRIAL_SHARES = (1 / 256, 1 / 64, 1 / 16, 1 / 4, 0.9)
_BISECTIONS = 10


@dataclass(frozen=True)
class _WayOut:
    """At `code` the parts are `distance` apart near `place`, or overlap by minus that much."""

    code: float
    distance: float
    place: Array
    direction: Array


def distance_curve(setting: Setting, approach: Approach) -> tuple[Array, Array]:
    """The search's samples, and evenly spaced ones, in order of time."""
    finding, (a, b) = approach.finding, approach.parts
    even = np.linspace(setting.window.start, setting.window.end, _CURVE_POINTS)
    more = np.setdiff1d(even, finding.codes)
    more = more[a.is_present(more) & b.is_present(more)]
    codes, order = np.unique(np.append(finding.codes, more), return_index=True)
    return codes, np.concatenate([finding.samples, approach.nearness.sample(more)])[order]


def faults_of(setting: Setting, clearance: Clearance, rule: DistanceRule) -> tuple[Fault, ...]:
    faults: list[Fault] = []
    for approach in sorted(clearance.too_near, key=lambda each: -each.finding.worst):
        is_close_look = len(faults) < _CLOSELY_EXAMINED
        for episode in _episodes(setting, approach, rule)[: _MOMENTS if is_close_look else 1]:
            way_out = _way_out(approach, episode, is_close_look)
            faults.append(_fault(setting, approach, episode, way_out, rule))
    return first_faults(sorted(faults, key=lambda fault: fault.observed or 0.0))


def _episodes(setting: Setting, approach: Approach, rule: DistanceRule) -> list[Episode]:
    a, b = approach.parts

    def nearness_at(codes: Array) -> Array:
        values, present = np.full(len(codes), -np.inf), a.is_present(codes) & b.is_present(codes)
        values[present] = approach.nearness.sample(codes[present])[:, AT_LEAST]
        return values

    codes, samples = distance_curve(setting, approach)
    limit = -(rule.minimum_m - rule.margin_m)
    return episodes(setting, codes, samples[:, AT_LEAST], limit, nearness_at)


def _fault(
    setting: Setting, approach: Approach, episode: Episode, out: _WayOut, rule: DistanceRule
) -> Fault:
    a, b = approach.parts
    distance_m, frames = out.distance * setting.meters, setting.frames(episode.start, episode.end)
    size, minimum = compared(abs(distance_m), rule.minimum_m, "m")
    state = f"comes within {size} of" if distance_m > 0 else f"goes {size} into"
    if -distance_m < rule.minimum_m / 1000 and distance_m <= 0:
        state = "touches"
    shift = quantity(rule.minimum_m - distance_m, "m", 3)
    return Fault(
        a.shape.surface.path,
        f"{a.path} {state} {b.path}, and is nearer than {minimum} {frames}.",
        f"Move {a.path} {shift} along {way(out.direction)}, or {b.path} the other way, {frames}.",
        other=b.shape.surface.path,
        observed=distance_m,
        limit=rule.minimum_m,
        unit="m",
        at_s=float(setting.clock.elapsed_s(out.code)),
        interval_s=setting.seconds(episode.start, episode.end),
        world_m=vector(out.place * setting.meters),
        direction=vector(out.direction),
        authored=authored_motion(setting, [a, b], out.code, a.shape.surface.prim),
    )


def _way_out(approach: Approach, episode: Episode, is_close_look: bool) -> _WayOut:
    """Parts that overlap are examined at several moments, for the deepest."""
    at_worst = _ShiftedPair(approach, episode.at)
    if (apart := at_worst.way_out_by(0.0, np.zeros(3))).distance > 0:
        return apart
    a, b = approach.parts
    is_cheap = is_close_look and not (a.deformation or b.deformation)
    inside = np.linspace(episode.start, episode.end, (_MOMENTS if is_cheap else 1) + 2)[1:-1]
    inside = np.unique(inside[a.is_present(inside) & b.is_present(inside)])
    pairs = [_ShiftedPair(approach, code) for code in inside.tolist()]
    overlapping = [pair for pair in pairs if not pair.is_clear(0.0, np.zeros(3))] or [at_worst]
    return min((pair.shortest_way_out(is_cheap) for pair in overlapping), key=lambda w: w.distance)


class _ShiftedPair:
    """Two parts at one moment, of which the first can be shifted. Lengths are stage units."""

    def __init__(self, approach: Approach, code: float) -> None:
        self._parts, self._gauge, self._code = approach.parts, approach.nearness.gauge, code
        codes = np.array([code])
        self._matrices = np.array([part.mover.matrices(codes)[0] for part in self._parts])
        size = length(np.ptp(self._parts[0].shape.corners @ self._matrices[0, :3, :3], axis=0))
        self._misfit = 1e-6 * float(size)

    def way_out_by(self, shift: float, direction: Array) -> _WayOut:
        """The gap after the shift, and the way that would widen it."""
        matrices = self._matrices.copy()
        matrices[0, 3, :3] += shift * direction
        found = self._gauge.between(*self._parts, self._code, matrices, self._misfit)
        return _WayOut(self._code, found.distance, found.on_b, -found.direction)

    def is_clear(self, shift: float, direction: Array) -> bool:
        return self.way_out_by(shift, direction).distance > 0

    def shortest_way_out(self, tries_shorter: bool) -> _WayOut:
        """Along the world's axes or either part's. Concave parts may need less than a plane."""
        directions = self._directions()
        shifts = self._reach(0, -directions) + self._reach(1, directions)
        shift, direction = max(float(shifts.min()), 0.0), directions[np.argmin(shifts)]
        for share in _TRIAL_SHARES if tries_shorter and shift else ():
            free = [each for each in directions if self.is_clear(share * shift, each)]
            if free:
                least = [self._least_shift(share * shift, each) for each in free]
                shift, direction = min(least), free[int(np.argmin(least))]
                break
        place = self.way_out_by(shift * 1.001 + 10 * self._misfit, direction).place
        return _WayOut(self._code, -shift, place, direction)

    def _least_shift(self, clear: float, direction: Array) -> float:
        blocked = 0.0
        for _ in range(_BISECTIONS):
            middle = (blocked + clear) / 2
            blocked, clear = (
                (blocked, middle) if self.is_clear(middle, direction) else (middle, clear)
            )
        return clear

    def _directions(self) -> Array:
        axes = np.concatenate([np.eye(3), *self._matrices[:, :3, :3]])
        axes = axes[length(axes) > 0]
        axes /= length(axes)[:, None]
        axes = np.concatenate([axes, -axes]) + 0.0
        directions: Array = axes[
            np.sort(np.unique(axes.round(6) + 0.0, axis=0, return_index=True)[1])
        ]
        return directions

    def _reach(self, which: int, directions: Array) -> Array:
        """How far one part reaches along each world direction."""
        matrix, codes = self._matrices[which], np.full(len(directions), self._code)
        local = self._gauge.highest(self._parts[which], codes, directions @ matrix[:3, :3].T)
        reach: Array = local + directions @ matrix[3, :3]
        return reach
