"""The base colour of a surface: from its materials, else its `displayColor`. Colours are linear."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdShade

from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.materials import RENDERED_PURPOSES
from acceptance_pipeline.scene.pictures.textures import Texture, TextureShelf
from acceptance_pipeline.scene.surface import Surface

# UsdPreviewSurface's, MaterialX's and OmniPBR's names, in the order in which they are tried.
_COLOUR_INPUTS = ("diffuseColor", "base_color", "diffuse_texture", "diffuse_color_constant")
_RENDER_CONTEXTS = ("", "mtlx", "mdl")
_UV_NAMES = ("st", "st0", "UVMap", "uv", "map1")
_EARLIEST = Usd.TimeCode.EarliestTime()


@dataclass(frozen=True, eq=False)
class Paint:
    """`colour` multiplies the rest. `corners` has the shape (triangles, 3, width).

    It holds texture coordinates if there is a `texture`, and otherwise colours. A paint
    that `is_plain` is ours, for a surface that has no colour.
    """

    colour: Array
    corners: Array | None = None
    texture: Texture | None = None
    is_plain: bool = False

    def colours_at(self, triangles: Indices, weights: Array) -> Array:
        """At points of some triangles, each given by the weights of the three corners."""
        if self.corners is None:
            return np.broadcast_to(self.colour, (len(triangles), 3))
        values = np.einsum("nk,nkd->nd", weights, self.corners[triangles])
        return self.colour * (self.texture.colours_at(values) if self.texture else values)

    def only(self, triangles: Indices) -> "Paint":
        return self if self.corners is None else replace(self, corners=self.corners[triangles])


@dataclass(frozen=True, eq=False)
class _BaseColour:
    """What a material asks for. `primvar` holds colours, or else the texture's coordinates."""

    colour: Array = field(default_factory=lambda: np.ones(3))
    texture: Texture | None = None
    primvar: str | None = None
    move_uvs: Callable[[Array], Array] = lambda uvs: uvs


class Painter:
    """Reads each material once."""

    def __init__(self) -> None:
        self.textures = TextureShelf()
        self._materials: dict[Usd.Prim, _BaseColour | None] = {}

    def paints(
        self, surface: Surface, code: float, tolerance: float | None, plain: Array
    ) -> Iterator[tuple[Indices | None, Paint]]:
        """Each paint with its triangles, or None for all. What has no colour gets `plain`."""

        def paint_of(prim: Usd.Prim) -> Paint:
            for base in (self._base_colour(prim), _BaseColour(primvar="displayColor")):
                if base and (paint := _paint(base, surface, code, tolerance)):
                    return paint
            return Paint(plain, is_plain=True)

        subsets = UsdShade.MaterialBindingAPI(surface.prim).GetMaterialBindSubsets()
        if not subsets:
            yield None, paint_of(surface.prim)
            return
        faces = surface.shape.faces(code, tolerance)
        is_left = np.ones(len(faces), dtype=bool)
        for subset in subsets:
            chosen = is_left & np.isin(faces, np.asarray(subset.GetIndicesAttr().Get(code) or ()))
            is_left &= ~chosen
            if len(rows := np.flatnonzero(chosen)):
                yield rows, paint_of(subset.GetPrim()).only(rows)
        if len(rows := np.flatnonzero(is_left)):
            yield rows, paint_of(surface.prim).only(rows)

    def _base_colour(self, prim: Usd.Prim) -> _BaseColour | None:
        bind = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial
        material = next(filter(None, (bind(purpose)[0] for purpose in RENDERED_PURPOSES)), None)
        if not material:
            return None
        if material.GetPrim() not in self._materials:
            self._materials[material.GetPrim()] = next(self._read(material), None)
        return self._materials[material.GetPrim()]

    def _read(self, material: UsdShade.Material) -> Iterator[_BaseColour]:
        shaders = (material.ComputeSurfaceSource(context)[0] for context in _RENDER_CONTEXTS)
        for shader in filter(None, shaders):
            for source in filter(None, (_source(shader, name) for name in _COLOUR_INPUTS)):
                if UsdShade.Output.IsOutput(source):
                    yield from self._read_node(UsdShade.Shader(source.GetPrim()))
                elif texture := self.textures.texture(source):
                    yield _BaseColour(texture=texture)
                elif (colour := _colour(source.Get(_EARLIEST))) is not None:
                    yield _BaseColour(colour)

    def _read_node(self, node: UsdShade.Shader) -> Iterator[_BaseColour]:
        if primvar := _value(node, "varname") or _value(node, "geomprop"):
            yield _BaseColour(primvar=str(primvar))
        file = _source(node, "file")
        if not (file and (texture := self.textures.texture(file))):
            return
        wraps = str(_value(node, "wrapS")), str(_value(node, "wrapT"))
        if texture.tiles == (1, 1) and {"clamp", "mirror"} & set(wraps):
            texture = replace(texture, wraps=wraps)
        scale = _colour(_value(node, "scale"))
        base = _BaseColour(np.ones(3) if scale is None else scale, texture)
        reader = _upstream(node, "st")
        if reader and reader.GetShaderId() == "UsdTransform2d":
            base, reader = replace(base, move_uvs=_transform_2d(reader)), _upstream(reader, "in")
        yield replace(base, primvar=str(_value(reader, "varname") or "") if reader else None)


