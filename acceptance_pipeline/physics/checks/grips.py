"""Whether the delivered gripper keeps hold of the owner's box."""

from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Assumption, Outcome, Status
from acceptance_pipeline.contract.quantities import listed, quantity
from acceptance_pipeline.physics.agreement import RunReading, first_excess_s, judge_runs, withheld
from acceptance_pipeline.physics.checks.mounting import mounted
from acceptance_pipeline.physics.distances import largest, stated
from acceptance_pipeline.physics.engine.apparatus import Apparatus, box_body
from acceptance_pipeline.physics.engine.plan import Watchlist
from acceptance_pipeline.physics.engine.rig import build_rig
from acceptance_pipeline.physics.parameters import Grips
from acceptance_pipeline.physics.runs import Run, simulate
from acceptance_pipeline.physics.world.contact_surfaces import ContactSurface
from acceptance_pipeline.scene.pose import Pose

OBJECT = "object"
# The share of the box's weight that something other than the gripper may bear.
_MOST_BORNE = 0.1


def grips(context: CheckContext, parameters: Grips) -> Outcome:
    parameters, bare = mounted(context, parameters)
    bare.require_whole(*bare.world.bodies)
    box, release_s = parameters.object, parameters.duration_s / 2
    place, size_m = Pose(np.array(box.world_m)), np.array(box.size_m)
    body, collider = box_body(OBJECT, place, size_m, box.mass_kg, box.friction, ContactSurface())
    apparatus = Apparatus(repr(box), (body,), (collider,), released_s={OBJECT: release_s})
    rig = build_rig(
        context, bare.world, parameters.environment, parameters.ignore_schemas, apparatus
    )
    runs = simulate(context, rig, parameters.settings(), Watchlist(frozenset([OBJECT])))
    gripper = next((joint.prim for joint in rig.moving_joints), next(iter(bare.world.bodies)))

    def read(run: Run) -> RunReading:
        times_s, centres_m = run.trace.times_s, run.trace.poses[OBJECT][:, :3]
        slips_m = np.linalg.norm(centres_m - box.world_m, axis=1) * (times_s >= release_s)
        measure = largest(OBJECT, times_s, slips_m, parameters.max_slip_m)
        measure = replace(
            measure, expected_m=box.world_m, actual_m=tuple(centres_m[slips_m.argmax()].tolist())
        )
        sentence = stated("Once it is let go, the owner's box slips {}", measure, is_timed=False)
        fix = "Raise the gripping force, or the friction of the pads."
        failed_s = first_excess_s(times_s, slips_m, parameters.max_slip_m)
        return RunReading(measure, "grip_lost", sentence, fix, times_s, slips_m, {}, failed_s)

    def explain(run: Run, reading: RunReading) -> list[Fault]:
        # A box that is dropped ends far away, so the fault is shown while it leaves the fingers.
        leaving_m = min(reading.measure.observed, parameters.max_slip_m + min(box.size_m) / 2)
        row = int((reading.curve >= leaving_m).argmax())
        place_m = tuple(run.trace.poses[OBJECT][row, :3].tolist())
        fault = reading.fault(at_s=round(float(reading.times_s[row]), 12), world_m=place_m)
        if pads := _fingers_on_it(run, run.plan.steps // 2):
            finding = f"{reading.sentence} It was held by {listed(pads, 3)}."
            return [replace(fault, subject=pads[0], finding=finding)]
        finding = f"{reading.sentence} No finger was touching it."
        fix = "Make the fingers close on it under the contract's commands, in half of the run."
        return [replace(fault, subject=gripper, finding=finding, fix=fix)]

    limit = quantity(parameters.max_slip_m, "m")
    claim = f"The owner's box of {quantity(box.mass_kg, 'kg')} slips no more than {limit}"
    outcome = judge_runs(context, runs, read, claim, explain)
    held = Assumption(f"The owner's box is held in place until {quantity(release_s, 's')}.")
    outcome = replace(
        outcome, prims=tuple(bare.moving_bodies), assumptions=(held, *outcome.assumptions)
    )
    if outcome.status is Status.PASS and (finding := next(filter(None, map(_support, runs)), None)):
        fix = "Make the fingers close on it, and keep all else from beneath it."
        return withheld(outcome, "object_supported", Fault(gripper, finding, fix))
    return outcome


def _support(run: Run) -> str | None:
    """Says what carries the box at the end, if the gripper does not."""
    rig, end = run.plan.rig, run.moment(run.plan.steps)
    fingers = [rig.colliders[path].body for path in _fingers_on_it(run, run.plan.steps)]
    if not fingers:
        return "The owner's box stays put, but no finger touches it: something else carries it."
    weight_n = rig.world.bodies[OBJECT].mass.kg * rig.gravity_m_s2
    for path in sorted(end.touching(OBJECT)):
        owner = rig.colliders[path].body
        if any(rig.mechanism.assemblies.together(owner, finger) for finger in fingers):
            continue
        if -end.contact_force_n([OBJECT], [path]) @ weight_n > _MOST_BORNE * weight_n @ weight_n:
            return f"The owner's box stays put, but it lies on {path}, which is not the gripper."
    return None


def _fingers_on_it(run: Run, row: int) -> list[str]:
    """The colliders that touch the box, and that a joint moves."""
    rig = run.plan.rig
    touching = sorted(run.moment(row).touching(OBJECT))
    return [path for path in touching if any(rig.mechanism.joints_above(rig.colliders[path].body))]
