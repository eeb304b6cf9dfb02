"""Bounds for a shape that deforms, in its own axes, which for a skin are its skeleton's.

Caches and blend shapes move each point along straight lines. A skin then mixes the paths that the
joints give that point. Every point that is drawn is a fixed convex mix of these control points, so
what bounds their speed, acceleration and rounding bounds its too.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from acceptance_pipeline.motion.proof.chains import (
    FLOAT_SCATTER,
    Chain,
    ChainLink,
    has_converted_keys,
)
from acceptance_pipeline.motion.proof.channels import (
    FLOAT_ROUNDOFF,
    LinearChannel,
    Reader,
    piece_at,
)
from acceptance_pipeline.motion.proof.dual_quaternions import dual_quaternion_mix
from acceptance_pipeline.motion.proof.envelope import BOUNDS, Envelope, Range, length, mixed
from acceptance_pipeline.motion.proof.kinematics import Kinematics
from acceptance_pipeline.motion.proof.ops import PROBE_SHARES, Animated, Fixed
from acceptance_pipeline.motion.proof.rest_points import RestPoints, longest
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.skins import Skin


@dataclass(frozen=True)
class _Survey:
    """For each span: bounds for all the points, and the box of those at its two ends."""

    spans: Spans
    path: Envelope
    lows: Array
    highs: Array


class Deformation:
    def __init__(self, kinematics: Kinematics, shape: LocalShape) -> None:
        self._kinematics, self._shape, self._skin = kinematics, shape, shape.skin
        self._rest = RestPoints(shape, kinematics.window)
        self._joints = _joint_chains(kinematics, shape.skin) if shape.skin else {}
        ops = (op for chain in self._joints.values() for op in chain.animated)
        self.animated: tuple[Animated, ...] = tuple(dict.fromkeys(ops))
        self.jumps = np.concatenate([self._rest.jumps, *(op.jumps for op in self.animated)])
        # Bounds are worked out once, between these keys, so no span may be very long.
        keys = [self._rest.keys, kinematics.window.stretches, *(op.keys for op in self.animated)]
        keys += [_within_wide_turns(op) for op in self.animated if op.kind == "orient"]
        self.keys = np.unique(np.concatenate(keys))

    @property
    def moves(self) -> bool:
        is_rebound = self._skin is not None and self._skin.binding_varies
        return self._rest.varies or is_rebound or any(op.moves for op in self.animated)

    @property
    def is_converted(self) -> bool:
        return self._rest.is_converted or has_converted_keys(self)

    @property
    def unbounded_cause(self) -> str | None:
        """Why some span has no bound, if one has none."""
        survey = self._survey
        if self._never_bounded or not np.isnan(survey.path.error[~survey.spans.at_jump]).any():
            return self._never_bounded
        if self._is_dual_quaternion:
            return "its dual-quaternion joints differ in scale, or come half a turn apart"
        return "its points are not finite, or are not where their keys should put them"

    @cached_property
    def _never_bounded(self) -> str | None:
        if self._skin and self._skin.binding_varies:
            return "its joint weights or its bind transform are animated"
        if self._skin and (self._skin.weights < 0).any():
            return "a joint weight is negative"
        return self._rest.unbounded_cause

    @cached_property
    def scatter(self) -> float:
        """How far single precision may shake a point that is at rest."""
        points = self._shape.cage(self._kinematics.window.start)
        size = float(np.nan_to_num(length(points)).max(initial=0))
        depth = max((len(chain.links) for chain in self._joints.values()), default=1)
        return FLOAT_SCATTER * size * depth

    def envelope(self, spans: Spans) -> Envelope:
        """For spans that are cut at our `keys`. Its `velocity` means nothing."""
        path, rows = self._survey.path, self._rows(spans)
        return Envelope(*(getattr(path, name)[rows] for name in BOUNDS))

    def boxes(self, spans: Spans) -> tuple[Array, Array]:
        """The low and the high corner for each span. With no bound, they are NaN."""
        survey, rows = self._survey, self._rows(spans)
        stray = survey.path.stray(survey.spans.ends - survey.spans.starts)[:, None]
        return (survey.lows - stray)[rows], (survey.highs + stray)[rows]

    def mean_envelope(self, mean: "MeanOfPoints", starts: Array, ends: Array) -> Envelope:
        if self._skin and self._is_dual_quaternion:
            return self._by_chords(mean, starts, ends)
        lines = mean.channel.over(starts, ends)
        error, drift_speed = self._rest.error, self._rest.drift_speed
        points = []
        for place, share in enumerate(mean.shares):
            columns = slice(3 * place, 3 * place + 3)
            line = Range(*(getattr(lines, part.name)[:, columns] for part in fields(Range)))
            points.append(Envelope.along(line, share).widened(error * share, drift_speed * share))
        if self._skin:
            pairs = zip(self._joints.values(), points, strict=True)
            points = [chain.carry(point, starts, ends) for chain, point in pairs]
        total = mixed(points, [1.0] * len(points)).widened(self._skinning_error)
        return total.voided(self._never_bounded is not None)

    def mean_of(self, weights: Array) -> "MeanOfPoints":
        """`weights` has one for each control point, and they add up to 1."""
        rows = weights[None]
        if skin := self._skin:
            shares = [(skin.weights * (skin.joints == joint)).sum(axis=1) for joint in self._joints]
            rows = np.array(shares) * weights

        def read(codes: Array) -> Array:
            sums = (rows @ np.nan_to_num(self._shape.rest_points(code)) for code in codes.tolist())
            return np.array([each.ravel() for each in sums])

        reader = Reader(read, FLOAT_ROUNDOFF, self._kinematics.window)
        return MeanOfPoints(
            self._shape, weights, rows.sum(axis=1), LinearChannel(reader, self._rest.keys)
        )

    @cached_property
    def _is_dual_quaternion(self) -> bool:
        """Where each point has one joint, both methods put it in the same place."""
        skin = self._skin
        if not (skin and skin.is_dual_quaternion):
            return False
        return (
            not ((skin.weights == 0) | (skin.weights == 1)).all()
            or skin.weights.sum(axis=1).max() > 1
        )

    @cached_property
    def _skinning_error(self) -> float:
        """Each joint's share of a point is rounded to a float, and so is each sum."""
        if self._skin is None:
            return 0.0
        spans = self._kinematics.spans([self])
        reaches = [each.reach for each in self._by_joint(spans)]
        reach = float(np.nan_to_num(reaches, posinf=0).max(initial=0)) * self._most_weight
        return float(self._skin.weights.shape[1] + 4) * FLOAT_ROUNDOFF * reach

    @cached_property
    def _most_weight(self) -> float:
        return float(self._skin.weights.sum(axis=1).max()) if self._skin else 1.0

    def _rows(self, spans: Spans) -> np.ndarray:
        whole = self._survey.spans
        return piece_at(np.append(whole.starts, whole.ends[-1]), (spans.starts + spans.ends) / 2)

    @cached_property
    def _survey(self) -> _Survey:
        """Gives up the bounds of any span in which OpenUSD is not where they say it must be."""
        spans = self._kinematics.spans([self])
        widths = spans.ends - spans.starts
        lows, highs = np.full((2, len(spans), 3), np.nan)
        steps, bulges = np.full((2, len(spans)), np.nan)
        last = self._shape.cage(float(spans.starts[0]))
        with np.errstate(all="ignore"):
            for row, (start, end) in enumerate(zip(spans.starts, spans.ends, strict=True)):
                first, last = last, self._shape.cage(end)
                both = np.concatenate([first, last]).T.copy()
                lows[row] = np.fmin.reduce(both, axis=1, initial=np.inf)
                highs[row] = np.fmax.reduce(both, axis=1, initial=-np.inf)
                probe = self._shape.cage(start + PROBE_SHARES[0] * (end - start))
                if len(first) == len(probe) == len(last) and _equally_finite(first, probe, last):
                    steps[row] = longest(last - first)
                    bulges[row] = longest(probe - first - PROBE_SHARES[0] * (last - first))
            speed, acceleration, error = self._bounds(spans)
            centre, zero = (lows + highs) / 2, np.zeros(len(spans))
            path = Envelope(centre, 0 * centre, zero, speed, acceleration, zero, error, error)
            path = replace(path, radius=length(highs - lows) / 2 + path.stray(widths) + error)
            slack = speed * np.spacing(np.abs(spans.ends))
            agrees = (bulges <= path.stray(widths) + slack) & (
                steps <= speed * widths + 2 * error + slack
            )
        # Each moment around a jump belongs to the span on one side or the other.
        is_void = ~(agrees | spans.at_jump & np.isfinite(steps)) | (self._never_bounded is not None)
        return _Survey(spans, path.voided(is_void), lows, highs)

    def _bounds(self, spans: Spans) -> Array:
        """The speed and acceleration of the smooth path, and the evaluated one's error."""
        if self._skin is None:
            rest = self._rest.envelope(spans, slice(None))
            return np.array([rest.speed, rest.acceleration, rest.error])
        paths = self._by_joint(spans)
        if self._is_dual_quaternion:
            bounds = dual_quaternion_mix(self._skin, self._joints, paths, self._rest, spans)
        else:
            each = [(path.speed, path.acceleration, path.error) for path in paths]
            bounds = np.max(each, axis=0) * self._most_weight
        bounds[2] += self._skinning_error
        return bounds

    def _by_joint(self, spans: Spans) -> list[Envelope]:
        """Where each joint alone would take the points that it has a share in."""
        skin, paths = self._skin, []
        assert skin is not None
        for joint, chain in self._joints.items():
            members = ((skin.joints == joint) & (skin.weights != 0)).any(axis=1)
            paths.append(chain.carry(self._rest.envelope(spans, members), spans.starts, spans.ends))
        return paths

    def _by_chords(self, mean: "MeanOfPoints", starts: Array, ends: Array) -> Envelope:
        """With no formula for the mean, its velocity is taken from the line between its ends."""
        whole = self.envelope(Spans(starts, ends, np.zeros(len(starts), dtype=bool)))
        first, last, widths = mean.positions(starts), mean.positions(ends), ends - starts
        stray = whole.stray(widths)
        return replace(
            whole,
            centre=(first + last) / 2,
            velocity=(last - first) / widths[:, None],
            radius=length(last - first) / 2 + stray,
            drift_speed=whole.acceleration * widths / 4 + 2 * whole.error / widths,
            error=2 * stray,
        )


