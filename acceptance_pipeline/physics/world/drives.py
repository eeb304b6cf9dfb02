"""What pushes on a joint: its UsdPhysics drive, and the damping, armature, friction and spring
that `mujoco-usd-converter` writes. Angles are radians here, and efforts N or N·m.
"""

import math
from dataclasses import dataclass

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage, Signal
from acceptance_pipeline.scene.transforms import varies

# Exporters write the largest float, or thereabouts, for "no limit".
UNLIMITED = 1e30


@dataclass(frozen=True)
class JointUnits:
    """SI per authored unit of a joint's position, and of its effort."""

    position: float
    effort: float
    position_name: str
    effort_name: str

    @classmethod
    def of(cls, source: ParsedStage, is_linear: bool) -> "JointUnits":
        force_n = source.kilograms * source.meters
        if is_linear:
            return cls(source.meters, force_n, "m", "N")
        return cls(math.pi / 180, force_n * source.meters, "rad", "N·m")

    @property
    def is_linear(self) -> bool:
        return self.position_name == "m"


@dataclass(frozen=True)
class Drive:
    """effort = stiffness × position error + damping × velocity error, up to `max_effort`.

    The gains of an acceleration drive are per unit of the inertia that the joint moves.
    """

    stiffness: float
    damping: float
    max_effort: float
    target: Signal
    target_velocity: Signal
    is_acceleration: bool = False
    has_velocity_target: bool = False


@dataclass(frozen=True)
class Passive:
    damping: float = 0.0
    armature: float = 0.0
    friction: float = 0.0
    spring_stiffness: float = 0.0
    spring_rest: float = 0.0


def read_drive(
    source: ParsedStage, prim: Usd.Prim, units: JointUnits, notes: WorldNotes
) -> Drive | None:
    axis = "linear" if units.is_linear else "angular"
    if not prim.HasAPI(UsdPhysics.DriveAPI, axis):
        return None
    drive, path = UsdPhysics.DriveAPI(prim, axis), str(prim.GetPath())
    kind = drive.GetTypeAttr().Get()
    if kind not in ("force", "acceleration"):
        notes.refuse("value_invalid", path, f"has a drive of the unknown type {kind!r}.")
    gain, gain_name = units.effort / units.position, f"{units.effort_name}/{units.position_name}"
    if kind == "acceleration":
        gain, gain_name = 1 if units.is_linear else 1 / units.position, "1/s²"
        notes.assume(f"The acceleration drive of {path} is scaled by its inertia at the start.")

    def amount(name: str, listed_as: str, scale: float, unit: str) -> float:
        return _amount(prim, f"drive:{axis}:physics:{name}", listed_as, scale, unit, notes)

    def signal(attribute: Usd.Attribute, listed_as: str, unit: str) -> Signal:
        first = (attribute.Get(source.time) or 0.0) * units.position
        notes.value(path, listed_as, first, unit, authored_paths(prim, attribute.GetName()))
        return source.signal(attribute, units.position)

    velocity = drive.GetTargetVelocityAttr()
    return Drive(
        stiffness=amount("stiffness", "drive_stiffness", gain, gain_name),
        damping=amount("damping", "drive_damping", gain, f"{gain_name}·s"),
        max_effort=amount("maxForce", "drive_max_effort", units.effort, units.effort_name),
        target=signal(drive.GetTargetPositionAttr(), "drive_target", units.position_name),
        target_velocity=signal(velocity, "drive_target_velocity", f"{units.position_name}/s"),
        is_acceleration=kind == "acceleration",
        has_velocity_target=bool(velocity.Get(source.time)) or varies(velocity),
    )


def read_passive(
    source: ParsedStage, prim: Usd.Prim, units: JointUnits, notes: WorldNotes
) -> Passive:
    """`newton:` attributes are in stage units and degrees, and `mjc:` ones in SI and radians."""
    per_position = f"{units.effort_name}/{units.position_name}"
    inertia = source.kilograms * (1 if units.is_linear else source.meters**2)

    def first(listed_as: str, unit: str, scales: dict[str, float]) -> float:
        for name, scale in scales.items():
            if authored_paths(prim, name):
                return _amount(prim, name, listed_as, scale, unit, notes)
        return 0.0

    damping = {"newton:damping": units.effort / units.position, "mjc:damping": 1}
    armature = {"newton:armature": inertia, "mjc:armature": 1}
    friction = {"newton:friction": units.effort, "mjc:frictionloss": 1}
    rest = float(prim.GetAttribute("mjc:springref").Get() or 0.0)
    if rest and not units.is_linear and not _mjc_angles_are_radians(source):
        rest = math.radians(rest)
    if rest:
        attributes = authored_paths(prim, "mjc:springref")
        notes.value(str(prim.GetPath()), "spring_rest", rest, units.position_name, attributes)
    return Passive(
        damping=first("joint_damping", f"{per_position}·s", damping),
        armature=first("armature", "kg" if units.is_linear else "kg·m²", armature),
        friction=first("joint_friction", units.effort_name, friction),
        spring_stiffness=first("spring_stiffness", per_position, {"mjc:stiffness": 1}),
        spring_rest=rest,
    )


def _mjc_angles_are_radians(source: ParsedStage) -> bool:
    scenes = map(source.prim, source.described(UsdPhysics.SceneDesc))
    return any(scene.GetAttribute("mjc:compiler:angle").Get() == "radian" for scene in scenes)


def _amount(
    prim: Usd.Prim, name: str, listed_as: str, scale: float, unit: str, notes: WorldNotes
) -> float:
    """A gain or a limit, which cannot be negative. Only a force limit can be infinite."""
    path, authored = str(prim.GetPath()), prim.GetAttribute(name).Get()
    amount = float(authored) if isinstance(authored, int | float) else math.nan
    if name.endswith("maxForce") and amount >= UNLIMITED:
        amount = math.inf
    elif not 0 <= amount < np.inf:
        notes.refuse("value_invalid", path, f"has {name} = {number(amount)}.")
        amount = 0.0
    notes.value(path, listed_as, amount * scale, unit, authored_paths(prim, name))
    return amount * scale
