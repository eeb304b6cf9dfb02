"""Materials as UsdPreviewSurface networks, with their textures."""

import math
from dataclasses import dataclass, field

from pxr import Sdf, Usd, UsdGeom, UsdShade

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.intake.formats.gltf import document
from acceptance_pipeline.intake.formats.gltf.container import GltfFile, is_data
from acceptance_pipeline.intake.formats.gltf.document import GltfMaterial, GltfTextureUse
from acceptance_pipeline.intake.formats.gltf.hierarchy import ROOT, NodeTree
from acceptance_pipeline.intake.formats.workspace import mark_origin, prim_name

_TYPES = Sdf.ValueTypeNames
_WRAPS = {33071: "clamp", 33648: "mirror", 10497: "repeat"}
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpg", b"RIFF": "webp", b"\xabKTX": "ktx2"}
_IMAGE_EXTENSIONS = ("EXT_texture_webp", "KHR_texture_basisu", "EXT_texture_avif")
_SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"


@dataclass(frozen=True)
class WrittenMaterial:
    """`coordinates` are the attributes, such as TEXCOORD_0, that its textures read."""

    material: UsdShade.Material
    where: str
    is_double_sided: bool
    coordinates: set[str] = field(default_factory=set)

    def shader(self, name: str, identifier: str) -> UsdShade.Shader:
        prim = self.material.GetPrim()
        path = prim.GetPath().AppendChild(prim_name(name, set(prim.GetChildrenNames())))
        shader = UsdShade.Shader.Define(prim.GetStage(), path)
        shader.CreateIdAttr(identifier)
        return shader


def primvar_name(attribute: str) -> str:
    """TEXCOORD_0 is st, and TEXCOORD_1 is st1."""
    number = attribute.removeprefix("TEXCOORD_")
    return "st" if number == "0" else f"st{number}"


