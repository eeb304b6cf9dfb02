"""Checks on how a prim is turned: at chosen moments, and in all over an interval."""

import math
from dataclasses import replace
from itertools import takewhile

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Action, Measure, Outcome, judged, unknown
from acceptance_pipeline.contract.quantities import counted, listed, number, quantity
from acceptance_pipeline.motion.parameters import OrientationParameters, TurnsParameters
from acceptance_pipeline.motion.pose_table import record_poses
from acceptance_pipeline.motion.proof.chains import carry
from acceptance_pipeline.motion.proof.envelope import Envelope, length, rotated
from acceptance_pipeline.motion.proof.ops import Fixed
from acceptance_pipeline.motion.proof.points import WatchedPoint
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.sampled import require_rising, worst_sample
from acceptance_pipeline.motion.setting import Setting, unless_deforming
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import (
    quaternions,
    rotations,
    transformable,
    world_matrices,
)

_RESOLUTION_DEG = 1e-9
# A step between keys is taken the short way round, unless it is too near to half a turn to tell.
_LARGEST_STEP_DEG = 179.0


def orientations(context: CheckContext, parameters: OrientationParameters) -> Outcome:
    clock, path = context.scene.clock(), parameters.path
    times_s = [sample.elapsed_s for sample in parameters.samples]
    require_rising(times_s, "elapsed_s")
    codes = [clock.moment_code(time_s) for time_s in times_s]
    prim = transformable(context.scene, path)
    matrices = world_matrices([prim], codes)[:, 0]
    moments = [quantity(time_s, "s") for time_s in times_s]
    actual = rotations(matrices)
    mirrored = np.linalg.det(np.nan_to_num(matrices[:, :3, :3])) < 0
    if mirrored.any():
        raise MissingEvidenceError(
            "transform_mirrored",
            f"{path} is mirrored at {moments[np.argmax(mirrored)]}, so no one rotation describes "
            "it. Supply it without a negative scale.",
        )
    axes = np.array([_unit(sample.axis_world) for sample in parameters.samples])
    angles = np.radians([sample.angle_deg for sample in parameters.samples])
    expected = np.stack([rotated(np.eye(3)[[row]], axes, angles) for row in range(3)], axis=1)
    errors_deg = length(_rotation_vectors_deg(expected, actual))
    limit_deg = parameters.tolerance_deg + _RESOLUTION_DEG
    worst = worst_sample(errors_deg, limit_deg, path, moments)
    record_poses(context, clock, [prim], codes)
    context.record_curve(path, np.array(times_s), errors_deg, "deg")
    error_deg, limit = float(errors_deg[worst]), quantity(parameters.tolerance_deg, "deg")
    return judged(
        error_deg <= limit_deg,
        "orientation_off",
        f"{path} is turned {quantity(round(error_deg, 9), 'deg')} off at {moments[worst]}, the "
        f"worst of {counted(len(codes), 'sample')}; the limit is {limit}.",
        measure=Measure(
            error_deg, parameters.tolerance_deg, "deg", at_s=times_s[worst], subject=path
        ),
        proves=f"{path} is turned as required, to within {limit}, at {listed(moments)}.",
    )


