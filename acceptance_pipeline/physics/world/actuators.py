"""MuJoCo's actuators and fixed tendons."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pxr import Usd

from acceptance_pipeline.physics.world.attributes import (
    PrimValues,
    Softness,
    Span,
    targets_of,
    value_of,
)
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.scene.geometry import Array

_NOTHING = (0.0, 0.0, 0.0)
# Of a joint's range. With more play than this, a tendon's limits only keep it from extremes.
_MOST_PLAY = 0.25


@dataclass(frozen=True)
class Activation:
    """A state between the control and the force: MuJoCo's integrator, or one of its filters."""

    kind: str
    time_constant_s: float
    span: Span | None
    acts_early: bool


@dataclass(frozen=True, eq=False)
class Actuator:
    """force = (gain + gain_slopes · (length, velocity)) × control + bias · (1, length, velocity).

    The length is the sum of the joints' positions, each times its entry in `gears`.
    """

    path: str
    gears: Mapping[str, float]
    gain: float
    bias: tuple[float, ...]
    control_range: Span | None
    force_range: Span | None
    gain_slopes: tuple[float, ...] = (0.0, 0.0)
    activation: Activation | None = None

    @property
    def integrates(self) -> bool:
        return self.activation is not None and self.activation.kind == "integrator"

    @property
    def is_positioning(self) -> bool:
        """Whether its control sets a length that it then holds."""
        return self.bias[1] < 0 and self.gain != 0 and not self.integrates

    def control_for(self, lengths: Array) -> Array:
        return -(self.bias[0] + self.bias[1] * lengths) / self.gain


@dataclass(frozen=True, eq=False)
class Tendon:
    """A sum of joints' positions that has a spring, a damper or limits of its own."""

    path: str
    gears: Mapping[str, float]
    stiffness: float
    damping: float
    friction: float
    armature: float
    rest_lengths: tuple[float, ...]
    limits: Span | None
    margin: float
    limit_softness: Softness
    friction_softness: Softness

    def ties(self, joint: Joint) -> bool:
        """Whether the joint must follow the tendon's others: by a spring, or by tight limits."""
        gear = abs(self.gears.get(joint.path, 0))
        if self.stiffness and self.rest_lengths[1] <= self.rest_lengths[0]:
            return gear > 0
        play = self.limits[1] - self.limits[0] if self.limits else math.inf
        travel = min(joint.limits[1] - joint.limits[0], math.tau)
        return play < _MOST_PLAY * gear * travel


def read_actuators(
    source: ParsedStage, joints: Mapping[str, Joint], notes: WorldNotes
) -> list[Actuator]:
    actuators = []
    for prim in source.prims:
        if prim.GetTypeName() != "MjcActuator":
            continue
        actuator = _actuator(
            source, PrimValues(prim, WorldNotes(obstacles=notes.obstacles)), joints
        )
        low, high = actuator.control_range or (0, 0)
        if actuator.gears:
            actuators.append(actuator)
            _list(prim, actuator, notes)
        elif any(actuator.bias) or not low <= 0 <= high:
            what = "acts on something other than revolute or prismatic joints"
            notes.untranslated(actuator.path, what, "MjcActuator")
        else:
            notes.assume(f"{actuator.path} is left out: at the control 0 it gives no force.")
    return actuators


