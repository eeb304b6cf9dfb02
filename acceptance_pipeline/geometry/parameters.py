"""The parameters of the geometry checks."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from acceptance_pipeline.contract.parameters import (
    Interval,
    NonNegative,
    Parameters,
    PrimOrStage,
    PrimPath,
    RelativeFile,
)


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


class ConnectedParameters(AssetParameters):
    max_gap_m: NonNegative = Field(description="The gap allowed between a shell and the next.")


class OverFrames(Parameters):
    interval_s: Interval | None = Field(
        default=None, description="From and to, in elapsed seconds; else the whole range."
    )


class PenetrationParameters(OverFrames):
    a: PrimPath | None = Field(default=None, description="One prim, with all drawn beneath it.")
    b: PrimPath | None = Field(default=None, description="The prim that it must stay out of.")
    root: PrimOrStage | None = Field(
        default=None, description="In place of `a` and `b`: every two shapes drawn beneath it."
    )
    ignore_pairs: tuple[tuple[str, str], ...] = Field(
        default=(), description="With `root`: pairs of globs on a shape's path or an ancestor's."
    )
    max_depth_m: NonNegative = Field(description="The depth allowed. Touching is no depth.")

    @model_validator(mode="after")
    def _has_a_pair_or_a_root(self) -> Self:
        is_pair = self.a and self.b and not (self.root or self.ignore_pairs)
        if not (is_pair or (self.root and not (self.a or self.b))):
            raise ValueError("give either a and b, or root with any ignore_pairs")
        return self


class PlantedParameters(OverFrames):
    path: PrimOrStage = Field(description="What walks or stands, with all drawn beneath it.")
    ground: PrimPath = Field(description="What it stands on. That may slope, move or deform.")
    max_slide_m: NonNegative = Field(description="How far a vertex may get from where it touched.")
    contact_m: NonNegative = Field(
        default=0.002, description="A vertex this near to the ground, or in it, touches it."
    )


class FramingParameters(OverFrames):
    subject: PrimOrStage = Field(description="A prim, with all that is drawn beneath it.")
    camera: PrimPath | None = Field(
        default=None, description="A camera, or a prim above one; else the scene's only camera."
    )
    margin: float = Field(
        default=0, ge=0, lt=0.5, description="The room to keep, as a share of width or height."
    )


class OnlyParameters(Parameters):
    baseline: RelativeFile = Field(description="The approved scene, beside the contract.")
    may_change: tuple[str, ...] | str = Field(
        description="Globs on the paths of prims that may differ, with all beneath them."
    )
    tolerance_m: NonNegative = Field(
        default=1e-6, description="A prim or a point that moves no further has not moved."
    )

    def owner_files(self) -> tuple[str, ...]:
        return (self.baseline,)

    def files_named_in(self, contract_folder: Path) -> tuple[str, ...]:
        from acceptance_pipeline.intake.owner_scene import owner_scene_files

        return owner_scene_files(contract_folder, self.baseline)