@dataclass(frozen=True)
class MeanOfPoints:
    """`channel` holds each joint's weighted sum of the rest points, and `shares` its weight."""

    shape: LocalShape
    weights: Array
    shares: Array
    channel: LinearChannel

    def positions(self, codes: Array) -> Array:
        used = self.weights > 0
        means = [self.weights[used] @ self.shape.cage(code)[used] for code in codes.tolist()]
        return np.reshape(means, (-1, 3))


def _joint_chains(kinematics: Kinematics, skin: Skin) -> dict[int, Chain]:
    """For each joint in use, the ops from a rest point to the skeleton's axes."""
    skin.transforms(kinematics.window.start)  # A skeleton that cannot be posed is refused.
    binds = skin.skeleton_query.GetJointWorldBindTransforms()
    joints = kinematics.joints(skin.skeleton_query)
    to_bind = ChainLink(None, (Fixed(skin.geom_bind, roundoff=4 * FLOAT_ROUNDOFF),))
    chains = {}
    for joint in np.unique(skin.joints[skin.weights != 0]).tolist() or [-1]:
        links = joints.links(joint)
        if links:
            links = ChainLink(None, (Fixed(np.array(binds[joint].GetInverse())),)), *links
        chains[joint] = Chain((to_bind, *links))
    return chains


def _within_wide_turns(op: Animated) -> Array:
    """Moments that cut each piece in eight, if its quaternions are over 20° apart."""
    pieces = op.movement.pieces
    is_wide = length(pieces.last - pieces.first) > 0.175
    starts, widths = pieces.edges[:-1][is_wide], np.diff(pieces.edges)[is_wide]
    return np.ravel(starts[:, None] + widths[:, None] * np.arange(1, 8) / 8)


def _equally_finite(*cages: Array) -> bool:
    """A point that is never finite is one that no face uses, or the shape would be refused."""
    return len({np.count_nonzero(np.isfinite(cage)) for cage in cages}) == 1
