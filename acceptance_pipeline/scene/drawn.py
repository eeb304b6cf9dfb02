"""What a scene draws: a surface for each Gprim, wherever it is instanced."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache

from pxr import Sdf, Usd, UsdGeom, UsdSkel

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.instancers import Instancer, Instancing
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.skins import SkelBindings
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface

MOST_COPIES = 5_000_000
_MOST_NESTED_INSTANCERS = 8
# A few instancers that share prototypes can lead to the same prims in countless ways.
_MOST_PROTOTYPE_VISITS = 100_000
_PRESENT = Usd.TraverseInstanceProxies()
# Exporters keep prototypes beneath an `over` or a `class`.
_IN_PROTOTYPE = Usd.TraverseInstanceProxies(Usd.PrimIsActive & Usd.PrimHasDefiningSpecifier)


@dataclass(frozen=True)
class _Inherited:
    """What a prim takes from those above it, and from the instancers that draw it."""

    instancing: tuple[Instancing, ...] = ()
    visibility: tuple[Usd.Attribute, ...] = ()
    purpose: str = UsdGeom.Tokens.default_

    def at(self, prim: Usd.Prim) -> "_Inherited":
        if not (imageable := UsdGeom.Imageable(prim)):
            return self
        inherited = self
        if (visibility := imageable.GetVisibilityAttr()).HasAuthoredValue():
            inherited = replace(inherited, visibility=(*self.visibility, visibility))
        if (purpose := imageable.GetPurposeAttr()).HasAuthoredValue():
            inherited = replace(inherited, purpose=purpose.Get())
        return inherited


class DrawnScene:
    """Walks the stage once. A point instancer's prototype is drawn only where it is instanced."""

    def __init__(self, scene: Scene) -> None:
        scene.require_usable_rates()
        self._scene, self._bindings = scene, SkelBindings()
        self._meters_per_unit = cache(scene.meters_per_unit)
        self._shapes: dict[Usd.Prim, LocalShape] = {}
        self._instancers: dict[Usd.Prim, Instancer] = {}
        self._surfaces: list[Surface] = []
        self._prototype_visits = 0
        self._refusals: dict[Sdf.Path, MissingEvidenceError] = {}
        self._walk(scene.stage.GetPseudoRoot(), _Inherited())
        prototypes = {path for each in self._instancers for path in _prototype_paths(each)}
        self._surfaces = [each for each in self._surfaces if not _is_spare(each, prototypes)]
        # A surface lies beneath its own prim, and beneath each instancer that draws it.
        self._index = sorted(
            (f"{prim.GetPath()}/", number)
            for number, surface in enumerate(self._surfaces)
            for prim in (surface.prim, *(each.instancer.prim for each in surface.instancing))
        )

    def beneath(self, path: str | None = "/", hidden: bool = False) -> list[Surface]:
        """All that is ever drawn at or beneath a prim. `hidden` adds what never is."""
        prefix = "/" if path in (None, "/") else f"{self._scene.prim(str(path)).GetPath()}/"
        for instancer, refusal in self._refusals.items():
            if f"{instancer}/".startswith(prefix) or prefix.startswith(f"{instancer}/"):
                raise refusal
        # "0" is the character after "/".
        first, last = (bisect_left(self._index, (key,)) for key in (prefix, f"{prefix[:-1]}0"))
        numbers = sorted({number for _, number in self._index[first:last]})
        surfaces = [self._surfaces[number] for number in numbers]
        return surfaces if hidden else list(filter(_is_ever_drawn, surfaces))

    def _walk(self, top: Usd.Prim, inherited: _Inherited) -> None:
        present = _IN_PROTOTYPE if inherited.instancing else _PRESENT
        pending = [(top, inherited)]
        while pending:
            prim, above = pending.pop()
            here = above.at(prim)
            if prim.IsA(UsdGeom.PointInstancer):
                try:
                    self._instance(prim, here)
                except MissingEvidenceError as refusal:
                    if inherited.instancing:
                        raise
                    self._refusals[prim.GetPath()] = refusal
                continue
            if prim.IsA(UsdGeom.Gprim):
                self._add(prim, here)
            pending += [(child, here) for child in reversed(prim.GetFilteredChildren(present))]

    def _instance(self, prim: Usd.Prim, inherited: _Inherited) -> None:
        instancer = self._instancers.setdefault(prim, Instancer(prim))
        if len(inherited.instancing) >= _MOST_NESTED_INSTANCERS:
            raise instancer.refusal(f"is nested over {_MOST_NESTED_INSTANCERS} deep, or in itself")
        for number, prototype, indices in instancer.prototypes():
            instancing = (*inherited.instancing, Instancing(instancer, number, prototype, indices))
            self._prototype_visits += 1
            if self._prototype_visits > _MOST_PROTOTYPE_VISITS:
                raise instancer.refusal(
                    f"takes the scene past {_MOST_PROTOTYPE_VISITS:,} prototypes"
                )
            if prototype.IsActive():
                self._walk(prototype, replace(inherited, instancing=instancing))

    def _add(self, prim: Usd.Prim, inherited: _Inherited) -> None:
        # Native instances share a shape, unless a skeleton may pose each in its own way.
        is_shared = prim.IsInstanceProxy() and not UsdSkel.Root.Find(prim)
        key = prim.GetPrimInPrototype() if is_shared else prim
        shape = self._shapes.setdefault(key, LocalShape(prim, self._bindings))
        is_rendered = inherited.purpose in (UsdGeom.Tokens.default_, UsdGeom.Tokens.render)
        surface = Surface(
            prim,
            shape,
            inherited.instancing,
            inherited.visibility,
            is_rendered,
            self._meters_per_unit,
        )
        if surface.copies > MOST_COPIES:
            outermost = inherited.instancing[0].instancer
            raise outermost.refusal(f"makes over {MOST_COPIES:,} copies of {surface.path}")
        self._surfaces.append(surface)


def _prototype_paths(instancer: Usd.Prim) -> list[Sdf.Path]:
    return list(UsdGeom.PointInstancer(instancer).GetPrototypesRel().GetForwardedTargets())


def _is_spare(surface: Surface, prototypes: set[Sdf.Path]) -> bool:
    """Whether the walk came upon it in a prototype that is kept outside its instancer."""
    top = surface.instancing[0].instancer.prim if surface.instancing else surface.prim
    return bool(prototypes) and not prototypes.isdisjoint(top.GetPath().GetPrefixes())


def _is_ever_drawn(surface: Surface) -> bool:
    if not surface.is_rendered:
        return False
    for attribute in surface.visibility:
        codes = attribute.GetTimeSamples() or [0.0]
        if all(attribute.Get(code) == UsdGeom.Tokens.invisible for code in codes):
            return False
    return not surface.shape.is_empty(0.0) or bool(surface.shape.animated)
