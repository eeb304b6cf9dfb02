"""A scene made ready for pictures. Whatever cannot be drawn is left out, and noted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.scene.authorship import shown_up_axis
from acceptance_pipeline.scene.bones import find_bone
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import Box
from acceptance_pipeline.scene.pictures.paint import Paint, Painter
from acceptance_pipeline.scene.pictures.parts import PaintedPart, evenly, within_budget
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface

# What a delivery's wrongly typed or ill-fitting values can raise while they are read.
UNDRAWABLE = (
    AcceptanceError,
    Tf.ErrorException,
    Tf.CppException,
    ArithmeticError,
    LookupError,
    TypeError,
    ValueError,
)
# Neighbours that have no colour of their own get slightly different greys.
_PLAIN = np.array([(0.46, 0.50, 0.56), (0.34, 0.38, 0.45), (0.60, 0.62, 0.65)])
_COLLIDER = Paint(np.array([0.05, 0.6, 0.25]))
_FEW_SURFACES = 100
_RANKED_PER_SHOWN = 10
_GOLDEN_RATIO = 0.618034
_MOST_TRIANGLES_REFINED = 2000


class Studio:
    """`favoured` are the prims that must not be left out of a scene with too many surfaces."""

    def __init__(self, scene: Scene, most_surfaces: int, favoured: Sequence[str] = ()) -> None:
        self.scene = scene
        self.up = shown_up_axis(scene.stage)
        self.meters_per_unit, self.has_units = 1.0, False
        with suppress(AcceptanceError):
            self.meters_per_unit, self.has_units = scene.meters_per_unit(), True
        self._drawn = scene.drawn
        self._painter = Painter()
        self._greys: dict[str, int] = {}
        self._notes: dict[str, None] = {}
        self._undrawable: dict[str, None] = {}
        self._all = self._listed(hidden=True)
        self.surfaces = self._most_telling(self._listed(hidden=False), most_surfaces, favoured)
        colliders = [each for each in self._all if _collides(each.prim)]
        self.colliders = self._most_telling(colliders, most_surfaces // 2, favoured)
        self.clock = self._clock()

    @property
    def notes(self) -> list[str]:
        notes = list(self._notes)
        if self._undrawable:
            notes.append(f"These could not be drawn: {listed(list(self._undrawable), 3)}.")
        if skipped := self._painter.textures.skipped:
            notes.append(f"These textures are not shown: {listed(skipped, 3)}.")
        return notes

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def code_at(self, time_s: float | None) -> float:
        """The nearest time code of the range."""
        code = self.clock.unchecked_code(time_s or 0.0)
        return min(max(code, self.clock.start_code), self.clock.end_code)

    def parts(
        self, surfaces: Sequence[Surface], code: float, most_triangles: int
    ) -> list[PaintedPart]:
        return self._thinned(self._gathered(surfaces, code, self._painted), most_triangles)

    def collider_parts(self, most_triangles: int) -> list[PaintedPart]:
        parts = self._gathered(self.colliders, self.clock.start_code, _as_collider)
        return within_budget(parts, most_triangles)

    def prim_at(self, name: str | None) -> Usd.Prim | None:
        """The prim of a path, or of a property's path."""
        if not (name and name.startswith("/") and Sdf.Path.IsValidPathString(name)):
            return None
        return self.scene.stage.GetPrimAtPath(Sdf.Path(name).GetPrimPath()) or None

    def paths_beneath(self, subject: str | None) -> set[str]:
        """The surfaces that stand for a fault's subject, which may be no prim at all."""
        if subject and (bone := find_bone(self.scene, subject)):
            return {each.path for each in self._all if _is_posed_by(each, bone.skeleton)}
        prim = self.prim_at(subject)
        if prim and prim.IsA(UsdPhysics.Joint):
            joint = UsdPhysics.Joint(prim)
            bodies = joint.GetBody1Rel().GetTargets() or joint.GetBody0Rel().GetTargets()
            prim = self.prim_at(str(bodies[0])) if bodies else None
        # An anchor, a subset or a hidden collider stands for the part that carries it.
        carries = prim and (prim.IsA(UsdGeom.Xformable) or prim.IsA(UsdGeom.Subset))
        for each in (prim, prim.GetParent()) if prim and carries else (prim,):
            with suppress(AcceptanceError):
                if each and (found := self._drawn.beneath(str(each.GetPath()))):
                    return {surface.path for surface in found}
        return set()

    def _listed(self, hidden: bool) -> list[Surface]:
        """Goes around a broken instancer, so that it does not hide the rest."""
        found = []
        pending = [self.scene.stage.GetPseudoRoot()]
        while pending:
            prim = pending.pop()
            try:
                found += self._drawn.beneath(str(prim.GetPath()), hidden)
            except AcceptanceError:
                if prim.IsA(UsdGeom.PointInstancer):
                    self._undrawable[str(prim.GetPath())] = None
                else:
                    pending += prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
        return found

    def _most_telling(
        self, surfaces: list[Surface], most: int, favoured: Sequence[str]
    ) -> list[Surface]:
        if len(surfaces) > most:
            self.note(f"Only {most:,} large ones of the {len(surfaces):,} surfaces are shown.")
            wanted = {path for each in favoured for path in self.paths_beneath(each)}
            first = [each for each in surfaces if each.path in wanted] if wanted else []
            # Measuring a surface takes time too, so an even sample is ranked.
            sample = [surfaces[n] for n in evenly(len(surfaces), _RANKED_PER_SHOWN * most)]
            boxes = UsdGeom.BBoxCache(Usd.TimeCode.EarliestTime(), ["default", "render"])

            def size(surface: Surface) -> float:
                box = boxes.ComputeWorldBound(surface.prim).ComputeAlignedRange()
                return 0.0 if box.IsEmpty() else float(box.GetSize().GetLength()) * surface.copies

            # Spread evenly, so that of surfaces of one size not only the first are shown.
            spread = np.argsort(np.arange(len(sample)) * _GOLDEN_RATIO % 1)
            ranked = sorted((sample[n] for n in spread), key=size, reverse=True)
            surfaces = list(dict.fromkeys([*first[: most // 2], *ranked]))[:most]
        if self.has_units:
            return surfaces
        return [replace(each, meters_per_unit=lambda: 1.0) for each in surfaces]

    def _clock(self) -> Clock:
        """A scene that states no range is shown over its keys, at OpenUSD's own rate."""
        with suppress(AcceptanceError):
            return self.scene.clock()
        keys = [0.0]
        with suppress(*UNDRAWABLE):
            found = [each.key_codes() for each in self.surfaces if each.changes]
            keys = np.concatenate([np.empty(0), *found]).tolist() or keys
        return Clock(min(keys), max(keys), self.scene.stage.GetTimeCodesPerSecond())

    def _gathered(
        self,
        surfaces: Sequence[Surface],
        code: float,
        split: Callable[[PaintedPart, float], Iterator[PaintedPart]],
    ) -> list[PaintedPart]:
        parts: list[PaintedPart] = []
        for surface in surfaces:
            try:
                if surface.shape.changes_topology and surface.shape.is_empty(code):
                    continue
                tolerance = self._tolerance(surface, code)
                mesh, copies = surface.shape.mesh(code, tolerance), np.arange(surface.copies)
                whole = PaintedPart(
                    surface.path, mesh, _COLLIDER, surface, tolerance, copies=copies
                )
                parts += list(split(whole, code))
            except UNDRAWABLE:
                self._undrawable[surface.path] = None
        return parts

    def _painted(self, whole: PaintedPart, code: float) -> Iterator[PaintedPart]:
        assert whole.surface is not None
        # The pieces of one object often overlap, and would speckle in different greys.
        owner = whole.path.rpartition("/")[0] if whole.path.count("/") > 2 else whole.path
        plain = _PLAIN[self._greys.setdefault(owner, len(self._greys)) % len(_PLAIN)]
        for rows, paint in self._painter.paints(whole.surface, code, whole.tolerance, plain):
            if rows is None:
                yield replace(whole, paint=paint)
            else:
                yield whole.with_triangles(whole.mesh.triangles[rows], paint)

    def _tolerance(self, surface: Surface, code: float) -> float | None:
        shape = surface.shape
        if not (shape.is_round or shape.is_subdivided):
            return None
        is_crowded = len(self.surfaces) > _FEW_SURFACES
        if shape.is_subdivided and (
            is_crowded or shape.deforms or shape.triangle_count(code) > _MOST_TRIANGLES_REFINED
        ):
            return np.inf
        size = Box.around(shape.authored_points(code)).longest_side
        # The bound on a subdivided surface's error is far above the error itself.
        if shape.is_subdivided or is_crowded:
            return size / 60 or np.inf
        # The side of a cylinder or a cone is shaded flat, since all its points lie on a rim.
        has_rims = surface.prim.GetTypeName().startswith(("Cylinder", "Cone"))
        return size / (3000 if has_rims else 400) or np.inf

    def _thinned(self, parts: list[PaintedPart], most_triangles: int) -> list[PaintedPart]:
        thinned = within_budget(parts, most_triangles)
        before, after = (sum(part.triangle_count for part in each) for each in (parts, thinned))
        if after < before:
            self.note(f"Large parts are thinned, from {before:,} triangles to {after:,}.")
        return [part for part in thinned if part.triangle_count]


def _collides(prim: Usd.Prim) -> bool:
    """Converters put the collision API on the mesh, or on the Xform just above it."""
    for each in (prim, prim.GetParent()):
        if each.HasAPI(UsdPhysics.CollisionAPI):
            return UsdPhysics.CollisionAPI(each).GetCollisionEnabledAttr().Get() is not False
    return False


def _as_collider(whole: PaintedPart, _: float) -> Iterator[PaintedPart]:
    assert whole.surface is not None
    part, prim = replace(whole, is_collider=True), whole.surface.prim
    if UsdPhysics.MeshCollisionAPI(prim).GetApproximationAttr().Get() == "convexHull":
        from scipy.spatial import ConvexHull, QhullError

        with suppress(QhullError):
            hull = ConvexHull(part.mesh.points).simplices.astype(np.int64)
            part = part.with_triangles(hull, part.paint)
    yield part


def _is_posed_by(surface: Surface, skeleton: Usd.Prim) -> bool:
    return surface.shape.skin is not None and surface.shape.skin.skeleton == skeleton
