"""From joint prims to joints."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.world.attributes import (
    UNLIMITED,
    PrimValues,
    Span,
    schemas_of,
    value_of,
)
from acceptance_pipeline.physics.world.drives import (
    JointUnits,
    read_drive,
    read_mujoco_joint,
    read_passive,
    read_ratings,
)
from acceptance_pipeline.physics.world.joints import ROUNDING, Joint, JointKind
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.six_axes import AXES, split_into_axes
from acceptance_pipeline.scene.pose import Pose, angle_rad, authored_rotation, rotation_onto

_SIX_AXES = "PhysicsJoint"
_KINDS: dict[str, JointKind] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
    "PhysicsSphericalJoint": "spherical",
    "PhysicsDistanceJoint": "distance",
    _SIX_AXES: "fixed",
}
_FRAME_ATTRIBUTES = [f"physics:local{part}{end}" for part in ("Pos", "Rot") for end in "01"]
# Frames further apart than this are not assembled, and engines differ on how to close them.
_APART_M = 0.001
_APART_RAD = math.radians(0.5)


def read_joints(source: ParsedStage, notes: WorldNotes) -> dict[str, Joint]:
    """The enabled joints that can be translated."""
    descriptors = source.described(UsdPhysics.JointDesc)
    joints: list[Joint] = []
    for prim in source.prims:
        if not prim.IsA(UsdPhysics.Joint) or not UsdPhysics.Joint(prim).GetJointEnabledAttr().Get():
            continue
        path, type_name = str(prim.GetPath()), prim.GetTypeName()
        ends = _ends(source, prim, notes)
        if type_name not in _KINDS:
            notes.untranslated(path, f"is a joint of type {type_name}", type_name)
        elif path not in descriptors or not descriptors[path].isValid:
            notes.refuse("joint_invalid", path, "is a joint that OpenUSD's parser rejects.")
        elif ends and (joint := _connection(source, prim, descriptors[path], ends, notes)):
            read = _six_axes if type_name == _SIX_AXES else _typed
            joints += read(source, prim, joint, notes)
    return {joint.path: joint for joint in _stacked(source, joints)}


def _ends(source: ParsedStage, prim: Usd.Prim, notes: WorldNotes) -> list[Usd.Prim] | None:
    """The two prims that it names. The parser would attach an absent one to the world."""
    ends = []
    for name in ("physics:body0", "physics:body1"):
        targets = prim.GetRelationship(name).GetTargets()
        end = source.prim(targets[0]) if targets else source.stage.GetPseudoRoot()
        if not (end and end.IsActive() and end.IsDefined() and not end.IsAbstract()):
            problem = f"joins {targets[0]}, which is not in the scene."
            notes.refuse("joint_body_absent", str(prim.GetPath()), problem)
            return None
        ends.append(end)
    return ends


def _connection(
    source: ParsedStage, prim: Usd.Prim, parsed: Any, ends: list[Usd.Prim], notes: WorldNotes
) -> Joint | None:
    """What every kind of joint has."""
    path = str(prim.GetPath())
    frames = _frames(source, prim, ends)
    if frames is None:
        notes.refuse("joint_invalid", path, "has an axis or a frame that is not usable.")
        return None
    for end in ends:
        if str(end.GetPath()) not in source.body_paths and source.is_animated(end):
            what = f"hangs on {end.GetPath()}, animated but no kinematic body"
            notes.untranslated(path, what, "xformOp")
    is_equality = {"MjcEqualityConnectAPI", "MjcEqualityWeldAPI"} & set(schemas_of(prim))
    return Joint(
        path,
        _KINDS[prim.GetTypeName()],
        body0=source.owner(ends[0]),
        body1=source.owner(ends[1]),
        frames=frames,
        bodies_collide=parsed.collisionEnabled,
        is_excluded=parsed.excludeFromArticulation,
        closure=PrimValues(prim, notes).softness("closure") if is_equality else None,
    )


def _typed(source: ParsedStage, prim: Usd.Prim, joint: Joint, notes: WorldNotes) -> list[Joint]:
    if joint.kind == "distance":
        names = ("physics:minDistance", "physics:maxDistance")
        return [_tether(source, prim, joint, names, notes)]
    relative = joint.frames[0].inverse() @ joint.frames[1]
    gap_m = np.linalg.norm(relative.position_m[: 2 if joint.kind == "prismatic" else 3])
    held_axes = {"spherical": (), "revolute": (2,)}.get(joint.kind, (0, 1, 2))
    twists = (angle_rad(relative.rotation[:, axis], np.eye(3)[axis]) for axis in held_axes)
    _note_separation(prim, joint, float(gap_m), max(twists, default=0.0), notes)
    if joint.kind == "fixed":
        return [joint]
    if joint.kind == "spherical":
        swing = angle_rad(relative.rotation[:, 2], np.eye(3)[2])
        joint = replace(joint, start=swing, limits=_cone(prim, notes))
        return [_equipped(source, prim, joint, "cone", notes)]
    is_linear = joint.kind == "prismatic"
    names = ("physics:lowerLimit", "physics:upperLimit")
    limits = _limits(prim, joint.path, names, JointUnits.of(source, is_linear), notes)
    angle = math.atan2(relative.rotation[1, 0], relative.rotation[0, 0])
    joint = replace(joint, start=relative.position_m[2] if is_linear else angle, limits=limits)
    return [_equipped(source, prim, joint, "linear" if is_linear else "angular", notes)]


def _six_axes(source: ParsedStage, prim: Usd.Prim, whole: Joint, notes: WorldNotes) -> list[Joint]:
    """An axis is locked by a low limit above its high one, and free with no limit at all."""
    names = {axis: (f"limit:{axis}:physics:low", f"limit:{axis}:physics:high") for axis in AXES}
    limited = [axis for axis in AXES if prim.HasAPI(UsdPhysics.LimitAPI, axis)]
    spans = {axis: [value_of(prim, name) for name in names[axis]] for axis in limited}
    free = [axis for axis in AXES if axis not in spans or not spans[axis][0] > spans[axis][1]]
    free = [axis for axis in free if spans.get(axis) != [0, 0]]
    axes, gap_m, twist_rad = split_into_axes(whole, free)
    _note_separation(
        prim, replace(whole, kind="spherical") if free else whole, gap_m, twist_rad, notes
    )
    joints = []
    for axis, joint in axes.items():
        if axis in limited:
            units = JointUnits.of(source, joint.kind == "prismatic")
            joint = replace(joint, limits=_limits(prim, joint.path, names[axis], units, notes))
        joints.append(_equipped(source, prim, joint, axis, notes))
    turns = [joint for joint in joints if joint.kind == "revolute"]
    if len(turns) == 3 and not any(turn.is_limited or turn.drive for turn in turns):
        # Three hinges would lock where two of them line up.
        ball = replace(turns[0], path=whole.path, kind="spherical", start=0.0, state=None)
        joints = [*joints[:-3], ball]
    elif len(turns) > 1:
        notes.assume(f"{whole.path} turns about its X, Y and Z in that order, as hinges in a row.")
    if prim.HasAPI(UsdPhysics.LimitAPI, "distance"):
        tether = replace(whole, path=f"{whole.path}:distance", kind="distance")
        ends = ("limit:distance:physics:low", "limit:distance:physics:high")
        joints.append(_tether(source, prim, tether, ends, notes))
    return joints if free else [whole]


def _equipped(
    source: ParsedStage, prim: Usd.Prim, joint: Joint, axis: str, notes: WorldNotes
) -> Joint:
    """With all that acts on its one axis, which the schemas know by the name `axis`."""
    units = JointUnits.of(source, is_linear=joint.kind == "prismatic")
    values = PrimValues(prim, notes, joint.path)
    converted = read_mujoco_joint(source, values, units)
    start = float(joint.start) + (converted.reference if converted else 0.0)
    # A pose gives the angle only to a whole turn, but a converted model says where it is built.
    is_as_built = converted and abs(joint.start) < ROUNDING
    if joint.kind == "revolute" and not is_as_built:
        turns = (start, start + math.tau, start - math.tau)
        start = min(turns, key=lambda angle: round(joint.beyond(angle), 4))
    notes.value(joint.path, "joint_anchor", joint.frames[1].position_m, "m", authored=True)
    notes.value(joint.path, "joint_axis", joint.axis, "", authored_paths(prim, "physics:axis"))
    notes.value(joint.path, "joint_start", start, units.position_name, authored=True)
    state = None
    if joint.has_one_axis and f"PhysicsJointStateAPI:{axis}" in schemas_of(prim):
        stem = f"state:{axis}:physics"
        position = values.number("state_position", f"{stem}:position", start, units.position)
        speed = values.number("state_velocity", f"{stem}:velocity", 0.0, units.position)
        state = (position, speed) if speed or abs(position - start) > ROUNDING else None
    return replace(
        joint,
        start=start,
        drive=read_drive(source, values, axis, units) if joint.has_one_axis else None,
        passive=read_passive(source, values, axis, units),
        ratings=read_ratings(values, axis, units),
        mujoco=converted,
        state=state,
    )


def _tether(
    source: ParsedStage, prim: Usd.Prim, joint: Joint, names: tuple[str, str], notes: WorldNotes
) -> Joint:
    """A negative distance is no limit."""
    low, high = (value_of(prim, name) * source.meters for name in names)
    limits = (low if low > 0 else -math.inf, high if 0 <= high < UNLIMITED else math.inf)
    for listed_as, limit, name in zip(("lower_limit", "upper_limit"), limits, names, strict=True):
        notes.value(joint.path, listed_as, limit, "m", authored_paths(prim, name))
    if limits[0] > limits[1]:
        notes.refuse("joint_invalid", joint.prim, "has a least distance above its greatest.")
    length_m = float(np.linalg.norm(joint.frames[1].position_m - joint.frames[0].position_m))
    return replace(joint, start=length_m, limits=limits)


def _stacked(source: ParsedStage, joints: list[Joint]) -> list[Joint]:
    """In UsdPhysics two joints on one pair of bodies close a loop. In MuJoCo they add freedoms."""
    adding = {
        str(body)
        for path, articulation in source.described(UsdPhysics.ArticulationDesc).items()
        if value_of(source.prim(path), "newton:jointsAddMobility")
        for body in articulation.articulatedBodies
    }
    pairs = {
        joint.path: f"{joint.body0} {joint.body1}"
        for joint in joints
        if (joint.mujoco or joint.body1 in adding)
        and not (joint.is_excluded or joint.stack or joint.kind in ("fixed", "distance"))
    }
    counts = Counter(pairs.values())
    return [
        replace(joint, stack=pairs[joint.path]) if counts[pairs.get(joint.path, "")] > 1 else joint
        for joint in joints
    ]


def _frames(source: ParsedStage, prim: Usd.Prim, ends: list[Usd.Prim]) -> tuple[Pose, Pose] | None:
    is_whole = prim.GetTypeName() == _SIX_AXES
    token = "Z" if is_whole else prim.GetAttribute("physics:axis").Get() or "X"
    placements = [source.placement(end) for end in ends]
    if token not in ("X", "Y", "Z") or not all(placement.is_usable for placement in placements):
        return None
    onto_axis = rotation_onto("XYZ".index(token))
    if prim.IsA(UsdPhysics.PrismaticJoint) and all(end.is_mirrored for end in placements):
        # A mirror image slides the mirrored way, which its frames' rotations do not show.
        onto_axis = onto_axis * (1, -1, -1)
    frames = []
    for index, placement in enumerate(placements):
        anchor = np.array(prim.GetAttribute(f"physics:localPos{index}").Get(), dtype=float)
        turn = authored_rotation(prim.GetAttribute(f"physics:localRot{index}").Get())
        if turn is None or not np.isfinite(anchor).all():
            return None
        frames.append(Pose(placement.apply(anchor), placement.pose().rotation @ turn @ onto_axis))
    return frames[0], frames[1]


def _note_separation(
    prim: Usd.Prim, joint: Joint, gap_m: float, twist_rad: float, notes: WorldNotes
) -> None:
    """The two frames may differ only in the way that the joint moves."""
    if gap_m <= _APART_M and twist_rad <= _APART_RAD:
        return
    apart = quantity(gap_m, "m") if gap_m > _APART_M else quantity(math.degrees(twist_rad), "deg")
    is_mount = joint.body0 is None or joint.body1 is None
    if joint.kind == "fixed" and (is_mount or not authored_paths(prim, *_FRAME_ATTRIBUTES)):
        notes.assume(f"{joint.path} holds its bodies as placed; its frames are {apart} apart.")
    else:
        problem = f"starts with its two frames {apart} apart. Correct its localPos and localRot."
        notes.refuse("joint_apart", joint.path, problem)


def _limits(
    prim: Usd.Prim, path: str, names: tuple[str, str], units: JointUnits, notes: WorldNotes
) -> Span:
    limits = []
    for end, name in zip(("lower", "upper"), names, strict=True):
        limit = prim.GetAttribute(name).Get()
        limit = math.copysign(math.inf, limit) if abs(limit) >= UNLIMITED else limit
        limits.append(limit * units.position)
        unit = units.position_name
        notes.value(path, f"{end}_limit", limits[-1], unit, authored_paths(prim, name))
    if not limits[0] <= limits[1]:
        notes.refuse("joint_invalid", path, "has a lowerLimit that is not below its upperLimit.")
    return limits[0], limits[1]


def _cone(prim: Usd.Prim, notes: WorldNotes) -> tuple[float, float]:
    names = ("physics:coneAngle0Limit", "physics:coneAngle1Limit")
    angles_deg = [prim.GetAttribute(name).Get() for name in names]
    swings_rad = [math.radians(angle) if 0 <= angle < 180 else math.inf for angle in angles_deg]
    if not math.isclose(*swings_rad, rel_tol=1e-6):
        notes.untranslated(str(prim.GetPath()), "has two unequal cone limits", *names)
    attributes = authored_paths(prim, *names)
    notes.value(str(prim.GetPath()), "cone_limit", max(swings_rad), "rad", attributes)
    return -math.inf, max(swings_rad)
