"""Small constructed scenes, each valid until a test changes one thing."""

import io
import random
import zipfile

from PIL import Image

STAGE = 'metersPerUnit = 1\nupAxis = "Z"'
CLOCK = "timeCodesPerSecond = 24\nstartTimeCode = 0\nendTimeCode = 24"
BASELINE = {"include": ["usd-delivery-baseline"]}
FILE_INPUT = "/World/Paint/Texture.inputs:file"


def scene(*prims, metadata=STAGE):
    body = "\n".join(prims)
    return f'#usda 1.0\n(\ndefaultPrim = "World"\n{metadata}\n)\ndef Xform "World" {{\n{body}\n}}\n'


def prim(kind, name, *lines, metadata=""):
    return "\n".join([f'def {kind} "{name}" ({metadata}) {{', *lines, "}"])


def triangle(name="Panel", *lines, indices="0, 1, 2", normal="(0, 0, 1)", metadata=""):
    return prim(
        "Mesh",
        name,
        "point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]",
        "float3[] extent = [(0, 0, 0), (1, 1, 0)]",
        "int[] faceVertexCounts = [3]",
        f"int[] faceVertexIndices = [{indices}]",
        f"normal3f[] normals = [{normal}, {normal}, {normal}]",
        'uniform token subdivisionScheme = "none"',
        *lines,
        metadata=metadata,
    )


def translated(value):
    """`value` is the rest of the line: ` = (1, 2, 3)`, or `.timeSamples = {...}`."""
    return f'double3 xformOp:translate{value}\nuniform token[] xformOpOrder = ["xformOp:translate"]'


def painted(
    file="asset inputs:file = @./maps/wood.png@", surface=None, interface="", bound="Paint"
):
    """A panel bound to a material with one texture."""
    panel = triangle(
        "Panel",
        f"rel material:binding = </World/{bound}>",
        metadata='apiSchemas = ["MaterialBindingAPI"]',
    )
    material = prim(
        "Material",
        "Paint",
        interface,
        "token outputs:surface.connect = </World/Paint/Surface.outputs:surface>",
        prim(
            "Shader",
            "Surface",
            surface or 'uniform token info:id = "UsdPreviewSurface"',
            "color3f inputs:diffuseColor.connect = </World/Paint/Texture.outputs:rgb>",
            "token outputs:surface",
        ),
        prim(
            "Shader",
            "Texture",
            'uniform token info:id = "UsdUVTexture"',
            file,
            "float3 outputs:rgb",
        ),
    )
    return scene(panel, material, prim("Material", "Bare"))


def image(kind="PNG", size=(32, 16), frames=1):
    noise = random.Random(0)
    pictures = [
        Image.frombytes("RGB", size, noise.randbytes(3 * size[0] * size[1])) for _ in range(frames)
    ]
    buffer = io.BytesIO()
    pictures[0].save(buffer, kind, save_all=frames > 1, append_images=pictures[1:])
    return buffer.getvalue()


def usdz(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as package:
        for name, content in members.items():
            package.writestr(name, content)
    return buffer.getvalue()
