"""Converting glTF, and the profile `asset-health`, on constructed models.

Conversion: a GLB of 1M triangles with normals and UVs, from its bytes on disk to a saved `.usdc`,
against writing the same arrays, already in memory, with bare OpenUSD calls. CPU time, best of 3.

Health: `evaluate` under each profile with warm workers, on many small meshes and on one large one.
"""

import json

import numpy as np
from pxr import Sdf, Usd, UsdGeom, Vt

from acceptance_pipeline import Limits, evaluate
from acceptance_pipeline.fixtures.gltf_builder import GltfBuilder
from acceptance_pipeline.intake.formats.gltf.conversion import convert
from acceptance_pipeline.intake.formats.workspace import Workspace
from benchmarks.bench_rules import write_scene
from benchmarks.ratio import Ratio, cpu_s, own_cpu_s


def measure(scratch):
    yield conversion(scratch)
    many = write_scene(scratch / "many", groups=20, meshes_each=100, columns=10, rows=5)
    # The baseline finds the normals that `write_scene` turns over, which `meshes` does not read.
    yield health(scratch, many.parent, "2,000 meshes", "REJECT")
    (scratch / "one").mkdir()
    write_bare(scratch / "one/scene.usdc", *torus(500, 200))
    yield health(scratch, scratch / "one", "one closed mesh of 200,000 triangles", "ACCEPT_FOR_USE")


def conversion(scratch):
    points, normals, uvs, triangles = arrays = torus(1000, 500)
    model = GltfBuilder()
    attributes = {"NORMAL": model.accessor(normals), "TEXCOORD_0": model.accessor(uvs)}
    mesh = model.add("meshes", primitives=[model.primitive(points, triangles, **attributes)])
    model.add("nodes", name="Ring", mesh=mesh)
    (scratch / "ring.glb").write_bytes(model.glb())
    workspace = Workspace(scratch, ["ring.glb"], "ring.glb", scratch / "derived", Limits())
    ours_s = own_cpu_s(lambda: convert(workspace), repeats=3)
    bare_s = own_cpu_s(lambda: write_bare(scratch / "bare.usdc", *arrays), repeats=3)
    assert evaluate(scratch / "ring.glb").verdict == "ACCEPT_FOR_USE"
    detail = f"{ours_s:.2f} s and {bare_s:.2f} s"
    return Ratio("converting a GLB of 1M triangles, over bare calls", ours_s / bare_s, 3, detail)


def health(scratch, folder, what, baselines_verdict):
    def spent_s(profile, verdict):
        contract = scratch / f"{profile}.json"
        contract.write_text(json.dumps({"include": [profile]}))
        verdicts = []
        times_s = [cpu_s(lambda: verdicts.append(evaluate(folder, contract).verdict)) for _ in "ab"]
        assert verdicts == [verdict, verdict], verdicts
        return min(times_s)

    ours_s = spent_s("asset-health", "ACCEPT_FOR_USE")
    baseline_s = spent_s("usd-delivery-baseline", baselines_verdict)
    detail = f"{ours_s:.1f} s and {baseline_s:.1f} s"
    return Ratio(f"asset-health over the baseline, {what}", ours_s / baseline_s, 1, detail)


def torus(around, across):
    """Points, normals, UVs and triangles."""
    u, v = np.divmod(np.arange(around * across), across)
    a, b = 2 * np.pi * u / around, 2 * np.pi * v / across
    ring = np.column_stack([np.cos(a), np.sin(a), 0 * a])
    normals = ring * np.cos(b)[:, None] + np.outer(np.sin(b), (0, 0, 1))
    steps = ((0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1))
    corners = [(u + du) % around * across + (v + dv) % across for du, dv in steps]
    floats = (3 * ring + normals, normals, np.column_stack([u / around, v / across]))
    triangles = np.column_stack(corners).astype("i4").reshape(-1, 3)
    return *(each.astype("f4") for each in floats), triangles


def write_bare(path, points, normals, uvs, triangles):
    stage = Usd.Stage.CreateInMemory("bare.usdc")
    UsdGeom.SetStageUpAxis(stage, "Y")
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    mesh = UsdGeom.Mesh.Define(stage, "/Ring")
    stage.SetDefaultPrim(mesh.GetPrim())
    mesh.CreateSubdivisionSchemeAttr("none")
    mesh.CreateExtentAttr([(-4, -4, -1), (4, 4, 1)])
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(triangles), 3, "i4")))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.ravel()))
    st = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, "vertex")
    st.Set(Vt.Vec2fArray.FromNumpy(uvs))
    stage.GetRootLayer().Export(str(path))
