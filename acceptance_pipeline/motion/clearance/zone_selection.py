"""The shapes that must keep out of a zone: those that are listed, or that a selector finds."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from pxr import Sdf, Usd, UsdGeom

from acceptance_pipeline.checking.absence import absence_as_missing_evidence
from acceptance_pipeline.contract.errors import AcceptanceError, MissingEvidenceError
from acceptance_pipeline.motion.clearance.zone_parameters import ZoneParameters, ZoneSelector
from acceptance_pipeline.motion.parts import MovingShape, shapes_beneath
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.surface import Surface

Refusals = dict[str, AcceptanceError]
_INACTIVE_TOO = Usd.TraverseInstanceProxies(Usd.PrimIsDefined & ~Usd.PrimIsAbstract)


def obstacles(setting: Setting, parameters: ZoneParameters) -> tuple[list[MovingShape], Refusals]:
    """Hidden ones too; and for each path that stands for none, why."""
    selector, refusals = parameters.selector or ZoneSelector(), Refusals()
    with absence_as_missing_evidence():
        root = _prim(setting, selector.root)
    named = parameters.obstacles or selector.paths
    paths = list(named or _selected(setting, root, selector))
    paths = [path for path in paths if _may_be_in_scope(Sdf.Path(path), selector)]
    shapes: dict[Surface, MovingShape] = {}
    for path in paths:
        try:
            # Only an entry of `paths` that is not there at all fails.
            if not selector.paths or setting.context.scene.stage.GetPrimAtPath(path):
                with absence_as_missing_evidence():
                    _prim(setting, path)
            found = shapes_beneath(setting, path, hidden=True)
        except AcceptanceError as refusal:
            refusals[path] = refusal
            continue
        if not found and (named or selector.tag):
            reason = f"{path} has no geometry beneath it. Supply a mesh or a shape."
            refusals[path] = MissingEvidenceError("geometry_absent", reason)
        shapes |= {each.surface: each for each in found if _is_in_scope(_place(each), selector)}
    count = len(paths) if named or selector.tag else len(shapes)
    if selector.max_subjects and count > selector.max_subjects:
        reason = (
            f"The selector finds {count:,} prims, and max_subjects is {selector.max_subjects:,}."
        )
        raise MissingEvidenceError("limit_exceeded", reason)
    return list(shapes.values()), refusals


def _selected(setting: Setting, root: Usd.Prim, selector: ZoneSelector) -> Iterable[str]:
    """Prims that were switched off are among them, so that each is refused by name."""
    prims = Usd.PrimRange(root, _INACTIVE_TOO)
    if tag := selector.tag:
        values = ((prim, prim.GetAttribute(tag.attribute)) for prim in prims)
        code = setting.window.start
        return [
            str(prim.GetPath())
            for prim, attribute in values
            if attribute and _is_same(attribute.Get(code), tag.value)
        ]
    if selector.collection:
        return _members(setting, selector.collection)
    inactive = (prim for prim in prims if not prim.IsActive() and prim.IsA(UsdGeom.Gprim))
    return [selector.root, *(str(prim.GetPath()) for prim in inactive)]


def _members(setting: Setting, path: str) -> Iterator[str]:
    stage = setting.context.scene.stage
    owner, name = path.split(".collection:")
    prim = stage.GetPrimAtPath(owner)
    if not (prim and prim.HasAPI(Usd.CollectionAPI, name)):
        reason = f"The scene has no collection {path}. Author it."
        raise MissingEvidenceError("collection_absent", reason)
    collection = Usd.CollectionAPI(prim, name)
    query = collection.ComputeMembershipQuery()
    for member in sorted(Usd.CollectionAPI.ComputeIncludedPaths(query, stage, _INACTIVE_TOO)):
        prim = stage.GetPrimAtPath(member)
        if prim and (prim.IsA(UsdGeom.Gprim) or prim.IsA(UsdGeom.PointInstancer)):
            yield str(member)
    for target in collection.GetIncludesRel().GetTargets():
        prim = stage.GetPrimAtPath(target.GetPrimPath())
        if not (prim and prim.IsActive()):
            yield str(target.GetPrimPath())


def _prim(setting: Setting, path: str) -> Usd.Prim:
    scene = setting.context.scene
    return scene.stage.GetPseudoRoot() if path == "/" else scene.prim(path)


def _place(shape: MovingShape) -> Sdf.Path:
    """An instance lies beneath its instancer, wherever its prototype is kept."""
    instancing = shape.surface.instancing
    return (instancing[0].instancer.prim if instancing else shape.surface.prim).GetPath()


def _is_in_scope(path: Sdf.Path, selector: ZoneSelector) -> bool:
    return path.HasPrefix(selector.root) and not any(map(path.HasPrefix, selector.exclude))


def _may_be_in_scope(path: Sdf.Path, selector: ZoneSelector) -> bool:
    """Some of what lies beneath a prim above the root is."""
    return _is_in_scope(path, selector) or Sdf.Path(selector.root).HasPrefix(path)


def _is_same(found: Any, wanted: str | float | bool) -> bool:
    """True is not 1, and the float 0.1 is the 0.1 that the owner typed."""
    if isinstance(wanted, str | bool) or isinstance(found, bool):
        return type(found) is type(wanted) and found == wanted
    return isinstance(found, int | float) and math.isclose(found, wanted, rel_tol=1e-7)
