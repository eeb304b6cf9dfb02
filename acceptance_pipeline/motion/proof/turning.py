"""The rotation that a prim or a bone has accumulated about an axis, and bounds on it."""

from itertools import takewhile

import numpy as np

from acceptance_pipeline.motion.proof.chains import Mover, carry
from acceptance_pipeline.motion.proof.envelope import Envelope, length
from acceptance_pipeline.motion.proof.ops import Fixed
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import rotation_vectors_deg, rotations

# A step between keys is taken the short way round, unless it is too near to half a turn to tell.
_LARGEST_STEP_DEG = 179.0
# OpenUSD misreads float quaternions by at most an eighth of a degree, which we bound by 0.6°.
_MOST_ROUNDING_DEG = 1.0


class UnclearTurnError(Exception):
    """Which way it turns at the time code `code` cannot be told."""

    def __init__(self, code: float) -> None:
        super().__init__(code)
        self.code = code


class TurningFrame:
    """A mover's axes without its innermost fixed ops, which shape it but do not turn it."""

    def __init__(self, mover: Mover, spans: Spans, budget: int) -> None:
        self._mover, self._spans, self.budget = mover, spans, budget
        ops = mover.chain.ops
        still = list(takewhile(lambda op: isinstance(op, Fixed) or not op.moves, ops))
        shape = np.eye(3)
        for op in still:
            shape = shape @ (op if isinstance(op, Fixed) else op.at_start).matrix[:3, :3]
        if not abs(np.linalg.det(np.nan_to_num(shape))) > 0:
            raise UnclearTurnError(spans.starts[0])
        self._unshape, self._ops = np.linalg.inv(shape), ops[len(still) :]

    def codes_close_enough(self) -> Array:
        """Moments between which it is proved to turn well under a quarter turn."""
        codes = [self._spans.codes]
        spans = self._spans.only(~self._spans.at_jump)
        usable = self._least_stretch(codes[0]) > 0
        if not usable.all():
            raise UnclearTurnError(codes[0][np.argmin(usable)])
        spent = 0
        while len(spans := spans.only(~self._turns_little(spans))):
            spent += len(spans)
            shortest = np.argmin(spans.ends - spans.starts)
            if spent > self.budget or (spans.ends - spans.starts)[shortest] < 1e-8:
                raise UnclearTurnError(spans.starts[shortest])
            codes.append((spans.starts + spans.ends) / 2)
            starts, ends = np.append(spans.starts, codes[-1]), np.append(codes[-1], spans.ends)
            spans = Spans(starts, ends, np.zeros(len(starts), dtype=bool))
        return np.unique(np.concatenate(codes))

    def accumulated_deg(self, codes: Array, axis: Array) -> Array:
        """The sum, up to each moment, of every step's rotation vector along the axis."""
        linear = self._linear(codes)
        frames = rotations(linear)
        steps_deg = rotation_vectors_deg(frames[:-1], frames[1:])
        flips = np.diff(np.sign(np.linalg.det(np.nan_to_num(linear)))) != 0
        unclear = flips | ~(length(steps_deg) < _LARGEST_STEP_DEG)
        if unclear.any():
            raise UnclearTurnError(codes[np.argmax(unclear)])
        return np.append(0, np.cumsum(steps_deg @ axis))

    def bulges_deg(self, codes: Array) -> Array:
        """How far the sum may pass both its ends between each two moments. NaN is "no bound".

        For a matrix with least singular value s, the rotation in it has an angular acceleration of
        at most |M''|/s + 2|M'|²/s². OpenUSD's rounding between keys is left out while it is small.
        """
        starts, ends = codes[:-1], codes[1:]
        rows = self._rows(starts, ends)
        radius, speed, acceleration, error = (
            length(np.column_stack([getattr(row, name) for row in rows]))
            for name in ("radius", "speed", "acceleration", "error")
        )
        with np.errstate(all="ignore"):
            least = self._least_stretch(starts) - 2 * radius
            swerve = np.where(least > 0, acceleration / least + 2 * (speed / least) ** 2, np.nan)
            rounding_deg = np.degrees(error / least)
        bulges_deg = np.degrees(swerve * (ends - starts) ** 2 / 8)
        rounding_deg = np.where(rounding_deg <= _MOST_ROUNDING_DEG, 0, rounding_deg)
        at_jump = self._spans.at_jump[np.searchsorted(self._spans.ends, ends)]
        return np.where(at_jump, 0, bulges_deg + 2 * rounding_deg)

    def _linear(self, codes: Array) -> Array:
        return self._unshape @ self._mover.matrices(codes)[:, :3, :3]

    def _least_stretch(self, codes: Array) -> Array:
        linear = np.nan_to_num(self._linear(codes), posinf=0, neginf=0)
        least: Array = np.linalg.svd(linear, compute_uv=False)[:, 2].astype(float)
        return least

    def _rows(self, starts: Array, ends: Array) -> list[Envelope]:
        axes = (Envelope.around(row[None], len(starts), weight=0) for row in np.eye(3))
        return [carry(self._ops, axis, starts, ends) for axis in axes]

    def _turns_little(self, spans: Spans) -> np.ndarray:
        """A change of under half its least singular value turns a matrix by under 40°."""
        radii = [row.radius for row in self._rows(spans.starts, spans.ends)]
        change = 2 * length(np.column_stack(radii))
        return change < self._least_stretch(spans.starts) / 2
