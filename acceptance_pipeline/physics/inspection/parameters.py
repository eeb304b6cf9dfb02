"""The parameters of the checks that inspect a physical model."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from acceptance_pipeline.contract.parameters import AttributePath, NonNegative, Parameters

Basis = Literal["assumed", "supplied", "measured"]


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


Range = Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ordered)]


class TotalMass(Parameters):
    total_kg: NonNegative = Field(description="What the rigid bodies weigh in all.")
    tolerance_kg: NonNegative = Field(description="The difference allowed.")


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
