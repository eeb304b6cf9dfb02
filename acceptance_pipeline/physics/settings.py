"""The parameters that every simulation check takes. Checks with equal settings share runs."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.parameters import (
    NonNegative,
    Parameters,
    Positive,
    PrimPath,
    Vec3,
)

STANDARD_GRAVITY_M_S2 = 9.81
_Impedance = Annotated[float, Field(gt=0, lt=1)]


class Solver(Parameters):
    integrator: Literal["implicitfast", "implicit", "euler", "rk4", "Euler", "RK4"] = Field(
        default="implicitfast", description="MuJoCo's integrator."
    )
    cone: Literal["elliptic", "pyramidal"] = Field(
        default="elliptic", description="The shape of the friction cone."
    )
    iterations: int = Field(default=100, ge=1, le=10_000, description="Newton iterations, at most.")
    tolerance: NonNegative = Field(default=1e-10, description="Where the solver stops early.")
    impratio: Positive = Field(default=1, description="Friction's impedance over the normal's.")
    noslip_iterations: int = Field(
        default=0, ge=0, le=10_000, description="Passes that remove the creep of soft contacts."
    )
    solref: tuple[float, float] | None = Field(
        default=None, description="Of contacts; MuJoCo's default is `[0.02, 1]`."
    )
    solimp: (
        tuple[_Impedance, _Impedance, NonNegative]
        | tuple[_Impedance, _Impedance, NonNegative, _Impedance, Annotated[float, Field(ge=1)]]
        | None
    ) = Field(default=None, description="Of contacts; MuJoCo's default is `[0.9, 0.95, 0.001]`.")

    @model_validator(mode="after")
    def _solref_of_one_sign(self) -> Self:
        if self.solref and not (min(self.solref) > 0 or max(self.solref) < 0):
            raise ValueError("both numbers of solref must be positive, or both negative")
        return self


class Load(Parameters):
    body: PrimPath = Field(description="The rigid body that is pushed.")
    force_n: Vec3 = Field(description="A constant world force at its centre of mass.")


class Ground(Parameters):
    friction: NonNegative = Field(description="The floor's coefficient.")
    slope_deg: float = Field(default=0, gt=-90, lt=90, description="Downhill is +X.")


class JointPose(Parameters):
    joint: str = Field(min_length=1, description="A glob on the paths of joints.")
    deg: float | None = Field(default=None, description="For the revolute joints that match.")
    m: float | None = Field(default=None, description="For the prismatic joints that match.")

    @model_validator(mode="after")
    def _one_position(self) -> Self:
        if (self.deg is None) == (self.m is None):
            raise ValueError("give either deg or m")
        return self

    @property
    def unit(self) -> str:
        return "deg" if self.m is None else "m"

    @property
    def position(self) -> float:
        """In radians or metres."""
        return math.radians(self.deg or 0) if self.m is None else self.m


class JointTarget(JointPose):
    at_s: NonNegative = Field(default=0, description="When the command is given.")


class ActuatorControl(Parameters):
    actuator: str = Field(min_length=1, description="A glob on the paths of `MjcActuator`s.")
    value: float = Field(description="The control, in the actuator's own terms.")
    at_s: NonNegative = Field(default=0, description="When the command is given.")


class Environment(Parameters):
    ground: Ground | None = Field(default=None, description="A floor beneath the lowest collider.")
    drop_height_m: NonNegative = Field(default=0, description="How far beneath it the floor lies.")
    gravity_m_s2: NonNegative = Field(
        default=STANDARD_GRAVITY_M_S2, description="Replaces the scene's gravity."
    )
    fix_base: bool = Field(default=False, description="Fix each floating root body to the world.")
    free_base: bool = Field(
        default=False, description="Leave out the joints that tie a body to the world."
    )
    pose: tuple[JointPose, ...] = Field(
        default=(), description="Where joints start, and what their drives then hold."
    )
    servo: bool = Field(
        default=False, description="Hold each motorised joint stiffly, within its authored effort."
    )
    targets: tuple[JointTarget, ...] = Field(default=(), description="Commands to drives.")
    controls: tuple[ActuatorControl, ...] = Field(default=(), description="Commands to actuators.")

    @model_validator(mode="after")
    def _a_drop_needs_a_floor(self) -> Self:
        if self.drop_height_m and self.ground is None:
            raise ValueError("drop_height_m needs a ground")
        return self


class RunSettings(Parameters):
    duration_s: Positive = Field(description="How long to simulate.")
    timesteps_s: tuple[Positive, ...] = Field(
        default=(0.001, 0.0005), min_length=1, max_length=16, description="Each is run and judged."
    )
    timeout_s: Positive | None = Field(default=None, description="Wall time for all of the runs.")
    loads: tuple[Load, ...] = Field(default=(), description="Constant forces on bodies.")
    ignore_schemas: tuple[str, ...] = Field(
        default=(), description="Globs of untranslated schemas or attributes to leave out."
    )
    environment: Environment | None = Field(
        default=None, description="The owner's floor, gravity, mounting and commands."
    )
    solver: Solver = Field(default_factory=Solver, description="MuJoCo's options.")

    @model_validator(mode="after")
    def _usable_timesteps(self) -> Self:
        if len(set(self.timesteps_s)) < len(self.timesteps_s):
            raise ValueError("timesteps_s lists a timestep twice")
        if max(self.timesteps_s) > self.duration_s:
            raise ValueError("timesteps_s holds a timestep longer than duration_s")
        owners = self.environment or Environment()
        times_s = [row.at_s for row in owners.targets] + [row.at_s for row in owners.controls]
        if max(times_s, default=0) >= self.duration_s:
            raise ValueError("a command's at_s must come before duration_s")
        return self

    def settings(self) -> "RunSettings":
        """Only the fields that decide the runs."""
        fields = {name: getattr(self, name) for name in RunSettings.model_fields}
        return RunSettings.model_construct(**fields)


def steps_in(span_s: float, timestep_s: float) -> int:
    """The fewest steps that cover a span. Summed time drifts, so windows are counted in steps."""
    return max(1, math.ceil(span_s / timestep_s - 1e-6))
