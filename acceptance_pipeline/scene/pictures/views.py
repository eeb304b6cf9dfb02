"""Where to look from: at the whole asset, at a fault, and from four sides on one sheet."""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from acceptance_pipeline.scene.geometry import Array, cross
from acceptance_pipeline.scene.pictures.annotations import (
    draw_axes,
    draw_scale,
    mark_place,
    write_title,
)
from acceptance_pipeline.scene.pictures.camera import Camera, camera_axes
from acceptance_pipeline.scene.pictures.moments import PlacedPart
from acceptance_pipeline.scene.pictures.parts import evenly
from acceptance_pipeline.scene.pictures.raster import Tableau
from acceptance_pipeline.scene.pictures.shots import Shot

_PORTRAIT_PX, _FAULT_PX = (360, 270), (480, 360)
# Turn and tilt in degrees. The first is taken unless another shows clearly more.
_ANGLES = ((35, 22), (-35, 22), (65, 22), (30, 55), (125, 22), (215, 22), (215, 55), (35, -20))
_PORTRAIT_ANGLES = 4
_PREFERENCE = 1.3
_SIDES = {"Front": (0, 0), "Side": (90, 0), "Top": (0, 90)}
_PROBES = 60
_LEAST_SLANT, _UNSLANTED_SHARE = 0.1, 0.4
# A view of a fault spans at least this share of the asset, so that its place can be told.
_LEAST_SHARE = 0.3


def portrait_angles(tableau: Tableau) -> tuple[float, float]:
    """From the front, right and above, unless the asset is too flat to be seen from there."""
    pairs = zip(tableau.placed, tableau.is_backdrop, strict=True)
    _, areas = _probes([each for each, is_floor in pairs if not is_floor] or tableau.placed)
    angles = _ANGLES[:_PORTRAIT_ANGLES]
    seen = [np.abs(areas @ camera_axes(*each, tableau.up)[2]).sum() for each in angles]
    seen[0] *= _PREFERENCE**2
    return angles[int(np.argmax(seen))]


def portrait(tableau: Tableau, angles: tuple[float, float], has_units: bool) -> Image.Image:
    axes = camera_axes(*angles, tableau.up)
    camera = Camera.framing(tableau.asset_m, axes, _PORTRAIT_PX)
    image = tableau.picture(camera)
    draw_scale(image, camera, has_units)
    return image


def sheet(
    tableau: Tableau, has_units: bool, side_px: int, title: str, places_m: Sequence[Array] = ()
) -> Image.Image:
    """An oblique view, and the front, side and top at one scale."""
    size_px = side_px, side_px
    shown_m = np.vstack([tableau.asset_m, *places_m]) if places_m else tableau.asset_m
    cameras = {
        name: Camera.framing(shown_m, camera_axes(*angles, tableau.up), size_px)
        for name, angles in {title: portrait_angles(tableau), **_SIDES}.items()
    }
    m_per_px = max(cameras[name].m_per_px for name in _SIDES)
    cameras |= {name: replace(cameras[name], m_per_px=m_per_px) for name in _SIDES}
    whole = Image.new("RGB", (2 * side_px + 2, 2 * side_px + 2), "white")
    for place, (name, camera) in enumerate(cameras.items()):
        image = tableau.picture(camera)
        for place_m in places_m:
            mark_place(image, camera, place_m, None, None)
        write_title(image, name)
        draw_axes(image, camera)
        draw_scale(image, camera, has_units)
        whole.paste(image, (place % 2 * (side_px + 2), place // 2 * (side_px + 2)))
    return whole


def fault_view(
    tableau: Tableau,
    subject: Sequence[PlacedPart],
    shot: Shot,
    asset_m: float,
    has_units: bool,
    title: str,
) -> Image.Image:
    """Aimed at the fault's place and its subject, from where the least hides them.

    `asset_m` is the size of the asset at the start, before anything has fallen away from it.
    """
    place_m, expected_m, direction = map(
        _vector, (shot.fault.world_m, shot.expected_m, shot.fault.direction)
    )
    if place_m is not None and expected_m is not None and direction is None:
        direction = (expected_m - place_m) / (np.linalg.norm(expected_m - place_m) or 1)
    shown_m = np.concatenate([np.empty((0, 3)), *(each.points_m for each in subject)])
    if place_m is not None:
        # A prim's origin can lie well away from what it draws.
        anchor_m = place_m.clip(shown_m.min(axis=0), shown_m.max(axis=0)) if subject else place_m
        near_m = np.clip(shown_m, anchor_m - asset_m / 2, anchor_m + asset_m / 2)
        around_m = place_m + np.vstack([np.eye(3), -np.eye(3)]) * asset_m / 8
        shown_m = np.vstack([near_m, around_m, *([] if expected_m is None else [expected_m])])
    axes = _clearest_axes(tableau, subject, place_m, direction, asset_m)
    camera = Camera.framing(shown_m, axes, _FAULT_PX, _LEAST_SHARE * asset_m)
    whole = Camera.framing(np.vstack([shown_m, tableau.asset_m]), axes, _FAULT_PX)
    camera = whole if whole.m_per_px < 1.5 * camera.m_per_px else camera
    image = tableau.picture(camera)
    if place_m is not None:
        mark_place(image, camera, place_m, direction, expected_m)
    write_title(image, title)
    draw_axes(image, camera)
    draw_scale(image, camera, has_units)
    return image


def png_of(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _clearest_axes(
    tableau: Tableau,
    subject: Sequence[PlacedPart],
    place_m: Array | None,
    direction: Array | None,
    asset_m: float,
) -> Array:
    probes_m, areas = _probes(subject)
    sizes = np.linalg.norm(areas, axis=1, keepdims=True)
    normals, all_area = areas / np.where(sizes, sizes, 1), sizes.sum() or 1.0

    def clarity(angles: tuple[float, float]) -> float:
        right, _, back = camera_axes(*angles, tableau.up)
        starts_m = probes_m + back * asset_m / 1000
        if place_m is not None:
            starts_m = np.vstack([starts_m, place_m + back * asset_m / 25])
        is_free = np.ones(len(starts_m))
        is_free[tableau.rays.from_points(starts_m, back).rays] = 0
        score = 0.1 + 2 * np.abs(areas @ back) @ is_free[: len(areas)] / all_area
        score += 0 if place_m is None else is_free[-1]
        score *= 1 if direction is None else 1.1 - (direction @ back) ** 2
        # A door that is seen squarely or edge on shows no depth. This is 0.5 at 45°.
        slant = np.abs(areas @ right) @ np.abs(normals @ back) / all_area
        score *= _UNSLANTED_SHARE if slant < _LEAST_SLANT else 1
        is_below = angles[1] < 0
        return float(score * (_PREFERENCE if angles == _ANGLES[0] else 0.5 if is_below else 1))

    return camera_axes(*max(_ANGLES, key=clarity), tableau.up)


def _probes(placed: Sequence[PlacedPart]) -> tuple[Array, Array]:
    """The middles of a few triangles of each part, and normals as long as the area each is for."""
    middles, areas = [np.empty((0, 3))], [np.empty((0, 3))]
    for number in evenly(len(placed), _PROBES):
        each = placed[number]
        rows = evenly(len(each.triangles), _PROBES)
        a, b, c = each.points_m[each.triangles[rows].T]
        middles.append((a + b + c) / 3)
        areas.append(cross(b - a, c - a) * len(each.triangles) / len(rows))
    return np.concatenate(middles), np.concatenate(areas)


def _vector(given: Sequence[float] | None) -> Array | None:
    return np.array(given, dtype=float) if given is not None and len(given) == 3 else None
