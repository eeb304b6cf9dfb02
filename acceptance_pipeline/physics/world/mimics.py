"""Joints that follow others, as Newton, MuJoCo and PhysX each write them."""

from collections.abc import Mapping
from dataclasses import dataclass

from pxr import Usd

from acceptance_pipeline.physics.world.attributes import (
    PrimValues,
    Softness,
    schemas_of,
    targets_of,
    value_of,
)
from acceptance_pipeline.physics.world.drives import JointUnits
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage


@dataclass(frozen=True)
class Mimic:
    """follower = offset + ratio × leader.

    PhysX's can be a spring: `compliance` is its natural frequency in rad/s, and its damping ratio.
    """

    follower: str
    leader: str
    offset: float
    ratio: float
    softness: Softness | None = None
    compliance: tuple[float, float] | None = None


def read_mimics(source: ParsedStage, joints: Mapping[str, Joint], notes: WorldNotes) -> list[Mimic]:
    mimics = []
    for joint in joints.values():
        prim = source.prim(joint.prim)
        values = PrimValues(prim, WorldNotes(obstacles=notes.obstacles))
        read = _physx_mimic if _physx_stem(prim) else _newton_mimic
        if mimic := read(source, values, joint, joints):
            mimics.append(mimic)
            attributes = [path for value in values.notes.values for path in value.attributes]
            notes.value(joint.path, "mimic", (mimic.offset, mimic.ratio), "", attributes)
    return mimics


def _leader(values: PrimValues, joint: Joint, found: Joint | None, schema: str) -> Joint | None:
    if found and found.has_one_axis and joint.has_one_axis and joint.path == joint.prim:
        return found
    values.notes.untranslated(joint.prim, "mimics something other than a single axis", schema)
    return None


def _newton_mimic(
    source: ParsedStage, values: PrimValues, joint: Joint, joints: Mapping[str, Joint]
) -> Mimic | None:
    prim = values.prim
    targets = targets_of(prim, "newton:mimicJoint") or targets_of(prim, "mjc:target")
    if not targets or not value_of(prim, "newton:mimicEnabled", True):
        return None
    leader = _leader(values, joint, joints.get(targets[0]), "NewtonMimicAPI")
    is_converted = "MjcEqualityJointAPI" in schemas_of(prim)
    if leader is None:
        return None
    if leader.kind != joint.kind and not is_converted:
        values.notes.untranslated(joint.path, "mimics a joint of another kind", "NewtonMimicAPI")
        return None
    scale = JointUnits.of(source, is_linear=joint.kind == "prismatic").position
    offset = values.number("", "newton:mimicCoef0", values.number("", "mjc:coef0"), scale)
    ratio = values.number("", "newton:mimicCoef1", values.number("", "mjc:coef1", 1.0))
    if not is_converted:
        return Mimic(joint.path, leader.path, offset, ratio)
    # MuJoCo counts each joint from its reference position.
    own, other = (each.mujoco.reference if each.mujoco else 0.0 for each in (joint, leader))
    return Mimic(joint.path, leader.path, offset + own - ratio * other, ratio, values.softness(""))


def _physx_stem(prim: Usd.Prim) -> str | None:
    axes = (name.partition(":")[2] for name in schemas_of(prim) if "PhysxMimicJointAPI" in name)
    stems = (f"physxMimicJoint:{axis}" for axis in axes)
    return next((stem for stem in stems if targets_of(prim, f"{stem}:referenceJoint")), None)


def _physx_mimic(
    source: ParsedStage, values: PrimValues, joint: Joint, joints: Mapping[str, Joint]
) -> Mimic | None:
    """PhysX keeps position + gearing × the other's position + offset at 0, in authored units."""
    stem = _physx_stem(values.prim)
    target = targets_of(values.prim, f"{stem}:referenceJoint")[0]
    leader = _leader(values, joint, joints.get(target), "PhysxMimicJointAPI")
    if leader is None:
        return None
    own, other = (JointUnits.of(source, each.unit == "m").position for each in (joint, leader))
    frequency, damping_ratio = (
        values.amount("", "", {f"{stem}:{name}": 1})
        for name in ("naturalFrequency", "dampingRatio")
    )
    return Mimic(
        joint.path,
        leader.path,
        offset=-values.number("", f"{stem}:offset") * own,
        ratio=-values.number("", f"{stem}:gearing", 1.0) * own / other,
        compliance=(frequency, damping_ratio) if frequency and damping_ratio else None,
    )
