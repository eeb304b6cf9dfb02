"""What pushes on one axis of a joint, and what bounds it. Angles are radians, efforts N or N·m.

`newton:` and `physx` attributes are in stage units and degrees, `mjc:` and `urdf:` ones in SI.
"""

import math
from dataclasses import dataclass

from pxr import Usd, UsdPhysics

from acceptance_pipeline.physics.world.attributes import (
    PrimValues,
    Softness,
    Span,
    schemas_of,
    value_of,
)
from acceptance_pipeline.physics.world.notes import authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage, Signal
from acceptance_pipeline.scene.transforms import varies


@dataclass(frozen=True)
class JointUnits:
    """SI per authored unit of a joint's position, effort and inertia."""

    position: float
    effort: float
    inertia: float
    position_name: str
    effort_name: str

    @classmethod
    def of(cls, source: ParsedStage, is_linear: bool) -> "JointUnits":
        force_n = source.kilograms * source.meters
        if is_linear:
            return cls(source.meters, force_n, source.kilograms, "m", "N")
        return cls(math.pi / 180, force_n * source.meters, force_n * source.meters, "rad", "N·m")

    @property
    def is_linear(self) -> bool:
        return self.position_name == "m"

    @property
    def gain(self) -> float:
        return self.effort / self.position

    @property
    def gain_name(self) -> str:
        return f"{self.effort_name}/{self.position_name}"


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
    """`static_friction` acts only at rest. `friction_share` is of the load that the joint bears."""

    damping: float = 0.0
    armature: float = 0.0
    friction: float = 0.0
    spring_stiffness: float = 0.0
    spring_rest: float = 0.0
    static_friction: float = 0.0
    friction_share: float = 0.0


@dataclass(frozen=True)
class Ratings:
    """What a joint can give and bear. `limit_stiffness` is that of a limit that is a spring."""

    effort_range: Span | None = None
    max_speed: float = math.inf
    limit_stiffness: float = math.inf


@dataclass(frozen=True)
class MujocoJoint:
    """What a joint keeps of the MuJoCo model that it was converted from."""

    limit: Softness
    friction: Softness
    margin: float
    reference: float
    spring_damper: tuple[float, ...]
    compensates_by_motor: bool


def read_drive(
    source: ParsedStage, values: PrimValues, axis: str, units: JointUnits
) -> Drive | None:
    prim, notes, path = values.prim, values.notes, values.owner
    if not prim.HasAPI(UsdPhysics.DriveAPI, axis):
        return None
    drive = UsdPhysics.DriveAPI(prim, axis)
    kind = drive.GetTypeAttr().Get()
    if kind not in ("force", "acceleration"):
        notes.refuse("value_invalid", path, f"has a drive of the unknown type {kind!r}.")
    gain, gain_name = units.gain, units.gain_name
    if kind == "acceleration":
        gain, gain_name = 1 if units.is_linear else 1 / units.position, "1/s²"
        notes.assume(f"The acceleration drive of {path} is scaled by its inertia at the start.")

    def amount(name: str, listed_as: str, scale: float, unit: str, fallback: float = 0.0) -> float:
        scales = {f"drive:{axis}:physics:{name}": scale}
        if not values.first(scales):
            notes.value(path, listed_as, fallback, unit)
        return values.amount(listed_as, unit, scales, fallback)

    def signal(attribute: Usd.Attribute, listed_as: str, unit: str) -> Signal:
        first = (attribute.Get(source.time) or 0.0) * units.position
        notes.value(path, listed_as, first, unit, authored_paths(prim, attribute.GetName()))
        return source.signal(attribute, units.position)

    velocity = drive.GetTargetVelocityAttr()
    most = amount("maxForce", "drive_max_effort", units.effort, units.effort_name, math.inf)
    return Drive(
        stiffness=amount("stiffness", "drive_stiffness", gain, gain_name),
        damping=amount("damping", "drive_damping", gain, f"{gain_name}·s"),
        max_effort=most,
        target=signal(drive.GetTargetPositionAttr(), "drive_target", units.position_name),
        target_velocity=signal(velocity, "drive_target_velocity", f"{units.position_name}/s"),
        is_acceleration=kind == "acceleration",
        has_velocity_target=bool(velocity.Get(source.time)) or varies(velocity),
    )


