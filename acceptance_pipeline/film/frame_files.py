"""Reads one picture of a sequence with OpenImageIO, as a display would show it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.film.streams import Size
from acceptance_pipeline.intake.admission import LFS_POINTER

# OpenImageIO's names of the formats, and ffmpeg's.
DEMUXERS = {"png": "png_pipe", "jpeg": "jpeg_pipe", "tiff": "tiff_pipe", "openexr": "exr_pipe"}
_BEAUTY_LAYERS = ("", "rgba", "composite", "combined", "beauty", "finalimage")


@dataclass(frozen=True)
class FrameHeader:
    """`storage` tells apart frames of other depths or channels."""

    size: Size
    pixel_aspect: float
    file_format: str
    storage: str


def read_header(path: Path) -> FrameHeader:
    """A `DefectError`'s reason completes the sentence "The frame …", here and below."""
    with _opened(path) as image:
        spec = image.spec()
        is_exr = image.format_name() == "openexr"
        return FrameHeader(
            (spec.full_width, spec.full_height) if is_exr else (spec.width, spec.height),
            spec.get_float_attribute("PixelAspectRatio", 1) if is_exr else 1,
            image.format_name(),
            f"{spec.format} {spec.nchannels}",
        )


def read_frame(path: Path, most_pixels: int) -> tuple[NDArray[np.uint8], list[NDArray[Any]]]:
    """Its colour in sRGB over black, and every stored value of each of its parts."""
    import OpenImageIO

    specs: list[Any] = []
    parts: list[NDArray[Any]] = []
    with _opened(path) as image:
        is_exr = image.format_name() == "openexr"
        while (is_exr or not parts) and image.seek_subimage(len(parts), 0):
            spec = OpenImageIO.ImageSpec(image.spec())
            specs.append(spec)
            if spec.deep or sum(one.image_pixels() for one in specs) > most_pixels:
                reason = f"{path.name} holds deep pixels, or more than max_texture_pixels."
                raise MissingEvidenceError("frame_unsupported", reason)
            values = image.read_image(len(parts), 0, 0, spec.nchannels, spec.format)
            if values is None or image.has_error:
                raise DefectError("film_damaged", "does not decode")
            parts.append(values)
    if count := sum(int(np.isnan(one).any(axis=-1).sum()) for one in parts if _is_float(one)):
        raise DefectError("film_damaged", f"has a NaN in {count:,} of its pixels")
    part, channels = _beauty([spec.channelnames for spec in specs])
    colour = parts[part][..., channels]
    if is_exr and np.isinf(colour).any():
        raise DefectError("film_damaged", "has pixels of infinite brightness")
    rgb = _displayed(colour)
    return (_in_display_window(rgb, specs[part], specs[0]) if is_exr else rgb), parts


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import OpenImageIO

    with path.open("rb") as file:
        head = file.read(len(LFS_POINTER))
    if not head or head == LFS_POINTER:
        raise DefectError("film_damaged", "is a Git LFS pointer" if head else "is an empty file")
    hints = OpenImageIO.ImageSpec()
    hints.attribute("oiio:strict", 1)
    image: Any = OpenImageIO.ImageInput.open(str(path), hints)
    if not image:
        OpenImageIO.geterror()  # One that is left unread is printed.
        raise DefectError("film_damaged", "does not decode")
    try:
        if image.format_name() not in DEMUXERS:
            raise DefectError("film_damaged", "is no PNG, JPEG, TIFF or EXR")
        yield image
    finally:
        image.geterror()
        image.close()


def _is_float(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f"


def _beauty(names_by_part: Sequence[Sequence[str]]) -> tuple[int, list[int]]:
    """The part and the channels of the finished picture, among a render's passes."""
    layers = []
    for part, names in enumerate(names_by_part):
        lowered = [name.lower() for name in names]
        for name in lowered:
            layer, dot, channel = name.rpartition(".")
            colours = {"r": "rgb", "red": ("red", "green", "blue")}.get(channel, ())
            wanted = [layer + dot + colour for colour in colours]
            if wanted and set(wanted) <= set(lowered):
                is_pass = layer.rpartition(".")[2] not in _BEAUTY_LAYERS
                layers.append((is_pass, part, [lowered.index(one) for one in wanted]))
    return min(layers)[1:] if layers else (0, [0, 0, 0])


def _displayed(colour: NDArray[Any]) -> NDArray[np.uint8]:
    """Whole numbers are taken to be encoded for display already, and floats to be linear light."""
    if _is_float(colour):
        halves = colour if colour.dtype == np.float16 else colour.clip(0, 1).astype(np.float16)
        return np.asarray(_srgb_of_halves()[halves.view(np.uint16)])
    top_byte: NDArray[np.uint8] = (colour >> 8 * (colour.itemsize - 1)).astype(np.uint8)
    return top_byte


@cache
def _srgb_of_halves() -> NDArray[np.uint8]:
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    linear = np.nan_to_num(halves).astype(np.float64).clip(0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.round(255 * encoded), np.uint8)


def _in_display_window(rgb: NDArray[np.uint8], spec: Any, first: Any) -> NDArray[np.uint8]:
    """An EXR may store less than its frame, or more."""
    size = (first.full_width, first.full_height)
    corner = (spec.x - first.full_x, spec.y - first.full_y)
    if corner == (0, 0) and (spec.width, spec.height) == size:
        return rgb
    from PIL import Image

    frame = Image.new("RGB", size)
    frame.paste(Image.fromarray(rgb), corner)
    return np.asarray(frame)
