"""The distance between two parts as a quantity for the search, which sees it negated."""

from dataclasses import replace

import numpy as np
from pxr import UsdGeom

from acceptance_pipeline.motion.clearance.distances import Separation
from acceptance_pipeline.motion.clearance.gauge import Gauge
from acceptance_pipeline.motion.clearance.pairing import RIGID_RATIO
from acceptance_pipeline.motion.parts import MovingPart
from acceptance_pipeline.motion.proof.chains import Chain, has_converted_keys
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


class Nearness:
    """Distances are measured from a common ancestor that moves rigidly, whose motion cancels."""

    def __init__(self, a: MovingPart, b: MovingPart, gauge: Gauge, minimum_m: float) -> None:
        self.a, self.b, self.gauge, self._minimum_m = a, b, gauge, minimum_m
        self._own_a, self._own_b, common = a.chain.apart_from(b.chain)
        self._common, frame, least, most = _split_off_rigid_frame(common)
        self._frame = [link.prim for link in frame.links[:1]]
        # A unit of the frame is between these many metres.
        meters = a.shape.setting.meters
        self._least_m, self._most_m = least * meters, most * meters
        # Going into the frame rounds at the size of the world's coordinates.
        self._frame_noise = 0.0
        self._is_plain = not any(p.deformation or p.shape.surface.instancing for p in (a, b))
        self._cache = UsdGeom.XformCache()

    def sample(self, codes: Array) -> Array:
        matrices = np.stack([part.mover.matrices(codes) for part in (self.a, self.b)], axis=1)
        usable = (np.isfinite(matrices).all(axis=(2, 3)) & is_affine(matrices)).all(axis=1)
        if self._frame:
            frames = world_matrices(self._frame, codes, self._cache)[:, 0]
            frames = np.where(usable[:, None, None], frames, np.eye(4))
            matrices = matrices @ np.linalg.inv(frames)[:, None]
            reach_m = np.abs(frames[:, 3]).max(initial=0) * self.a.shape.setting.meters
            self._frame_noise = max(self._frame_noise, (1e-10 + 1e-14 * reach_m) / self._least_m)
        rows = np.full((len(codes), _MATRICES.stop), np.nan)
        rows[:, _MATRICES] = matrices.reshape(len(codes), 32)
        for index in np.flatnonzero(usable):
            found = self._measure(float(codes[index]), matrices[index])
            rows[index, :3] = (
                -(found.distance + found.error) * self._most_m,
                -max(found.distance - found.error, 0) * self._least_m,
                found.distance * (self._least_m + self._most_m) / 2,
            )
            rows[index, _DIRECTION] = found.direction
        return rows

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        between = self._between(spans, first, last)
        width = spans.ends - spans.starts
        at_ends = -(first[:, AT_MOST] + last[:, AT_MOST]) / self._least_m
        travel = (between.speed + between.drift_speed) * width
        by_speed = (at_ends - travel) / 2 - 2 * between.rounding
        # A slab is tried along the direction of each end, and measured at both.
        directions = first[:, _DIRECTION], last[:, _DIRECTION]
        slabs = self._slabs(
            np.concatenate([spans.starts, spans.ends] * 2),
            np.concatenate([first, last] * 2),
            np.repeat(directions, 2, axis=0).reshape(-1, 3),
        )
        errors = [self._error_along(direction, spans, between) for direction in directions]
        slabs = slabs.reshape(2, 2, -1).min(axis=1) - 2 * np.array(errors)
        by_plane = slabs.max(axis=0) - between.acceleration * width**2 / 8
        least = np.maximum(np.fmax(by_speed, by_plane), 0)
        estimate = worse_end(spans, first, last, -least * self._least_m)
        if self._is_plain and not has_converted_keys(self.a, self.b):
            return estimate
        return replace(estimate, settled=travel < between.rounding / 2)

    def _measure(self, code: float, matrices: Array) -> Separation:
        minimum = self._minimum_m / self._least_m
        # Baking a mesh anew is slow, so a small change of scale is first counted as error.
        found = self.gauge.between(self.a, self.b, code, matrices, minimum / 1000)
        if abs(found.distance - minimum) < minimum / 50:
            found = self.gauge.between(self.a, self.b, code, matrices, minimum * 1e-9)
        return found

    def _between(self, spans: Spans, first: Array, last: Array) -> Envelope:
        """Bounds for the vectors from b's points to a's, checked at the centres of their boxes."""
        a, b, noise = self.a, self.b, self._frame_noise
        here = self._own_a.envelope(a.shape.corners, spans.starts, spans.ends)
        there = self._own_b.envelope(b.shape.corners, spans.starts, spans.ends)
        between = self._common.carry(here.minus(there), spans.starts, spans.ends).widened(noise)
        opening, closing = (
            placed(matrices[:, 0], a.shape.corners.mean(axis=0))
            - placed(matrices[:, 1], b.shape.corners.mean(axis=0))
            for matrices in (_matrices(first), _matrices(last))
        )
        between = confirmed(between, spans, opening, closing)
        if not (a.deformation or b.deformation):
            return between
        apart = a.carried_by(self._own_a, spans).minus(b.carried_by(self._own_b, spans))
        deforming = self._common.carry(apart, spans.starts, spans.ends).widened(noise)
        return deforming.voided(np.isnan(between.error))

    def _error_along(self, directions: Array, spans: Spans, between: Envelope) -> Array:
        """Quaternion keys are misread by millimetres a metre, but a door stays off its floor."""
        own_ops = *self._own_a.ops, *self._own_b.ops
        if not self._is_plain or all(hinge_axis(op) is None for op in own_ops):
            return between.error
        along = self._frame_noise + sum(
            error_along((*own.ops, *self._common.ops), part.shape.corners, spans, directions)
            for own, part in ((self._own_a, self.a), (self._own_b, self.b))
        )
        return np.where(along < between.error, along, between.error)

    def _slabs(self, codes: Array, samples: Array, directions: Array) -> Array:
        """The thickness of the empty slab between the parts, square to each direction."""
        at_a, at_b = np.swapaxes(_matrices(samples), 0, 1)
        along_a = np.einsum("nij,nj->ni", at_a[:, :3, :3], directions)
        along_b = np.einsum("nij,nj->ni", at_b[:, :3, :3], directions)
        apart: Array = np.sum((at_b[:, 3, :3] - at_a[:, 3, :3]) * directions, axis=1)
        highest = self.gauge.highest
        return apart - highest(self.a, codes, along_a) - highest(self.b, codes, -along_b)


def _matrices(samples: Array) -> Array:
    return samples[:, _MATRICES].reshape(-1, 2, 4, 4)


def _split_off_rigid_frame(common: Chain) -> tuple[Chain, Chain, float, float]:
    """The inner links, the outer ones that move rigidly, and their least and most scale."""
    least = most = 1.0
    count = len(common.links)
    for link in reversed(common.links):
        stretches = np.array([(least, most), *(op.stretch for op in link.ops)])
        with np.errstate(invalid="ignore"):
            further_least, further_most = stretches.prod(axis=0)
        if link.prim is None or not 0 < further_most <= further_least * RIGID_RATIO:
            break
        least, most, count = float(further_least), float(further_most), count - 1
    frame = Chain(common.links[count:])
    if not frame.moves:
        return common, Chain(()), 1.0, 1.0
    return Chain(common.links[:count]), frame, least, most
