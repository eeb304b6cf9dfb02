"""The parameters of the checks against reference images and receipts."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.model import Text
from acceptance_pipeline.contract.parameters import (
    AttributePath,
    NonNegative,
    Parameters,
    Positive,
    RelativeFile,
    Sha256,
    distinct,
)

ColourSpace = Literal["srgb", "linear-rgb8", "embedded-icc"]
Provider = Literal["simready", "physx", "other"]
TestStatus = Literal["PASS", "FAIL", "UNKNOWN", "ERROR", "SKIPPED"]
Side = Annotated[int, Field(ge=1, le=16_384)]
ReceiptFile = Annotated[RelativeFile, Field(description="The receipt, a JSON file in the delivery")]


class ImageComparison(Parameters):
    asset_attribute: AttributePath = Field(description="The attribute that names the texture")
    reference_image: RelativeFile = Field(
        description="A PNG or JPEG beside the contract, or else in the delivery"
    )
    reference_sha256: Sha256 | None = Field(
        default=None, description="Pins the reference. One that lies in the delivery needs this"
    )

    def owner_files(self) -> tuple[str, ...]:
        return (self.reference_image,)


class Rectangle(Parameters):
    """In pixels from the top left."""

    x: int = Field(ge=0)
    y: int = Field(ge=0)
    width: int = Field(ge=1)
    height: int = Field(ge=1)


Rectangles = Annotated[tuple[Rectangle, ...], Field(min_length=1, max_length=64)]


class ImagePixels(ImageComparison):
    max_channel_error: int = Field(ge=0, le=255, description="Allowed on any stored value, of 255")
    max_mean_channel_error: float | None = Field(
        default=None, ge=0, le=255, description="Allowed on each channel's mean error"
    )
    regions: Rectangles | None = Field(
        default=None, description="The pixels to compare, from the top left; else all"
    )
    excluded_regions: Rectangles | None = Field(default=None, description="Pixels to leave out")
    mask_image: RelativeFile | None = Field(
        default=None, description="Black and white, found as the reference is. White is compared"
    )
    mask_sha256: Sha256 | None = Field(default=None, description="Pins the mask likewise")

    def owner_files(self) -> tuple[str, ...]:
        return (self.reference_image, *([self.mask_image] if self.mask_image else []))


class Appearance(ImageComparison):
    actual_space: ColourSpace = Field(description="How the texture's values are encoded")
    reference_space: ColourSpace = Field(description="How the reference's values are encoded")
    orientation: Literal["stored", "exif"] = Field(
        description="With `exif`, each image is first turned as its EXIF tag says"
    )
    max_linear_channel_error: float = Field(
        ge=0, le=1, description="Allowed on any channel of any pixel, in linear sRGB"
    )


class System(Parameters):
    """A program, and a hash that stands for the machine and the settings that it ran with."""

    name: Text
    version: Text
    environment_sha256: Sha256


class Verification(Parameters):
    """The owner's word that a receipt is true. `basis` says how they know."""

    receipt_sha256: Sha256
    basis: Text


class ViewerPerformance(Parameters):
    receipt: ReceiptFile
    viewer: System = Field(description="The viewer that must have been timed")
    resolution: tuple[Side, Side] = Field(description="Its width and height, in pixels")
    camera_path_sha256: Sha256 = Field(description="The hash of the camera path that it flew")
    min_frames: int = Field(ge=1, le=100_000, description="The fewest frames that count")
    min_warmup_seconds: NonNegative = Field(description="The least time before the first of them")
    minimum_median_fps: Positive = Field(description="The least rate at the median frame time")
    maximum_p95_frame_seconds: Positive = Field(
        description="The time within which 95% of the frames must be drawn"
    )
    verification: Verification | None = Field(
        default=None, description="Pins a receipt that the owner trusts; else it is UNKNOWN"
    )


class EngineTest(Parameters):
    id: Text
    phase: Literal["profile", "runtime"]

    @property
    def name(self) -> str:
        return f"{self.id} ({self.phase})"


class StatusMapping(EngineTest):
    """Where the engine's own report gives a test's result, and what each of its words means."""

    status_pointer: str = Field(pattern=r"^(/([^/~]|~[01])*)*$")
    status_mapping: dict[str, TestStatus] = Field(min_length=1)


class EngineVerification(Verification):
    native_report: RelativeFile
    tests: tuple[StatusMapping, ...] = Field(max_length=256)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        distinct(tuple(test.name for test in self.tests))
        return self


class EngineTests(Parameters):
    receipt: ReceiptFile
    engine: System = Field(description="The engine that must have run the tests")
    provider: Provider = Field(description="Whose tests they are")
    profile_id: Text = Field(description="The name of the set of tests")
    profile_sha256: Sha256 = Field(description="The hash of that set's definition")
    required_tests: tuple[EngineTest, ...] = Field(
        min_length=1, max_length=256, description="The tests that must pass"
    )
    verification: EngineVerification | None = Field(
        default=None,
        description="Pins a receipt that the owner trusts, and says where the engine's own report "
        "gives each result; else it is UNKNOWN",
    )

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        distinct(tuple(test.name for test in self.required_tests))
        return self
