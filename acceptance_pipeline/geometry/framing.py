"""Whether a camera keeps all of its subject in the picture, at every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import counted, listed, number, quantity
from acceptance_pipeline.geometry.lens import EDGES, Lens, lens_key_codes
from acceptance_pipeline.geometry.parameters import FramingParameters
from acceptance_pipeline.geometry.subjects import (
    ROUNDING,
    Frames,
    drawn_beneath,
    nothing_drawn,
    vector,
)
from acceptance_pipeline.scene.converted_keys import SurfaceDoubt, has_converted_ops, through_links
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.reach import strand_padding
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.solids import BOX_CORNERS
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface, largest_scale, placed_points
from acceptance_pipeline.scene.transforms import placed, transform_chain

_POINTS_AT_ONCE = 1_000_000
_UNIT = "of the frame"


@dataclass(frozen=True, eq=False)
class _Sighting:
    """A surface's point that is furthest out at one time. `share` is negative inside the frame.

    The true share may be less by `doubt`, and is at most `most`.
    """

    share: float
    edge: int
    surface: Surface
    copy: int
    code: float
    world: Array
    doubt: float
    most: float


def framing(context: CheckContext, parameters: FramingParameters) -> Outcome:
    camera, margin = _camera(context.scene, parameters.camera), parameters.margin
    surfaces = drawn_beneath(context, parameters.subject)
    frames = Frames.of(context, surfaces, parameters.interval_s, lens_key_codes(camera))
    worst: dict[Surface, _Sighting] = {}
    outside: dict[Surface, dict[float, _Sighting]] = {surface: {} for surface in surfaces}
    outlines, shares = _Outlines(camera), []
    unsure: _Sighting | None = None
    for code in frames.codes:
        lens = Lens.of(camera, code, margin)
        seen = [each for surface in surfaces if (each := outlines.sighting(surface, lens, code))]
        shares.append(max((each.share for each in seen), default=np.nan))
        for each in seen:
            if each.share - each.doubt > ROUNDING:
                outside[each.surface][code] = each
            if each.most > ROUNDING:
                unsure = unsure or each
            if each.surface not in worst or each.share > worst[each.surface].share:
                worst[each.surface] = each
    if not worst:
        raise nothing_drawn(parameters.subject, frames.during)
    frames.record(context, "outside the frame", shares, _UNIT)
    lost = [sightings for sightings in outside.values() if sightings]
    exits = [
        (max((sightings[code] for code in run), key=_share), run)
        for sightings in lost
        for run in frames.runs(sightings)
    ]
    exits.sort(key=lambda each: -each[0].share)
    faults = first_faults(
        _fault(context.scene, furthest, camera, margin, frames, run) for furthest, run in exits
    )
    deciding = exits[0][0] if exits else max(worst.values(), key=_share)
    name = deciding.surface.copy_name(deciding.copy)
    measure = Measure(deciding.share, 0.0, _UNIT, at_s=frames.at_s(deciding.code), subject=name)
    fields = {"measure": measure, "subjects": len(surfaces), "prims": (deciding.surface.path,)}
    if lost:
        more = f" In all, {counted(len(lost), 'part')} leave the picture." if lost[1:] else ""
        return failed("out_of_frame", faults[0].finding + more, faults=faults, **fields)
    if unsure:
        reason = (
            f"{unsure.surface.path} is curved or has cubic keys, and comes too near to the edge of "
            f"the frame{frames.when(unsure.code)} to decide. Give it more room, or supply a plain "
            "mesh with sampled keys."
        )
        return unknown("within_margin", reason, **fields)
    line = f"inside the margin of {_percent(margin)}" if margin else "from its edge"
    reason = (
        f"{camera.GetPath()} keeps {parameters.subject} in the picture{frames.during}, at least "
        f"{_percent(0.0 - deciding.share)} of the frame {line}."
    )
    return passed(reason, **fields)


def _share(sighting: _Sighting) -> float:
    return sighting.share


class _Outlines:
    """Keeps, for each rigid shape, only the points that could be its outermost."""

    def __init__(self, camera: Usd.Prim) -> None:
        self._hull, self._doubt = cache(_hull), cache(SurfaceDoubt)
        links = transform_chain(camera)
        self._converted_links = links if has_converted_ops(links) else []

    def sighting(self, surface: Surface, lens: Lens, code: float) -> _Sighting | None:
        copies = surface.shown_copies(code)
        if not len(copies):
            return None
        shape, matrices = surface.shape, surface.affine_matrices(code)[copies]
        points = shape.points(code) if shape.deforms else self._hull(shape)
        share, edge, row, point = max(_furthest(points, matrices, lens))
        world = placed_points(points[[point]], matrices[[row]])[0, 0]
        error = self._doubt(surface).at(code) + self._camera_error(world, code)
        if curved := shape.usual_error(code):
            error += curved * largest_scale(matrices[[row]])
        doubt = lens.share_of(error, world) if error else 0.0
        most = share + doubt
        if shape.is_strands:
            padded = points[:, None] + BOX_CORNERS * strand_padding(shape, code)
            most = max(_furthest(padded.reshape(-1, 3), matrices, lens))[0] + doubt
            if not _passes_through_its_points(surface.prim):
                doubt = np.inf
        return _Sighting(share, edge, surface, int(copies[row]), code, world, doubt, most)

    def _camera_error(self, world: Array, code: float) -> float:
        """How far the camera's converted keys may seem to move a point."""
        if not self._converted_links:
            return 0.0
        to_camera = np.linalg.inv(self._converted_links[0].ComputeLocalToWorldTransform(code))
        reach = float(np.linalg.norm(placed(to_camera, world)))
        return through_links(self._converted_links, code, 0.0, reach)


