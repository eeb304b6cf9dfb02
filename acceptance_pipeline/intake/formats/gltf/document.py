"""The JSON of a glTF 2.0 file, as far as it is read. A fault in it is named by its field."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

_LARGEST_FLOAT32 = 3.4e38
Index = Annotated[int, Field(ge=0, lt=2**53)]
Count = Annotated[int, Field(gt=0, lt=2**53)]
Real = Annotated[float, Field(ge=-_LARGEST_FLOAT32, le=_LARGEST_FLOAT32)]
Size = Annotated[float, Field(gt=0, le=_LARGEST_FLOAT32)]
Triple = tuple[Real, Real, Real]
Quadruple = tuple[Real, Real, Real, Real]


class GltfObject(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)

    name: str | None = None
    extensions: dict[str, dict[str, Any]] = {}


class GltfAsset(GltfObject):
    version: Annotated[str, Field(pattern=r"^2\.\d+$")]
    min_version: Literal["2.0"] = "2.0"


class GltfBuffer(GltfObject):
    uri: str | None = None
    byte_length: Count


class GltfBufferView(GltfObject):
    buffer: Index
    byte_offset: Index = 0
    byte_length: Count
    byte_stride: Annotated[int, Field(ge=0, le=252)] = 0


class GltfSparseValues(GltfObject):
    buffer_view: Index
    byte_offset: Index = 0


class GltfSparseIndices(GltfSparseValues):
    component_type: Literal[5121, 5123, 5125]


class GltfSparse(GltfObject):
    count: Count
    indices: GltfSparseIndices
    values: GltfSparseValues


class GltfAccessor(GltfObject):
    buffer_view: Index | None = None
    byte_offset: Index = 0
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    normalized: bool = False
    count: Count
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    sparse: GltfSparse | None = None


class GltfDraco(GltfObject):
    buffer_view: Index
    attributes: dict[str, Annotated[int, Field(ge=0, lt=2**31)]]


class GltfInstancing(GltfObject):
    attributes: dict[str, Index]


class GltfPrimitive(GltfObject):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Annotated[int, Field(ge=0, le=6)] = 4
    targets: list[dict[str, Index]] = []


class GltfMesh(GltfObject):
    primitives: list[GltfPrimitive]
    weights: list[Real] | None = None


class GltfNode(GltfObject):
    children: list[Index] = []
    mesh: Index | None = None
    skin: Index | None = None
    camera: Index | None = None
    matrix: Annotated[list[Real], Field(min_length=16, max_length=16)] | None = None
    translation: Triple = (0, 0, 0)
    rotation: Quadruple = (0, 0, 0, 1)
    scale: Triple = (1, 1, 1)
    weights: list[Real] | None = None


class GltfScene(GltfObject):
    nodes: list[Index] = []


class GltfSkin(GltfObject):
    joints: Annotated[list[Index], Field(min_length=1)]
    inverse_bind_matrices: Index | None = None


class GltfTarget(GltfObject):
    node: Index | None = None
    path: Literal["translation", "rotation", "scale", "weights", "pointer"]


class GltfChannel(GltfObject):
    sampler: Index
    target: GltfTarget


class GltfKeys(GltfObject):
    input: Index
    output: Index
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


class GltfAnimation(GltfObject):
    channels: list[GltfChannel]
    samplers: list[GltfKeys]


class GltfPerspective(GltfObject):
    yfov: Annotated[float, Field(gt=1e-9, lt=3.1415926)]
    aspect_ratio: Size | None = None
    znear: Size
    zfar: Size | None = None


class GltfOrthographic(GltfObject):
    xmag: Real
    ymag: Real
    znear: Real
    zfar: Size


class GltfCamera(GltfObject):
    type: Literal["perspective", "orthographic"]
    perspective: GltfPerspective | None = None
    orthographic: GltfOrthographic | None = None


class GltfImage(GltfObject):
    uri: str | None = None
    buffer_view: Index | None = None
    mime_type: str = ""


class GltfSampler(GltfObject):
    wrap_s: Literal[33071, 33648, 10497] = 10497
    wrap_t: Literal[33071, 33648, 10497] = 10497


class GltfTexture(GltfObject):
    source: Index | None = None
    sampler: Index | None = None


class GltfTextureUse(GltfObject):
    index: Index
    tex_coord: Index = 0


class GltfTextureTransform(GltfObject):
    offset: tuple[Real, Real] = (0, 0)
    rotation: Real = 0
    scale: tuple[Real, Real] = (1, 1)
    tex_coord: Index | None = None


class GltfMetallicRoughness(GltfObject):
    base_color_factor: Quadruple = (1, 1, 1, 1)
    base_color_texture: GltfTextureUse | None = None
    metallic_factor: Real = 1
    roughness_factor: Real = 1
    metallic_roughness_texture: GltfTextureUse | None = None


class GltfMaterial(GltfObject):
    pbr_metallic_roughness: GltfMetallicRoughness | None = None
    normal_texture: GltfTextureUse | None = None
    occlusion_texture: GltfTextureUse | None = None
    emissive_texture: GltfTextureUse | None = None
    emissive_factor: Triple = (0, 0, 0)
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: Real = 0.5
    double_sided: bool = False


class GltfDocument(GltfObject):
    asset: GltfAsset
    extensions_used: list[str] = []
    extensions_required: list[str] = []
    scene: Index = 0
    scenes: list[GltfScene] = []
    nodes: list[GltfNode] = []
    meshes: list[GltfMesh] = []
    skins: list[GltfSkin] = []
    animations: list[GltfAnimation] = []
    cameras: list[GltfCamera] = []
    materials: list[GltfMaterial] = []
    textures: list[GltfTexture] = []
    samplers: list[GltfSampler] = []
    images: list[GltfImage] = []
    accessors: list[GltfAccessor] = []
    buffer_views: list[GltfBufferView] = []
    buffers: list[GltfBuffer] = []
