"""A constructed door in its frame, as an exporter would lay it out."""

HEADER = """#usda 1.0
(
    defaultPrim = "root"
    metersPerUnit = 1
    upAxis = "Z"
    timeCodesPerSecond = 24
    startTimeCode = 1
    endTimeCode = 49
)
"""
_FACES = "0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3"


def box(name, low, high):
    ends = list(zip(low, high, strict=True))
    points = [(x, y, z) for x in ends[0] for y in ends[1] for z in ends[2]]
    return f"""def Mesh "{name}" {{
        float3[] extent = [{low}, {high}]
        point3f[] points = {points}
        int[] faceVertexCounts = [4, 4, 4, 4, 4, 4]
        int[] faceVertexIndices = [{_FACES}]
        uniform token subdivisionScheme = "none"
    }}"""


def door(height_m=2.1, width_m=0.9, name="Door", keys="1: (0, 0, 0), 49: (0, 0, 90)"):
    """The frame's post stands 10 mm beyond a leaf of 0.9 m."""
    return f"""{HEADER}
def Xform "root" {{
    def Xform "{name}" {{
        float3 xformOp:rotateXYZ.timeSamples = {{{keys}}}
        uniform token[] xformOpOrder = ["xformOp:rotateXYZ"]
        {box("Leaf", (0, 0, 0), (width_m, 0.04, height_m))}
        {box("Knob", (0.78, 0.04, 1), (0.82, 0.08, 1.04))}
    }}
    def Xform "Frame" {{
        {box("Post", (0.91, -0.05, 0), (1, 0.1, 2.2))}
    }}
}}
"""


def wrapping_keys(wraps):
    """Nine degrees a frame, which an exporter may write between −180° and 180°."""
    angles = (9 * frame for frame in range(49))
    angles = ((angle + 180) % 360 - 180 if wraps else angle for angle in angles)
    return ", ".join(f"{frame}: (0, 0, {angle})" for frame, angle in enumerate(angles, start=1))
