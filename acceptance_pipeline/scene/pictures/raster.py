"""One shaded picture of placed parts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

from acceptance_pipeline.scene.geometry import Array, Box, Indices
from acceptance_pipeline.scene.pictures.camera import Camera
from acceptance_pipeline.scene.pictures.moments import FLOOR_PAINT, PlacedPart, is_backdrop
from acceptance_pipeline.scene.pictures.rays import Floats, Hits, RayScene
from acceptance_pipeline.scene.pictures.textures import GAMMA

BACKGROUND = (241, 243, 246)
SUBJECT_TINT = np.array([0.85, 0.07, 0.04])
OTHER_TINT = np.array([0.95, 0.5, 0.02])
_TINT_SHARE, _FLOOR_TINT_SHARE = 0.8, 0.3
# In the camera's axes. The replay's shader has the same lights.
_KEY_LIGHT = np.array([-0.42, 0.62, 0.66])
_HIGHLIGHT = np.array([-0.23, 0.34, 0.91])
_EDGE_LEVELS = 14
_SUBPIXELS = np.array([(0.15, 0.35), (0.65, 0.15), (0.85, 0.65), (0.35, 0.85)], dtype=np.float32)
_MOST_RECTANGLES = 200
_SHADOW, _SHADOW_PX = (70, 78, 95), 48
_SQUARE = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
# Highlights are held back, so that a white part stands out from the background.
_LEVELS = np.linspace(0, 1, 4096)
_ENCODED = (255 * (_LEVELS * (1 - 0.22 * _LEVELS)) ** (1 / GAMMA)).round().astype(np.uint8)


class Tableau:
    """Parts to draw from any side. `tints` maps surfaces' paths to the colour that marks them."""

    def __init__(
        self, placed: Sequence[PlacedPart], up: int, tints: Mapping[str, Array] | None = None
    ) -> None:
        self.up, self._tints = up, tints or {}
        self.placed = placed = _without_doubles(placed, self._tints)
        self.rays = RayScene(placed)
        self.is_backdrop = is_backdrop(placed, up)
        self._is_tinted = np.array([each.part.path in self._tints for each in placed])
        self._colours = np.array([each.part.paint.colour for each in placed], dtype=np.float32)
        self._varies = np.array([each.part.paint.corners is not None for each in placed])
        is_plain = np.array([each.part.paint.is_plain for each in placed])
        self._colours[self.is_backdrop & is_plain] = FLOOR_PAINT.colour
        shares = self._is_tinted * np.where(self.is_backdrop, _FLOOR_TINT_SHARE, _TINT_SHARE)
        tint_of = [self._tints.get(each.part.path, np.zeros(3)) for each in placed]
        self._added = (np.array(tint_of) * shares[:, None]).astype(np.float32)
        self._kept = (1 - shares).astype(np.float32)

    @cached_property
    def asset_m(self) -> Array:
        """The points that a picture of the whole must show."""
        pairs = zip(self.placed, self.is_backdrop, strict=True)
        shown = [each for each, is_floor in pairs if not is_floor] or self.placed
        return np.concatenate([each.points_m for each in shown])

    @cached_property
    def size_m(self) -> float:
        """The longest side of the asset's box."""
        return Box.around(self.asset_m).longest_side

    def picture(self, camera: Camera) -> Image.Image:
        image, parts = self._shaded(camera)
        if 0.1 < camera.axes[2, self.up] < 0.95:
            self._add_shadow(image, camera, parts)
        if self._is_tinted.any() and not self._is_tinted.all():
            # What is marked shows faintly through whatever hides it.
            ghost, marked = self._tinted_alone._shaded(camera)
            is_hidden = (marked >= 0) & ~np.append(self._is_tinted, True).take(parts)
            image.paste(ghost, mask=Image.fromarray(is_hidden * np.uint8(110)))
        return image

    @cached_property
    def _tinted_alone(self) -> "Tableau":
        tinted = [each for each in self.placed if each.part.path in self._tints]
        return Tableau(tinted, self.up, self._tints)

    def _shaded(self, camera: Camera) -> tuple[Image.Image, NDArray[np.int32]]:
        """The picture, and the part that each pixel shows, or -1."""
        width, height = camera.size_px
        covered = self._covered(camera)
        rows, columns = np.divmod(covered.astype(np.int32), width)
        half = np.float32(0.5)
        hits = self.rays.through_pixels(
            camera, columns.astype("f4") + half, rows.astype("f4") + half
        )
        parts = np.full((height, width), -1, dtype=np.int32)
        places = covered.take(hits.rays)
        parts.ravel()[places] = hits.parts
        pixels = self._pixels(camera, hits, places, width * height)
        self._smooth_edges(camera, pixels, parts)
        return Image.frombytes("RGB", camera.size_px, pixels.tobytes(), "raw", "RGBX"), parts

    def _covered(self, camera: Camera) -> Indices:
        """The pixels in some part's rectangle. No ray through another could hit."""
        width, height = camera.size_px
        is_covered = np.full((height, width), len(self.placed) > _MOST_RECTANGLES)
        for each in self.placed if len(self.placed) <= _MOST_RECTANGLES else ():
            left, top, right, bottom = _rectangle(camera.pixels(each.points_m), camera)
            is_covered[top:bottom, left:right] = True
        return np.flatnonzero(is_covered)

    def _smooth_edges(
        self, camera: Camera, pixels: NDArray[np.uint32], parts: NDArray[np.int32]
    ) -> None:
        """Four more rays through each pixel that differs from a neighbour."""
        green = pixels.view(np.uint8)[1::4].reshape(parts.shape).astype(np.int16)
        across = (np.abs(np.diff(green, axis=1)) > _EDGE_LEVELS) | (parts[:, 1:] != parts[:, :-1])
        down = (np.abs(np.diff(green, axis=0)) > _EDGE_LEVELS) | (parts[1:] != parts[:-1])
        is_edge = np.zeros(parts.shape, dtype=bool)
        is_edge[:, 1:] |= across
        is_edge[:, :-1] |= across
        is_edge[1:] |= down
        is_edge[:-1] |= down
        edges = np.flatnonzero(is_edge)
        rows, columns = np.divmod(edges, parts.shape[1])
        x_px = (_SUBPIXELS[:, :1] + columns.astype("f4")).ravel()
        y_px = (_SUBPIXELS[:, 1:] + rows.astype("f4")).ravel()
        hits = self.rays.through_pixels(camera, x_px, y_px)
        samples = self._pixels(camera, hits, hits.rays, len(x_px)).view(np.uint8)
        means = samples.reshape(len(_SUBPIXELS), -1).sum(axis=0, dtype=np.uint16) // len(_SUBPIXELS)
        pixels[edges] = means.astype(np.uint8).view(np.uint32)

    def _pixels(
        self, camera: Camera, hits: Hits, places: Indices, count: int
    ) -> NDArray[np.uint32]:
        """Four bytes for each of `count` pixels, of which the hits fill `places`."""
        # The camera and the lights are parallel, so one hit stands for all on an even triangle.
        rows = np.arange(len(places))
        last_hit = np.empty(len(self._is_even), dtype=np.int64)
        last_hit[hits.triangles] = rows
        like = np.where(self._is_even.take(hits.triangles), last_hit.take(hits.triangles), rows)
        telling = np.flatnonzero(like == rows)
        lit = np.empty(len(places), dtype=np.uint32)
        lit[telling] = self._lit(camera, hits.only(telling))
        pixels = np.full(count, np.array([*BACKGROUND, 0], dtype=np.uint8).view(np.uint32))
        pixels[places] = lit.take(like)
        return pixels

    @cached_property
    def _is_even(self) -> NDArray[np.bool_]:
        """For each triangle, whether it has one colour and one normal all over."""
        varies: NDArray[np.bool_] = self._varies.take(self.rays.part_of)
        return self.rays.is_flat & ~varies

    def _lit(self, camera: Camera, hits: Hits) -> NDArray[np.uint32]:
        directions = np.stack(
            [camera.axes[2], camera.axes[1], *np.stack([_KEY_LIGHT, _HIGHLIGHT]) @ camera.axes]
        )
        cosines = directions.astype(np.float32) @ self.rays.normals(hits).T
        facing, upward, key, shine = cosines * np.sign(cosines[0])
        light = 0.24 + 0.1 * upward + 0.22 * facing + 0.62 * np.maximum(key, 0)
        for _ in range(5):
            shine *= shine
        colours = self._base_colours(hits).T * light + (0.012 * light + 0.06 * shine)
        lit = np.zeros((len(hits.rays), 4), dtype=np.uint8)
        lit[:, :3] = _ENCODED.take((colours * 4095).astype(np.int32), mode="clip").T
        return lit.view(np.uint32)[:, 0]

    def _base_colours(self, hits: Hits) -> Floats:
        colours = self._colours.take(hits.parts, axis=0)
        if self._varies.any():
            varied = np.flatnonzero(self._varies[hits.parts])
            varied = varied[np.argsort(hits.parts[varied], kind="stable")]
            numbers, firsts = np.unique(hits.parts[varied], return_index=True)
            for number, rows in zip(numbers, np.split(varied, firsts[1:]), strict=False):
                part = self.placed[number].part
                triangles = hits.triangles[rows] - self.rays.first_triangles[number]
                triangles %= len(part.mesh.triangles)
                colours[rows] = part.paint.colours_at(triangles, hits.weights(rows))
        if self._tints:
            colours = colours * self._kept[hits.parts, None] + self._added.take(hits.parts, axis=0)
        return colours

    def _add_shadow(self, image: Image.Image, camera: Camera, parts: NDArray[np.int32]) -> None:
        """A soft shadow straight beneath the asset, on the floor and the background."""
        footprint, corner_m, steps_m = self._footprint
        corners_px = camera.pixels(corner_m + _SQUARE @ steps_m * _SHADOW_PX)
        left, top, right, bottom = _rectangle(corners_px, camera)
        if left == right or top == bottom:
            return
        corner_px = corners_px[:, :1]
        to_footprint = np.linalg.inv((corners_px[:, 1:3] - corner_px) / _SHADOW_PX)
        affine = np.hstack([to_footprint, to_footprint @ ([[left], [top]] - corner_px)])
        shadow = footprint.transform(
            (right - left, bottom - top),
            Image.Transform.AFFINE,
            affine.ravel().tolist(),
            Image.Resampling.BILINEAR,
        )
        is_ground = np.append(self.is_backdrop, True).take(parts[top:bottom, left:right])
        mask = ImageChops.darker(shadow, Image.fromarray(is_ground * np.uint8(255)))
        image.paste(_SHADOW, (left, top, right, bottom), mask)

    @cached_property
    def _footprint(self) -> tuple[Image.Image, Array, Array]:
        """The shadow from above, with the place of its corner and the size of its pixels."""
        boxes = np.stack([each.box_m for each in self.placed])
        asset = boxes if self.is_backdrop.all() else boxes[~self.is_backdrop]
        low, high = asset[:, 0].min(axis=0), asset[:, 1].max(axis=0)
        size_m = float((high - low).max()) or 1.0
        corner_m = low - size_m / 6
        floors_m = boxes[self.is_backdrop, 1, self.up]
        lift_m = size_m / 1000
        corner_m[self.up] = floors_m.max() + lift_m if len(floors_m) else low[self.up] - lift_m
        steps_m = np.delete(np.diag(high - low + size_m / 3), self.up, axis=0) / _SHADOW_PX
        grid = np.indices((_SHADOW_PX, _SHADOW_PX))[::-1].reshape(2, -1).T + 0.5
        hits = self.rays.from_points(corner_m + grid @ steps_m, np.eye(3)[self.up])
        darkness = np.zeros(len(grid), dtype=np.uint8)
        darkness[hits.rays] = 25 + 60 * np.exp(-4 * hits.distances * self.rays.size_m / size_m)
        image = Image.fromarray(darkness.reshape(_SHADOW_PX, _SHADOW_PX))
        blur_px = size_m / 35 / steps_m.max(axis=1)
        return image.filter(ImageFilter.GaussianBlur(blur_px.tolist())), corner_m, steps_m


def _rectangle(points_px: Array, camera: Camera) -> list[int]:
    """The left, top, right and bottom of the pixels around the points, within the picture."""
    ends = np.clip([points_px.min(axis=1), points_px.max(axis=1) + 1], 0, camera.size_px)
    return [int(end) for end in ends.flat]


def _without_doubles(placed: Sequence[PlacedPart], tints: Mapping[str, Array]) -> list[PlacedPart]:
    """Of parts that coincide, one is kept: a tinted one if any. Each would slow every ray."""
    by_box = defaultdict(list)
    for each in sorted(placed, key=lambda each: each.part.path not in tints):
        by_box[each.box_m.tobytes()].append(each)
    kept: list[PlacedPart] = []
    for alike in by_box.values():
        if len(alike) > 1:
            shapes = {(e.points_m.tobytes(), e.triangles.tobytes()): e for e in reversed(alike)}
            kept += shapes.values()
        else:
            kept += alike
    return kept
