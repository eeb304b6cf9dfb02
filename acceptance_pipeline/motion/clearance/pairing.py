"""Which parts must stay clear of which, and which of them move as one."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

import numpy as np

from acceptance_pipeline.motion.parts import MovingPart, MovingShape
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.ops import Animated, Fixed, Op
from acceptance_pipeline.motion.proof.points import SMALLEST_STEP_M, Straying
from acceptance_pipeline.motion.proof.search import Claim, search
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.proximity import Mask

# The most that a frame may stretch one way more than another, and still count as rigid.
RIGID_RATIO = 1 + 1e-5
_MOST_FITS = 5_000


@dataclass(frozen=True)
class Pairing:
    """Parts of different `groups` must stay apart. Arrays have a row for each copy of each shape.

    Of a pair, the part that `leads` is named first. Each of `ignored` marks two sets of parts.
    """

    shapes: Sequence[MovingShape]
    groups: Indices
    leads: Mask
    ignored: Sequence[tuple[Mask, Mask]] = ()

    @classmethod
    def of_bodies(cls, ours: Sequence[MovingShape], theirs: Sequence[MovingShape]) -> "Pairing":
        is_ours = _for_each_copy([*ours, *theirs], [True] * len(ours) + [False] * len(theirs))
        return cls([*ours, *theirs], is_ours.astype(np.int64), is_ours)

    @classmethod
    def by_motion(
        cls, shapes: Sequence[MovingShape], ignore_pairs: Sequence[tuple[str, str]]
    ) -> "Pairing":
        """Parts that the very same keys carry, and do not stretch, are of one group."""
        numbers: dict[Hashable, int] = {(): 0}
        groups = []
        for shape in shapes:
            own = [numbers.setdefault(_motion(part), len(numbers)) for part in shape.distinct_parts]
            groups.append(np.broadcast_to(own, shape.surface.copies))
        ignored = [
            (_matching(shapes, one), _matching(shapes, other)) for one, other in ignore_pairs
        ]
        joined = np.concatenate(groups)
        return cls(shapes, joined, joined > 0, ignored)

    def only(self, kept: Sequence[bool]) -> "Pairing":
        """With some of the shapes."""
        rows = _for_each_copy(self.shapes, kept)
        shapes = [shape for shape, is_kept in zip(self.shapes, kept, strict=True) if is_kept]
        ignored = [(ones[rows], others[rows]) for ones, others in self.ignored]
        return Pairing(shapes, self.groups[rows], self.leads[rows], ignored)

    def involved(self) -> list[bool]:
        """For each shape, whether any copy of it has a partner."""
        paired = np.zeros(len(self.groups), dtype=bool)
        for index, others in self.rows():
            paired[index] = paired[others] = True
        ends = np.cumsum([shape.surface.copies for shape in self.shapes])
        return [bool(each.any()) for each in np.split(paired, ends[:-1])]

    def rows(self) -> Iterator[tuple[int, Indices]]:
        """Parts, each with its partners in larger groups, so that each pair comes up once."""
        by_size = np.argsort(-np.bincount(self.groups), kind="stable")
        ranks = np.argsort(by_size)[self.groups]
        for index in np.flatnonzero(ranks).tolist():
            wanted = ranks < ranks[index]
            for ones, others in self.ignored:
                wanted &= ~((ones[index] & others) | (others[index] & ones))
            if wanted.any():
                yield index, np.flatnonzero(wanted)

    def in_order(self, one: int, other: int) -> tuple[int, int]:
        return (other, one) if self.leads[other] and not self.leads[one] else (one, other)


def _for_each_copy(shapes: Sequence[MovingShape], flags: Sequence[bool]) -> Mask:
    return np.repeat(np.array(flags, dtype=bool), [shape.surface.copies for shape in shapes])


def _matching(shapes: Sequence[MovingShape], glob: str) -> Mask:
    return _for_each_copy(shapes, [shape.surface.answers_to(glob) for shape in shapes])


def _motion(part: MovingPart) -> Hashable:
    """Equal for parts that are moved alike, and rigidly. For a part that is still, it is empty."""
    ops = list(dropwhile(lambda op: isinstance(op, Fixed) or not op.moves, part.chain.ops))
    if part.shape.deforms or not _keeps_shape(ops):
        return part
    return tuple(map(_identity, ops))


def _identity(op: Op) -> Hashable:
    if isinstance(op, Fixed):
        return op.matrix.tobytes()
    # A spline is more than its knots.
    if not op.trusted.all() or op.attribute.HasSpline():
        return op
    pieces = op.movement.pieces
    arrays = pieces.edges, pieces.first, pieces.last, op.at_start.matrix
    return op.kind, op.is_inverse, *(array.tobytes() for array in arrays)


def _keeps_shape(ops: Sequence[Op]) -> bool:
    """Whether the ops keep every distance in one ratio, from first to last."""
    least = most = 1.0
    for op in ops:
        is_matrix = isinstance(op, Animated) and op.kind == "transform" and op.trusted.all()
        low, high = _stretch_at_keys(op, op is ops[0]) if is_matrix else op.stretch
        least, most = least * low, most * high
    return 0 < most <= least * RIGID_RATIO


def _stretch_at_keys(op: Op, is_innermost: bool) -> tuple[float, float]:
    """Matrices shrink on the way from key to key, which nobody meant. Only the keys count."""
    assert isinstance(op, Animated)
    pieces = op.movement.pieces
    linear = np.concatenate([pieces.first, pieces.last]).reshape(-1, 4, 4)[:, :3, :3]
    if is_innermost:
        # A scale that every key applies first shapes the part, and does not move it.
        linear = np.linalg.pinv(linear[0]) @ linear
    singular = np.linalg.svd(linear, compute_uv=False)
    return float(singular.min()), float(singular.max())


def move_as_one(setting: Setting, a: MovingPart, b: MovingPart, slip_m: float) -> bool | None:
    """Whether two parts with keys of their own, as in a flattened export, keep one relative pose.

    At every key they must, to the precision of the keys. Between keys each is interpolated alone,
    so there they are proved to slip by no more than `slip_m`. None is "not known".
    """
    spans = a.while_present(b.while_present(setting.kinematics.spans([a, b])))
    if not len(spans) or a.shape.local.changes_topology or b.shape.local.changes_topology:
        return False

    def points_at(code: float) -> Array:
        return np.concatenate([a.outline_points(code), b.outline_points(code)])

    keys = np.intersect1d(np.union1d(_own_keys(a), _own_keys(b)), spans.codes)
    if len(keys) < 2:
        keys = spans.codes[[0, -1]]
    first = points_at(float(keys[0]))

    def misfits_m(codes: Array) -> Array:
        return np.array([_misfit(first, points_at(c)) * setting.meters for c in codes.tolist()])

    def bulge_m(spans: Spans) -> Array:
        strays = [part.envelope(spans).stray(spans.ends - spans.starts) for part in (a, b)]
        widest_m: Array = np.maximum(strays[0], strays[1]) * setting.meters
        return widest_m

    scatter_m = SMALLEST_STEP_M + a.scatter_m + b.scatter_m
    # Most pairs give themselves away at once.
    for codes in (keys[:: 1 + len(keys) // 4], keys):
        if not (misfits_m(codes) <= scatter_m).all():
            return False
    # Each part may be off the fit, so the slip is at most twice the misfit.
    limit_m = max(slip_m / 2, 2 * scatter_m)
    claim = Claim(limit_m, limit_m, _MOST_FITS, 0, 0, 4 * setting.window.nudge)
    finding = search(Straying(misfits_m, bulge_m), spans, claim)
    return finding.is_proved or (False if finding.is_refuted else None)


def _own_keys(part: MovingPart) -> Array:
    keys = [op.keys for op in part.animated if op.moves]
    return np.concatenate([part.shape.local.key_codes(), *keys])


def _misfit(first: Array, points: Array) -> float:
    """The furthest that a point is from where the best rigid move of `first` puts it (Kabsch)."""
    if first.shape != points.shape or not np.isfinite([first, points]).all():
        return math.nan
    first, points = first - first.mean(axis=0), points - points.mean(axis=0)
    left, _, right = np.linalg.svd(first.T @ points)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return float(length(first @ left @ right - points).max())
