"""Small scenes as text. The clock runs at one time code a second, so codes are seconds."""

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