def read_passive(source: ParsedStage, values: PrimValues, axis: str, units: JointUnits) -> Passive:
    physx = f"physxJointAxis:{axis}"
    damping = {
        "newton:damping": units.gain,
        "mjc:damping": 1,
        "urdf:dynamics:damping": 1,
        f"{physx}:viscousFrictionCoefficient": units.gain,
    }
    armature = {
        "newton:armature": units.inertia,
        "mjc:armature": 1,
        f"{physx}:armature": units.inertia,
        "physxJoint:armature": units.inertia,
    }
    friction = {
        "newton:friction": units.effort,
        "mjc:frictionloss": 1,
        "urdf:dynamics:friction": 1,
        f"{physx}:dynamicFrictionEffort": units.effort,
    }
    static = {f"{physx}:staticFrictionEffort": units.effort}
    return Passive(
        damping=values.amount("joint_damping", f"{units.gain_name}·s", damping),
        armature=values.amount("armature", "kg" if units.is_linear else "kg·m²", armature),
        friction=values.amount("joint_friction", units.effort_name, friction),
        spring_stiffness=values.amount("spring_stiffness", units.gain_name, {"mjc:stiffness": 1}),
        spring_rest=values.number(
            "spring_rest",
            "mjc:springref",
            scale=_mjc_scale(source, units),
            unit=units.position_name,
        ),
        static_friction=values.amount("joint_static_friction", units.effort_name, static),
        friction_share=values.amount("joint_friction_share", "", {"physxJoint:jointFriction": 1}),
    )


def read_ratings(values: PrimValues, axis: str, units: JointUnits) -> Ratings:
    """A URDF must state an effort and a velocity, so 0 is what is written for "not known"."""
    efforts = values.span("effort_range", "mjc:actuatorfrcrange", "mjc:actuatorfrclimited")
    most = values.amount("effort_limit", units.effort_name, {"urdf:limit:effort": 1}, math.inf)
    if efforts is None and 0 < most < math.inf:
        efforts = (-most, most)
    speeds = {
        "newton:velocityLimit": units.position,
        f"physxJointAxis:{axis}:maxJointVelocity": units.position,
        "physxJoint:maxJointVelocity": units.position,
        "urdf:limit:velocity": 1,
    }
    max_speed = values.amount("velocity_limit", f"{units.position_name}/s", speeds, math.inf)
    springs = dict.fromkeys(("newton:limitStiffness", f"physxLimit:{axis}:stiffness"), units.gain)
    stiffness = values.amount("limit_stiffness", units.gain_name, springs, math.inf) or math.inf
    if values.amount("limit_restitution", "", {f"physxLimit:{axis}:restitution": 1}):
        stiffness = 0.0
    return Ratings(efforts, max_speed or math.inf, stiffness)


def read_mujoco_joint(
    source: ParsedStage, values: PrimValues, units: JointUnits
) -> MujocoJoint | None:
    if "MjcJointAPI" not in schemas_of(values.prim):
        return None
    return MujocoJoint(
        limit=values.softness("limit", "limit"),
        friction=values.softness("friction", "friction"),
        margin=values.number("limit_margin", "mjc:margin"),
        reference=values.number("joint_reference", "mjc:ref", scale=_mjc_scale(source, units)),
        spring_damper=values.numbers("spring_damper", "mjc:springdamper", (0.0, 0.0)),
        compensates_by_motor=bool(value_of(values.prim, "mjc:actuatorgravcomp")),
    )


def _mjc_scale(source: ParsedStage, units: JointUnits) -> float:
    is_si = units.is_linear or source.option("mjc:compiler:angle") == "radian"
    return 1.0 if is_si else math.pi / 180
