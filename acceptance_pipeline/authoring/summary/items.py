"""Groups what a scene draws into the items that a person would name. Runs in a worker."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdSkel

from acceptance_pipeline.authoring.summary.model import Foot, Item, vec3
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.authorship import shown_up_axis
from acceptance_pipeline.scene.bones import bones_of
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface

_SWEEP_MOMENTS = 25
_MOST_MESHES_TRIED = 8


def items_of(scene: Scene, clock: Clock | None) -> tuple[Item | None, list[Item]]:
    """All that is drawn as one item, and its items: those that change first, then the largest.

    What cannot be measured is left out.
    """
    try:
        surfaces = scene.drawn.beneath("/")
        scene.meters_per_unit()
    except MissingEvidenceError:
        return None, []
    start = clock.start_code if clock else scene.stage.GetStartTimeCode()
    codes = np.linspace(start, clock.end_code if clock else start, _SWEEP_MOMENTS)
    boxes = {}
    for surface in surfaces:
        with suppress(MissingEvidenceError):
            boxes[surface] = _boxes_m(surface, codes)
    if not boxes:
        return None, []
    up = shown_up_axis(scene.stage)
    groups = _groups(scene.stage.GetPseudoRoot(), list(boxes), is_alone=True)
    items = [_item(path, members, boxes, start, up) for path, members in groups]
    items.sort(key=lambda item: (not item.changes, -max(item.size_m), item.path))
    return _item("/", list(boxes), boxes, start, up), items


def _boxes_m(surface: Surface, codes: Array) -> Array:
    """The low and high corners at the start, and those of all that it sweeps through."""
    points = surface.points_m(codes[0]).reshape(-1, 3)
    low, high = points.min(axis=0), points.max(axis=0)
    swept = [low, high]
    for code in codes[1:] if surface.changes else ():
        points = surface.points_m(code, tolerance_m=float(max(high - low)) or None).reshape(-1, 3)
        swept += [points.min(axis=0), points.max(axis=0)]
    return np.array([low, high, np.min(swept, axis=0), np.max(swept, axis=0)])


def _place(surface: Surface) -> Sdf.Path:
    """A point instance belongs to its instancer, wherever its prototype is kept."""
    prim = surface.instancing[0].instancer.prim if surface.instancing else surface.prim
    return prim.GetPath()


def _groups(
    prim: Usd.Prim, members: list[Surface], is_alone: bool
) -> Iterator[tuple[str, list[Surface]]]:
    """Split where the hierarchy first branches, and further until what moves stands apart."""
    path = prim.GetPath()
    is_leaf = any(_place(each) == path for each in members)
    # A glTF file's one SkelRoot holds the floor and the set too.
    is_character = prim.IsA(UsdSkel.Root) and len({each.changes for each in members}) == 1
    is_whole = is_character or prim.HasAPI(UsdPhysics.RigidBodyAPI) or _moves(prim)
    by_child = defaultdict(list)
    for member in [] if is_leaf else members:
        by_child[_place(member).GetPrefixes()[path.pathElementCount]].append(member)
    if is_alone:
        # Exporters put each mesh beneath a transform of the same name, which is the one to name.
        is_whole |= len(members) == 1 and path.pathElementCount > 1
    else:
        is_whole |= len(members) == 1 or not any(each.changes for each in members)
    if is_leaf or is_whole:
        yield str(path), members
        return
    for child, beneath in by_child.items():
        yield from _groups(prim.GetPrimAtPath(child), beneath, is_alone and len(by_child) == 1)


def _moves(prim: Usd.Prim) -> bool:
    xformable = UsdGeom.Xformable(prim)
    return bool(xformable and xformable.TransformMightBeTimeVarying())


def _item(
    path: str, members: Sequence[Surface], boxes: dict[Surface, Array], start: float, up: int
) -> Item:
    own = np.array([boxes[each] for each in members])
    low, high = own.min(axis=0), own.max(axis=0)
    sizes = np.linalg.norm(own[:, 1] - own[:, 0], axis=1)
    pieces = dict.fromkeys(str(_place(members[row])) for row in np.argsort(sizes, kind="stable"))
    return Item(
        path=path,
        box_m=(vec3(low[0]), vec3(high[1])),
        swept_m=(vec3(low[2]), vec3(high[3])),
        up=up,
        triangles=sum(each.shape.triangle_count(start) * each.copies for each in members),
        changes=any(each.changes for each in members),
        deforms=any(each.deforms for each in members),
        pieces=tuple(pieces),
        closed_mesh=_closed_mesh(members, start),
        foot=next(filter(None, (_foot(each, start, up) for each in members)), None),
        root_bone=next(filter(None, map(_root_bone, members)), None),
    )


def _closed_mesh(members: Sequence[Surface], code: float) -> str | None:
    meshes = [each for each in members if each.prim.IsA(UsdGeom.Mesh)][:_MOST_MESHES_TRIED]
    return next((each.path for each in meshes if each.shape.mesh(code, np.inf).is_closed), None)


def _root_bone(surface: Surface) -> str | None:
    skin = surface.shape.skin
    return bones_of(skin.skeleton)[0].path if skin and skin.varies else None


def _foot(surface: Surface, code: float, up: int) -> Foot | None:
    """The joint that weighs most on a skin's lowest point, if the animation keys it."""
    skin = surface.shape.skin
    if skin is None or skin.animation is None or not skin.varies or surface.instancing:
        return None
    heights = surface.shape.cage(code) @ surface.matrices_m(code)[0, :3, up]
    lowest = int(heights.argmin())
    index = int(skin.joints[lowest, skin.weights[lowest].argmax()])
    joint = bones_of(skin.skeleton)[index].joint
    if index < 0 or joint not in (skin.animation.GetAttribute("joints").Get() or ()):
        return None
    return Foot(str(skin.skeleton.GetPath()), str(skin.animation.GetPath()), joint)
