"""Joints: their frames, their position at the start, and their limits."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.world.drives import (
    UNLIMITED,
    Drive,
    JointUnits,
    Passive,
    read_drive,
    read_passive,
)
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose, angle_rad, authored_rotation, rotation_onto

Kind = Literal["fixed", "revolute", "prismatic", "spherical"]
KINDS: dict[str, Kind] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
    "PhysicsSphericalJoint": "spherical",
}
_FRAME_ATTRIBUTES = [f"physics:local{part}{end}" for part in ("Pos", "Rot") for end in "01"]
# Frames further apart than this are not assembled, and engines differ on how to close them.
_APART_M = 0.001
_APART_RAD = math.radians(0.5)
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Joint:
    """Its position is that of `body1` relative to `body0`, in radians or metres.

    A body of None is the world. `frames` are the two joint frames in the world at the start,
    turned so that Z is the axis. The position of a spherical joint is its swing.
    """

    path: str
    kind: Kind
    body0: str | None
    body1: str | None
    frames: tuple[Pose, Pose] = field(default_factory=lambda: (Pose(), Pose()))
    start: float = 0.0
    limits: tuple[float, float] = (-math.inf, math.inf)
    drive: Drive | None = None
    passive: Passive = field(default_factory=Passive)
    bodies_collide: bool = False
    is_excluded: bool = False

    @property
    def axis(self) -> Array:
        return self.frames[0].rotation[:, 2]

    @property
    def is_limited(self) -> bool:
        return any(map(math.isfinite, self.limits))

    @property
    def overshoot(self) -> float:
        """How far outside its limits it starts, rounding aside."""
        beyond = max(self.limits[0] - self.start, self.start - self.limits[1])
        return beyond if beyond > _ROUNDING else 0.0

    @property
    def is_rigid(self) -> bool:
        return self.kind == "fixed" or (self.limits[0] == self.limits[1] and not self.overshoot)

    @property
    def unit(self) -> str:
        """The unit in which people state its position."""
        return "m" if self.kind == "prismatic" else "deg"

    @property
    def per_si(self) -> float:
        """Of that unit."""
        return 1.0 if self.kind == "prismatic" else 180 / math.pi


def read_joints(source: ParsedStage, notes: WorldNotes) -> dict[str, Joint]:
    """The enabled joints that can be translated."""
    descriptors = source.described(UsdPhysics.JointDesc)
    joints = {}
    for prim in source.prims:
        if not prim.IsA(UsdPhysics.Joint) or not UsdPhysics.Joint(prim).GetJointEnabledAttr().Get():
            continue
        path, type_name = str(prim.GetPath()), prim.GetTypeName()
        ends = _ends(source, prim, notes)
        if type_name not in KINDS:
            notes.untranslated(path, f"is a joint of type {type_name}", type_name)
        elif path not in descriptors or not descriptors[path].isValid:
            notes.refuse("joint_invalid", path, "is a joint that OpenUSD's parser rejects.")
        elif ends and (joint := _joint(source, prim, descriptors[path], ends, notes)):
            joints[path] = joint
    return joints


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


def _joint(
    source: ParsedStage, prim: Usd.Prim, parsed: Any, ends: list[Usd.Prim], notes: WorldNotes
) -> Joint | None:
    path, kind = str(prim.GetPath()), KINDS[prim.GetTypeName()]
    frames = _frames(source, prim, ends)
    if frames is None:
        notes.refuse("joint_invalid", path, "has an axis or a frame that is not usable.")
        return None
    if min(parsed.breakForce, parsed.breakTorque) < UNLIMITED:
        notes.untranslated(path, "can break", "physics:breakForce", "physics:breakTorque")
    for end in ends:
        if str(end.GetPath()) not in source.body_paths and source.is_animated(end):
            what = f"hangs on {end.GetPath()}, animated but no kinematic body"
            notes.untranslated(path, what, "xformOp")
    joint = Joint(
        path,
        kind,
        body0=source.owner(ends[0]),
        body1=source.owner(ends[1]),
        frames=frames,
        bodies_collide=parsed.collisionEnabled,
        is_excluded=parsed.excludeFromArticulation,
    )
    _note_separation(prim, joint, notes)
    if kind == "fixed":
        return joint
    units = JointUnits.of(source, is_linear=kind == "prismatic")
    is_ball = kind == "spherical"
    limits = _cone(prim, notes) if is_ball else _limits(prim, units, notes)
    start = _start(joint, limits)
    notes.value(path, "joint_anchor", frames[1].position_m, "m", authored=True)
    notes.value(path, "joint_axis", joint.axis, "", authored_paths(prim, "physics:axis"))
    notes.value(path, "joint_start", start, units.position_name, authored=True)
    return replace(
        joint,
        start=start,
        limits=limits,
        drive=None if is_ball else read_drive(source, prim, units, notes),
        passive=read_passive(source, prim, units, notes),
    )


def _frames(source: ParsedStage, prim: Usd.Prim, ends: list[Usd.Prim]) -> tuple[Pose, Pose] | None:
    token = prim.GetAttribute("physics:axis").Get() or "X"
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


def _note_separation(prim: Usd.Prim, joint: Joint, notes: WorldNotes) -> None:
    """The two frames may differ only in the way that the joint moves."""
    relative = joint.frames[0].inverse() @ joint.frames[1]
    gap_m = np.linalg.norm(relative.position_m[: 2 if joint.kind == "prismatic" else 3])
    held_axes = {"spherical": (), "revolute": (2,)}.get(joint.kind, (0, 1, 2))
    twists = (angle_rad(relative.rotation[:, axis], np.eye(3)[axis]) for axis in held_axes)
    twist_rad = max(twists, default=0.0)
    if gap_m <= _APART_M and twist_rad <= _APART_RAD:
        return
    apart = (
        quantity(float(gap_m), "m")
        if gap_m > _APART_M
        else quantity(math.degrees(twist_rad), "deg")
    )
    is_mount = joint.body0 is None or joint.body1 is None
    if joint.kind == "fixed" and (is_mount or not authored_paths(prim, *_FRAME_ATTRIBUTES)):
        notes.assume(f"{joint.path} holds its bodies as placed; its frames are {apart} apart.")
    else:
        problem = f"starts with its two frames {apart} apart. Correct its localPos and localRot."
        notes.refuse("joint_apart", joint.path, problem)


def _start(joint: Joint, limits: tuple[float, float]) -> float:
    relative = joint.frames[0].inverse() @ joint.frames[1]
    if joint.kind == "prismatic":
        return float(relative.position_m[2])
    if joint.kind == "spherical":
        return angle_rad(relative.rotation[:, 2], np.eye(3)[2])
    angle = math.atan2(relative.rotation[1, 0], relative.rotation[0, 0])
    # A pose gives the angle only to a whole turn.
    turns = (angle, angle + math.tau, angle - math.tau)
    return min(turns, key=lambda turn: max(limits[0] - turn, turn - limits[1], _ROUNDING))


def _limits(prim: Usd.Prim, units: JointUnits, notes: WorldNotes) -> tuple[float, float]:
    path, limits = str(prim.GetPath()), []
    for end in ("lower", "upper"):
        name = f"physics:{end}Limit"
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
