"""The materials that surfaces are drawn with, and the textures that those read."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pxr import Ar, Sdf, Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.intake.admission import Admission, Dependency
from acceptance_pipeline.scene.materials import material_uses
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface

_SHADER_SOURCES = (".mdl", ".osl", ".oso", ".glslfx", ".mtlx")


def bound_materials(surfaces: Sequence[Surface]) -> list[Usd.Prim]:
    """Each once, though every native instance has a copy of those in its prototype."""
    found: dict[Usd.Prim, Usd.Prim] = {}
    for prim in (use.material.GetPrim() for use in material_uses(surfaces) if use.material):
        found.setdefault(prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim, prim)
    return list(found.values())


def texture_files(context: CheckContext, surfaces: Sequence[Surface]) -> list[str]:
    """By their paths in the delivery, with every UDIM tile and every key."""
    prims = [*_networks(bound_materials(surfaces)), *(surface.prim for surface in surfaces)]
    assets = {asset for prim in prims for asset in _assets(prim)}
    files = []
    for asset in sorted(assets):
        if not (named := asset_files(context.scene, context.admission, asset)):
            reason = f"A material reads {asset.path}, which is not in the delivery."
            raise MissingEvidenceError("file_absent", reason)
        files += named
    if lacking := sorted(file.describe_absence() for file in files if file.is_lacking):
        raise MissingEvidenceError("file_absent", lacking[0])
    return sorted({file.path for file in files})


def asset_files(scene: Scene, admission: Admission, asset: Sdf.AssetPath) -> list[Dependency]:
    """A pattern or an absent file does not resolve, and is known by how it is written."""
    resolved, known = scene.relative(asset.resolvedPath), admission.dependencies
    if files := [file for file in known if file.path == resolved]:
        return files
    return [file for file in known if file.authored == asset.path]


def file_content(scene: Scene, path: str) -> bytes:
    """Through OpenUSD, which reads a member of a package as it does a plain file."""
    with Ar.GetResolver().OpenAsset(Ar.ResolvedPath(f"{scene.folder}/{path}")) as asset:
        return bytes(asset.Read(asset.GetSize(), 0)) if asset.GetSize() else b""


def longest_side_px(context: CheckContext, path: str) -> int:
    """From the image's header."""
    import OpenImageIO

    name = f"{context.scene.folder}/{path}"
    with tempfile.NamedTemporaryFile(suffix=PurePosixPath(path.rstrip("]")).suffix) as member:
        # OpenImageIO reads only files, and a member of a package is none.
        if Ar.IsPackageRelativePath(name):
            member.write(file_content(context.scene, path))
            member.flush()
            name = member.name
        if not (image := OpenImageIO.ImageInput.open(name)):
            OpenImageIO.geterror()  # One that is left unread is printed.
            reason = f"The size of {path} cannot be read. Supply it as a PNG, JPEG, TIFF or EXR."
            raise MissingEvidenceError("image_unsupported", reason)
        side_px: int = max(image.spec().width, image.spec().height)
        image.close()
    return side_px


def _networks(materials: Sequence[Usd.Prim]) -> set[Usd.Prim]:
    """The materials, and each prim that a chain of connections leads to from them."""
    found, pending = set(materials), list(materials)
    while pending:
        prim = pending.pop()
        for attribute in prim.GetAuthoredAttributes():
            for target in attribute.GetConnections():
                source = prim.GetStage().GetPrimAtPath(target.GetPrimPath())
                if source and source not in found:
                    found.add(source)
                    pending.append(source)
    return found


def _assets(prim: Usd.Prim) -> Iterator[Sdf.AssetPath]:
    for attribute in prim.GetAuthoredAttributes():
        is_read = attribute.GetName().startswith(("inputs:", "primvars:"))
        if is_read and attribute.GetTypeName().scalarType == Sdf.ValueTypeNames.Asset:
            for time in attribute.GetTimeSamples() or [Usd.TimeCode.Default()]:
                value = attribute.Get(time)
                for asset in value if isinstance(value, Sdf.AssetPathArray) else [value]:
                    if asset and asset.path and not asset.path.lower().endswith(_SHADER_SOURCES):
                        yield asset
