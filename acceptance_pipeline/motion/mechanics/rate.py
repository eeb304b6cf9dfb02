"""Whether one rotate op turns at a steady rate at every moment, between its keys too."""

from dataclasses import dataclass, replace

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from acceptance_pipeline.checking.absence import absence_as_missing_evidence
from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import compared, listed, quantity
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.faults import runs
from acceptance_pipeline.motion.mechanics.parameters import RateParameters
from acceptance_pipeline.motion.proof.channels import piece_at
from acceptance_pipeline.motion.proof.ops import Animated, EulerAngles
from acceptance_pipeline.motion.proof.search import Estimate, SearchResult, search
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import Setting, window_of
from acceptance_pipeline.motion.watch import Watch, with_evidence
from acceptance_pipeline.scene.geometry import Array

_ONE_AXIS = ("rotateX", "rotateY", "rotateZ")
_TURNING = ("rotate", "orient", "transform")
_DEG_S_PER_RPM = 6
# A rate that meets its limit to within this share of itself passes.
_ROUNDING = 1e-8
# A step smaller than this is rounding in the keys, and so is one that near to whole turns.
_SMALLEST_STEP_DEG = 0.01
_ANGLE = 2


@dataclass(frozen=True)
class _RateError:
    """In turns a minute, as a quantity for the search. An op with no keys has no `keyed`."""

    attribute: Usd.Attribute
    keyed: Animated | None
    codes_per_s: float
    expected_rpm: float

    def sample(self, codes: Array) -> Array:
        angles_deg = np.array([self.attribute.Get(code) or 0.0 for code in codes.tolist()])
        # One moment shows no rate, but it can show that the angle is not finite.
        return np.column_stack([0 * angles_deg, 0 * angles_deg, angles_deg])

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        rates_rpm, doubts_rpm = self.rates_rpm(spans, first, last)
        errors_rpm = np.abs(rates_rpm - self.expected_rpm) + first[:, 0] + last[:, 0]
        return Estimate(errors_rpm + doubts_rpm, errors_rpm, (spans.starts + spans.ends) / 2)

    def rates_rpm(self, spans: Spans, first: Array, last: Array) -> tuple[Array, Array]:
        """At the middle of each span, and how far from that the rate may be in the rest of it."""
        if self.keyed is None:
            return np.zeros(len(spans)), np.zeros(len(spans))
        assert isinstance(self.keyed.movement, EulerAngles)
        widths, to_rpm = spans.ends - spans.starts, self.codes_per_s / _DEG_S_PER_RPM
        angle = self.keyed.movement.channel.over(spans.starts, spans.ends)
        is_trusted = self.keyed.trusted[piece_at(self.keyed.keys, spans.starts + widths / 2)]
        rates_rpm = np.where(is_trusted, angle.slope[:, 0] * to_rpm, np.nan)
        doubts_rpm = np.abs(angle.acceleration[:, 0]) * widths / 2 * to_rpm
        # A loop that steps back by whole turns is drawn as if it went on.
        steps_deg = (last[:, _ANGLE] - first[:, _ANGLE] + 180) % 360 - 180
        is_step = np.abs(steps_deg) > _SMALLEST_STEP_DEG
        at_jumps_rpm = np.where(is_step, steps_deg / widths * to_rpm, self.expected_rpm)
        doubts_rpm[spans.at_jump] = 0
        return np.where(spans.at_jump, at_jumps_rpm, rates_rpm), doubts_rpm


@absence_as_missing_evidence()
@causes.diagnosed(causes.wrapped_keys, causes.radians)
def rotation_rate(context: CheckContext, parameters: RateParameters) -> Outcome:
    clock, path = context.scene.clock(), Sdf.Path(parameters.attribute)
    setting = Setting(context, clock, window_of(context, clock, parameters.interval_s))
    if setting.window.end - setting.window.start < 100 * setting.window.nudge:
        reason = (
            "The interval has no length within the scene's range. Supply a range that covers it."
        )
        raise MissingEvidenceError("time_outside_range", reason)
    watch = Watch.of(setting, str(path.GetPrimPath()), parameters.drawn)
    attribute = _rotate_op(watch, path.name)
    watch.require_riding()
    keyed = next((op for op in watch.mover.chain.animated if op.attribute == attribute), None)
    error = _RateError(attribute, keyed, clock.codes_per_s, parameters.expected_rpm)
    spans = setting.kinematics.spans([watch.mover.chain])
    limit_rpm = parameters.tolerance_rpm + _ROUNDING * abs(parameters.expected_rpm)
    finding = search(error, spans, setting.claim(spans, limit_rpm, limit_rpm))
    outcome = with_evidence(_judge(watch, parameters, error, spans, finding), [watch], [finding.at])
    unchecked = outcome.unchecked + _turning_ancestors(watch)
    return watch.unless_hidden(replace(outcome, unchecked=unchecked))


