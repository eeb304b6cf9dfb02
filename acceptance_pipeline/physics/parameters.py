"""The parameters of each physics check."""

from typing import Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.parameters import (
    Direction,
    NonNegative,
    Parameters,
    Positive,
    PrimPath,
    RelativeFile,
    Sha256,
    Vec3,
)
from acceptance_pipeline.contract.waypoints import PathParameters
from acceptance_pipeline.physics.settings import RunSettings


class BodyParameters(RunSettings):
    body: PrimPath = Field(description="The rigid body that is judged.")


class JointParameters(RunSettings):
    joint: PrimPath = Field(description="The revolute or prismatic joint that is judged.")


class Displacement(BodyParameters):
    max_m: NonNegative = Field(description="The furthest that its origin may get from its start.")
    direction: Direction | None = Field(default=None, description="Measure only along this.")


class FinalPosition(BodyParameters):
    world_m: Vec3 = Field(description="Where its origin must end.")
    tolerance_m: NonNegative = Field(description="The distance allowed from there.")


class Settles(BodyParameters):
    window_s: Positive = Field(description="The last part of the run, which is judged.")
    max_drift_m: NonNegative = Field(description="The movement allowed within the window.")

    @model_validator(mode="after")
    def _window_within_the_run(self) -> Self:
        if self.window_s > self.duration_s:
            raise ValueError("window_s cannot be longer than duration_s")
        return self


class Rests(Settles):
    max_sink_m: NonNegative = Field(
        description="How far below or above the floor its lowest visible point may be."
    )
    max_tilt_deg: NonNegative | None = Field(
        default=None, description="How far it may lean from the way it was delivered."
    )

    @model_validator(mode="after")
    def _has_a_floor(self) -> Self:
        if self.environment is None or self.environment.ground is None:
            raise ValueError("environment.ground is missing: it is the floor to rest on")
        return self


class Tracking(PathParameters, BodyParameters):
    local_point: Vec3 = Field(default=(0, 0, 0), description="On the body, in stage units.")
    tolerance_m: NonNegative = Field(description="The distance allowed from the path.")


class JointFinal(JointParameters):
    expected_deg: float | None = Field(default=None, description="Where a revolute joint ends.")
    tolerance_deg: NonNegative | None = Field(default=None, description="With `expected_deg`.")
    expected_m: float | None = Field(default=None, description="Where a prismatic joint ends.")
    tolerance_m: NonNegative | None = Field(default=None, description="With `expected_m`.")

    @model_validator(mode="after")
    def _one_whole_pair(self) -> Self:
        angular = [value is not None for value in (self.expected_deg, self.tolerance_deg)]
        linear = [value is not None for value in (self.expected_m, self.tolerance_m)]
        if sorted([sum(angular), sum(linear)]) != [0, 2]:
            raise ValueError("give expected_deg with tolerance_deg, or expected_m with tolerance_m")
        return self


class Stroke(JointParameters):
    min_travel_deg: Positive | None = Field(default=None, description="For a revolute joint.")
    min_travel_m: Positive | None = Field(default=None, description="For a prismatic joint.")

    @model_validator(mode="after")
    def _has_a_minimum(self) -> Self:
        if self.min_travel_deg is None and self.min_travel_m is None:
            raise ValueError("give min_travel_deg or min_travel_m")
        return self


class JointSweep(JointParameters):
    range_fraction: float = Field(
        default=0.9, gt=0, le=1, description="The middle share of the range that is swept."
    )
    tolerance_deg: NonNegative | None = Field(
        default=None, description="Shortfall allowed; else 2° or 5% of the sweep, if less."
    )
    tolerance_m: NonNegative | None = Field(
        default=None, description="Shortfall allowed; else 5 mm or 5% of the sweep, if less."
    )
    max_effort: Positive | None = Field(
        default=None,
        description="N or N·m for a passive joint; else three times what its own load needs.",
    )


class HoldsPose(RunSettings):
    max_m: NonNegative = Field(description="The furthest that any point may get from its start.")


class StepResponse(JointParameters):
    step_deg: float | None = Field(default=None, description="For a revolute joint.")
    step_m: float | None = Field(default=None, description="For a prismatic joint.")
    max_overshoot: NonNegative = Field(description="As a share of the step, such as 0.1.")
    settle_s: NonNegative = Field(description="From then on it must be within 5% of the step.")

    @model_validator(mode="after")
    def _a_step_within_the_run(self) -> Self:
        steps = [step for step in (self.step_deg, self.step_m) if step is not None]
        if not (steps and all(steps)):
            raise ValueError("give a step_deg or a step_m that is not 0")
        if self.settle_s >= self.duration_s:
            raise ValueError("settle_s must come before duration_s")
        return self


class GrippedBox(Parameters):
    size_m: tuple[Positive, Positive, Positive] = Field(description="Along the world's axes.")
    mass_kg: Positive = Field(description="Spread evenly.")
    friction: NonNegative = Field(description="Its coefficient.")
    world_m: Vec3 = Field(description="Where its centre is held for the first half of the run.")


class Grips(RunSettings):
    object: GrippedBox = Field(description="The owner's box.")
    max_slip_m: NonNegative = Field(description="How far its centre may move once it is let go.")


class Graspable(RunSettings):
    duration_s: Positive = Field(default=3, description="Of each grasp; at least 2 s are run.")
    max_opening_m: Positive = Field(default=0.08, description="How far the jaws open.")
    force_n: Positive = Field(default=40, description="With which each jaw presses.")
    friction: NonNegative = Field(default=1, description="Of the jaws' pads.")
    max_slip_m: NonNegative = Field(default=0.01, description="How far it may move in the jaws.")


class TraceTracking(PathParameters):
    receipt: RelativeFile = Field(description="The delivered JSON file that describes the run.")
    tolerance_m: NonNegative = Field(description="The distance allowed from the path.")
    receipt_sha256: Sha256 | None = Field(
        default=None, description="The hash of the one receipt that the owner vouches for."
    )
    trust_supplied: bool = Field(default=False, description="Take the producer's word for it.")


class Incline(Parameters):
    dt_s: float = Field(ge=0.0001, le=0.01, description="The timestep.")
    duration_s: float = Field(ge=0.01, le=2, description="How long to simulate.")
    timeout_s: float = Field(ge=0.001, le=60, description="Wall time for the run.")
    maximum_displacement_m: NonNegative = Field(description="Along the slope, at any step.")
    require_measured_parameters: bool = Field(description="If true, the answer is UNKNOWN.")

    @model_validator(mode="after")
    def _whole_steps(self) -> Self:
        steps = self.duration_s / self.dt_s
        if abs(steps - round(steps)) > 1e-6 or round(steps) > 10_000:
            raise ValueError("duration_s must be a whole number of steps of dt_s, 10,000 at most")
        return self
