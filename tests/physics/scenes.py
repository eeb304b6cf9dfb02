"""Scenes and shortcuts that the physics tests share."""

from acceptance_pipeline.fixtures.ramp import DOWNHILL
from acceptance_pipeline.fixtures.rigid_parts import (
    ORIGIN,
    body,
    box,
    gravity,
    joint,
    material,
    shape,
    stage,
    vector,
)

G = 9.81
LINK, JOINT, BLOCK, SURFACE = "/World/Link", "/World/Joint", "/World/Block", "/World/Surface"
HOLDS = {"body": BLOCK, "direction": DOWNHILL, "max_m": 0.01, "duration_s": 1}
CUBE = box("Shape", (0.1, 0.1, 0.1))
CUBE_INERTIA = 0.1**2 / 6
WEIGHTLESS = {"gravity_m_s2": 0}
ON_THE_FLOOR = {"ground": {"friction": 0.6}, "drop_height_m": 0.02}


def entry(name, id="it", **parameters):
    pack, check = name.split("/")
    return {"id": id, "pack": pack, "check": check, "parameters": parameters}


def observed(record):
    assert record.evidence.measure, record.reason
    return record.evidence.measure.observed


def per_run(record):
    return [run["observed"] for run in record.evidence.observations["runs"]]


def assumed(record):
    return " ".join(assumption.text for assumption in record.evidence.assumptions)


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def with_prim(scene, text):
    return scene.rstrip().removesuffix("}") + text + "\n}\n"


def hinged(*contents, kind="Revolute", others=(), duration_s=None, **options):
    """A 1 kg cube on a level arm of 0.5 m, hinged about Y at the origin. Positive is down."""
    options.setdefault("axis", "Y")
    hinge = joint(kind, "Joint", (None, LINK), *contents, anchors=(ORIGIN, (-0.5, 0, 0)), **options)
    link = body("Link", CUBE, mass=1, at=(0.5, 0, 0))
    return stage(gravity(), link, hinge, *others, duration_s=duration_s)


def sliding(*contents, mass=1, axis="X", others=(), duration_s=None, **options):
    slide = joint("Prismatic", "Joint", (None, LINK), *contents, axis=axis, **options)
    return stage(gravity(), body("Link", CUBE, mass=mass), slide, *others, duration_s=duration_s)


def on_a_table(*prims, friction=0.5, **options):
    """The top of the table is at z = 0."""
    table = box("Table", (4, 4, 0.2), at=(0, 0, -0.1), surface=SURFACE)
    return stage(gravity(), material("Surface", friction), table, *prims, **options)


def mesh(name, points, faces, *contents, approximation=None, **options):
    lines = [
        f"point3f[] points = [{', '.join(map(vector, points))}]",
        f"int[] faceVertexCounts = {[len(face) for face in faces]}",
        f"int[] faceVertexIndices = {[int(index) for face in faces for index in face]}",
    ]
    if approximation:
        lines.append(f'uniform token physics:approximation = "{approximation}"')
        options["schemas"] = ["PhysicsMeshCollisionAPI"]
    return shape("Mesh", name, *lines, *contents, **options)


def prism(outline, depth):
    """Points and faces from an anticlockwise outline in X and Z, whose first corner sees all."""
    count = len(outline)
    points = [(x, y, z) for y in (-depth / 2, depth / 2) for x, z in outline]
    ends = [list(range(count)), [count, *range(2 * count - 1, count, -1)]]
    sides = [[i, i + count, (i + 1) % count + count, (i + 1) % count] for i in range(count)]
    return points, ends + sides