class MaterialWriter:
    """Writes each material, and each image, when it is first used."""

    def __init__(self, file: GltfFile, tree: NodeTree, stage: Usd.Stage) -> None:
        self._file, self._tree, self._stage = file, tree, stage
        self._scope = tree.new_path(ROOT, "_materials")
        self._materials: dict[int, WrittenMaterial] = {}
        self._images: dict[int, Sdf.AssetPath] = {}

    def material(self, index: int, where: str) -> WrittenMaterial:
        if index not in self._materials:
            source = self._file.item(self._file.document.materials, index, where)
            UsdGeom.Scope.Define(self._stage, self._scope)
            path = self._tree.new_path(self._scope, source.name or f"material_{index}")
            material = UsdShade.Material.Define(self._stage, path)
            written = WrittenMaterial(material, f"materials[{index}]", source.double_sided)
            mark_origin(material.GetPrim(), written.where, source.name or "")
            self._surface(written, source)
            self._further_textures(written, source)
            self._materials[index] = written
        return self._materials[index]

    def _surface(self, written: WrittenMaterial, source: GltfMaterial) -> None:
        surface = written.shader("Surface", "UsdPreviewSurface")
        output = surface.CreateOutput("surface", _TYPES.Token)
        written.material.CreateSurfaceOutput().ConnectToSource(output)
        pbr = self._metallic_roughness(source, written.where)
        colour, emission = pbr.base_color_factor, source.emissive_factor
        base = self._texture(written, "baseColorTexture", pbr.base_color_texture, colour, "sRGB")
        _feed(surface, "diffuseColor", colour[:3], base, "rgb")
        if source.alpha_mode != "OPAQUE":
            _feed(surface, "opacity", colour[3], base, "a")
        if source.alpha_mode == "MASK":
            surface.CreateInput("opacityThreshold", _TYPES.Float).Set(source.alpha_cutoff)
        factors = (1, pbr.roughness_factor, pbr.metallic_factor, 1)
        packed = pbr.metallic_roughness_texture
        finish = self._texture(written, "metallicRoughnessTexture", packed, factors)
        _feed(surface, "roughness", pbr.roughness_factor, finish, "g")
        _feed(surface, "metallic", pbr.metallic_factor, finish, "b")
        glow = self._texture(
            written, "emissiveTexture", source.emissive_texture, (*emission, 1), "sRGB"
        )
        _feed(surface, "emissiveColor", emission, glow, "rgb")
        if shade := self._texture(written, "occlusionTexture", source.occlusion_texture):
            _feed(surface, "occlusion", 1.0, shade, "r")
        if bumps := self._texture(written, "normalTexture", source.normal_texture, (2, 2, 2, 1)):
            bumps.CreateInput("bias", _TYPES.Float4).Set((-1, -1, -1, 0))
            normal = surface.CreateInput("normal", _TYPES.Normal3f)
            normal.ConnectToSource(bumps.CreateOutput("rgb", _TYPES.Float3))

    def _metallic_roughness(
        self, source: GltfMaterial, where: str
    ) -> document.GltfMetallicRoughness:
        """The older model's diffuse colour is its base colour."""
        older = source.extensions.get(_SPECULAR_GLOSSINESS)
        if source.pbr_metallic_roughness or older is None:
            return source.pbr_metallic_roughness or document.GltfMetallicRoughness()
        renamed = {key.replace("diffuse", "baseColor"): value for key, value in older.items()}
        here = f"{where}.extensions.{_SPECULAR_GLOSSINESS}"
        return self._file.parsed(
            document.GltfMetallicRoughness, {**renamed, "metallicFactor": 0}, here
        )

    def _further_textures(self, written: WrittenMaterial, source: GltfMaterial) -> None:
        """Those of extensions have no place in UsdPreviewSurface, but need files and UVs too."""
        holder = None
        for extension, fields in source.extensions.items():
            for name in (name for name in fields if name.endswith("Texture")):
                where = f"{written.where}.extensions.{extension:.60}.{name:.60}"
                use = self._file.parsed(GltfTextureUse, fields[name], where)
                if texture := self._texture(written, name, use):
                    holder = holder or written.shader("Extensions", "gltf_extensions")
                    _feed(holder, texture.GetPrim().GetName(), (0, 0, 0), texture, "rgb")
        if holder:
            output = written.material.CreateOutput("gltf:extensions", _TYPES.Token)
            output.ConnectToSource(holder.CreateOutput("out", _TYPES.Token))

    def _texture(
        self,
        written: WrittenMaterial,
        name: str,
        use: GltfTextureUse | None,
        scale: tuple[float, ...] = (1, 1, 1, 1),
        colour_space: str = "raw",
    ) -> UsdShade.Shader | None:
        if use is None:
            return None
        file, where = self._file, f"the {name:.60} of {written.where}"
        texture = file.item(file.document.textures, use.index, where)
        here = f"textures[{use.index}]"
        others = (file.extension(texture, n, document.GltfTexture, here) for n in _IMAGE_EXTENSIONS)
        sources = [each.source for each in (texture, *others) if each and each.source is not None]
        if not sources:
            text = f"In {file.name}, {here} has no image that is read. Give it a PNG or JPEG."
            file.workspace.lose(text, Facet.LOOKS)
            return None
        sampler = document.GltfSampler()
        if texture.sampler is not None:
            sampler = file.item(file.document.samplers, texture.sampler, f"{here}.sampler")
        shader = written.shader(name, "UsdUVTexture")
        shader.CreateInput("file", _TYPES.Asset).Set(self._image(sources[0], f"{here}.source"))
        shader.CreateInput("wrapS", _TYPES.Token).Set(_WRAPS[sampler.wrap_s])
        shader.CreateInput("wrapT", _TYPES.Token).Set(_WRAPS[sampler.wrap_t])
        shader.CreateInput("scale", _TYPES.Float4).Set(scale)
        shader.CreateInput("sourceColorSpace", _TYPES.Token).Set(colour_space)
        coordinates = self._coordinates(written, name, use, where)
        shader.CreateInput("st", _TYPES.Float2).ConnectToSource(coordinates)
        mark_origin(shader.GetPrim(), here)
        return shader

    def _coordinates(
        self, written: WrittenMaterial, name: str, use: GltfTextureUse, where: str
    ) -> UsdShade.Output:
        kind = document.GltfTextureTransform
        moved = self._file.extension(use, "KHR_texture_transform", kind, where)
        number = use.tex_coord if moved is None or moved.tex_coord is None else moved.tex_coord
        written.coordinates.add(attribute := f"TEXCOORD_{number}")
        reader = written.shader(f"{name}_{attribute}", "UsdPrimvarReader_float2")
        reader.CreateInput("varname", _TYPES.String).Set(primvar_name(attribute))
        output = reader.CreateOutput("result", _TYPES.Float2)
        if moved is None:
            return output
        # glTF's v runs down from the top, and OpenUSD's t up from the bottom.
        (u, v), height = moved.offset, moved.scale[1]
        shift = u + height * math.sin(moved.rotation), 1 - v - height * math.cos(moved.rotation)
        transform = written.shader(f"{name}_transform", "UsdTransform2d")
        transform.CreateInput("in", _TYPES.Float2).ConnectToSource(output)
        transform.CreateInput("scale", _TYPES.Float2).Set(moved.scale)
        transform.CreateInput("rotation", _TYPES.Float).Set(math.degrees(moved.rotation))
        transform.CreateInput("translation", _TYPES.Float2).Set(shift)
        return transform.CreateOutput("result", _TYPES.Float2)

    def _image(self, index: int, where: str) -> Sdf.AssetPath:
        if index not in self._images:
            image = self._file.item(self._file.document.images, index, where)
            self._images[index] = self._asset(image, f"images[{index}]", index)
        return self._images[index]

    def _asset(self, image: document.GltfImage, where: str, index: int) -> Sdf.AssetPath:
        file = self._file
        if image.uri is not None and not is_data(image.uri):
            return file.workspace.texture(file.path_of(image.uri, f"{where}.uri"))
        if image.uri is not None:
            content = file.data_of(image.uri, f"{where}.uri")
        elif image.buffer_view is not None:
            content = bytes(file.view(image.buffer_view, f"{where}.bufferView"))
        else:
            raise file.malformed(where, "has neither a uri nor a bufferView")
        file.spend(len(content), where)
        suffixes = (suffix for start, suffix in _SIGNATURES.items() if content.startswith(start))
        suffix = next(suffixes, "avif" if image.mime_type == "image/avif" else "png")
        name = prim_name(f"image_{index}_{image.name or '':.40}".rstrip("_"), set())
        return file.workspace.embedded_texture(f"{name}.{suffix}", content)


def _feed(
    shader: UsdShade.Shader,
    name: str,
    value: float | tuple[float, ...],
    texture: UsdShade.Shader | None,
    channels: str,
) -> None:
    is_colour = channels == "rgb"
    given = shader.CreateInput(name, _TYPES.Color3f if is_colour else _TYPES.Float)
    given.Set(value)
    if texture:
        kind = _TYPES.Float3 if is_colour else _TYPES.Float
        given.ConnectToSource(texture.CreateOutput(channels, kind))
