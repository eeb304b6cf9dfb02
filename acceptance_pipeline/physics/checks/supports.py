"""What may keep a mechanism still in place of its motors or its feet.

A run in which nothing moves far shows little if a joint is only slow to give way, or if something
else that was delivered carries the load.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.physics.checks.causes import EFFORT_VALUES, authored_at
from acceptance_pipeline.physics.engine.blockers import stray_roots
from acceptance_pipeline.physics.engine.mechanism import coupled_to
from acceptance_pipeline.physics.engine.moments import RunMoment
from acceptance_pipeline.physics.engine.rig import FLOOR, PhysicsRig
from acceptance_pipeline.physics.inspection.welds import welded_groups
from acceptance_pipeline.physics.runs import Run
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import effort_span

SUPPORTED = "body_supported"
_SATURATED = 0.999
# A steady creep covers a quarter of its way in the last quarter of a run, and a fall covers more.
_LEAST_LATE_SHARE = 0.2
_LEAST_WEIGHT_CARRIED = 0.9
# Of its whole size, which is a lean of about 8°.
_LEAST_GRAVITY_DOWN = 0.99
# Contact forces flicker, so the floor's is the greatest at these shares of the run.
_WEIGHED_AT = (1, 0.98, 0.95, 0.9)


def false_supports(run: Run) -> Iterator[tuple[str, Fault]]:
    """Each is a code and a fault."""
    rig, environment = run.plan.rig, run.plan.settings.environment
    for stray in stray_roots(rig.world, rig.mechanism, rig.pinned):
        finding = f"No joint ties {stray} to the rest of its mechanism: fix_base alone holds it."
        yield "mechanism_severed", Fault(stray, finding, "Supply its joint.")
    yield from ((SUPPORTED, fault) for fault in _second_anchors(rig))
    if environment is None:
        yield from (("gravity_leans", fault) for fault in _leaning_gravity(rig))
    elif environment.ground and not environment.fix_base:
        yield from ((SUPPORTED, fault) for fault in _not_standing(run))
    if rig.orders.servo:
        end = run.moment(run.plan.steps)
        motors = [each for each in rig.moving_joints if each.has_one_axis and _most(rig, each, 1)]
        yield from (("still_giving_way", fault) for fault in _slipping(run, motors, end))
        yield from ((SUPPORTED, fault) for fault in _propped_up(rig, motors, end))


def lightened_bodies(rig: PhysicsRig, bodies: Iterable[str]) -> Iterator[Fault]:
    for body in bodies:
        if rig.world.bodies[body].dynamics.buoyancy and not rig.mechanism.is_anchored(body):
            finding = f"Gravity is turned off or down for {body}, which may be why it passes."
            yield Fault(body, finding, "Give it its whole weight.")


def _leaning_gravity(rig: PhysicsRig) -> Iterator[Fault]:
    """Gravity along a hinge asks nothing of its motor, and only the owner may choose that."""
    down_m_s2 = -float(rig.gravity_m_s2 @ rig.world.up)
    if down_m_s2 < _LEAST_GRAVITY_DOWN * float(np.linalg.norm(rig.gravity_m_s2)):
        finding = "The scene's gravity does not point down its up axis, which may be why it holds."
        fix = "Make gravityDirection and upAxis agree, or give the check an environment."
        yield Fault("/", finding, fix)


def _second_anchors(rig: PhysicsRig) -> Iterator[Fault]:
    """A link that a joint should carry, but that is kinematic or tied to the world."""
    mechanism = rig.mechanism
    welds = {path: group.path for group in welded_groups(rig.world) for path in group.paths}
    joints = [joint for joint in rig.world.joints.values() if not joint.is_rigid]
    mounts = [joint for joint in joints if mechanism.is_anchored(joint.body0)]
    for joint in joints:
        link = joint.body1
        if link is None or not mechanism.is_anchored(link):
            continue
        own = (mount for mount in mounts if mechanism.assemblies.together(mount.body1, link))
        if any(welds.get(mount.body0 or "") != welds[link] for mount in own):
            state, fix = rig.anchorage(link)
            yield Fault(link, f"{link} is {state}, so {joint.path} does not carry it.", fix)


def _not_standing(run: Run) -> Iterator[Fault]:
    rig = run.plan.rig
    world, mechanism = rig.world, rig.mechanism
    bodies = {member for body in rig.moving_bodies for member in mechanism.assembly_of(body)}
    kg, loads = sum(world.bodies[body].mass.kg for body in bodies), run.plan.settings.loads
    forces_n = [kg * rig.gravity_m_s2, *(np.array(load.force_n) for load in loads)]
    weight_n = -float(np.sum(forces_n, axis=0) @ world.up)
    colliders = {path for path, collider in rig.colliders.items() if collider.body in bodies}
    moments = (run.moment(round(share * run.plan.steps)) for share in _WEIGHED_AT)
    others = rig.colliders.keys() - colliders
    carried_n = max(float(each.contact_force_n(colliders, others) @ world.up) for each in moments)
    if weight_n <= 0 or carried_n >= _LEAST_WEIGHT_CARRIED * weight_n:
        return
    subject = rig.moving_bodies[0]
    finding = f"The floor carries only {number(100 * carried_n / weight_n, 2)}% of the weight"
    fix = "Give every body its whole weight, and make it dynamic."
    ties = (mechanism.links[body].joint for body in sorted(bodies))
    if tie := next((joint for joint in ties if joint and not (joint.body0 and joint.body1)), None):
        subject, finding = tie.prim, f"{finding}, and {tie.prim} ties it to the world"
        fix = "Remove that joint, or set the contract's free_base. If it is mounted, set fix_base."
    yield Fault(subject, f"{finding}, so the run does not show that it stands.", fix)


def _most(rig: PhysicsRig, joint: Joint, way: float) -> float:
    """What the joint's own motor and its friction can hold that way. 0 if it has no motor."""
    span = effort_span(rig.world, joint, through_tendons=False)
    return max(span[1] if way > 0 else -span[0], 0) + joint.passive.friction if span else 0.0


