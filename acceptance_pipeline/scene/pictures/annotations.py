"""What is drawn over a picture: the place of a fault, a title, the axes and a scale."""

import math
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pictures.camera import Camera
from acceptance_pipeline.scene.pictures.raster import BACKGROUND

_INK, _MUTED, _EXPECTED = "#1a2230", "#5b6575", "#17733b"
_AXIS_COLOURS = ("#c0392b", "#2e8b45", "#2563c9")
# Behind the axes and the scale, which may lie over a dark part.
_PLATE = (*BACKGROUND, 215)
# Drawn large and then reduced, since Pillow does not smooth its lines.
_OVERSAMPLING = 2
_RING_PX, _ARROW_PX = 9, 44


def mark_place(
    image: Image.Image,
    camera: Camera,
    place_m: Array,
    direction: Array | None,
    expected_m: Array | None,
) -> None:
    """A ring at the place, a green one where it should be, and an arrow for the way out."""
    place = camera.pixels(place_m[None])[:, 0]
    rings, lines = [(place, _INK)], []
    if expected_m is not None:
        expected = camera.pixels(expected_m[None])[:, 0]
        if np.linalg.norm(expected - place) > _RING_PX / 2:
            rings.insert(0, (expected, _EXPECTED))
            lines.append([place, expected])
    if direction is not None and not lines:
        along = camera.axes[:2] @ direction * (1, -1)
        if (length := np.linalg.norm(along)) > 0.3:
            along = along / length
            tip, side = place + _ARROW_PX * along, along[::-1] * (5, -5)
            lines += [
                [place + _RING_PX * along, tip],
                [tip - 8 * along + side, tip, tip - 8 * along - side],
            ]
    layer = Image.new("RGBA", (image.width * _OVERSAMPLING, image.height * _OVERSAMPLING))
    pen = ImageDraw.Draw(layer)
    for halo, width_px in (("white", 5), (None, 2)):
        width = width_px * _OVERSAMPLING
        for line in lines:
            pen.line((np.ravel(line) * _OVERSAMPLING).tolist(), halo or _INK, width, joint="curve")
        for centre, colour in rings:
            radius = (_RING_PX + width_px / 2) * _OVERSAMPLING
            pen.circle((centre * _OVERSAMPLING).tolist(), radius, None, halo or colour, width)
    if box := layer.getbbox():
        left, top = box[0] // _OVERSAMPLING, box[1] // _OVERSAMPLING
        small = layer.crop((left * _OVERSAMPLING, top * _OVERSAMPLING, *box[2:])).reduce(
            _OVERSAMPLING
        )
        image.paste(small, (left, top), small)


def write_title(image: Image.Image, title: str) -> None:
    """On a light plate, since a close view may be dark there."""
    if title:
        pen = ImageDraw.Draw(image)
        pen.rounded_rectangle((6, 7, 18 + round(_font().getlength(title)), 28), 4, BACKGROUND)
        _write(pen, (12, 10), title, "la", _INK)


def draw_axes(image: Image.Image, camera: Camera) -> None:
    pen, origin = ImageDraw.Draw(image, "RGBA"), np.array([36, image.height - 36])
    pen.circle(origin.tolist(), 32, _PLATE)
    for name, colour, along in zip("XYZ", _AXIS_COLOURS, camera.axes[:2].T * (1, -1), strict=True):
        if np.linalg.norm(along) > 0.3:
            pen.line([*origin.tolist(), *(origin + 16 * along).tolist()], colour, 2)
            _write(pen, tuple(origin + 24 * along), name, "mm", colour)


def draw_scale(image: Image.Image, camera: Camera, has_units: bool) -> None:
    """A bar of a round length."""
    most = camera.m_per_px * image.width / 5
    power = 10.0 ** math.floor(math.log10(most))
    length = next(power * step for step in (5, 2, 1) if power * step <= most * 1.0001)
    right, foot = image.width - 14, image.height - 12
    left = right - round(length / camera.m_per_px)
    # Pillow's own font has no µ.
    words = quantity(length, "m" if has_units else "units").replace("µ", "u")
    pen = ImageDraw.Draw(image, "RGBA")
    plate_left = min(left, right - 4 - round(_font().getlength(words))) - 6
    pen.rounded_rectangle((plate_left, foot - 20, right + 6, foot + 5), 4, _PLATE)
    pen.line([left, foot - 4, left, foot, right, foot, right, foot - 4], _MUTED)
    _write(pen, (right - 4, foot - 5), words, "rs", _MUTED)


def _write(
    pen: ImageDraw.ImageDraw, at: tuple[float, ...], text: str, anchor: str, colour: str
) -> None:
    pen.text((round(at[0]), round(at[1])), text, colour, _font(), anchor)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13)
