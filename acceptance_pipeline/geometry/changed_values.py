"""Whether a prim's type, attributes and relationships have the composed values that they had."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pxr import Gf, Sdf, Usd, UsdGeom

from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.quantities import compared
from acceptance_pipeline.geometry.appearance import asset_files, file_content
from acceptance_pipeline.geometry.subjects import ROUNDING
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.solids import SIZE_ATTRIBUTES
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import largest_scale
from acceptance_pipeline.scene.transforms import key_codes, world_matrices

# Uneven, so that no whole number of extra turns comes round to the same pose at all three.
_BETWEEN_KEYS = (0.2113, 0.5, 0.7549)
_LENGTHS = ("points", "extent", "extentsHint", "positions", "offsets", "translations")
# Exporters work normals out afresh, to about this much.
_NORMAL_ROUNDING = 1e-3
_METADATA = {"interpolation": "constant", "elementSize": 1, "colorSpace": "", "weight": None}


@dataclass(frozen=True, eq=False)
class SceneVersion:
    scene: Scene
    admission: Admission


class ValueComparison:
    """`files_by_name` gathers the files that the old scene lacks, so that only names compare."""

    def __init__(self, old: SceneVersion, new: SceneVersion, tolerance_m: float) -> None:
        self._old, self._new, self._tolerance_m = old, new, tolerance_m
        self._meters: float = UsdGeom.GetStageMetersPerUnit(old.scene.stage)
        self._digests = cache(_digests)
        self.files_by_name: set[str] = set()

    def faults(self, old: Usd.Prim, new: Usd.Prim) -> Iterator[Fault]:
        path = str(new.GetPath())
        for (label, was), now in zip(_nature(old).items(), _nature(new).values(), strict=True):
            if was != now:
                finding = f"{path} has the {label} {now or 'none'}, and had {was or 'none'}."
                yield Fault(path, finding, f"Restore the {label} of {path}.")
        names = {*old.GetAuthoredPropertyNames(), *new.GetAuthoredPropertyNames()}
        for name in sorted(names):
            is_op = name.startswith("xformOp") and new.IsA(UsdGeom.Xformable)
            is_of_primvar = name.startswith("primvars:") and name.endswith(":indices")
            if is_op or (is_of_primvar and name.removesuffix(":indices") in names):
                continue
            if fault := self._property_fault(old, new, name):
                yield fault

    def _property_fault(self, old: Usd.Prim, new: Usd.Prim, name: str) -> Fault | None:
        was, now = old.GetAttribute(name), new.GetAttribute(name)
        links = _links(old, name), _links(new, name)
        if links[0] != links[1]:
            found = f"leads to {links[1] or 'nothing'}, and led to {links[0] or 'nothing'}"
            return self._fault(new, name, found)
        for key, fallback in _METADATA.items() if was and now else ():
            settings = [each.GetMetadata(key) or fallback for each in (was, now)]
            if settings[0] != settings[1]:
                return self._fault(new, name, f"has the {key} {settings[1]}, and had {settings[0]}")
        furthest_m = 0.0
        for time in _times(was, now):
            before, after = _value(was, time), _value(now, time)
            if (distance_m := self._distance_m(old, name, before, after)) is not None:
                furthest_m = max(furthest_m, distance_m)
            elif not self._is_same(name, before, after):
                return self._fault(new, name, _describe(before, after, time))
        if furthest_m <= self._tolerance_m * (1 + ROUNDING):
            return None
        distance, limit = compared(furthest_m, self._tolerance_m, "m")
        found = f"differs by up to {distance}; the tolerance is {limit}"
        return self._fault(new, name, found, observed=furthest_m, limit=self._tolerance_m, unit="m")

    def _fault(self, prim: Usd.Prim, name: str, found: str, **measured: Any) -> Fault:
        path, authored = str(prim.GetPath()), self._new.scene.authored(prim.GetProperty(name))
        fix = f"Restore {name} of {path} from {self._old.admission.root_layer}."
        return Fault(path, f"{path}.{name} {found}.", fix, authored=authored, **measured)

    def _distance_m(self, prim: Usd.Prim, name: str, before: Any, after: Any) -> float | None:
        """How far a change of points or of a size takes the surface. None for other values."""
        if name not in _LENGTHS and not (name in SIZE_ATTRIBUTES and prim.IsA(UsdGeom.Gprim)):
            return None
        was, now = _numbers(before), _numbers(after)
        if was is None or now is None or was.shape != now.shape or not was.size:
            return None
        if not np.isfinite(offsets := np.atleast_2d(now - was)).all():
            return None
        if not offsets.any():
            return 0.0
        matrices = world_matrices([prim], key_codes(prim).tolist() or [0.0])[:, 0]
        if len(matrices) == 1 and offsets.shape[1] == 3:
            return float(np.linalg.norm(offsets @ matrices[0, :3, :3], axis=1).max()) * self._meters
        return float(np.linalg.norm(offsets, axis=1).max()) * largest_scale(matrices) * self._meters

    def _is_same(self, name: str, before: Any, after: Any) -> bool:
        if isinstance(before, Sdf.AssetPath) and isinstance(after, Sdf.AssetPath):
            return self._is_same_file(before, after)
        if isinstance(before, Sdf.AssetPathArray) and isinstance(after, Sdf.AssetPathArray):
            return len(before) == len(after) and all(map(self._is_same_file, before, after))
        if type(before) is type(after) and before == after:
            return True
        was, now = _numbers(before), _numbers(after)
        if was is None or now is None or was.shape != now.shape:
            return False
        if was.dtype.kind != "f" and now.dtype.kind != "f":
            return bool(np.array_equal(was, now))
        return bool(np.allclose(now, was, ROUNDING, _slack(name, was), equal_nan=True))

    def _is_same_file(self, before: Sdf.AssetPath, after: Sdf.AssetPath) -> bool:
        """By content, wherever the file now lies."""
        if was := self._digests(self._old, before):
            return was == self._digests(self._new, after)
        names = {posixpath.basename(each.path.replace("\\", "/")) for each in (before, after)}
        self.files_by_name |= names - {""}
        return len(names) == 1


def codes_to_compare(*keys: ArrayLike) -> list[float]:
    """Each key of either version and three times between each two. Then one beyond each end,
    where a spline may go on."""
    codes = np.unique(np.concatenate([np.empty(0), *keys]))
    between = codes[:-1, None] + np.diff(codes)[:, None] * _BETWEEN_KEYS
    beyond = np.append(codes[:1] - _BETWEEN_KEYS[-1], codes[-1:] + _BETWEEN_KEYS[-1])
    return list(np.append(np.union1d(codes, between), beyond).tolist())


def is_written_alike(old: Usd.Attribute, new: Usd.Attribute) -> bool:
    """Whether two attributes have the very same default and samples, and no spline."""
    codes = old.GetTimeSamples()
    if old.HasSpline() or new.HasSpline() or codes != new.GetTimeSamples():
        return False
    times = [Usd.TimeCode.Default(), *codes]
    return old.GetTypeName() == new.GetTypeName() and all(old.Get(t) == new.Get(t) for t in times)


def _times(was: Usd.Attribute, now: Usd.Attribute) -> list[Any]:
    present = [each for each in (was, now) if each]
    keys = [attribute_key_codes(each) for each in present]
    if not any(keys):
        return [Usd.TimeCode.Default()]
    # A simulator reads the default value, even where there are keys.
    defaults = [Usd.TimeCode.Default()] if all(each.Get() is not None for each in present) else []
    is_alike = keys[0] == keys[-1] and not any(each.HasSpline() for each in present)
    return [*(defaults if all(keys) else []), *(keys[0] if is_alike else codes_to_compare(*keys))]


def _value(attribute: Usd.Attribute, time: Any) -> Any:
    if not attribute:
        return None
    primvar = UsdGeom.Primvar(attribute)
    return (
        primvar.ComputeFlattened(time) if primvar and primvar.IsIndexed() else attribute.Get(time)
    )


def _numbers(value: Any) -> Array | None:
    """With a row for each vector, or None if they are not numbers."""
    if isinstance(value, Gf.Quatd | Gf.Quatf | Gf.Quath):
        value = [value.real, *value.imaginary]
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        return None
    numbers = numbers.astype(float) if numbers.dtype.kind == "f" else numbers.astype(np.int64)
    return numbers[None] if hasattr(value, "dimension") and numbers.ndim == 1 else numbers


def _slack(name: str, values: Array) -> Array | float:
    """A part of a vector that should be 0 is off by the rounding of its other parts."""
    if name.endswith("normals"):
        return _NORMAL_ROUNDING
    if values.ndim < 2:
        return 0.0
    sizes = np.abs(np.nan_to_num(values, posinf=0, neginf=0))
    largest: Array = sizes.max(axis=-1, initial=0, keepdims=True)
    return ROUNDING * largest


def _nature(prim: Usd.Prim) -> dict[str, str]:
    schemas = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
    return {
        "type": prim.GetTypeName(),
        "schemas": ", ".join(sorted(schemas)),
        "kind": Usd.ModelAPI(prim).GetKind(),
        "specifier": "class" if prim.IsAbstract() else "def" if prim.IsDefined() else "over",
        "inactiveIds": str(prim.GetMetadata("inactiveIds") or ""),
    }


def _links(prim: Usd.Prim, name: str) -> str:
    """A relationship's targets, or an attribute's connections."""
    if relationship := prim.GetRelationship(name):
        is_strong = relationship.GetMetadata("bindMaterialAs") == "strongerThanDescendants"
        targets = ", ".join(map(str, relationship.GetTargets()))
        return f"{targets} over its descendants" if is_strong else targets
    attribute = prim.GetAttribute(name)
    return ", ".join(map(str, attribute.GetConnections())) if attribute else ""


def _digests(version: SceneVersion, asset: Sdf.AssetPath) -> list[str]:
    """Of the file, or of each UDIM tile with its number."""
    files = [
        file for file in asset_files(version.scene, version.admission, asset) if not file.is_lacking
    ]
    tiles = "<UDIM>" in asset.path
    return sorted(
        ("".join(re.findall(r"1\d{3}", file.path)[-1:]) if tiles else "")
        + digest_of_bytes(file_content(version.scene, file.path))
        for file in files
    )


def _describe(before: Any, after: Any, time: Any) -> str:
    when = "" if isinstance(time, Usd.TimeCode) else f" at time code {time:g}"
    if isinstance(after, Sdf.AssetPath):
        return f"names {after.path or 'no file'}, which is not the approved file{when}"
    was, now = ("absent" if value is None else str(value) for value in (before, after))
    if max(len(was), len(now)) <= 60:
        return f"is {now}{when}, and was {was}"
    if hasattr(before, "__len__") and hasattr(after, "__len__") and len(before) != len(after):
        return f"has {len(after):,} values{when}, and had {len(before):,}"
    return f"has other values{when}"
