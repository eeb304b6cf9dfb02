"""The composed scene, and the things that most checks need from it."""

import copy
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pxr import Sdf, Usd, UsdGeom

from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Authored
from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.scene.authored_time import authored_range, authored_rate
from acceptance_pipeline.scene.clock import Clock

if TYPE_CHECKING:
    from acceptance_pipeline.scene.drawn import DrawnScene


class Scene:
    """An admitted stage with its payloads loaded. Checks share it, so none may edit it.

    What is not authored raises `MissingEvidenceError`: OpenUSD's fallbacks are not evidence.
    """

    def __init__(self, folder: Path, root_layer: str) -> None:
        self.folder = folder
        self.root_layer = root_layer
        self.stage = Usd.Stage.Open(str(folder / root_layer))
        self._supposed_clock: Clock | None = None
        self._supposed_meters: float | None = None

    @cached_property
    def drawn(self) -> "DrawnScene":
        """Its surfaces. All stages and the pictures share them, so each is triangulated once."""
        from acceptance_pipeline.scene.drawn import DrawnScene

        # Given this very scene, they would keep its layers open until the next collection.
        return DrawnScene(self._copy())

    def supposing(self, clock: Clock | None = None, meters: float | None = None) -> "Scene":
        """The same stage, as if it stated another clock or other units."""
        scene = self._copy()
        scene._supposed_clock, scene._supposed_meters = clock, meters
        return scene

    def scratch_copy(self) -> "Scene":
        """A second stage, on which to try a repair. Its edits stay in its own session layer."""
        session = Sdf.Layer.CreateAnonymous()
        session.TransferContent(self.stage.GetSessionLayer())
        scene = self._copy()
        scene.stage = Usd.Stage.Open(self.stage.GetRootLayer(), session)
        # This target maps time, where the scene's rate is not the session layer's 24.
        scene.stage.SetEditTarget(scene.stage.GetEditTargetForLocalLayer(session))
        return scene

    def relative(self, text: str) -> str:
        """Text with the snapshot's place on this machine taken out."""
        return text.replace(f"{self.folder}/", "")

    def authored(self, prop: Usd.Property | None) -> Authored | None:
        """The strongest layer that gives a property its value, and its path in that layer."""
        specs = prop.GetPropertyStack(Usd.TimeCode.EarliestTime()) if prop else []
        specs = [spec for spec in specs if not spec.layer.anonymous]
        if not specs:
            return None
        values = {"default", "timeSamples", "spline", "targetPaths", "connectionPaths"}
        spec = next((each for each in specs if values.intersection(each.ListInfoKeys())), specs[0])
        return Authored(self.relative(spec.layer.identifier), str(spec.path))

    def meters_per_unit(self) -> float:
        if self._supposed_meters:
            return self._supposed_meters
        if not UsdGeom.StageHasAuthoredMetersPerUnit(self.stage):
            raise MissingEvidenceError(
                "units_absent",
                f"{self.root_layer} does not state its units. Author metersPerUnit.",
            )
        meters: float = UsdGeom.GetStageMetersPerUnit(self.stage)
        if not (math.isfinite(meters) and meters > 0):
            raise MissingEvidenceError(
                "units_invalid",
                f"metersPerUnit is {number(meters)} in {self.root_layer}. Author a positive value.",
            )
        return meters

    def require_usable_rates(self) -> None:
        """Call before any time-sample query: a zero rate in any layer makes OpenUSD hang."""
        if self._unusable_rate:
            raise MissingEvidenceError("clock_invalid", self._unusable_rate)

    def time_range(self) -> tuple[float, float]:
        self.require_usable_rates()
        return authored_range(self.stage)

    def clock(self) -> Clock:
        if self._supposed_clock:
            return self._supposed_clock
        self.require_usable_rates()
        layer = self.stage.GetRootLayer()
        rate = authored_rate(layer)
        if rate is None:
            raise MissingEvidenceError(
                "clock_absent",
                f"{self.root_layer} does not state its clock. Author timeCodesPerSecond.",
            )
        start_code, end_code = self.time_range()
        has_frames = layer.HasFramesPerSecond() and 0 < layer.framesPerSecond < math.inf
        return Clock(start_code, end_code, rate[1], layer.framesPerSecond if has_frames else None)

    def playback_clock(self) -> Clock:
        """For checks that need no clock: what is not stated is as OpenUSD would play it."""
        try:
            return self.clock()
        except MissingEvidenceError:
            self.require_usable_rates()
        start, end = self.stage.GetStartTimeCode(), self.stage.GetEndTimeCode()
        if not (math.isfinite(start) and math.isfinite(end) and start <= end):
            start = end = 0.0
        return Clock(start, end, self.stage.GetTimeCodesPerSecond())

    def clock_or_still(self) -> Clock:
        """A scene in which nothing changes needs no clock: its one moment is 0 s."""
        self.require_usable_rates()
        try:
            return self.clock()
        except MissingEvidenceError:
            if not self._is_still:
                raise
        return Clock(0.0, 0.0, self.stage.GetTimeCodesPerSecond())

    def prim(self, path: str) -> Usd.Prim:
        """A prim that is really in the scene. `XformCache` would evaluate the others too."""
        prim = self.stage.GetPrimAtPath(path)
        if not prim:
            raise DefectError("prim_absent", f"{path} is not in the scene.{self._near_miss(path)}")
        if not prim.IsActive():
            raise DefectError("prim_inactive", f"{path} is inactive.")
        if prim.IsAbstract():
            raise DefectError("prim_abstract", f"{path} is abstract: a class, or part of one.")
        if not prim.IsDefined():
            raise DefectError("prim_undefined", f"{path} is only an over, or lies beneath one.")
        return prim

    def prims(self) -> Iterator[Usd.Prim]:
        """Every active, defined prim, instance proxies included."""
        yield from self.stage.Traverse(Usd.TraverseInstanceProxies())

    def _copy(self) -> "Scene":
        scene = copy.copy(self)
        vars(scene).pop("drawn", None)
        return scene

    @cached_property
    def _is_still(self) -> bool:
        # Prototypes often lie beneath an over or a class.
        prims = self.stage.Traverse(Usd.TraverseInstanceProxies(Usd.PrimIsActive))
        return not any(
            attribute.ValueMightBeTimeVarying()
            for prim in prims
            for attribute in prim.GetAuthoredAttributes()
        )

    @cached_property
    def _unusable_rate(self) -> str | None:
        for layer in sorted(self.stage.GetUsedLayers(), key=lambda layer: layer.identifier):
            rate = authored_rate(layer)
            if rate and not (math.isfinite(rate[1]) and rate[1] > 0):
                name = self.relative(layer.identifier)
                return f"{rate[0]} is {number(rate[1])} in {name}. Author a positive clock rate."
        return None

    def _near_miss(self, path: str) -> str:
        absent = Sdf.Path(path)
        while not (parent := self.stage.GetPrimAtPath(absent.GetParentPath())):
            absent = absent.GetParentPath()
        if not parent.IsActive():
            return f" {parent.GetPath()} is inactive."
        children = parent.GetFilteredChildren(Usd.TraverseInstanceProxies())[:1000]
        by_name = {child.GetName(): str(child.GetPath()) for child in children}
        return suggestion(absent.name, by_name)
