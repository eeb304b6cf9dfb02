"""Small scenes as text. The clock runs at one time code a second, so codes are seconds."""

import math
import re


def scene(*prims, end=2, meters=1, rate=1):
    header = {"metersPerUnit": meters, "startTimeCode": 0, "endTimeCode": end}
    header["timeCodesPerSecond"] = rate
    fields = "".join(f"{name} = {value}\n" for name, value in header.items() if value is not None)
    return f'#usda 1.0\n(\ndefaultPrim = "World"\n{fields})\n{prim("World", *prims)}'


def prim(name, *lines, kind="Xform"):
    """Lines that begin with an op are listed in `xformOpOrder`, outermost first."""
    ops = [found[1] for line in lines if (found := re.match(r"\w+ (xformOp:[\w:]+)", line))]
    order = f"uniform token[] xformOpOrder = {ops}" if ops else ""
    return "\n".join([f'def {kind} "{name}" {{', *lines, order, "}\n"])


def keyed(op, keys, kind="double"):
    samples = ", ".join(f"{code!r}: {value}" for code, value in keys.items())
    return f"{kind} xformOp:{op}.timeSamples = {{{samples}}}"


def moves(keys):
    return keyed("translate", keys, "double3")


def at(x=0, y=0, z=0):
    return f"double3 xformOp:translate = {x, y, z}"


def cube(name, *lines, size=1):
    return prim(name, f"double size = {size}", *lines, kind="Cube")


def mesh(name, points, faces, *lines, scheme="none"):
    return prim(
        name,
        f"point3f[] points = {[tuple(map(float, point)) for point in points]}",
        f"int[] faceVertexCounts = {[len(face) for face in faces]}",
        f"int[] faceVertexIndices = {[int(index) for face in faces for index in face]}",
        f'uniform token subdivisionScheme = "{scheme}"',
        *lines,
        kind="Mesh",
    )


BOX_POINTS = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]
BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def box(name, *lines, scheme="none"):
    return mesh(name, BOX_POINTS, BOX_FACES, *lines, scheme=scheme)


def cached(shifts):
    """A point cache that shifts a box."""
    rows = (
        f"{code}: {[(x + dx, y + dy, z + dz) for x, y, z in BOX_POINTS]}"
        for code, (dx, dy, dz) in shifts.items()
    )
    return f"point3f[] points.timeSamples = {{{', '.join(rows)}}}"


def instancer(name, *lines, count=1):
    """Its prototype is a unit cube, `Box`. It must lie directly beneath /World."""
    own = f"rel prototypes = </World/{name}/Box>", f"int[] protoIndices = {[0] * count}"
    return prim(name, *own, *lines, cube("Box"), kind="PointInstancer")


def rigged(name, *keys, beside=""):
    """A box, `Skin`, that the bone `Skeleton/Hip/Knee` carries. `keys` move the bones."""
    identity = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))"
    joints = 'uniform token[] joints = ["Hip", "Hip/Knee"]'
    animation = prim(
        "Move",
        joints,
        "float3[] translations = [(0, 0, 0), (0, 0, 0)]",
        "quatf[] rotations = [(1, 0, 0, 0), (1, 0, 0, 0)]",
        "half3[] scales = [(1, 1, 1), (1, 1, 1)]",
        *keys,
        kind="SkelAnimation",
    )
    skeleton = prim(
        "Skeleton",
        joints,
        f"uniform matrix4d[] bindTransforms = [{identity}, {identity}]",
        f"uniform matrix4d[] restTransforms = [{identity}, {identity}]",
        f"rel skel:animationSource = </World/{name}/Move>",
        kind="Skeleton",
    )
    skin = box(
        "Skin",
        f"rel skel:skeleton = </World/{name}/Skeleton>",
        "int[] primvars:skel:jointIndices = [1]",
        "float[] primvars:skel:jointWeights = [1]",
    )
    bound = '(prepend apiSchemas = ["SkelBindingAPI"]) {'
    parts = [text.replace("{", bound, 1) for text in (skeleton, skin)]
    return prim(name, animation, *parts, beside, kind="SkelRoot")


def hip_moves(keys):
    rows = ", ".join(f"{code}: [{place}, (0, 0, 0)]" for code, place in keys.items())
    return f"float3[] translations.timeSamples = {{{rows}}}"


RUN = moves({0: (0, 0, 0), 2: (1, 0, 0)})
LINE = [{"elapsed_s": 0, "world_m": [0, 0, 0]}, {"elapsed_s": 2, "world_m": [1, 0, 0]}]


def about_z(degrees):
    return math.cos(math.radians(degrees / 2)), 0, 0, math.sin(math.radians(degrees / 2))
