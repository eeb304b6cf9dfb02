"""The parameters of the checks that inspect a physical model."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from acceptance_pipeline.contract.parameters import (
    AttributePath,
    NonNegative,
    Parameters,
    PrimPath,
    RelativeFile,
)

Basis = Literal["assumed", "supplied", "measured"]


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


Range = Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ordered)]


class TotalMass(Parameters):
    total_kg: NonNegative = Field(description="What the rigid bodies weigh in all.")
    tolerance_kg: NonNegative = Field(description="The difference allowed.")


class Inertia(Parameters):
    body: PrimPath | None = Field(default=None, description="One rigid body; else all.")
    max_ratio: float = Field(
        default=20, ge=1, description="How many times more or less than a uniform solid's."
    )


class Colliders(Parameters):
    body: PrimPath | None = Field(default=None, description="One rigid body; else the whole scene.")
    max_overlap_m: NonNegative | None = Field(
        default=None, description="How deep in each other bodies that can collide may start."
    )
    max_phantom_m: NonNegative | None = Field(
        default=None, description="How far from what is drawn a collider's outer surface may lie."
    )
    max_uncovered_m: NonNegative | None = Field(
        default=None, description="How far outside the colliders anything may be drawn."
    )

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if {self.max_overlap_m, self.max_phantom_m, self.max_uncovered_m} == {None}:
            raise ValueError("give max_overlap_m, max_phantom_m or max_uncovered_m")
        return self


class Drives(Parameters):
    joint: PrimPath | None = Field(default=None, description="One joint; else all that move.")


class MatchesSource(Parameters):
    source: RelativeFile = Field(
        description="A URDF or MJCF with its meshes, beside the contract or else delivered."
    )
    tolerance: NonNegative = Field(
        default=0.01, description="The relative difference allowed in mass, inertia, range, effort."
    )
    tolerance_m: NonNegative = Field(
        default=0.001, description="The distance allowed in centres, joints and colliders."
    )

    def owner_files(self) -> tuple[str, ...]:
        return (self.source,)

    def files_named_in(self, contract_folder: Path) -> tuple[str, ...]:
        from acceptance_pipeline.intake.formats.robots.files import needed_for_physics

        return needed_for_physics(contract_folder, self.source)


class Sanity(Parameters):
    min_bodies: int = Field(default=1, ge=0, description="The fewest enabled rigid bodies.")
    require_authored: tuple[Literal["mass", "collider", "friction"], ...] = Field(
        default=(), description="What no body may leave out or leave to a default."
    )
    mass_range_kg: Range | None = Field(default=None, description="Of each body.")
    density_range_kg_m3: Range | None = Field(
        default=None, description="Each body's mass over the volume of its colliders."
    )
    size_range_m: Range | None = Field(default=None, description="The longest side of the whole.")
    max_collider_gap_m: NonNegative | None = Field(
        default=None, description="Between the bounds of a body's colliders and visible geometry."
    )
    joints_within_limits: bool = Field(
        default=True, description="Each joint must start assembled and within its limits."
    )
    exclude: str | tuple[str, ...] = Field(
        default=(), description="Globs on the paths of bodies, joints and shapes to leave out."
    )


class ProvenanceRow(Parameters):
    attribute: AttributePath = Field(description="Such as `/World/Steel.physics:staticFriction`.")
    value: bool | float | str | tuple[float, ...] = Field(description="As authored: stage units.")
    basis: Basis = Field(description="How the owner came by the value.")
    reference: str | None = Field(default=None, description="A report, data sheet or person.")


class Provenance(Parameters):
    parameters: tuple[ProvenanceRow, ...] = Field(min_length=1, description="The owner's values.")
    require: Literal["any"] | Basis = Field(
        default="any", description="The weakest basis that will do."
    )
