"""The actuators, fixed tendons and mimic joints that `mujoco-usd-converter` writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Usd

from acceptance_pipeline.physics.world.drives import JointUnits
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage


@dataclass(frozen=True, eq=False)
class Actuator:
    """force = gain × control + bias · (1, length, velocity).

    The length is the sum of the joints' positions, each times its entry in `gears`.
    """

    path: str
    gears: Mapping[str, float]
    gain: float
    bias: tuple[float, ...]
    control_range: tuple[float, float] | None
    force_range: tuple[float, float] | None


@dataclass(frozen=True)
class Mimic:
    """follower = offset + ratio × leader."""

    follower: str
    leader: str
    offset: float
    ratio: float


def read_actuators(
    source: ParsedStage, joints: Mapping[str, Joint], notes: WorldNotes
) -> list[Actuator]:
    actuators = []
    for prim in source.prims:
        if prim.GetTypeName() != "MjcActuator":
            continue
        path, gears = str(prim.GetPath()), _gears(source, prim)
        if not gears or not all(_has_one_axis(joints.get(joint)) for joint in gears):
            what = "acts on something other than revolute or prismatic joints"
            notes.untranslated(path, what, "MjcActuator")
            continue
        is_affine = _get(prim, "mjc:biasType", "none") == "affine"
        actuator = Actuator(
            path,
            gears,
            gain=_get(prim, "mjc:gainPrm", [1.0])[0],
            bias=(*_get(prim, "mjc:biasPrm", ()), 0.0, 0.0, 0.0)[:3] if is_affine else (0.0,) * 3,
            control_range=_range(prim, "ctrl"),
            force_range=_range(prim, "force"),
        )
        actuators.append(actuator)
        if not np.isfinite([actuator.gain, *actuator.bias, *gears.values()]).all():
            notes.refuse("value_invalid", path, "has a gain, bias or gear that is not finite.")
        for listed_as, value, names in (
            ("actuator_gain", actuator.gain, ["mjc:gainPrm"]),
            ("actuator_bias", actuator.bias, ["mjc:biasPrm"]),
            ("actuator_gear", list(gears.values()), ["mjc:gear"]),
            ("actuator_control_range", actuator.control_range, _range_names("ctrl")),
            ("actuator_force_range", actuator.force_range, _range_names("force")),
        ):
            notes.value(path, listed_as, value, "", authored_paths(prim, *names))
    if actuators:
        notes.assume("Each MjcActuator has the control 0, or the nearest that its range allows.")
    return actuators


def read_mimics(source: ParsedStage, joints: Mapping[str, Joint], notes: WorldNotes) -> list[Mimic]:
    mimics = []
    for path, joint in joints.items():
        prim = source.prim(path)
        targets = _targets(prim, "newton:mimicJoint")
        if not targets or not _get(prim, "newton:mimicEnabled", True):
            continue
        leader = joints.get(targets[0])
        if leader is None or not _has_one_axis(leader) or leader.kind != joint.kind:
            notes.untranslated(path, "mimics a joint of another kind", "NewtonMimicAPI")
            continue
        scale = JointUnits.of(source, is_linear=joint.kind == "prismatic").position
        offset = _get(prim, "newton:mimicCoef0", 0.0) * scale
        mimics.append(Mimic(path, leader.path, offset, _get(prim, "newton:mimicCoef1", 1.0)))
        attributes = authored_paths(prim, "newton:mimicCoef0", "newton:mimicCoef1")
        notes.value(path, "mimic", (offset, mimics[-1].ratio), "", attributes)
    return mimics


def _has_one_axis(joint: Joint | None) -> bool:
    return joint is not None and joint.kind in ("revolute", "prismatic")


def _get(prim: Usd.Prim, name: str, fallback: Any) -> Any:
    """These schemas are not registered, so OpenUSD knows none of their fallbacks."""
    value = prim.GetAttribute(name).Get()
    return fallback if value is None or (hasattr(value, "__len__") and not len(value)) else value


def _targets(prim: Usd.Prim, name: str) -> list[str]:
    relationship = prim.GetRelationship(name)
    return [str(path) for path in relationship.GetTargets()] if relationship else []


def _gears(source: ParsedStage, actuator: Usd.Prim) -> dict[str, float]:
    targets = _targets(actuator, "mjc:target")
    target = source.prim(targets[0]) if len(targets) == 1 else None
    if not target:
        return {}
    gear = _get(actuator, "mjc:gear", [1.0])[0]
    if target.GetTypeName() != "MjcTendon":
        return {targets[0]: gear}
    joints = _targets(target, "mjc:path")
    indices = list(_get(target, "mjc:path:indices", range(len(joints))))
    coefficients = _get(target, "mjc:path:coef", ())
    if sorted(indices) != list(range(len(joints))) or len(coefficients) != len(joints):
        return {}
    return {joints[index]: gear * share for index, share in zip(indices, coefficients, strict=True)}


def _range_names(kind: str) -> list[str]:
    return [f"mjc:{kind}Range:min", f"mjc:{kind}Range:max"]


def _range(prim: Usd.Prim, kind: str) -> tuple[float, float] | None:
    low, high = (_get(prim, name, 0.0) for name in _range_names(kind))
    is_limited = _get(prim, f"mjc:{kind}Limited", "auto") != "false"
    return (low, high) if is_limited and low < high else None