def _actuator(source: ParsedStage, values: PrimValues, joints: Mapping[str, Joint]) -> Actuator:
    prim = values.prim
    targets = targets_of(prim, "mjc:target")
    target = source.prim(targets[0]) if len(targets) == 1 else None
    gear = values.number("", "mjc:gear", 1.0)
    shares = _shares(target, joints) if target else {}
    gains = values.numbers("", "mjc:gainPrm", (1.0, 0.0, 0.0))
    has_bias, has_slopes = (value_of(prim, f"mjc:{k}Type") == "affine" for k in ("bias", "gain"))
    controls = values.span("", "mjc:ctrlRange", "mjc:ctrlLimited")
    states = values.span("", "mjc:actRange", "mjc:actLimited")
    kind = value_of(prim, "mjc:dynType", "none")
    bias = values.numbers("", "mjc:biasPrm", _NOTHING) if has_bias else _NOTHING
    # MuJoCo lets only a control that is a position inherit a range, whatever a default class says.
    sets_position = has_bias and not has_slopes and gains[0] == -bias[1]
    if target and sets_position and (inherited := _inherited_range(values, target, joints)):
        controls, states = (controls, inherited) if kind == "integrator" else (inherited, states)
    activation = None
    if kind in ("integrator", "filter", "filterexact"):
        time_constant_s = values.number("", "mjc:dynPrm", 1.0)
        activation = Activation(kind, time_constant_s, states, bool(value_of(prim, "mjc:actEarly")))
    return Actuator(
        values.owner,
        {joint: gear * share for joint, share in shares.items()},
        gain=gains[0],
        bias=bias,
        control_range=controls,
        force_range=values.span("", "mjc:forceRange", "mjc:forceLimited"),
        gain_slopes=gains[1:] if has_slopes else (0.0, 0.0),
        activation=activation,
    )


def _list(prim: Usd.Prim, actuator: Actuator, notes: WorldNotes) -> None:
    def ends(stem: str) -> list[str]:
        return [f"mjc:{stem}Range:min", f"mjc:{stem}Range:max"]

    for listed_as, value, names in (
        ("actuator_gain", actuator.gain, ["mjc:gainPrm"]),
        ("actuator_bias", actuator.bias, ["mjc:biasPrm"]),
        ("actuator_gear", list(actuator.gears.values()), ["mjc:gear"]),
        ("actuator_control_range", actuator.control_range, [*ends("ctrl"), "mjc:inheritRange"]),
        ("actuator_force_range", actuator.force_range, ends("force")),
    ):
        notes.value(actuator.path, listed_as, value, "", authored_paths(prim, *names))


def _inherited_range(
    values: PrimValues, target: Usd.Prim, joints: Mapping[str, Joint]
) -> Span | None:
    share = values.number("", "mjc:inheritRange")
    joint = joints.get(str(target.GetPath()))
    span = PrimValues(target, WorldNotes()).span("", "mjc:range", "mjc:limited")
    span = joint.limits if joint and joint.is_limited else span
    if share <= 0 or span is None:
        return None
    middle, half = sum(span) / 2, share * (span[1] - span[0]) / 2
    return middle - half, middle + half


def _shares(target: Usd.Prim, joints: Mapping[str, Joint]) -> dict[str, float]:
    """Each joint's part in the length of a joint or a fixed tendon. Empty for anything else."""
    shares = {str(target.GetPath()): 1.0}
    if target.GetTypeName() == "MjcTendon":
        paths = targets_of(target, "mjc:path")
        indices = list(value_of(target, "mjc:path:indices", range(len(paths))))
        factors = value_of(target, "mjc:path:coef", ())
        if sorted(indices) != list(range(len(paths))) or len(factors) != len(paths):
            return {}
        shares = {paths[index]: factor for index, factor in zip(indices, factors, strict=True)}
    return shares if all(path in joints and joints[path].has_one_axis for path in shares) else {}


def read_tendons(
    source: ParsedStage, joints: Mapping[str, Joint], notes: WorldNotes
) -> Iterator[Tendon]:
    for prim in source.prims:
        if prim.GetTypeName() != "MjcTendon":
            continue
        values = PrimValues(prim, notes)
        stiffness, damping, friction, armature = (
            values.amount(f"tendon_{name}", "", {f"mjc:{name}": 1})
            for name in ("stiffness", "damping", "frictionloss", "armature")
        )
        limits = values.span("tendon_range", "mjc:range", "mjc:limited")
        if not (stiffness or damping or friction or armature or limits):
            continue
        if not (gears := _shares(prim, joints)):
            notes.untranslated(values.owner, "is a tendon that runs through space", "MjcTendon")
            continue
        yield Tendon(
            values.owner,
            gears,
            stiffness,
            damping,
            friction,
            armature,
            values.numbers("tendon_rest", "mjc:springlength", (-1.0, -1.0)),
            limits,
            values.number("tendon_margin", "mjc:margin"),
            values.softness("limit", "limit"),
            values.softness("friction", "friction"),
        )