def turns(context: CheckContext, parameters: TurnsParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    frame = _TurningFrame(setting, setting.point(parameters.path))
    axis = _unit(parameters.axis_world)
    codes = frame.codes_close_enough()
    wanted_deg, limit_deg = parameters.turns * 360, parameters.tolerance_deg + _RESOLUTION_DEG
    # About a fixed axis the first sum is exact. Where the axis wanders, it converges.
    coarse_deg = frame.accumulated_deg(codes, axis)[-1]
    while True:
        codes = np.union1d(codes, (codes[:-1] + codes[1:]) / 2)
        turned_deg = frame.accumulated_deg(codes, axis)
        doubt_deg = abs(turned_deg[-1] - coarse_deg)
        off_deg = abs(turned_deg[-1] - wanted_deg)
        is_settled = doubt_deg <= min(abs(off_deg - limit_deg) / 4, 0.01)
        if is_settled or 2 * len(codes) > frame.budget:
            break
        coarse_deg = turned_deg[-1]
    record_poses(context, setting.clock, [frame.point.prim], [codes[0], codes[-1]])
    context.record_curve(parameters.path, setting.clock.elapsed_s(codes), turned_deg / 360, "turns")
    observed = float(turned_deg[-1] / 360)
    found = (
        f"{parameters.path} turns {quantity(round(observed * 360, 6), 'deg')} about "
        f"({', '.join(map(number, parameters.axis_world))}) {setting.during}"
    )
    reason = (
        f"{found}; it must turn {quantity(wanted_deg, 'deg')}, to within "
        f"{quantity(parameters.tolerance_deg, 'deg')}."
    )
    tolerance = parameters.tolerance_deg / 360
    measure = Measure(
        observed, parameters.turns, "turns", "equals", tolerance, subject=parameters.path
    )
    if doubt_deg > abs(off_deg - limit_deg):
        reason += " That is too near to the limit to decide."
        return unknown("within_margin", reason, action=Action.FIX_CONTRACT, measure=measure)
    outcome = judged(off_deg <= limit_deg, "turns_differ", reason, measure=measure)
    return unless_deforming(replace(outcome, proves=f"{found}."), [frame.point.prim])


class _TurningFrame:
    """A prim's axes without its innermost fixed ops, which shape it but do not turn it."""

    def __init__(self, setting: Setting, point: WatchedPoint) -> None:
        self.setting, self.point = setting, point
        self.budget = setting.context.limits.max_proof_samples
        ops = point.chain.ops
        still = list(takewhile(lambda op: isinstance(op, Fixed) or not op.moves, ops))
        shape = np.eye(3)
        for op in still:
            shape = shape @ (op if isinstance(op, Fixed) else op.at_start).matrix[:3, :3]
        if not abs(np.linalg.det(np.nan_to_num(shape))) > 0:
            raise self._unknown(setting.window.start)
        self._unshape, self._ops = np.linalg.inv(shape), ops[len(still) :]

    def codes_close_enough(self) -> Array:
        """Moments between which the prim is proved to turn well under a quarter turn."""
        spans = self.setting.kinematics.spans([self.point.chain])
        codes = [spans.starts, spans.ends]
        spans = spans.only(~spans.at_jump)
        spent = 0
        while len(spans := spans.only(~self._turns_little(spans))):
            spent += len(spans)
            shortest = np.argmin(spans.ends - spans.starts)
            if spent > self.budget or (spans.ends - spans.starts)[shortest] < 1e-8:
                raise self._unknown(spans.starts[shortest])
            codes.append((spans.starts + spans.ends) / 2)
            starts, ends = np.append(spans.starts, codes[-1]), np.append(codes[-1], spans.ends)
            spans = Spans(starts, ends, np.zeros(len(starts), dtype=bool))
        return np.unique(np.concatenate(codes))

    def accumulated_deg(self, codes: Array, axis: Array) -> Array:
        """The sum, up to each moment, of every step's rotation vector along the axis."""
        linear = self._linear(codes)
        frames = rotations(linear)
        steps_deg = _rotation_vectors_deg(frames[:-1], frames[1:])
        flips = np.diff(np.sign(np.linalg.det(np.nan_to_num(linear)))) != 0
        unclear = flips | ~(length(steps_deg) < _LARGEST_STEP_DEG)
        if unclear.any():
            raise self._unknown(codes[np.argmax(unclear)])
        return np.append(0, np.cumsum(steps_deg @ axis))

    def _linear(self, codes: Array) -> Array:
        matrices = world_matrices([self.point.prim], codes, self.point.cache)
        return self._unshape @ matrices[:, 0, :3, :3]

    def _turns_little(self, spans: Spans) -> np.ndarray:
        """A change of under half its least singular value turns a matrix by under 40°."""
        radii = [
            carry(self._ops, Envelope.around(row[None], len(spans), 0), spans.starts, spans.ends)
            for row in np.eye(3)
        ]
        change = 2 * length(np.column_stack([envelope.radius for envelope in radii]))
        linear = np.nan_to_num(self._linear(spans.starts), posinf=0, neginf=0)
        small: np.ndarray = change < np.linalg.svd(linear, compute_uv=False)[:, 2] / 2
        return small

    def _unknown(self, code: float) -> MissingEvidenceError:
        return MissingEvidenceError(
            "rotation_unclear",
            f"Which way {self.point.prim.GetPath()} turns at {self.setting.moment(code)} cannot "
            "be told: it collapses, steps by half a turn, or spins beyond the budget. "
            "Supply rotate keys that turn it through the move.",
        )


def _unit(direction: tuple[float, float, float]) -> Array:
    unit: Array = np.array(direction) / math.hypot(*direction)
    return unit


def _rotation_vectors_deg(before: Array, after: Array) -> Array:
    """The world axis, times the angle, of the shortest rotation between each pair of frames."""
    steps = quaternions(np.swapaxes(before, -1, -2) @ after)
    half_angles = np.arctan2(length(steps[:, 1:]), steps[:, 0])
    vectors: Array = np.degrees(2 * steps[:, 1:] / np.sinc(half_angles / np.pi)[:, None])
    return vectors
