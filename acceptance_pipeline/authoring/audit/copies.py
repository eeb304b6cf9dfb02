"""Writes an altered copy of a scene as a delivery of its own. Runs in a worker.

The scene is flattened into its root layer, so that an edit never depends on which sublayer,
reference, variant or clip held the value. All other delivered files come along.
"""

import posixpath
import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from zipfile import ZipFile

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdUtils

from acceptance_pipeline.intake.admission import Admission, is_package
from acceptance_pipeline.intake.checksums import checksum_files
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import world_matrices
from acceptance_pipeline.store.manifest import hash_folder
from acceptance_pipeline.store.scratch import temporary_folder

_MOST_COMPARED_PRIMS = 2000
_COMPARED_FRACTIONS = (0.013, 0.219, 0.443, 0.607, 0.871, 0.991)


def write_copy(
    scene: Scene,
    admission: Admission,
    needed: Collection[str],
    target: Path,
    alteration: str,
    arguments: tuple[Any, ...],
) -> tuple[str, bool]:
    """Fill the folder `target`. Returns its root, and whether every prim is placed as before.

    Layers that were flattened are left behind, unless they are `needed`. A file in another format
    is copied as the scene that was derived from it.
    """
    scene.require_usable_rates()
    flat = scene.stage.Flatten(addSourceFileComment=False)
    layer = resolve_name(f"{__package__}.{alteration}")(flat, *arguments)
    placed_alike = _placed_alike(scene.stage, Usd.Stage.Open(layer))
    absorbed = {each.path for each in admission.dependencies if each.kind == "layer"}
    absorbed -= {*needed, *(path for path in absorbed if is_package(path))}
    files = hash_folder(scene.folder) if admission.conversion else admission.files
    lists = checksum_files(files)
    for path in set(files) - absorbed - {scene.root_layer, *lists}:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(scene.folder / path, target / path)
    _write_root(layer, scene.folder / scene.root_layer, target / scene.root_layer)
    sums = "".join(f"{sha256}  {path}\n" for path, sha256 in hash_folder(target).items())
    for path in lists:
        (target / path).write_text(sums, encoding="utf-8")
    return scene.root_layer, placed_alike


def _write_root(layer: Sdf.Layer, original: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if not is_package(original.name):
        _export(layer, target, lambda path: _relative(path, str(original.parent)))
        return
    with temporary_folder() as scratch, ZipFile(original) as package:
        members = [name for name in package.namelist() if not name.endswith("/")]
        files = [package.extract(name, scratch) for name in members]

        def inside_package(path: str) -> str:
            if not path.startswith(f"{original}["):
                return path
            member = path.removeprefix(f"{original}[").removesuffix("]")
            return _relative(f"/{member}", posixpath.dirname(f"/{members[0]}"))

        _export(layer, Path(files[0]), inside_package)
        with Sdf.ZipFileWriter.CreateNew(str(target)) as writer:
            for file, name in zip(files, members, strict=True):
                writer.AddFile(file, name)


def _export(layer: Sdf.Layer, target: Path, relocate: Callable[[str], str]) -> None:
    """Flattening made every asset path absolute."""
    UsdUtils.ModifyAssetPaths(layer, relocate, keepEmptyPathsInArrays=True)
    if not layer.Export(str(target)):
        raise OSError(f"{target.name} could not be written.")


def _relative(path: str, folder: str) -> str:
    return f"./{posixpath.relpath(path, folder)}" if path.startswith("/") else path


def _placed_alike(original: Usd.Stage, copy: Usd.Stage) -> bool:
    prims = original.Traverse(Usd.TraverseInstanceProxies())
    paths = [prim.GetPath() for prim in prims if prim.IsA(UsdGeom.Xformable)]
    paths = paths[:: len(paths) // _MOST_COMPARED_PRIMS + 1]
    before, after = _poses(original, paths), _poses(copy, paths)
    return bool(np.allclose(before, after, rtol=1e-4, atol=1e-4, equal_nan=True))


def _poses(stage: Usd.Stage, paths: list[Sdf.Path]) -> Array:
    """World matrices at fixed fractions of the range, with their translations in metres."""
    start, end = stage.GetStartTimeCode(), stage.GetEndTimeCode()
    codes = [start + fraction * (end - start) for fraction in _COMPARED_FRACTIONS]
    matrices = world_matrices([stage.GetPrimAtPath(path) for path in paths], codes)
    matrices[..., 3, :3] *= UsdGeom.GetStageMetersPerUnit(stage)
    return matrices