def _rotate_op(watch: Watch, name: str) -> Usd.Attribute:
    """An op that is applied once, and whose turning no other op of its prim can take back."""
    prim, full = watch.mover.prim, f"{watch.path}.{name}"
    ops = [] if watch.bone else UsdGeom.Xformable(prim).GetOrderedXformOps()
    turning = [op for op in ops if _kind(op.GetName()).startswith(_TURNING)]
    places = [place for place, op in enumerate(turning) if op.GetName() == name]
    is_once = len(places) == 1 and not turning[places[0]].IsInverseOp()
    if not (is_once and _kind(name) in _ONE_AXIS):
        raise MissingEvidenceError(
            "op_unsupported",
            f"{full} is not a rotateX, rotateY or rotateZ op that xformOpOrder applies once, "
            "forwards. Key the turn on one, or count it with motion.pose/turns.",
        )
    moving = {op.attribute for op in watch.mover.chain.animated if op.moves}
    for place, op in enumerate(turning):
        # Neighbours about two different axes are square to each other, as steering is to rolling.
        is_square = abs(place - places[0]) == 1 and _kind(op.GetName()) in _ONE_AXIS
        is_square &= _kind(op.GetName()) != _kind(name)
        if place != places[0] and op.GetAttr() in moving and not is_square:
            raise MissingEvidenceError(
                "op_unsupported",
                f"{op.GetName()} turns {watch.path} too, so {name} does not give the rate that is "
                "drawn. Move that op to a parent, or count the turns with motion.pose/turns.",
            )
    return prim.GetAttribute(name)


def _kind(op_name: str) -> str:
    return [*op_name.split(":"), ""][1]


def _turning_ancestors(watch: Watch) -> tuple[str, ...]:
    above = (op for op in watch.mover.chain.animated if op.attribute.GetPrim() != watch.mover.prim)
    names = [op.name for op in above if op.moves and op.kind.startswith(_TURNING)]
    sentence = f"The rate of {watch.path} leaves out the turning of {listed(names, 3)}."
    return (sentence,) if names else ()


def _judge(
    watch: Watch, parameters: RateParameters, error: _RateError, keys: Spans, finding: SearchResult
) -> Outcome:
    setting, name, expected_rpm = watch.setting, parameters.attribute, parameters.expected_rpm
    starts, ends = finding.codes[:-1], finding.codes[1:]
    spans = Spans(starts, ends, keys.at_jump[np.searchsorted(keys.ends, ends)])
    with np.errstate(all="ignore"):
        rates_rpm, _ = error.rates_rpm(spans, finding.samples[:-1], finding.samples[1:])
    middles, errors_rpm = (starts + ends) / 2, np.nan_to_num(np.abs(rates_rpm - expected_rpm))
    smooth = ~spans.at_jump
    setting.context.record_curve(
        name, setting.clock.elapsed_s(middles[smooth]), rates_rpm[smooth], "rpm"
    )
    tolerance = quantity(parameters.tolerance_rpm, "rpm")
    must = f"it must keep within {tolerance} of {quantity(expected_rpm, 'rpm')}."

    def seen(row: int) -> str:
        rate, _ = compared(float(rates_rpm[row]), expected_rpm, "rpm")
        return f"{name} {'jumps' if spans.at_jump[row] else f'turns at {rate}'}"

    def fault(first: int, last: int, row: int) -> Fault:
        frames = setting.frames(starts[first], ends[last])
        at = setting.frames(middles[row], middles[row])
        per_frame = quantity(expected_rpm * _DEG_S_PER_RPM / setting.clock.frames_per_s, "deg")
        return Fault(
            watch.path,
            f"{seen(row)} {at}, and is off {frames}; {must}",
            f"Key {name} in a straight line {frames}, so that it adds {per_frame} a frame.",
            observed=float(rates_rpm[row]),
            limit=expected_rpm,
            unit="rpm",
            at_s=setting.clock.elapsed_s(middles[row]),
            interval_s=setting.seconds(starts[first], ends[last]),
            authored=setting.context.scene.authored(error.attribute),
        )

    worst = int(np.argmax(np.where(smooth | (errors_rpm > 0), errors_rpm, -1)))
    at_s, rate_rpm = setting.clock.elapsed_s(middles[worst]), float(rates_rpm[worst])
    measure = Measure(
        rate_rpm, expected_rpm, "rpm", "equals", parameters.tolerance_rpm, at_s, watch.path
    )
    detail = f"{seen(worst)} at {setting.moment(middles[worst])}; {must}"
    if finding.is_refuted:
        faults = tuple(fault(*run) for run in runs(errors_rpm, finding.claim.fails_above))
        return failed("rate_off", detail, measure=measure, faults=faults)
    if finding.is_proved:
        proved = (
            f"{name} turns at {quantity(expected_rpm, 'rpm')}, to within {tolerance}, at every "
        )
        proved += f"moment {setting.during}."
        return passed(proved, measure=measure, proves=proved)
    return setting.undecided(finding, name, [watch.mover.chain], detail)