def _paint(
    base: _BaseColour, surface: Surface, code: float, tolerance: float | None
) -> Paint | None:
    if not (base.texture or base.primvar):
        return Paint(base.colour)
    primvars = UsdGeom.PrimvarsAPI(surface.prim)
    for name in filter(None, (base.primvar, *(_UV_NAMES if base.texture else ()))):
        primvar = primvars.FindPrimvarWithInheritance(name)
        if not (primvar and primvar.HasAuthoredValue()):
            continue
        corners = surface.shape.at_corners(primvar, code, tolerance)
        if corners is None or corners.shape[2] < (2 if base.texture else 3):
            continue
        if base.texture:
            uvs = base.move_uvs(corners[..., :2]) / base.texture.tiles
            return Paint(base.colour, np.nan_to_num(uvs).clip(-1e4, 1e4), base.texture)
        if primvar.GetInterpolation() == UsdGeom.Tokens.constant:
            return Paint(np.nan_to_num(corners[0, 0, :3]).clip(0, 1))
        return Paint(base.colour, np.nan_to_num(corners[..., :3]).clip(0, 1))
    if base.texture:
        # With no coordinates, a renderer shows the whole mesh in the colour of one corner.
        return Paint(base.colour * base.texture.colours_at(np.zeros((1, 2)))[0])
    return None


def _source(shader: UsdShade.Shader, name: str) -> Usd.Attribute | None:
    """The attribute that gives an input its value, which may be another shader's output."""
    given = shader.GetInput(name)
    return next(iter(given.GetValueProducingAttributes()), None) if given else None


def _value(shader: UsdShade.Shader, name: str) -> Any:
    source = _source(shader, name)
    return source.Get(_EARLIEST) if source else None


def _upstream(shader: UsdShade.Shader, name: str) -> UsdShade.Shader | None:
    source = _source(shader, name)
    is_output = source and UsdShade.Output.IsOutput(source)
    return UsdShade.Shader(source.GetPrim()) if source and is_output else None


def _colour(value: Any) -> Array | None:
    if getattr(value, "dimension", 0) not in (3, 4):
        return None
    colour: Array = np.nan_to_num(np.array(value, dtype=float)[:3]).clip(0, 1)
    return colour


def _transform_2d(node: UsdShade.Shader) -> Callable[[Array], Array]:
    angle = np.radians(_value(node, "rotation") or 0.0)
    turn = np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))])
    scale, shift = _value(node, "scale") or (1, 1), _value(node, "translation") or (0, 0)
    return lambda uvs: (uvs * np.array(scale)) @ turn + np.array(shift)
