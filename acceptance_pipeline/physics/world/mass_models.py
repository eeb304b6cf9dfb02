"""How a collider's matter is spread: through its shape, or as a MuJoCo model says."""

import math

import numpy as np
from pxr import Usd

from acceptance_pipeline.physics.world.attributes import value_of
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.triangles import TriangleMesh


def mass_model(prim: Usd.Prim) -> str:
    if value_of(prim, "newton:massModel") == "shell" or value_of(prim, "mjc:shellinertia"):
        return "shell"
    return str(value_of(prim, "mjc:inertia", "convex"))


def moments_by(model: str, shape: ColliderShape) -> tuple[float, Array, Array]:
    """As `ColliderShape.moments`. A shell has an area in place of a volume."""
    mesh = shape.authored or shape.mesh
    if model == "shell" and shape.kind != "plane":
        return _shell_moments(mesh or shape.surface(), _round_area_m2(shape))
    if model == "exact" and mesh and mesh.is_closed:
        return mesh.moments()
    if model == "legacy" and mesh:
        return _legacy_moments(mesh)
    return shape.moments()


def _round_area_m2(shape: ColliderShape) -> float | None:
    if shape.kind not in ("sphere", "capsule", "cylinder"):
        return None
    radius, half = (*shape.size_m, 0.0)[:2]
    return (
        4 * math.pi * radius * half + (2 if shape.kind == "cylinder" else 4) * math.pi * radius**2
    )


def _shell_moments(mesh: TriangleMesh, area_m2: float | None) -> tuple[float, Array, Array]:
    areas = np.linalg.norm(mesh.areas(), axis=1)
    if area_m2:
        areas *= area_m2 / areas.sum()
    corners = mesh.points[mesh.triangles]
    centre_m = np.average(corners.mean(axis=1), axis=0, weights=areas)
    return float(areas.sum()), centre_m, _inertia(corners - centre_m, areas / 12)


def _legacy_moments(mesh: TriangleMesh) -> tuple[float, Array, Array]:
    """MuJoCo's old rule: a pyramid on each face, all counted as solid, so hollows weigh too."""
    corners = mesh.points[mesh.triangles]
    middles = corners.mean(axis=1)
    apex = np.average(middles, axis=0, weights=np.linalg.norm(mesh.areas(), axis=1))
    volumes = np.abs(np.linalg.det(corners - apex)) / 6
    centre_m = np.average(0.75 * middles + 0.25 * apex, axis=0, weights=volumes)
    volumes = np.abs(np.linalg.det(corners - centre_m)) / 6
    return float(volumes.sum()), centre_m, _inertia(corners - centre_m, volumes / 20)


def _inertia(corners: Array, weights: Array) -> Array:
    points = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
    spread = np.einsum("n,nki,nkj->ij", weights, points, points)
    inertia: Array = np.trace(spread) * np.eye(3) - spread
    return inertia
