"""Whether the drawn shells hang together, or some part floats."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import fcl
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import MOST_FAULTS, Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import compared, counted, quantity
from acceptance_pipeline.geometry.bodies import DrawnBody, SurfacePlayback
from acceptance_pipeline.geometry.parameters import ConnectedParameters
from acceptance_pipeline.geometry.subjects import (
    CURVED_M,
    at_least_touching,
    clock_of,
    drawn_beneath,
    nothing_drawn,
    placing,
    vector,
)
from acceptance_pipeline.scene.geometry import Array, unit
from acceptance_pipeline.scene.proximity import meeting_boxes
from acceptance_pipeline.scene.triangles import TriangleMesh

MOST_SHELLS = 100_000


@dataclass(frozen=True, eq=False)
class _PlacedShell:
    body: DrawnBody
    number: int

    @cached_property
    def mesh(self) -> TriangleMesh:
        return self.body.posed.pieces.all[self.number].mesh(self.body.points_m, with_caps=False)

    @cached_property
    def box(self) -> Array:
        return np.array([corners[self.number] for corners in self.body.piece_boxes])

    @cached_property
    def model(self) -> fcl.CollisionObject:
        model = fcl.BVHModel()
        model.beginModel(len(self.mesh.points), len(self.mesh.triangles))
        model.addSubModel(np.ascontiguousarray(self.mesh.points), self.mesh.triangles)
        model.endModel()
        return fcl.CollisionObject(model, fcl.Transform())

    @property
    def title(self) -> str:
        return (
            self.body.name
            if len(self.body.posed.pieces.all) == 1
            else f"a shell of {self.body.name}"
        )

    def holds(self, other: "_PlacedShell") -> bool:
        """Of two that do not meet, one point speaks for the whole."""
        is_around = (self.box[0] <= other.box[0]).all() and (self.box[1] >= other.box[1]).all()
        if not (is_around and self.body.posed.pieces.is_solid[self.number]):
            return False
        return bool(self.body.solid(self.number).holds(other.mesh.points[:1])[0])


@dataclass(frozen=True, eq=False)
class _Link:
    """Two shells by their numbers, and the nearest point of each."""

    gap_m: float
    shells: tuple[int, int]
    ends_m: tuple[Array, Array]
    error_m: float


def connected(context: CheckContext, parameters: ConnectedParameters) -> Outcome:
    surfaces, limit_m = drawn_beneath(context, parameters.path), parameters.max_gap_m
    playback = SurfacePlayback(surfaces, max(limit_m / 4, CURVED_M / 2))
    shells = _shells(playback, clock_of(context, surfaces).start_code)
    if not shells:
        raise nothing_drawn(parameters.path, " at the start")
    allowed_m = at_least_touching(limit_m)
    links = sorted(
        _outwards(shells, _spanning_links(shells, allowed_m)), key=lambda link: -link.gap_m
    )
    wide = [link for link in links if link.gap_m - link.error_m > allowed_m]
    faults = [_fault(context, link, shells, limit_m) for link in (wide or links[:1])[:MOST_FAULTS]]
    measure = Measure(
        links[0].gap_m if links else 0.0,
        limit_m,
        "m",
        subject=faults[0].subject if faults else None,
    )
    if wide:
        more = f" In all, {counted(len(wide), 'part')} float." if wide[1:] else ""
        prims = tuple(
            dict.fromkeys(shells[link.shells[0]].body.posed.surface.path for link in wide)
        )
        return failed(
            "part_floats",
            faults[0].finding + more,
            measure=measure,
            subjects=len(shells),
            faults=tuple(faults),
            prims=prims[:MOST_FAULTS],
        )
    for link in links:
        if link.gap_m and link.gap_m + link.error_m - CURVED_M > allowed_m:
            finding = _fault(context, link, shells, limit_m).finding
            reason = f"{finding} What is curved is not measured closely enough to decide that."
            return unknown("within_margin", f"{reason} Supply plain meshes.", subjects=len(shells))
    widest, limit = compared(measure.observed, limit_m, "m")
    reason = (
        f"The {len(shells):,} shells form one group, with no gap over {widest}; the limit is "
        f"{limit}."
    )
    return passed(
        reason if links else "What is drawn is one shell.", measure=measure, subjects=len(shells)
    )


def _shells(playback: SurfacePlayback, code: float) -> list[_PlacedShell]:
    drawn = [posed for each in playback.surfaces if len((posed := playback.at(each, code)).copies)]
    if sum(len(posed.copies) * len(posed.pieces.all) for posed in drawn) > MOST_SHELLS:
        reason = f"Over {MOST_SHELLS:,} shells are drawn. Ask about a part of the scene."
        raise MissingEvidenceError("limit_exceeded", reason)
    return [
        _PlacedShell(posed.body(copy), number)
        for posed in drawn
        for copy in posed.copies.tolist()
        for number in range(len(posed.pieces.all))
    ]


def _spanning_links(shells: Sequence[_PlacedShell], radius_m: float) -> list[_Link]:
    """The shortest links that join all the shells (Kruskal), within ever greater radii.

    A pair waits under the gap between its boxes, and is measured only if it is still needed then.
    """
    boxes, groups = np.array([shell.box for shell in shells]), DisjointSet(range(len(shells)))
    measured: dict[tuple[int, int], _Link] = {}
    links = []
    while groups.n_subsets > 1:
        waiting = list(
            _near_pairs(boxes, np.array([groups[n] for n in range(len(shells))]), radius_m)
        )
        heapq.heapify(waiting)
        while waiting and waiting[0][0] <= radius_m:
            gap_m, pair = heapq.heappop(waiting)
            if groups.connected(*pair):
                continue
            if pair not in measured:
                measured[pair] = _link(shells, pair)
            if measured[pair].gap_m > gap_m:
                heapq.heappush(waiting, (measured[pair].gap_m, pair))
            else:
                groups.merge(*pair)
                links.append(measured[pair])
        radius_m *= 2
    return links


def _near_pairs(
    boxes: Array, groups: Array, radius_m: float
) -> Iterator[tuple[float, tuple[int, int]]]:
    """Those of different groups. The largest group need not ask, since the others do."""
    largest = np.bincount(groups).argmax()
    asking = np.flatnonzero(groups != largest)
    for rows, others in meeting_boxes(boxes[asking] + [[-radius_m], [radius_m]], boxes):
        ones = asking[rows]
        kept = (groups[ones] < groups[others]) | (groups[others] == largest)
        ones, others = ones[kept], others[kept]
        apart = np.maximum(boxes[ones, 0] - boxes[others, 1], boxes[others, 0] - boxes[ones, 1])
        pairs = np.sort([ones, others], axis=0).T.tolist()
        yield from zip(
            np.linalg.norm(apart.clip(0), axis=1).tolist(), map(tuple, pairs), strict=True
        )


def _link(shells: Sequence[_PlacedShell], pair: tuple[int, int]) -> _Link:
    one, other = (shells[number] for number in pair)
    result, request = fcl.DistanceResult(), fcl.DistanceRequest(enable_nearest_points=True)
    gap_m = max(float(fcl.distance(one.model, other.model, request, result)), 0.0)
    if gap_m and (one.holds(other) or other.holds(one)):
        gap_m = 0.0
    near, far = result.nearest_points
    return _Link(gap_m, pair, (near, far), one.body.posed.error_m + other.body.posed.error_m)


def _outwards(shells: Sequence[_PlacedShell], links: Sequence[_Link]) -> Iterator[_Link]:
    """Each link with the shell that is further from the largest shell first."""
    leaving = defaultdict(list)
    for link in links:
        leaving[link.shells[1]].append(link)
        leaving[link.shells[0]].append(
            _Link(link.gap_m, link.shells[::-1], link.ends_m[::-1], link.error_m)
        )
    largest = int(np.argmax([np.linalg.norm(np.ptp(shell.box, axis=0)) for shell in shells]))
    pending = [(largest, -1)]
    while pending:
        shell, behind = pending.pop()
        for link in leaving[shell]:
            if link.shells[0] != behind:
                pending.append((link.shells[0], shell))
                yield link


def _fault(
    context: CheckContext, link: _Link, shells: Sequence[_PlacedShell], limit_m: float
) -> Fault:
    loose, held = (shells[number] for number in link.shells)
    gap, limit = compared(link.gap_m, limit_m, "m")
    finding = f"{loose.title} floats {gap} from {held.title}; the limit is {limit}."
    surface, is_whole = loose.body.posed.surface, len(loose.body.posed.pieces.all) == 1
    points = surface.prim.GetAttribute("points")
    return Fault(
        loose.body.name,
        finding[0].upper() + finding[1:],
        f"Move or extend {loose.title} by {quantity(link.gap_m, 'm', 3)}, to meet {held.title}.",
        other=held.body.name,
        observed=link.gap_m,
        limit=limit_m,
        unit="m",
        world_m=vector(link.ends_m[0]),
        direction=vector(unit(link.ends_m[1] - link.ends_m[0])),
        authored=(is_whole and placing(context.scene, surface)) or context.scene.authored(points),
    )
