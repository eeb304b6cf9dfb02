"""The parameters of the check on a zone that must be kept clear."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from acceptance_pipeline.contract.parameters import (
    NonNegative,
    Parameters,
    PrimOrStage,
    PrimPath,
    PropertyName,
    Vec3,
    distinct,
)
from acceptance_pipeline.motion.parameters import Approximation, IgnoredBudget, Margin

DistinctPrims = Annotated[tuple[PrimPath, ...], Field(min_length=1), AfterValidator(distinct)]


class Tag(Parameters):
    attribute: PropertyName
    value: str | bool | float


class ZoneSelector(Parameters):
    """All the geometry beneath `root`, or that of its `paths`, `collection` or `tag`."""

    root: PrimOrStage = "/"
    exclude: tuple[PrimPath, ...] = ()
    max_subjects: int | None = Field(default=None, ge=1)
    paths: DistinctPrims | None = None
    collection: str | None = Field(
        default=None, pattern=r"^(/[^\W\d]\w*)+\.collection(:[^\W\d]\w*)+$"
    )
    tag: Tag | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(each is not None for each in (self.paths, self.collection, self.tag)) > 1:
            raise ValueError("give at most one of paths, collection and tag")
        return self


class ZoneParameters(Parameters):
    zone_min_m: Vec3 = Field(description="The lowest corner of the box, in world axes.")
    zone_max_m: Vec3 = Field(description="Its highest corner.")
    time_s: NonNegative = Field(description="The moment, in elapsed seconds.")
    obstacles: DistinctPrims | None = Field(
        default=None, description="Prims that stand for all geometry beneath them; else everything."
    )
    selector: ZoneSelector | None = Field(
        default=None,
        description="Or what lies beneath `root`, less `exclude`. One of `paths`, a `collection` "
        "such as `/World.collection:fixed`, or a `tag` of `{attribute, value}` narrows it.",
    )
    representation: Literal["surfaces", "closed-solids"] = Field(
        default="closed-solids", description="With `closed-solids`, a zone inside a part fails."
    )
    contact_policy: Literal["forbid", "allow"] = Field(
        default="forbid", description="Whether a part, such as the floor, may touch the box."
    )
    contact_tolerance_m: NonNegative = Field(
        default=0, description="Under `allow`, how far a part may reach in on any side."
    )
    numeric_margin_m: Margin = 1e-6
    approximation_m: Approximation = None
    max_triangle_pairs: IgnoredBudget = None

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if self.obstacles and self.selector:
            raise ValueError("give obstacles or selector, not both")
        if self.contact_tolerance_m and self.contact_policy != "allow":
            raise ValueError("contact_tolerance_m needs contact_policy: allow")
        sides = (high - low for low, high in zip(self.zone_min_m, self.zone_max_m, strict=True))
        if min(sides) <= 2 * self.contact_tolerance_m:
            raise ValueError(
                "the zone is empty: on each axis, zone_max_m must be above zone_min_m by more than "
                "twice contact_tolerance_m"
            )
        return self
