"""The materials that surfaces are drawn with, and the textures that those read."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pxr import Ar, Sdf, Usd, UsdShade

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.intake.admission import Dependency
from acceptance_pipeline.scene.surface import Surface

_PURPOSES = (UsdShade.Tokens.full, UsdShade.Tokens.preview)
_SHADER_SOURCES = (".mdl", ".osl", ".oso", ".glslfx", ".mtlx")


def bound_materials(surfaces: Sequence[Surface]) -> list[Usd.Prim]:
    """Each once, though every native instance has a copy of those in its prototype."""
    prims = [prim for surface in surfaces for prim in _painted_parts(surface)]
    found: dict[Usd.Prim, Usd.Prim] = {}
    for purpose in _PURPOSES:
        materials, _ = UsdShade.MaterialBindingAPI.ComputeBoundMaterials(prims, purpose)
        for prim in (material.GetPrim() for material in materials if material):
            found.setdefault(prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim, prim)
    return list(found.values())


def texture_files(context: CheckContext, surfaces: Sequence[Surface]) -> list[str]:
    """By their paths in the delivery, with every UDIM tile and every key."""
    prims = [*_networks(bound_materials(surfaces)), *(surface.prim for surface in surfaces)]
    assets = {asset for prim in prims for asset in _assets(prim)}
    files = [file for asset in assets for file in _files(context, asset)]
    if lacking := sorted(file.describe_absence() for file in files if file.is_lacking):
        raise MissingEvidenceError("file_absent", lacking[0])
    return sorted({file.path for file in files})


def longest_side_px(context: CheckContext, path: str) -> int:
    """From the image's header."""
    import OpenImageIO

    name = f"{context.scene.folder}/{path}"
    with tempfile.NamedTemporaryFile(suffix=PurePosixPath(path.rstrip("]")).suffix) as member:
        # OpenImageIO reads only files, and a member of a package is none.
        if Ar.IsPackageRelativePath(name):
            with Ar.GetResolver().OpenAsset(Ar.ResolvedPath(name)) as asset:
                member.write(bytes(asset.Read(asset.GetSize(), 0)))
            member.flush()
            name = member.name
        if not (image := OpenImageIO.ImageInput.open(name)):
            OpenImageIO.geterror()  # One that is left unread is printed.
            reason = f"The size of {path} cannot be read. Supply it as a PNG, JPEG, TIFF or EXR."
            raise MissingEvidenceError("image_unsupported", reason)
        side_px: int = max(image.spec().width, image.spec().height)
        image.close()
    return side_px


def _painted_parts(surface: Surface) -> list[Usd.Prim]:
    """The mesh's subsets, and the mesh itself if they leave some of its faces to it."""
    subsets = UsdShade.MaterialBindingAPI(surface.prim).GetMaterialBindSubsets()
    first = Usd.TimeCode.EarliestTime()
    faces = {subset.GetPrim(): subset.GetIndicesAttr().Get(first) or () for subset in subsets}
    parts = [prim for prim, indices in faces.items() if len(indices)]
    if parts and surface.shape.is_mesh:
        count = len(surface.prim.GetAttribute("faceVertexCounts").Get(first) or ())
        if set(range(count)) <= set().union(*faces.values()):
            return parts
    return [surface.prim, *parts]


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


def _files(context: CheckContext, asset: Sdf.AssetPath) -> list[Dependency]:
    """A pattern or an absent file does not resolve, and is known by how it is written."""
    dependencies = context.admission.dependencies
    resolved = context.scene.relative(asset.resolvedPath)
    files = [file for file in dependencies if file.path == resolved]
    files = files or [file for file in dependencies if file.authored == asset.path]
    if not files:
        reason = f"A material reads {asset.path}, which is not in the delivery."
        raise MissingEvidenceError("file_absent", reason)
    return files
