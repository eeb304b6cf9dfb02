"""The parameters of the geometry checks."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from acceptance_pipeline.contract.parameters import NonNegative, Parameters, PrimOrStage


def _in_order(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the least must come before the most")
    return bounds


LengthRange = Annotated[tuple[NonNegative, NonNegative], AfterValidator(_in_order)]
Count = Annotated[int, Field(ge=0)]


class AssetParameters(Parameters):
    path: PrimOrStage = Field(
        default="/", description="A prim, which stands for all that is drawn beneath it."
    )

    def _require_one_of(self, *names: str) -> Self:
        if all(getattr(self, name) is None for name in names):
            raise ValueError(f"give at least one of {', '.join(names)}")
        return self


class SizeParameters(AssetParameters):
    height_m: LengthRange | None = Field(
        default=None, description="The least and most height, along the up axis."
    )
    longest_m: LengthRange | None = Field(
        default=None, description="The least and most length of the longest side."
    )
    time_s: NonNegative = Field(default=0, description="The moment, in elapsed seconds.")

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        return self._require_one_of("height_m", "longest_m")


class BudgetParameters(AssetParameters):
    max_triangles: Count | None = Field(
        default=None, description="Before subdivision, counted once for each instance."
    )
    max_materials: Count | None = Field(default=None, description="Distinct bound materials.")
    max_texture_px: Count | None = Field(
        default=None, description="The longest side of any texture of those materials."
    )
    max_bytes: Count | None = Field(
        default=None, description="All delivered files together, whatever the `path`."
    )

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        return self._require_one_of("max_triangles", "max_materials", "max_texture_px", "max_bytes")


class MeshesParameters(AssetParameters):
    closed: bool = Field(default=False, description="Whether a hole in a mesh is a fault.")


class GroundedParameters(AssetParameters):
    tolerance_m: NonNegative = Field(description="The distance allowed, above or below.")
