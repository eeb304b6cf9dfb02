"""Where a simulated joint goes."""

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.agreement import RunReading, judge_runs
from acceptance_pipeline.physics.engine.plan import Watch
from acceptance_pipeline.physics.parameters import JointFinal, JointParameters, Stroke
from acceptance_pipeline.physics.runs import Run, RunNeed, rig_for, shared_runs
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.geometry import Array


def needs(context: CheckContext, parameters: JointParameters) -> list[RunNeed]:
    rig = rig_for(context, parameters, parameters.joint)
    joint = rig.movable_joint(parameters.joint)
    return [RunNeed(rig, parameters.settings(), Watch(joints=frozenset([joint.path])))]


def joint_final(context: CheckContext, parameters: JointFinal) -> Outcome:
    [need] = needs(context, parameters)
    joint = need.rig.movable_joint(parameters.joint)
    expected, tolerance = (_given(parameters, name, joint) for name in ("expected", "tolerance"))
    target, limit = quantity(expected, joint.unit), quantity(tolerance, joint.unit)

    def read(run: Run) -> RunReading:
        positions = _positions(run, joint)
        errors, end_s = np.abs(positions - expected), round(float(run.trace.times_s[-1]), 12)
        measure = Measure(float(errors[-1]), tolerance, joint.unit, at_s=end_s, subject=joint.path)
        sentence = (
            f"{joint.path} ends at {quantity(positions[-1], joint.unit)}, which is "
            f"{quantity(measure.observed, joint.unit)} from {target}; the limit is {limit}."
        )
        return RunReading(measure, "joint_off", sentence, run.trace.times_s, errors)

    claim = f"{joint.path} ends within {limit} of {target}"
    return judge_runs(context, shared_runs(context, need), read, claim)


def stroke(context: CheckContext, parameters: Stroke) -> Outcome:
    [need] = needs(context, parameters)
    joint = need.rig.movable_joint(parameters.joint)
    least = _given(parameters, "min_travel", joint)
    minimum = quantity(least, joint.unit)
    if joint.overshoot:
        reason = f"{joint.path} starts outside its limits, and being thrown back is not a stroke."
        raise MissingEvidenceError("joint_outside_limits", reason)

    def read(run: Run) -> RunReading:
        positions = _positions(run, joint)
        travels = np.maximum.accumulate(positions) - np.minimum.accumulate(positions)
        measure = Measure(float(travels[-1]), least, joint.unit, "at_least", subject=joint.path)
        travel = quantity(measure.observed, joint.unit)
        sentence = f"{joint.path} travels {travel}; the minimum is {minimum}."
        return RunReading(measure, "stroke_short", sentence, run.trace.times_s, travels)

    claim = f"{joint.path} travels at least {minimum}"
    return judge_runs(context, shared_runs(context, need), read, claim)


def _positions(run: Run, joint: Joint) -> Array:
    """A limit yields a little under a blow or a stiff drive, which is no travel."""
    positions = run.trace.joint_positions[joint.path]
    return (positions if joint.overshoot else positions.clip(*joint.limits)) * joint.per_si


def _given(parameters: JointParameters, stem: str, joint: Joint) -> float:
    """The parameter that is in this joint's unit."""
    value: float | None = getattr(parameters, f"{stem}_{joint.unit}")
    if value is None:
        reason = f"{joint.path} is {joint.kind}, but the contract gives no {stem}_{joint.unit}."
        raise MissingEvidenceError("joint_of_another_kind", reason)
    return value
