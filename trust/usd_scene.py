"""Writes a world as OpenUSD, with its layers laid out as the dialect says."""

import numpy as np
from PIL import Image
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

from trust.usd_motion import write_box
from trust.usd_physics import write_body, write_gravity, write_hinge
from trust.world import STILL

ROOT = "scene.usdc"
TEXTURE = "paint.png"
_TYPES = Sdf.ValueTypeNames


def write_usd(world, dialect, folder):
    folder.mkdir(parents=True, exist_ok=True)
    layer = _new_layer(world, dialect)
    _write_world(Usd.Stage.Open(layer), world, dialect, folder)
    _STRUCTURES[dialect.structure](layer, world, dialect, folder).Export(str(folder / ROOT))


def _write_world(stage, world, dialect, folder):
    UsdGeom.Xform.Define(stage, "/World")
    for box in world.boxes:
        mesh = write_box(stage, box, dialect)
        if box.material:
            _write_material(stage, mesh, box, folder)
        if box.body:
            write_body(stage, box, dialect)
        if box.hinge:
            write_hinge(stage, box, world.boxes[0], dialect)
    if world.has_physics:
        write_gravity(stage, dialect)
    if world.camera:
        _write_camera(stage, world.camera, dialect)
    for note in world.notes:
        _write_note(stage, note, dialect)


def _write_note(stage, note, dialect):
    path, name = note.path.split(".")
    prim = stage.DefinePrim(path)
    if isinstance(note.value, list):
        prim.CreateRelationship(name).SetTargets(note.value)
    elif isinstance(note.value, dict):
        for time_s, text in note.value.items():
            prim.CreateAttribute(name, _TYPES.Token).Set(text, dialect.code(time_s))
    else:
        prim.CreateAttribute(name, _TYPES.Token).Set(note.value)


def paint():
    """The pixels of every material's texture."""
    return np.random.default_rng(0).integers(0, 255, (32, 32, 3), dtype=np.uint8)


def _new_layer(world, dialect):
    layer = Sdf.Layer.CreateAnonymous()
    stage = Usd.Stage.Open(layer)
    UsdGeom.SetStageMetersPerUnit(stage, dialect.meters_per_unit)
    UsdGeom.SetStageUpAxis(stage, dialect.up)
    stage.SetTimeCodesPerSecond(dialect.codes_per_s)
    stage.SetFramesPerSecond(24)
    stage.SetStartTimeCode(dialect.code(0))
    stage.SetEndTimeCode(dialect.code(world.duration_s))
    if "no_default_prim" not in world.flaws:
        layer.defaultPrim = "World"
    return layer


def _write_material(stage, mesh, box, folder):
    material = UsdShade.Material.Define(stage, f"/World/{box.name}/Geometry/{box.material}")

    def shader(name, kind):
        made = UsdShade.Shader.Define(stage, material.GetPath().AppendChild(name))
        made.CreateIdAttr(kind)
        return made

    surface, texture = shader("Surface", "UsdPreviewSurface"), shader("Texture", "UsdUVTexture")
    reader = shader("Reader", "UsdPrimvarReader_float2")
    reader.CreateInput("varname", _TYPES.String).Set("st")
    texture.CreateInput("file", _TYPES.Asset).Set(f"./{TEXTURE}")
    place = texture.CreateInput("st", _TYPES.Float2)
    place.ConnectToSource(reader.CreateOutput("result", _TYPES.Float2))
    colour = surface.CreateInput("diffuseColor", _TYPES.Color3f)
    colour.ConnectToSource(texture.CreateOutput("rgb", _TYPES.Float3))
    if "no_surface" not in box.flaws:
        material.CreateSurfaceOutput().ConnectToSource(
            surface.CreateOutput("surface", _TYPES.Token)
        )
    if "no_uvs" not in box.flaws:
        uvs = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", _TYPES.TexCoord2fArray, "vertex")
        uvs.Set([Gf.Vec2f(corner / 8, 0.5) for corner in range(8)])
    UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(material)
    if "texture_absent" not in box.flaws:
        Image.fromarray(paint()).save(folder / TEXTURE)
    if "texture_cut" in box.flaws:
        (folder / TEXTURE).write_bytes((folder / TEXTURE).read_bytes()[:1500])


def _write_camera(stage, camera, dialect):
    made = UsdGeom.Camera.Define(stage, "/World/Camera")
    made.CreateFocalLengthAttr(36 * camera.focal)
    made.CreateHorizontalApertureAttr(36)
    made.CreateVerticalApertureAttr(36)
    made.CreateClippingRangeAttr(Gf.Vec2f(0.1, 1000) / dialect.meters_per_unit)
    made.AddTranslateOp().Set(Gf.Vec3d(*dialect.point_m(camera.place_m)) / dialect.meters_per_unit)
    made.AddRotateXOp().Set(90 if dialect.up == "Z" else 0)


def _plain(layer, world, dialect, folder):
    return layer


def _referenced(layer, world, dialect, folder):
    layer.Export(str(folder / "asset.usdc"))
    root = _new_layer(world, dialect)
    top = Sdf.PrimSpec(root, "World", Sdf.SpecifierDef)
    top.referenceList.Prepend(Sdf.Reference("./asset.usdc", "/World"))
    return root


def _instanced(layer, world, dialect, folder):
    """Each box's geometry becomes an instance. A skin stays, since it refers to its skeleton."""
    library = _new_layer(world, dialect)
    Sdf.PrimSpec(library, "World", Sdf.SpecifierDef)
    for box in world.boxes:
        if dialect.carrier == "skin" and box.motion is not STILL:
            continue
        path = f"/World/{box.name}/Geometry"
        Sdf.CopySpec(layer, path, library, f"/World/{box.name}")
        geometry = layer.GetPrimAtPath(path)
        for child in list(geometry.nameChildren):
            del geometry.nameChildren[child.name]
        geometry.instanceable = True
        geometry.referenceList.Prepend(Sdf.Reference("./library.usdc", f"/World/{box.name}"))
    library.Export(str(folder / "library.usdc"))
    return layer


def _layered(layer, world, dialect, folder):
    """The keys go into a stronger sublayer, which runs on a clock of its own."""
    model, keys = layer, Sdf.Layer.CreateAnonymous()
    keys.timeCodesPerSecond = 2 * dialect.codes_per_s
    paths = []
    model.Traverse("/", paths.append)
    for path in filter(model.GetNumTimeSamplesForPath, paths):
        attribute = model.GetAttributeAtPath(path)
        Sdf.JustCreatePrimAttributeInLayer(keys, path, attribute.typeName)
        for code in model.ListTimeSamplesForPath(path):
            keys.SetTimeSample(path, 2 * code, model.QueryTimeSample(path, code))
        attribute.ClearInfo("timeSamples")
    model.Export(str(folder / "model.usdc"))
    keys.Export(str(folder / "keys.usdc"))
    root = _new_layer(world, dialect)
    root.subLayerPaths = ["./keys.usdc", "./model.usdc"]
    return root


_STRUCTURES = {
    "plain": _plain,
    "referenced": _referenced,
    "instanced": _instanced,
    "layered": _layered,
}
