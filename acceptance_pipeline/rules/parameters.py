"""The parameters of the rules, the material and texture checks, and the static measurements."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.parameters import (
    AttributePath,
    DistinctNames,
    FreeVec3,
    NonNegative,
    Parameters,
    Positive,
    PrimOrStage,
    PrimPath,
    Vec3,
)

Budget = Annotated[int, Field(gt=0)]
BOX_QUANTITIES = ("size_m", "center_m", "minimum_m", "maximum_m")


class Validators(Parameters):
    validators: DistinctNames = Field(
        min_length=1, max_length=128, description="Names in OpenUSD's validation registry"
    )
    warnings_as_failures: bool = Field(default=False, description="Whether a warning fails")


class NvidiaRules(Parameters):
    rules: DistinctNames = Field(
        min_length=1, max_length=128, description="Class names of NVIDIA's rules"
    )
    warnings_as_failures: bool = Field(default=False, description="Whether a warning fails")


class MaterialDelivery(Parameters):
    bindings: dict[PrimPath, PrimPath] = Field(
        min_length=1, max_length=256, description="Each prim, and the material that it must have"
    )
    purpose: Literal["", "allPurpose", "preview", "full"] = Field(
        description="The material purpose for which bindings are computed"
    )
    render_context: str = Field(description="Such as `mdl`; empty for the universal context")
    surface_shader_id: str = Field(
        description="The surface shader's id or sub-identifier; empty to accept any"
    )


class MaterialWiring(Parameters):
    path: PrimOrStage = Field(default="/", description="All that is drawn beneath this prim")


class ImageBudget(Parameters):
    max_pixels: Budget | None = Field(
        default=None, description="Pixels in an image; the limit `max_texture_pixels` if omitted"
    )
    max_bytes: Budget | None = Field(
        default=None, description="Bytes in an image; the limit `max_texture_bytes` if omitted"
    )


class TextureAudit(ImageBudget):
    skip_absent: bool = Field(
        default=False,
        description="Decode what is there, and leave the rest to `core.artifact`",
    )


class TextureImage(ImageBudget):
    asset_attribute: AttributePath = Field(description="The file input of a `UsdUVTexture`")


class Files(Parameters):
    runtime_libraries: Literal["unknown", "require_local"] = Field(
        default="unknown", description="Whether an absent MDL module is UNKNOWN or fails"
    )


class AuthoredMotion(Parameters):
    max_samples_per_prim: Budget | None = Field(
        default=None, description="Times for one prim; the limit `max_audit_samples` if omitted"
    )
    max_total_samples: Budget | None = Field(
        default=None, description="Times for all prims; the limit `max_audit_samples` if omitted"
    )


class Bounds(Parameters):
    path: PrimPath = Field(description="A Cube, Mesh, Cylinder or Sphere")
    time_code: float = Field(description="When to measure")
    tolerance_m: NonNegative = Field(description="Allowed on each axis")
    size_m: FreeVec3 | None = Field(default=None, description="Its sides; null frees an axis")
    center_m: FreeVec3 | None = Field(default=None, description="Its centre")
    minimum_m: FreeVec3 | None = Field(default=None, description="Its lowest corner")
    maximum_m: FreeVec3 | None = Field(default=None, description="Its highest corner")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        given = [name for name in BOX_QUANTITIES if getattr(self, name) is not None]
        if not given:
            raise ValueError(f"give at least one of {', '.join(BOX_QUANTITIES)}")
        for name in given:
            if all(value is None for value in getattr(self, name)):
                raise ValueError(f"{name} must give at least one axis")
        return self


class AxisGap(Parameters):
    a: PrimPath = Field(description="The shape on the low side")
    b: PrimPath = Field(description="The shape on the high side")
    axis: Literal["x", "y", "z"] = Field(description="The world axis")
    time_code: float = Field(description="When to measure")
    minimum_m: NonNegative = Field(description="The least gap")
    tolerance_m: NonNegative = Field(description="Allowed below the minimum")


class Children(Parameters):
    parent: PrimPath = Field(description="The prim whose direct children are counted")
    type: str = Field(description="Their exact type, such as `Mesh`")
    count: int = Field(ge=0, description="How many there must be")


MetadataKey = Literal[
    "upAxis", "metersPerUnit", "startTimeCode", "endTimeCode", "timeCodesPerSecond"
]


class Metadata(Parameters):
    values: dict[MetadataKey, str | float] = Field(
        min_length=1, description="What the root layer must author"
    )
    tolerance: NonNegative = Field(description="Allowed on each number")

    @model_validator(mode="after")
    def _typed_as_in_usd(self) -> Self:
        for key, value in self.values.items():
            if key == "upAxis" and value not in ("Y", "Z"):
                raise ValueError("values.upAxis must be Y or Z")
            if key != "upAxis" and isinstance(value, str):
                raise ValueError(f"values.{key} must be a number")
        return self


class AttributeValue(Parameters):
    attribute: AttributePath = Field(description="The attribute to read")
    expected: str | bool | float | Vec3 = Field(description="The value that it must have")
    time_code: float = Field(description="When to read it")
    tolerance: NonNegative = Field(description="Allowed on each component, after scaling")
    unit_scale: Positive = Field(default=1, description="Multiplies the authored value")
    expected_encoding: Literal["raw", "srgb", "linear_rgb"] = Field(
        default="raw", description="With `srgb`, the expected colour is made linear first"
    )

    @model_validator(mode="after")
    def _colour_in_range(self) -> Self:
        colour = self.expected
        is_colour = isinstance(colour, tuple) and all(0 <= channel <= 1 for channel in colour)
        if self.expected_encoding != "raw" and not is_colour:
            raise ValueError("expected must be a colour: three values from 0 to 1")
        return self


class LayerMetadata(Parameters):
    meters_per_unit: Positive = Field(description="The `metersPerUnit` of every layer, exactly")
    up_axis: Literal["Y", "Z"] = Field(description="The `upAxis` of every layer")
    require_authored_on_every_layer: bool = Field(
        description="Whether a layer that leaves one out fails, or is UNKNOWN"
    )


class LayerDependencies(Parameters):
    pass