def _slipping(run: Run, motors: list[Joint], end: RunMoment) -> Iterator[Fault]:
    """Damping, armature or a velocity limit can keep a joint that gives way inside the limit."""
    rig = run.plan.rig
    start, late = run.moment(0), run.moment(run.plan.steps * 3 // 4)
    efforts = {joint.path: end.holding_effort(joint.path) for joint in motors}
    limits = {joint.path: _most(rig, joint, efforts[joint.path]) for joint in motors}
    spare = {path for path in efforts if abs(efforts[path]) < _SATURATED * limits[path]}
    for joint in motors:
        path = joint.path
        if spare & coupled_to(rig.world, rig.mechanism, path):
            continue
        travel, lately = end.travel(path, start), end.travel(path, late)
        if lately * efforts[path] < 0 and abs(lately) > _LEAST_LATE_SHARE * abs(travel):
            most = quantity(limits[path], joint.effort_unit, 3)
            yield Fault(
                joint.prim,
                f"{path} is still giving way when the run ends: its {most} do not hold it, and it "
                "is only slow.",
                f"Raise the effort limit of {joint.prim}, or lighten its load.",
                authored=authored_at(rig.world, joint, *EFFORT_VALUES),
                cause=Cause.EFFORT_SATURATED,
            )


def _propped_up(rig: PhysicsRig, motors: list[Joint], end: RunMoment) -> Iterator[Fault]:
    """Only on a mounted mechanism: one that stands on delivered ground is meant to lean on it."""
    mechanism, driven = rig.mechanism, {joint.path for joint in motors}
    for joint in motors:
        body = joint.body1 or joint.body0 or ""
        assembly = mechanism.assembly_of(body)
        is_mounted = all(
            mechanism.links[each].joint or mechanism.is_anchored(each) for each in assembly
        )
        if not (is_mounted and driven.issuperset(mechanism.joints_above(body))):
            continue
        for way in (1, -1):
            hit = end.hindrance(joint.path, way)
            if hit is None or hit.other == FLOOR:
                continue
            owner = rig.colliders[hit.other].body
            is_scenery = mechanism.is_anchored(owner) and owner not in assembly
            needed = hit.effort - way * end.holding_effort(joint.path)
            if is_scenery and needed > _most(rig, joint, -way):
                finding = (
                    f"{hit.collider} lies on the delivered {hit.other}, which bears what "
                    f"{joint.path} cannot."
                )
                fix = f"Remove {hit.other}, or start from a pose that is clear of it."
                yield Fault(joint.prim, finding, fix, other=hit.other)
