"""A texture and its reference as 8-bit pixels of one size, each with an alpha channel."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from pxr import Sdf

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.documents import read_bytes
from acceptance_pipeline.contract.errors import DefectError, ErrorType, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.rules.asset_files import files_named_by, suffix_of
from acceptance_pipeline.rules.images import (
    DAMAGE,
    read_image,
    require_few_pixels,
    without_pillows_pixel_cap,
)
from acceptance_pipeline.rules.parameters import ImageBudget
from acceptance_pipeline.rules.supplied.sources import ReferenceImage
from acceptance_pipeline.rules.textures import value_source

Bytes = NDArray[np.uint8]
CHANNELS = ("red", "green", "blue", "alpha")
_EIGHT_BIT_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")
# Where a PNG gives its bits a channel. Pillow opens 16 of them as 8, and does not say so.
_PNG_DEPTH = 24


@dataclass(frozen=True)
class Pixels:
    """`rgba` has a row for each line from the top. `profile` is an embedded ICC profile."""

    name: str
    rgba: Bytes
    profile: bytes | None

    @property
    def size(self) -> str:
        return f"{self.rgba.shape[1]} × {self.rgba.shape[0]} pixels"


@dataclass(frozen=True)
class Decoder:
    """An image that does not decode raises `error_type`."""

    context: CheckContext
    error_type: ErrorType
    follows_exif: bool = False

    def texture(self, attribute_path: str) -> Pixels:
        name = _texture_file(self.context, attribute_path)
        try:
            content = read_image(self.context, name, ImageBudget())
        except DefectError as error:
            raise self.error_type(error.code, error.reason) from error
        return self._decode(content, name)

    def reference(self, reference: ReferenceImage) -> Pixels:
        most = self.context.limits.max_texture_bytes
        content = read_bytes(reference.path, most, MissingEvidenceError, "max_texture_bytes")
        return self._decode(content, reference.name)

    def _decode(self, content: bytes, name: str) -> Pixels:
        try:
            with without_pillows_pixel_cap(), Image.open(io.BytesIO(content)) as image:
                is_deep = image.format == "PNG" and content[_PNG_DEPTH] > 8
                is_still = image.format in ("PNG", "JPEG") and getattr(image, "n_frames", 1) == 1
                if is_deep or not is_still or image.mode not in _EIGHT_BIT_MODES:
                    raise _unsupported(name)
                require_few_pixels(self.context, name, image.width * image.height, ImageBudget())
                # Only this reads a PNG's checksums, and the image must be opened anew after it.
                image.verify()
                with Image.open(io.BytesIO(content)) as reopened:
                    if self.follows_exif:
                        ImageOps.exif_transpose(reopened, in_place=True)
                    rgba = np.asarray(reopened.convert("RGBA"))
                    return Pixels(name, rgba, reopened.info.get("icc_profile"))
        except UnidentifiedImageError as error:
            if suffix_of(name) not in ("png", "jpg", "jpeg"):
                raise _unsupported(name) from error
            raise self.error_type(
                "image_damaged", f"{name} is not an image. Export it anew."
            ) from error
        except DAMAGE as error:
            reason = f"{name} does not decode: {error}. Export it anew."
            raise self.error_type("image_damaged", reason) from error


def require_same_size(texture: Pixels, reference: Pixels) -> None:
    if texture.rgba.shape != reference.rgba.shape:
        finding = f"{texture.name} has {texture.size}, and {reference.name} has {reference.size}."
        fault = Fault(texture.name, finding, f"Export {texture.name} with {reference.size}.")
        raise DefectError("size_differs", finding, [fault])


def _texture_file(context: CheckContext, name: str) -> str:
    """The one file that a renderer would take from the attribute."""
    path = Sdf.Path(name)
    attribute = context.scene.prim(str(path.GetPrimPath())).GetAttribute(path.name)
    if not attribute:
        raise DefectError("attribute_absent", f"{name} is not in the scene.")
    if attribute.GetTypeName() != Sdf.ValueTypeNames.Asset:
        raise DefectError("attribute_mistyped", f"{name} is {attribute.GetTypeName()}, not asset.")
    files = files_named_by(context, value_source(attribute, context))
    if not files:
        raise MissingEvidenceError("asset_empty", f"{name} names no file. Author one.")
    if files[0].is_lacking or not files[0].present:
        raise MissingEvidenceError("file_absent", files[0].describe_absence())
    if len(files) > 1:
        reason = f"{name} names {len(files):,} tiles, and there is one reference. Supply one image."
        raise MissingEvidenceError("texture_unsupported", reason)
    return files[0].path


def _unsupported(name: str) -> MissingEvidenceError:
    reason = f"{name} was not compared. Supply an 8-bit RGB or grey PNG or JPEG of one frame."
    return MissingEvidenceError("image_unsupported", reason)
