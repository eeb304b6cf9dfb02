"""Whether a prim is where it was, in the world and at all times, whatever ops put it there."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.quantities import compared
from acceptance_pipeline.geometry.changed_values import codes_to_compare, is_written_alike
from acceptance_pipeline.geometry.subjects import vector
from acceptance_pipeline.scene.authorship import authored_op
from acceptance_pipeline.scene.geometry import Array, unit
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.skins import SkelBindings
from acceptance_pipeline.scene.solids import BOX_CORNERS
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import key_codes, transform_chain, world_matrices


class PlaceComparison:
    def __init__(self, old: Scene, new: Scene, tolerance_m: float) -> None:
        self._new, self._tolerance_m = new, tolerance_m
        # Other units are a fault of their own. Here they would make a fault of every prim.
        self._meters = UsdGeom.GetStageMetersPerUnit(old.stage)
        self._has_same_ops = cache(_has_same_ops)
        self._moved: set[Usd.Prim] = set()

    def faults(self, old: Usd.Prim, new: Usd.Prim) -> Iterator[Fault]:
        """Ask about parents first. A prim that only rides on one that moved is not named too."""
        if not (old.IsA(UsdGeom.Xformable) and new.IsA(UsdGeom.Xformable)):
            return
        olds, news = ([link.GetPrim() for link in transform_chain(prim)] for prim in (old, new))
        if len(olds) == len(news) and all(map(self._has_same_ops, olds, news)):
            return
        if self._has_same_ops(old, new) and not self._moved.isdisjoint(news):
            return
        codes = codes_to_compare(key_codes(old), key_codes(new))
        times = codes or [Usd.TimeCode.Default()]
        probes = _probes(old, codes[0] if codes else 0.0, self._meters)
        was, now = (
            probes @ world_matrices([prim], times)[:, 0] * self._meters for prim in (old, new)
        )
        offsets_m = np.nan_to_num(now - was, nan=np.inf)
        with np.errstate(over="ignore"):
            distances_m = np.linalg.norm(offsets_m, axis=2)
        moment, probe = np.unravel_index(distances_m.argmax(), distances_m.shape)
        distance_m = float(distances_m[moment, probe])
        if distance_m <= self._tolerance_m * (1 + 1e-6) + 1e-12:
            return
        self._moved.add(new)
        path = str(new.GetPath())
        if not np.isfinite(distance_m):
            yield Fault(
                path, f"{path} has a transform that is not finite.", "Restore its transform."
            )
            return
        is_shift = np.ptp(offsets_m[moment], axis=0).max() <= self._tolerance_m
        distance, limit = compared(distance_m, self._tolerance_m, "m")
        how = "moved by" if is_shift else "turned or scaled, which moves it by up to"
        yield Fault(
            path,
            f"{path} was {how} {distance}; the tolerance is {limit}.",
            f"Move {path} back by {distance}." if is_shift else f"Restore the transform of {path}.",
            observed=distance_m,
            limit=self._tolerance_m,
            unit="m",
            at_s=self._elapsed_s(codes[moment]) if len(codes) > 1 else None,
            world_m=vector(now[moment, probe, :3]),
            direction=vector(-unit(offsets_m[moment, probe, :3])),
            authored=authored_op(self._new, new, "translate") if is_shift else None,
        )

    def _elapsed_s(self, code: float) -> float | None:
        try:
            return self._new.clock().elapsed_s(code)
        except MissingEvidenceError:
            return None


def _has_same_ops(old: Usd.Prim, new: Usd.Prim) -> bool:
    olds, news = (UsdGeom.Xformable(prim).GetOrderedXformOps() for prim in (old, new))
    if [op.GetOpName() for op in olds] != [op.GetOpName() for op in news]:
        return False
    pairs = zip(olds, news, strict=True)
    return all(is_written_alike(was.GetAttr(), now.GetAttr()) for was, now in pairs)


def _probes(prim: Usd.Prim, code: float, meters: float) -> Array:
    """Homogeneous points of the prim's own, whose movement stands for the prim's.

    A group has only its origin, since what it holds speaks for itself. A camera, a light or an
    empty prim also has a point one metre along each axis.
    """
    points = np.vstack([np.zeros(3), np.eye(3) / meters])
    if prim.IsA(UsdGeom.Gprim):
        with suppress(MissingEvidenceError):
            own = LocalShape(prim, SkelBindings()).authored_points(code)
            if len(own) and np.isfinite(own).all():
                points = np.where(BOX_CORNERS < 0, own.min(axis=0), own.max(axis=0))
    elif _is_group(prim):
        points = points[:1]
    return np.column_stack([points, np.ones(len(points))])


def _is_group(prim: Usd.Prim) -> bool:
    children = prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
    return prim.GetTypeName() == "Xform" and any(child.IsA(UsdGeom.Xformable) for child in children)