def _passes_through_its_points(prim: Usd.Prim) -> bool:
    """Any other curve lies within its control points, and need not come near them."""
    curves = UsdGeom.BasisCurves(prim)
    is_linear = bool(curves) and curves.GetTypeAttr().Get() == UsdGeom.Tokens.linear
    return bool(is_linear or prim.IsA(UsdGeom.Points))


def _furthest(points: Array, matrices: Array, lens: Lens) -> Iterator[tuple[float, int, int, int]]:
    """For each batch of copies: the share, the edge, the copy and the point."""
    step = max(1, _POINTS_AT_ONCE // len(points))
    for first in range(0, len(matrices), step):
        seen = placed_points(points, matrices[first : first + step] @ lens.view)
        share, edge, place = lens.furthest(seen.transpose(2, 0, 1).reshape(3, -1))
        yield share, edge, first + place // len(points), place % len(points)


def _hull(shape: LocalShape) -> Array:
    points = shape.points(0.0)
    if len(points) < 1000:
        return points
    from scipy.spatial import ConvexHull, QhullError

    try:
        corners: Array = points[ConvexHull(points).vertices]
    except QhullError:  # It is flat.
        return points
    return corners


def _camera(scene: Scene, path: str | None) -> Usd.Prim:
    """Exporters put a Camera beneath an Xform of the name that its maker gave it."""
    prims = (
        Usd.PrimRange(scene.prim(path), Usd.TraverseInstanceProxies()) if path else scene.prims()
    )
    cameras = [prim for prim in prims if prim.IsA(UsdGeom.Camera)]
    if not cameras:
        reason = f"{path or 'The scene'} has no camera. Export the shot's camera with it."
        raise MissingEvidenceError("camera_absent", reason)
    if len(cameras) > 1 and str(cameras[0].GetPath()) != path:
        names = listed([str(camera.GetPath()) for camera in cameras])
        reason = f"There are several cameras: {names}. Deliver one, or name it as `camera`."
        raise MissingEvidenceError("camera_ambiguous", reason)
    return cameras[0]


def _fault(
    scene: Scene,
    seen: _Sighting,
    camera: Usd.Prim,
    margin: float,
    frames: Frames,
    run: Sequence[float],
) -> Fault:
    name, when, edge = seen.surface.copy_name(seen.copy), frames.when(seen.code), EDGES[seen.edge]
    lens, meters = Lens.of(camera, seen.code, margin), _meters(scene)
    if edge.is_clipping:
        finding = f"{name} is cut off by the {edge.name} of {camera.GetPath()}{when}."
        depth = lens.depth_of(seen.world)
        distance = f"{quantity(abs(depth) * meters, 'm', 3)} " if meters else ""
        where = f"{distance}{'behind' if depth < 0 else 'ahead of'} the camera"
        fix = f"Move the camera, or its {edge.name}, to take in {name}, which lies {where}{when}."
    else:
        line = f"{edge.name} margin" if margin else f"{edge.name} edge"
        past = f"{_percent(seen.share)} of the frame past the {line}"
        finding = f"{name} is {past} of {camera.GetPath()}{when}."
        fix = (
            f"To take in {name}{when}, aim the camera further to the {edge.name}, pull it back or "
            "shorten its lens."
        )
    return Fault(
        name,
        finding,
        fix,
        other=str(camera.GetPath()),
        observed=seen.share,
        limit=0.0,
        unit=_UNIT,
        at_s=frames.at_s(seen.code),
        interval_s=frames.span_s(run),
        world_m=vector(seen.world * meters) if meters else None,
        direction=vector(lens.inwards(edge)),
        authored=scene.authored(camera.GetAttribute(edge.attribute)),
    )


def _meters(scene: Scene) -> float | None:
    """A frame is judged without units, so a scene that has none only loses the fault's place."""
    try:
        return scene.meters_per_unit()
    except MissingEvidenceError:
        return None


def _percent(share: float) -> str:
    return f"{number(100 * share, 3)}%"
