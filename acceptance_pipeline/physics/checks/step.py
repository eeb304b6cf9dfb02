"""How a drive answers a sudden change of its target."""

import math
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, Status
from acceptance_pipeline.contract.quantities import compared, number, quantity
from acceptance_pipeline.physics.agreement import RunReading, judge_runs, withheld
from acceptance_pipeline.physics.checks.causes import GAIN_VALUES, authored_at, stopped_short
from acceptance_pipeline.physics.checks.joints import in_its_unit
from acceptance_pipeline.physics.checks.mounting import mounted
from acceptance_pipeline.physics.engine.orders import require_within_limits
from acceptance_pipeline.physics.engine.plan import Command
from acceptance_pipeline.physics.engine.steering import constant
from acceptance_pipeline.physics.parameters import StepResponse
from acceptance_pipeline.physics.runs import Run, commanded_runs
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import takes_targets
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.scene.geometry import Array

_BAND = 0.05


def step_response(context: CheckContext, parameters: StepResponse) -> Outcome:
    parameters, rig = mounted(context, parameters, parameters.joint)
    joint = rig.movable_joint(parameters.joint)
    step = in_its_unit(parameters, "step", joint) / joint.per_si
    if not takes_targets(rig.world, joint):
        finding = f"{joint.path} has no gains, so nothing says how it answers a step."
        fix = "Give it a drive with a stiffness, or a position actuator."
        raise undecidable("joint_undriven", joint.path, finding, fix)
    target = rig.start.of(joint) + step
    require_within_limits(joint, target, "step")
    command = Command(joint.path, step, None, constant(target), leads=False)
    runs = commanded_runs(context, rig, parameters.settings(), command)

    def aspects(run: Run) -> tuple[RunReading, RunReading]:
        errors = (run.trace.joint_positions[joint.path] - target) / step
        return _overshoot(run, joint, errors, parameters), _settling(run, joint, errors, parameters)

    def read(run: Run) -> RunReading:
        overshoot, settling = aspects(run)
        details = {"overshoot": overshoot.measure.observed, "settle_s": settling.measure.observed}
        decides = settling if overshoot.measure.excess <= 0 < settling.measure.excess else overshoot
        return replace(decides, details=details)

    def explain(run: Run, _: RunReading) -> list[Fault]:
        overshoot, settling = aspects(run)
        damping = authored_at(rig.world, joint, "drive_damping", "actuator_bias")
        faults = [overshoot.fault(authored=damping)] if overshoot.measure.excess > 0 else []
        left = target - run.trace.joint_positions[joint.path][-1]
        if abs(left) > _BAND * abs(step) and not faults:
            faults.append(
                stopped_short(run, settling, joint, run.plan.steps, math.copysign(1, left))
            )
        elif settling.measure.excess > 0:
            faults.append(settling.fault(authored=authored_at(rig.world, joint, *GAIN_VALUES)))
        return faults

    claim = (
        f"{joint.path} overshoots a step of {quantity(step * joint.per_si, joint.unit)} by at most "
        f"{number(parameters.max_overshoot * 100)}%, and settles within "
        f"{quantity(parameters.settle_s, 's')}"
    )
    outcome = judge_runs(context, runs, read, claim, explain)
    furthest = ((step * run.trace.joint_positions[joint.path]).max() / step for run in runs)
    if outcome.status is Status.PASS and any(map(joint.beyond, furthest)):
        finding = f"{joint.path} runs into the end of its range, which hides its overshoot."
        fix = "Widen its limits or raise its damping, or make the contract's step smaller."
        return withheld(outcome, "joint_outside_limits", Fault(joint.prim, finding, fix))
    return outcome


def _overshoot(run: Run, joint: Joint, errors: Array, parameters: StepResponse) -> RunReading:
    """`errors` are shares of the step, positive beyond the target."""
    share, at_s = round(max(float(errors.max()), 0.0), 6), float(run.trace.times_s[errors.argmax()])
    measure = Measure(share, parameters.max_overshoot, "", at_s=round(at_s, 12), subject=joint.path)
    over, limit = compared(share * 100, parameters.max_overshoot * 100, "")
    sentence = f"{joint.path} overshoots its step by {over}%; the limit is {limit}%."
    fix = f"Raise the damping of the drive of {joint.path}, or lower its stiffness."
    return _reading(run, joint, measure, "overshoot_exceeded", sentence, fix)


def _settling(run: Run, joint: Joint, errors: Array, parameters: StepResponse) -> RunReading:
    times_s = run.trace.times_s
    last = np.flatnonzero(~(np.abs(errors) <= _BAND))[-1]
    at_s = round(float(times_s[min(last + 1, len(times_s) - 1)]), 12)
    measure = Measure(at_s, parameters.settle_s, "s", at_s=at_s, subject=joint.path)
    taken, limit = compared(at_s, parameters.settle_s, "s")
    sentence = f"{joint.path} takes {taken} to settle; the limit is {limit}."
    if last == len(times_s) - 1:
        sentence = (
            f"{joint.path} is still {number(abs(errors[-1]) * 100, 3)}% of its step from its "
            f"target after {taken}; it must be within {_BAND:.0%} from {limit} on."
        )
    change = (
        "Raise the damping"
        if errors.max() > _BAND
        else "Raise the stiffness, or lower the damping,"
    )
    fix = f"{change} of the drive of {joint.path}."
    return _reading(run, joint, measure, "not_settled", sentence, fix)


def _reading(
    run: Run, joint: Joint, measure: Measure, code: str, sentence: str, fix: str
) -> RunReading:
    positions = run.trace.joint_positions[joint.path] * joint.per_si
    times_s, command = run.trace.times_s, run.plan.command
    required = command.position(times_s) * joint.per_si if command else None
    return RunReading(
        measure, code, sentence, fix, times_s, positions, curve_unit=joint.unit, required=required
    )
