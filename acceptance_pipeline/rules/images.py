"""Decodes one delivered image, within a budget."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image, UnidentifiedImageError
from pxr import Ar

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError, ToolError
from acceptance_pipeline.intake.admission import LFS_POINTER, describe_lfs_pointer
from acceptance_pipeline.rules.asset_files import suffix_of
from acceptance_pipeline.rules.parameters import ImageBudget

_STUDIO_SUFFIXES = ("exr", "tif", "tiff", "tx", "webp", "hdr", "tga", "bmp", "dds")
_UNDECODED_SUFFIXES = ("gif", "ktx", "ktx2", "avif")
DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError)


def decode(context: CheckContext, path: str, budget: ImageBudget) -> tuple[int, int]:
    """The width and height of an admitted file, once all its pixels have been decoded."""
    if suffix_of(path) not in _STUDIO_SUFFIXES:
        return decode_png_or_jpeg(context, path, budget)
    # OpenImageIO reads only files, and a member of a package is none.
    with tempfile.NamedTemporaryFile(prefix="acceptance-", suffix=f".{suffix_of(path)}") as file:
        file.write(read_image(context, path, budget))
        file.flush()
        return _decode_every_level(context, file.name, path, budget)


def decode_png_or_jpeg(context: CheckContext, path: str, budget: ImageBudget) -> tuple[int, int]:
    if suffix_of(path) in _STUDIO_SUFFIXES + _UNDECODED_SUFFIXES:
        raise _unsupported(path)
    content = read_image(context, path, budget)
    try:
        with without_pillows_pixel_cap(), Image.open(io.BytesIO(content)) as image:
            if image.format not in ("PNG", "JPEG") or getattr(image, "n_frames", 1) != 1:
                raise _unsupported(path)
            require_few_pixels(context, path, image.width * image.height, budget)
            # Only this reads a PNG's checksums, and the image must be opened anew after it.
            image.verify()
            with Image.open(io.BytesIO(content)) as reopened:
                reopened.load()
            return image.size
    except UnidentifiedImageError as error:
        raise DefectError("image_damaged", f"{path} is not an image.") from error
    except DAMAGE as error:
        raise DefectError("image_damaged", f"{path} does not decode: {error}.") from error


def _decode_every_level(
    context: CheckContext, file: str, path: str, budget: ImageBudget
) -> tuple[int, int]:
    import OpenImageIO

    def damaged(message: str) -> DefectError:
        detail = message.replace(file, path).strip().partition("\n")[0].rstrip(".")
        return DefectError("image_damaged", f"{path} does not decode: {detail:.200}.")

    image: Any = OpenImageIO.ImageInput.open(file)
    if not image:
        raise damaged(OpenImageIO.geterror())
    try:
        size = image.spec().width, image.spec().height
        pixels = 0
        for part, level in _levels(image):
            spec = image.spec()
            # A pyramid's smaller levels add a third at most, and are not counted.
            pixels += 0 if level else spec.image_pixels()
            require_few_pixels(context, path, pixels, budget)
            if spec.deep:
                raise _unsupported(path)
            if image.read_image(part, level, 0, spec.nchannels, OpenImageIO.UNKNOWN) is None:
                raise damaged(image.geterror())
        return size
    finally:
        image.geterror()  # One that is left unread is printed.
        image.close()


def _levels(image: Any) -> Iterator[tuple[int, int]]:
    """Moves an `ImageInput` to each level of each of its parts."""
    part = 0
    while image.seek_subimage(part, 0):
        level = 0
        while image.seek_subimage(part, level):
            yield part, level
            level += 1
        part += 1


def read_image(context: CheckContext, path: str, budget: ImageBudget) -> bytes:
    """Through OpenUSD, which reads a member of a package as it does a plain file."""
    asset = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(f"{context.scene.folder}/{path}"))
    if not asset:
        raise ToolError("file_unreadable", f"OpenUSD could not open {path}.")
    with asset:
        size = asset.GetSize()
        most_bytes = budget.max_bytes or context.limits.max_texture_bytes
        name = "max_bytes" if budget.max_bytes else "the limit max_texture_bytes"
        _require_within(path, size, "bytes", most_bytes, name)
        if not size:
            raise DefectError("image_damaged", f"{path} is empty.")
        content = bytes(asset.Read(size, 0))
    if content.startswith(LFS_POINTER):
        raise DefectError("lfs_pointer", describe_lfs_pointer(path))
    return content


def require_few_pixels(context: CheckContext, path: str, pixels: int, budget: ImageBudget) -> None:
    most = budget.max_pixels or context.limits.max_texture_pixels
    name = "max_pixels" if budget.max_pixels else "the limit max_texture_pixels"
    _require_within(path, pixels, "pixels", most, name)


def _require_within(path: str, amount: int, unit: str, most: int, name: str) -> None:
    if amount > most:
        reason = f"{path} was not decoded: it has {amount:,} {unit}, and {name} is {most:,}."
        raise MissingEvidenceError("limit_exceeded", reason)


def _unsupported(path: str) -> MissingEvidenceError:
    reason = f"{path} was not decoded. Supply it as a PNG or JPEG of one frame."
    return MissingEvidenceError("image_unsupported", reason)


@contextmanager
def without_pillows_pixel_cap() -> Iterator[None]:
    """Our own budget applies instead. Pillow's would refuse a 16K texture."""
    cap, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = cap
