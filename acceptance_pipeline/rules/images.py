"""Decodes one delivered image, within a budget."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, UnidentifiedImageError
from pxr import Ar

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError, ToolError
from acceptance_pipeline.intake.admission import LFS_POINTER, describe_lfs_pointer
from acceptance_pipeline.rules.asset_files import suffix_of
from acceptance_pipeline.rules.parameters import ImageBudget

UNDECODED_SUFFIXES = (
    *("gif", "webp", "bmp", "tif", "tiff", "exr"),
    *("hdr", "dds", "ktx", "ktx2", "tga"),
)
DECODED_SUFFIXES = ("png", "jpg", "jpeg")
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError)


def decode(context: CheckContext, path: str, budget: ImageBudget) -> tuple[int, int]:
    """The width and height of an admitted file, once all its pixels have been decoded."""
    if suffix_of(path) in UNDECODED_SUFFIXES:
        raise _unsupported(path)
    content = _read(context, path, budget)
    if content.startswith(LFS_POINTER):
        raise DefectError("lfs_pointer", describe_lfs_pointer(path))
    try:
        with _without_pillows_pixel_cap(), Image.open(io.BytesIO(content)) as image:
            if image.format not in ("PNG", "JPEG") or getattr(image, "n_frames", 1) != 1:
                raise _unsupported(path)
            most_pixels = budget.max_pixels or context.limits.max_texture_pixels
            name = "max_pixels" if budget.max_pixels else "the limit max_texture_pixels"
            _require_within(path, image.width * image.height, "pixels", most_pixels, name)
            # Only this reads a PNG's checksums, and the image must be opened anew after it.
            image.verify()
            with Image.open(io.BytesIO(content)) as reopened:
                reopened.load()
            return image.size
    except UnidentifiedImageError as error:
        raise DefectError("image_damaged", f"{path} is not an image.") from error
    except _DAMAGE as error:
        raise DefectError("image_damaged", f"{path} does not decode: {error}.") from error


def _read(context: CheckContext, path: str, budget: ImageBudget) -> bytes:
    """Through OpenUSD, which reads a member of a package as it does a plain file."""
    asset = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(f"{context.folder}/{path}"))
    if not asset:
        raise ToolError("file_unreadable", f"OpenUSD could not open {path}.")
    with asset:
        size = asset.GetSize()
        most_bytes = budget.max_bytes or context.limits.max_texture_bytes
        name = "max_bytes" if budget.max_bytes else "the limit max_texture_bytes"
        _require_within(path, size, "bytes", most_bytes, name)
        if not size:
            raise DefectError("image_damaged", f"{path} is empty.")
        return bytes(asset.Read(size, 0))


def _require_within(path: str, amount: int, unit: str, most: int, name: str) -> None:
    if amount > most:
        reason = f"{path} was not decoded: it has {amount:,} {unit}, and {name} is {most:,}."
        raise MissingEvidenceError("limit_exceeded", reason)


def _unsupported(path: str) -> MissingEvidenceError:
    reason = f"{path} was not decoded. Supply it as a PNG or JPEG of one frame."
    return MissingEvidenceError("image_unsupported", reason)


@contextmanager
def _without_pillows_pixel_cap() -> Iterator[None]:
    """Our own budget applies instead. Pillow's would refuse a 16K texture."""
    cap, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = cap
