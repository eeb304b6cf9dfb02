"""The distance between two parts as a quantity for the search, which sees it negated."""

from dataclasses import replace

import numpy as np
from pxr import UsdGeom

from acceptance_pipeline.motion.clearance.distances import DistanceModel, Separation, separation
from acceptance_pipeline.motion.clearance.parts import SweptPart
from acceptance_pipeline.motion.proof.chains import Chain
from acceptance_pipeline.motion.proof.directional import error_along, hinge_axis
from acceptance_pipeline.motion.proof.envelope import Envelope
from acceptance_pipeline.motion.proof.ops import is_affine
from acceptance_pipeline.motion.proof.points import confirmed
from acceptance_pipeline.motion.proof.search import AT_MOST, Estimate, worse_end
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import placed, world_matrices

# Further columns of a sample: the triangles' distance, the way from a to b, and both matrices.
DISTANCE_M, _DIRECTION, _MATRICES = 2, slice(3, 6), slice(6, 38)
# The most that a frame may stretch one way more than another, and still count as rigid.
_RIGID_RATIO = 1 + 1e-5


class Nearness:
    """Distances are measured from a common ancestor that moves rigidly, whose motion cancels."""

    def __init__(
        self, a: SweptPart, b: SweptPart, meters: float, minimum_m: float, solid: bool
    ) -> None:
        self.a, self.b, self._minimum_m, self._solid = a, b, minimum_m, solid
        self._own_a, self._own_b, common = a.chain.apart_from(b.chain)
        self._common, frame, least, most = _split_off_rigid_frame(common)
        self._prims = [a.prim, b.prim, *(link.prim for link in frame.links[:1])]
        # A unit of the frame is between these many metres.
        self._least_m, self._most_m = least * meters, most * meters
        # Going into the frame rounds at the size of the world's coordinates.
        self._frame_noise = 1e-10 / self._least_m if len(self._prims) == 3 else 0.0
        self._cache = UsdGeom.XformCache()

    def sample(self, codes: Array) -> Array:
        matrices = world_matrices(self._prims, codes, self._cache)
        usable = (np.isfinite(matrices).all(axis=(2, 3)) & is_affine(matrices)).all(axis=1)
        if len(self._prims) == 3:
            frames = np.where(usable[:, None, None], matrices[:, 2], np.eye(4))
            matrices = matrices[:, :2] @ np.linalg.inv(frames)[:, None]
        rows = np.full((len(codes), _MATRICES.stop), np.nan)
        rows[:, _MATRICES] = matrices.reshape(len(codes), 32)
        for index in np.flatnonzero(usable):
            found = self._measure(float(codes[index]), *matrices[index])
            rows[index, :3] = (
                -(found.distance + found.error) * self._most_m,
                -max(found.distance - found.error, 0) * self._least_m,
                found.distance * (self._least_m + self._most_m) / 2,
            )
            rows[index, _DIRECTION] = found.direction
        return rows

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        if self.a.deformation or self.b.deformation:
            return worse_end(spans, first, last, np.full(len(spans), np.nan))
        between = self._between(spans, first, last)
        width = spans.ends - spans.starts
        at_ends = -(first[:, AT_MOST] + last[:, AT_MOST]) / self._least_m
        travel = (between.speed + between.drift_speed) * width
        by_speed = (at_ends - travel) / 2 - 2 * between.rounding
        slabs = [
            np.minimum(self._slab(first, direction), self._slab(last, direction))
            - 2 * self._error_along(direction, spans, between)
            for direction in (first[:, _DIRECTION], last[:, _DIRECTION])
        ]
        by_plane = np.maximum(*slabs) - between.acceleration * width**2 / 8
        least = np.maximum(np.fmax(by_speed, by_plane), 0)
        return worse_end(spans, first, last, -least * self._least_m)

    def _measure(self, code: float, at_a: Array, at_b: Array) -> Separation:
        a, b = self.a.surface(code), self.b.surface(code)
        minimum = self._minimum_m / self._least_m
        # Baking a mesh anew is slow, so a small change of scale is first counted as error.
        found = separation(a, at_a, b, at_b, minimum / 1000)
        if abs(found.distance - minimum) < minimum / 50:
            found = separation(a, at_a, b, at_b, minimum * 1e-9)
        if self._solid and found.distance > 0:
            inside = self.a.is_watertight and _holds(a, at_a, b, at_b)
            if inside or (self.b.is_watertight and _holds(b, at_b, a, at_a)):
                return replace(found, distance=0.0)
        return found

    def _between(self, spans: Spans, first: Array, last: Array) -> Envelope:
        """Bounds for the vectors from b's points to a's, checked at the centres of their boxes."""
        here = self._own_a.envelope(self.a.corners, spans.starts, spans.ends)
        there = self._own_b.envelope(self.b.corners, spans.starts, spans.ends)
        between = self._common.carry(here.minus(there), spans.starts, spans.ends)
        opening, closing = (
            placed(matrices[:, 0], self.a.corners.mean(axis=0))
            - placed(matrices[:, 1], self.b.corners.mean(axis=0))
            for matrices in (_matrices(first), _matrices(last))
        )
        noise = self._frame_noise
        between = replace(
            between,
            radius=between.radius + noise,
            error=between.error + noise,
            rounding=between.rounding + noise,
        )
        return confirmed(between, spans, opening, closing)

    def _error_along(self, directions: Array, spans: Spans, between: Envelope) -> Array:
        """Quaternion keys are misread by millimetres a metre, but a door stays off its floor."""
        if all(hinge_axis(op) is None for op in (*self._own_a.ops, *self._own_b.ops)):
            return between.error
        along = self._frame_noise + sum(
            error_along((*own.ops, *self._common.ops), part.corners, spans, directions)
            for own, part in ((self._own_a, self.a), (self._own_b, self.b))
        )
        return np.where(along < between.error, along, between.error)

    def _slab(self, samples: Array, directions: Array) -> Array:
        """The thickness of the empty slab between the parts, square to each direction."""
        at_a, at_b = np.swapaxes(_matrices(samples), 0, 1)
        along_a = np.einsum("nij,nj->ni", at_a[:, :3, :3], directions)
        along_b = np.einsum("nij,nj->ni", at_b[:, :3, :3], directions)
        apart: Array = np.sum((at_b[:, 3, :3] - at_a[:, 3, :3]) * directions, axis=1)
        return (
            apart - self.a.rigid_surface.highest(along_a) - self.b.rigid_surface.highest(-along_b)
        )


def _matrices(samples: Array) -> Array:
    return samples[:, _MATRICES].reshape(-1, 2, 4, 4)


def _holds(outer: DistanceModel, at_outer: Array, inner: DistanceModel, at_inner: Array) -> bool:
    return outer.holds_any(inner.seeds @ at_inner[:3, :3] + at_inner[3, :3], at_outer)


def _split_off_rigid_frame(common: Chain) -> tuple[Chain, Chain, float, float]:
    """The inner links, the outer ones that move rigidly, and their least and most scale."""
    least = most = 1.0
    count = len(common.links)
    for link in reversed(common.links):
        stretches = np.array([(least, most), *(op.stretch for op in link.ops)])
        with np.errstate(invalid="ignore"):
            further_least, further_most = stretches.prod(axis=0)
        if not 0 < further_most <= further_least * _RIGID_RATIO:
            break
        least, most, count = float(further_least), float(further_most), count - 1
    frame = Chain(common.links[count:])
    if not frame.moves:
        return common, Chain(()), 1.0, 1.0
    return Chain(common.links[:count]), frame, least, most
