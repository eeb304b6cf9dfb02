"""Constructed scenes for pictures and replays, whose pixels and places are known."""

import gzip
import io
import json

import numpy as np
from PIL import Image

HEAD = """#usda 1.0
(
    metersPerUnit = 1
    upAxis = "Z"
    startTimeCode = 101
    endTimeCode = 125
    timeCodesPerSecond = 24
)
"""


def cube(name, at=(0, 0, 0), colour=(0.5, 0.5, 0.5), size=1, more=""):
    """`at` is a place, or places by time code."""
    place = f".timeSamples = {at}" if isinstance(at, dict) else f" = {at}"
    return f"""
def Cube "{name}" {{
    double size = {size}
    color3f[] primvars:displayColor = [{colour}]
    double3 xformOp:translate{place}
    uniform token[] xformOpOrder = ["xformOp:translate"]
    {more}
}}
"""


# A green wall, two metres high, whose top follows a bone one metre along X.
LEANING_WALL = """
def SkelRoot "Rig" {
    def Skeleton "Bones" (prepend apiSchemas = ["SkelBindingAPI"]) {
        uniform token[] joints = ["foot", "head"]
        uniform matrix4d[] bindTransforms = [IDENTITY, IDENTITY]
        uniform matrix4d[] restTransforms = [IDENTITY, IDENTITY]
        rel skel:animationSource = </Rig/Bones/Lean>
        def SkelAnimation "Lean" {
            uniform token[] joints = ["head"]
            float3[] translations.timeSamples = {101: [(0, 0, 0)], 125: [(1, 0, 0)]}
            quatf[] rotations = [(1, 0, 0, 0)]
            half3[] scales = [(1, 1, 1)]
        }
    }
    def Mesh "Wall" (prepend apiSchemas = ["SkelBindingAPI"]) {
        uniform token subdivisionScheme = "none"
        int[] faceVertexCounts = [4]
        int[] faceVertexIndices = [0, 1, 2, 3]
        point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 0, 2), (0, 0, 2)]
        color3f[] primvars:displayColor = [(0, 0.8, 0)]
        int[] primvars:skel:jointIndices = [0, 0, 1, 1] (interpolation = "vertex")
        float[] primvars:skel:jointWeights = [1, 1, 1, 1] (interpolation = "vertex")
        matrix4d primvars:skel:geomBindTransform = IDENTITY
        rel skel:skeleton = </Rig/Bones>
    }
}
""".replace("IDENTITY", "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))")

# A green body that a drive pulls along X, past a blue post. Its collider is hidden, and larger.
DRAWER = (
    """
def PhysicsScene "Physics" {
    vector3f physics:gravityDirection = (0, 0, -1)
    float physics:gravityMagnitude = 9.81
}
def Xform "Drawer" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    float physics:mass = 1
    double3 xformOp:translate = (0, 0, 1)
    float xformOp:rotateZ = 90
    float3 xformOp:scale = (2, 2, 2)
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ", "xformOp:scale"]
    def Cube "Hull" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {
        double size = 0.1
        uniform token purpose = "guide"
    }
    SKIN
}
def PhysicsPrismaticJoint "Slide" (prepend apiSchemas = ["PhysicsDriveAPI:linear"]) {
    rel physics:body1 = </Drawer>
    uniform token physics:axis = "X"
    point3f physics:localPos0 = (0, 0, 1)
    quatf physics:localRot1 = (0.70710678, 0, 0, -0.70710678)
    float drive:linear:physics:stiffness = 300
    float drive:linear:physics:damping = 30
    float drive:linear:physics:targetPosition = 0.3
}
""".replace("SKIN", cube("Skin", colour=(0, 0.8, 0), size=0.05))
    + cube("Post", (0, 0, 0.7), (0, 0, 0.8), size=0.1)
)

POSTER = """
def Mesh "Poster" (prepend apiSchemas = ["MaterialBindingAPI"]) {
    uniform token subdivisionScheme = "none"
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
    point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)]
    texCoord2f[] primvars:map = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "faceVarying")
    rel material:binding = </Paper>
}
def Material "Paper" {
    token outputs:surface.connect = </Paper/Surface.outputs:surface>
    def Shader "Surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </Paper/Image.outputs:rgb>
        token outputs:surface
    }
    def Shader "Image" {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @./poster.png@
        float2 inputs:st.connect = </Paper/Reader.outputs:result>
        float3 outputs:rgb
    }
    def Shader "Reader" {
        uniform token info:id = "UsdPrimvarReader_float2"
        string inputs:varname = "map"
        float2 outputs:result
    }
}
"""


def poster(file_format="PNG"):
    """Red at the top left, green at the top right, and blue below."""
    image = Image.new("RGB", (16, 16), "blue")
    image.paste("red", (0, 0, 8, 8))
    image.paste("lime", (8, 0, 16, 8))
    buffer = io.BytesIO()
    image.save(buffer, file_format)
    name = f"poster.{file_format.lower()}"
    return {"scene.usda": HEAD + POSTER.replace("poster.png", name), name: buffer.getvalue()}


def stays_at_the_origin(path):
    samples = [{"elapsed_s": time_s, "world_origin_m": [0, 0, 0]} for time_s in (0, 0.5)]
    parameters = {"path": path, "samples": samples, "tolerance_m": 0.01}
    check = {"id": "stays", "pack": "motion.timing", "check": "positions"}
    return {"checks": [{**check, "parameters": parameters}]}


def where(picture, colour):
    """Whether each pixel of a PNG, a file or an image is mostly "red", "green" or "blue"."""
    if not isinstance(picture, Image.Image):
        picture = Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture)
    pixels = np.asarray(picture.convert("RGB"), dtype=int)
    channel = ("red", "green", "blue").index(colour)
    return pixels[..., channel] > np.delete(pixels, channel, axis=2).max(axis=2) + 60


def middle_px(mask):
    """Across, and down."""
    return np.argwhere(mask).mean(axis=0)[::-1]


def replay_header(evidence):
    content = gzip.decompress((evidence.folder / "replay.bin").read_bytes())
    return json.loads(content[4 : 4 + int.from_bytes(content[:4], "little")])
