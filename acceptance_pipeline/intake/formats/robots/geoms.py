"""MuJoCo's geoms as shapes, some drawn and some colliding."""

from typing import Any

import mujoco
import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics, Vt

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.intake.formats.robots.contacts import colliding_geoms, write_contacts
from acceptance_pipeline.intake.formats.robots.prims import RobotPrims, place
from acceptance_pipeline.scene.pose import Pose, rotation_of

_KINDS = {
    "PLANE": "Plane",
    "SPHERE": "Sphere",
    "CAPSULE": "Capsule",
    "CYLINDER": "Cylinder",
    "BOX": "Cube",
    "ELLIPSOID": "Mesh",
    "MESH": "Mesh",
}
# MuJoCo's viewer shows the groups 0 to 2.
_LAST_DRAWN_GROUP = 2
_ENDLESS_PLANE_M = 10.0
_ELLIPSOID_POINTS = 2000


def write_geoms(prims: RobotPrims) -> None:
    model, colliders = prims.model, {}
    colliding = colliding_geoms(model)
    for index in range(model.ngeom):
        material = model.geom_matid[index]
        rgba = model.mat_rgba[material] if material >= 0 else model.geom_rgba[index]
        is_drawn = model.geom_group[index] <= _LAST_DRAWN_GROUP and rgba[3] > 0
        prim = _write_shape(prims, index, "visual" if is_drawn else "collision")
        shape = UsdGeom.Gprim(prim)
        if is_drawn:
            shape.CreateDisplayColorAttr([Gf.Vec3f(*rgba[:3].tolist())])
        else:
            shape.CreatePurposeAttr(UsdGeom.Tokens.guide)
        if index in colliding:
            colliders[index] = prim
            UsdPhysics.CollisionAPI.Apply(prim)
            if prim.IsA(UsdGeom.Mesh):
                UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr("convexHull")
    write_contacts(prims, colliders)


def _write_shape(prims: RobotPrims, index: int, role: str) -> Usd.Prim:
    geom = prims.model.geom(index)
    link, size = prims.links[geom.bodyid[0]], geom.size
    kind = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_")
    if kind not in _KINDS:
        reason = f"{link.GetName()} has a geom of type {kind.lower()}. Send it as a mesh."
        raise MissingEvidenceError("model_unsupported", reason)
    tag = role if prims.robot.is_urdf else "geom"
    prim = prims.define(link, _KINDS[kind], tag, geom.name)
    place(prim, Pose(geom.pos, rotation_of(geom.quat)), size if kind == "BOX" else None)
    if kind == "MESH":
        _write_mesh(prim, *_mesh_of(prims.model, geom.dataid[0]))
    elif kind == "ELLIPSOID":
        prims.workspace.lose(f"Each ellipsoid becomes a mesh of {_ELLIPSOID_POINTS:,} points.")
        _write_mesh(prim, *_ellipsoid(size))
    elif kind == "PLANE":
        for name, half_m in zip(("width", "length"), size, strict=False):
            prim.GetAttribute(name).Set(2 * half_m or _ENDLESS_PLANE_M)
    elif kind != "BOX":
        prim.GetAttribute("radius").Set(size[0])
        if kind != "SPHERE":
            prim.GetAttribute("height").Set(2 * size[1])
    shape = UsdGeom.Boundable(prim)
    shape.CreateExtentAttr(
        UsdGeom.Boundable.ComputeExtentFromPlugins(shape, Usd.TimeCode.Default())
    )
    return prim


def _mesh_of(model: Any, mesh: int) -> tuple[Any, Any]:
    first_point, first_face = model.mesh_vertadr[mesh], model.mesh_faceadr[mesh]
    points = model.mesh_vert[first_point : first_point + model.mesh_vertnum[mesh]]
    faces = model.mesh_face[first_face : first_face + model.mesh_facenum[mesh]]
    # MuJoCo's hull is that of every vertex, even one that no face uses.
    if model.mesh_graphadr[mesh] >= 0 and len(np.unique(faces)) < len(points):
        graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
        start = 2 + 2 * graph[0] + graph[0] + 3 * graph[1]
        hull = graph[start : start + 3 * graph[1]].reshape(-1, 3)
        if not np.isin(hull, faces).all():
            faces = hull
    return points, faces


def _ellipsoid(radii_m: Any) -> tuple[Any, Any]:
    from scipy.spatial import ConvexHull

    heights = np.linspace(-1, 1, _ELLIPSOID_POINTS)
    turns = np.arange(_ELLIPSOID_POINTS) * np.pi * (3 - np.sqrt(5))
    rings = np.sqrt(1 - heights**2)
    points = np.column_stack([rings * np.cos(turns), rings * np.sin(turns), heights])
    faces = ConvexHull(points).simplices
    is_inward = np.linalg.det(points[faces]) < 0
    return points * radii_m, np.where(is_inward[:, None], faces[:, ::-1], faces)


def _write_mesh(prim: Usd.Prim, points: Any, faces: Any) -> None:
    corners = points[faces].astype(float)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals = np.where(lengths > 0, normals / np.where(lengths > 0, lengths, 1), (0, 0, 1))
    mesh = UsdGeom.Mesh(prim)
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points.astype(np.float32)))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(faces), 3, dtype=np.int32)))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(faces.astype(np.int32).ravel()))
    mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals.astype(np.float32)))
    mesh.SetNormalsInterpolation(UsdGeom.Tokens.uniform)
