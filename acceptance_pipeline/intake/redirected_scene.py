"""A scene some of whose asset paths were changed in memory, before OpenUSD could follow them."""

from collections.abc import Mapping
from pathlib import Path

from pxr import Sdf, UsdUtils

from acceptance_pipeline.intake.admission import Redirects
from acceptance_pipeline.scene.stage import Scene


class RedirectedScene(Scene):
    """Holds the changed layers, those of unselected variants too, so that none is read afresh."""

    def __init__(self, folder: Path, root_layer: str, redirects: Redirects) -> None:
        self._stand_ins = {name: _stand_in(prims) for name, prims in redirects.stand_ins.items()}
        identifiers = {name: layer.identifier for name, layer in self._stand_ins.items()}
        self._changed = []
        for name, paths in redirects.paths.items():
            layer = Sdf.Layer.FindOrOpen(f"{folder}/{name}")
            redirect(layer, {old: identifiers.get(new, new) for old, new in paths.items()})
            self._changed.append(layer)
        super().__init__(folder, root_layer)

    def relative(self, text: str) -> str:
        for name, layer in self._stand_ins.items():
            text = text.replace(layer.identifier, name)
        return super().relative(text)


def redirect(layer: Sdf.Layer, paths: Mapping[str, str]) -> None:
    if layer.dirty:  # OpenUSD keeps one copy of a layer, which an earlier scene may have changed.
        layer.Reload(force=True)
    # `ModifyAssetPaths` refuses to edit a layer that lies in a package.
    copy = Sdf.Layer.CreateAnonymous(".usdc")
    copy.TransferContent(layer)
    UsdUtils.ModifyAssetPaths(copy, lambda path: paths.get(path, path))
    layer.TransferContent(copy)


def _stand_in(prims: Mapping[str, str]) -> Sdf.Layer:
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.defaultPrim = "MaterialX"
    for path, kind in {"/MaterialX": "", **prims}.items():
        if Sdf.Path.IsValidPathString(path) and Sdf.Path(path).IsPrimPath():
            spec = Sdf.CreatePrimInLayer(layer, path)
            spec.specifier = Sdf.SpecifierDef
            if kind:
                spec.typeName = kind
    return layer
