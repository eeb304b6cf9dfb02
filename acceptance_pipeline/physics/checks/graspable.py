"""Whether a two-jaw gripper can pick a prop up."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Assumption, Measure, Outcome, Status, failed, worst
from acceptance_pipeline.contract.quantities import compared, counted, number, quantity
from acceptance_pipeline.physics.agreement import (
    RunReading,
    all_pass,
    first_excess_s,
    judge_runs,
    withheld,
)
from acceptance_pipeline.physics.checks import gripper
from acceptance_pipeline.physics.checks.grasps import PAD_SIDE_M, Grasp, grasps_of
from acceptance_pipeline.physics.checks.mounting import require_untied
from acceptance_pipeline.physics.checks.supports import SUPPORTED, lightened_bodies
from acceptance_pipeline.physics.distances import largest, point, stated
from acceptance_pipeline.physics.engine.plan import Watchlist
from acceptance_pipeline.physics.engine.rig import PhysicsRig, build_rig
from acceptance_pipeline.physics.engine.solids import convex_parts
from acceptance_pipeline.physics.parameters import Graspable
from acceptance_pipeline.physics.runs import Run, rig_for, simulate
from acceptance_pipeline.physics.settings import Environment, Ground
from acceptance_pipeline.physics.world.notes import WorldNotes, undecidable
from acceptance_pipeline.physics.world.world import world_of
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import rotate

_MOST_TRIES = 6
_SHORTEST_S = 2.0
_USUAL_FLOOR = Ground(friction=0.6)
_LEAST_FALL_M = 0.02
# Grasps nearer alike than this, and than a pad's side, are not both tried.
_ALIKE_COSINE = 0.9
# The share of what the jaws carry that is left for the weight, beside lifting and shaking.
_WEIGHT_ALONE = 0.85


def graspable(context: CheckContext, parameters: Graspable) -> Outcome:
    world, owners = world_of(context), parameters.environment or Environment()
    require_untied(context, world, list(world.bodies), owners)
    lying = {"ground": owners.ground or _USUAL_FLOOR, "fix_base": False, "drop_height_m": 0}
    run_as = {
        "environment": owners.model_copy(update=lying),
        "duration_s": max(parameters.duration_s, _SHORTEST_S),
    }
    parameters = parameters.model_copy(update=run_as)
    rig = rig_for(context, parameters)
    roots = [path for path in rig.moving_bodies if rig.mechanism.links[path].joint is None]
    for path in roots or list(world.bodies)[:1]:
        rig.require_moving_body(path)
    outcome = worst(_pick_up(context, rig, root, parameters) for root in roots)
    return replace(outcome, subjects=len(roots))


def _pick_up(context: CheckContext, bare: PhysicsRig, root: str, parameters: Graspable) -> Outcome:
    world, members = bare.world, bare.mechanism.assembly_of(root)
    masses = [world.bodies[member].mass for member in members]
    kg = sum(mass.kg for mass in masses)
    centre_m = np.sum([mass.kg * mass.centre_m for mass in masses], axis=0) / kg
    solids = [
        part
        for member in members
        for collider in world.colliders_of.get(member, ())
        if collider.shape
        for part in convex_parts(context, collider.path, collider.shape, WorldNotes())
    ]
    if not solids:
        finding = f"{root} has no collider, so there is nothing for jaws to close on."
        raise undecidable("collider_absent", root, finding, "Give it a collider.")
    if bare.start.positions:
        finding = f"Grasps are sought on {root} as it is placed, but its joints start elsewhere."
        raise undecidable("pose_unsupported", root, finding, "Leave out the pose or joint states.")
    grasps = grasps_of(solids, centre_m, world.up)
    fitting = [grasp for grasp in grasps if grasp.width_m < parameters.max_opening_m]
    if not fitting:
        return _too_wide(root, grasps, parameters)

    def read(run: Run) -> RunReading:
        return _read(run, root, members, parameters)

    tried: list[tuple[Grasp, Sequence[Run]]] = []
    watch = Watchlist(frozenset([*members, gripper.CARRIAGE]))
    for grasp in _distinct(fitting):
        apparatus = gripper.gripper_for(grasp, world.up, kg, parameters)
        rig = build_rig(
            context, world, parameters.environment, parameters.ignore_schemas, apparatus
        )
        tried.append((grasp, simulate(context, rig, parameters.settings(), watch)))
        if all_pass(tried[-1][1], read):
            break

    def rank(entry: tuple[Grasp, Sequence[Run]]) -> tuple[bool, float]:
        return not all_pass(entry[1], read), min(read(run).measure.excess for run in entry[1])

    def explain(run: Run, reading: RunReading) -> list[Fault]:
        fault = reading.fault(world_m=tuple(grasp.centre_m.tolist()))
        if reading.code != "grasp_lost":
            return [fault]
        why, fix = _why_it_slips(run, root, kg, parameters)
        finding = f"{why} {reading.sentence} That is the best of {counted(len(tried), 'grasp')}."
        return [replace(fault, finding=finding, fix=fix)]

    grasp, runs = min(tried, key=rank)
    claim = f"Two jaws lift {root} by {quantity(gripper.LIFT_M, 'm')}, shake it and let it go"
    outcome = judge_runs(context, runs, read, claim, explain)
    if outcome.status is Status.PASS and (lightened := next(lightened_bodies(bare, members), None)):
        outcome = withheld(outcome, SUPPORTED, lightened)
    text = (
        f"Two pads {quantity(PAD_SIDE_M, 'm')} square close on {point(grasp.centre_m.tolist())}. "
        "They have no hand or arm that must reach there."
    )
    return replace(outcome, assumptions=(Assumption(text), *outcome.assumptions))


def _distinct(grasps: Sequence[Grasp]) -> Iterator[Grasp]:
    chosen: list[Grasp] = []
    for grasp in grasps:
        if len(chosen) < _MOST_TRIES and not any(
            abs(grasp.axis @ other.axis) > _ALIKE_COSINE
            and np.linalg.norm(grasp.centre_m - other.centre_m) < PAD_SIDE_M
            for other in chosen
        ):
            chosen.append(grasp)
            yield grasp


def _too_wide(root: str, grasps: Sequence[Grasp], parameters: Graspable) -> Outcome:
    opening_m = parameters.max_opening_m
    narrowest = min(grasps, key=lambda grasp: grasp.width_m, default=None)
    finding = f"{root} is too wide: as it lies, it has no two opposite faces that jaws can reach."
    fault = Fault(
        root, finding, f"Give it a handle or a side under {quantity(opening_m, 'm', 3)} across."
    )
    measure = None
    if narrowest:
        width, opening = compared(narrowest.width_m, opening_m, "m")
        finding = (
            f"{root} is too wide: as it lies it is {width} across, and the jaws open {opening}."
        )
        measure = Measure(narrowest.width_m, opening_m, "m", subject=root)
        place_m = tuple(narrowest.centre_m.tolist())
        fault = replace(
            fault,
            finding=finding,
            observed=measure.observed,
            limit=opening_m,
            unit="m",
            world_m=place_m,
        )
    return failed("too_wide", finding, measure=measure, faults=(fault,), prims=(root,))


def _read(run: Run, root: str, members: Sequence[str], parameters: Graspable) -> RunReading:
    """Of the centre of mass against the gripper, so that swinging in the jaws counts too."""
    times_s, steps = run.trace.times_s, run.plan.steps
    centres_m = _centres_m(run, members)
    first, last = int(gripper.LIFT[0] * steps), int(gripper.OPENING * steps)
    held_m = (centres_m - run.trace.poses[gripper.CARRIAGE][:, :3])[first:last]
    slips_m = np.linalg.norm(held_m - held_m[0], axis=1)
    # A prop that is left on the floor slips by the whole lift, which no limit may allow.
    limit_m = min(parameters.max_slip_m, gripper.LIFT_M / 2)
    measure = largest(root, times_s[first:last], slips_m, limit_m)
    fall_m = float((centres_m[last] - centres_m[-1]) @ run.plan.rig.world.up)
    if measure.excess <= 0 and fall_m < _LEAST_FALL_M:
        measure = Measure(fall_m, _LEAST_FALL_M, "m", "at_least", subject=root)
        sentence = f"{root} is lifted, but does not fall when the jaws open."
        fix = "Give it its whole weight, and a hold that does not hook on the jaws."
        return RunReading(measure, "not_released", sentence, fix, times_s[first:last], slips_m)
    sentence = stated(root + " slips {} in the jaws", measure, is_timed=False)
    failed_s = first_excess_s(times_s[first:last], slips_m, limit_m)
    return RunReading(
        measure,
        "grasp_lost",
        sentence,
        "Give it a better hold.",
        times_s[first:last],
        slips_m,
        {},
        failed_s,
    )


def _centres_m(run: Run, members: Sequence[str]) -> Array:
    bodies = [run.plan.rig.world.bodies[member] for member in members]
    centres_m = []
    for body in bodies:
        poses, own_m = run.trace.poses[body.path], body.pose.inverse().apply(body.mass.centre_m)
        centres_m.append(poses[:, :3] + rotate(poses[:, 3:], own_m))
    centre_m: Array = np.average(centres_m, axis=0, weights=[body.mass.kg for body in bodies])
    return centre_m


def _why_it_slips(run: Run, root: str, kg: float, parameters: Graspable) -> tuple[str, str]:
    """Too heavy, if even a friction of 1 would not carry it; else too slippery."""
    rig = run.plan.rig
    members = set(rig.mechanism.assembly_of(root))
    own = max(run.plan.friction.of(each) for each in rig.colliders.values() if each.body in members)
    friction = (own + parameters.friction) / 2
    weight_n, squeeze_n = kg * float(np.linalg.norm(rig.gravity_m_s2)), 2 * parameters.force_n
    weighs, carried = compared(weight_n, squeeze_n * friction, "N")
    sums = (
        f"it weighs {weighs}, and at a friction of {number(friction, 3)} the jaws carry {carried}"
    )
    if weight_n > _WEIGHT_ALONE * squeeze_n * max(friction, 1):
        return f"{root} is too heavy: {sums}.", "Lighten it, or correct its mass."
    if weight_n > _WEIGHT_ALONE * squeeze_n * friction:
        return f"{root} is too slippery: {sums}.", "Bind a material with more friction to it."
    why = f"{root} is too slippery for its shape: {sums}, but it turns or is squeezed out of them."
    return why, "Give it two parallel faces in line with its centre of mass, or more friction."
