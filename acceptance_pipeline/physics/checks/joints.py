"""Where a simulated joint goes."""

import math
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.physics.agreement import RunReading, judge_runs
from acceptance_pipeline.physics.checks.causes import stopped_short, typed_in_radians
from acceptance_pipeline.physics.distances import stated
from acceptance_pipeline.physics.engine.plan import Watchlist
from acceptance_pipeline.physics.parameters import JointFinal, JointParameters, Stroke
from acceptance_pipeline.physics.runs import Run, RunNeed, rig_for, shared_runs
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.scene.geometry import Array


def needs(context: CheckContext, parameters: JointParameters) -> list[RunNeed]:
    rig = rig_for(context, parameters, parameters.joint)
    joint = rig.movable_joint(parameters.joint)
    return [RunNeed(rig, parameters.settings(), Watchlist(joints=frozenset([joint.path])))]


def joint_final(context: CheckContext, parameters: JointFinal) -> Outcome:
    [need] = needs(context, parameters)
    joint = need.rig.movable_joint(parameters.joint)
    expected, tolerance = (
        in_its_unit(parameters, name, joint) for name in ("expected", "tolerance")
    )
    target, limit = quantity(expected, joint.unit), quantity(tolerance, joint.unit)

    def read(run: Run) -> RunReading:
        times_s, positions = run.trace.times_s, _positions(run, joint.path)
        error, end_s = abs(float(positions[-1]) - expected), round(float(times_s[-1]), 12)
        measure = Measure(error, tolerance, joint.unit, at_s=end_s, subject=joint.path)
        ended, wanted = compared(round(positions[-1], 4), expected, joint.unit)
        clause = f"{joint.path} ends at {ended}, and should end at {wanted}. It is {{}} off"
        fix = f"Give {joint.path} a drive or a stop that brings it to {target}."
        sentence = stated(clause, measure, is_timed=False)
        required = np.full(len(times_s), expected)
        return RunReading(
            measure, "joint_off", sentence, fix, times_s, positions, required=required
        )

    def explain(run: Run, reading: RunReading) -> list[Fault]:
        error = float(reading.curve[-1] - expected)
        fault = typed_in_radians(context, run, reading, joint, read)
        fault = fault or stopped_short(
            run, reading, joint, run.plan.steps, -math.copysign(1, error)
        )
        return [replace(fault, observed=error)]

    claim = f"{joint.path} ends within {limit} of {target}"
    return judge_runs(context, shared_runs(context, need), read, claim, explain)


def stroke(context: CheckContext, parameters: Stroke) -> Outcome:
    [need] = needs(context, parameters)
    joint = need.rig.movable_joint(parameters.joint)
    least = in_its_unit(parameters, "min_travel", joint)
    minimum = quantity(least, joint.unit)
    if joint.beyond(need.rig.start.of(joint)):
        finding = f"{joint.path} starts outside its limits, and being thrown back is not a stroke."
        raise undecidable("joint_outside_limits", joint.path, finding, "Start it within them.")

    def read(run: Run) -> RunReading:
        positions = _positions(run, joint.path)
        travel = float(np.ptp(positions))
        measure = Measure(travel, least, joint.unit, "at_least", subject=joint.path)
        travelled, wanted = compared(travel, least, joint.unit)
        sentence = f"{joint.path} travels {travelled}; the minimum is {wanted}."
        fix = f"Give {joint.path} a drive that takes it through {minimum}."
        travels = np.maximum.accumulate(positions) - np.minimum.accumulate(positions)
        # A constraint that gives way only adds to the travel.
        times_s = run.trace.times_s
        return RunReading(measure, "stroke_short", sentence, fix, times_s, travels, failed_s=0)

    def explain(run: Run, reading: RunReading) -> list[Fault]:
        if fault := typed_in_radians(context, run, reading, joint, read):
            return [fault]
        rows = np.array(list(run.trace.states))
        moves = _positions(run, joint.path)[rows] - _positions(run, joint.path)[0]
        furthest = len(rows) - 1 - np.abs(moves[::-1]).argmax()
        way = run.moment(rows[furthest]).motor_effort(joint.path) or moves[furthest]
        return [stopped_short(run, reading, joint, rows[furthest], math.copysign(1, way))]

    claim = f"{joint.path} travels at least {minimum}"
    return judge_runs(context, shared_runs(context, need), read, claim, explain)


def _positions(run: Run, path: str) -> Array:
    """A limit yields a little under a blow or a stiff drive, which is no travel."""
    joint, positions = run.plan.rig.world.joints[path], run.trace.joint_positions[path]
    return (
        positions if joint.beyond(positions[0]) else positions.clip(*joint.limits)
    ) * joint.per_si


def in_its_unit(parameters: JointParameters, stem: str, joint: Joint) -> float:
    """The parameter that is in this joint's unit."""
    value: float | None = getattr(parameters, f"{stem}_{joint.unit}")
    if value is None:
        finding = f"{joint.path} is {joint.kind}, but the contract gives no {stem}_{joint.unit}."
        fix = "Supply a joint of the other kind, or add that parameter."
        raise undecidable("joint_of_another_kind", joint.prim, finding, fix)
    return value
