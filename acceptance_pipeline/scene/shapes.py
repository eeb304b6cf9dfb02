"""One Gprim's surface in its own axes: cached points, blend shapes, skinning, then subdivision."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pxr import Usd, UsdGeom, Vt

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.geometry import Array, Box, Indices, extent
from acceptance_pipeline.scene.meshes import (
    TOPOLOGY_ATTRIBUTES,
    require_finite,
    shape_attributes,
    triangulate,
)
from acceptance_pipeline.scene.polygons import Polygons, drawn_faces, integers
from acceptance_pipeline.scene.skins import BlendShapes, SkelBindings, Skin
from acceptance_pipeline.scene.solids import BOX_CORNERS, ROUND_KINDS, SOLID_KINDS
from acceptance_pipeline.scene.tessellation import Tessellation
from acceptance_pipeline.scene.transforms import varies
from acceptance_pipeline.scene.triangles import TriangleMesh

if TYPE_CHECKING:
    from acceptance_pipeline.scene.subdivision import Cage

_USUAL_TOLERANCE_SHARE = 1 / 500
_SAMPLED_POSES = 4


class LocalShape:
    """A skinned shape is in its skeleton's axes. All copies of a Gprim share one.

    A `tolerance` is how near to a curved surface the triangles should come, in these axes: by
    default 1/500 of the shape's size. A mesh's `error` says how near they did come.
    """

    def __init__(self, prim: Usd.Prim, bindings: SkelBindings) -> None:
        self.prim, self._bindings = prim, bindings
        self.is_mesh: bool = prim.IsA(UsdGeom.Mesh)
        # Points, curves and patches are given no triangles, but their own points bound them.
        self.is_strands: bool = not self.is_mesh and prim.IsA(UsdGeom.PointBased)
        self.is_round = prim.GetTypeName() in ROUND_KINDS
        self._tessellations: dict[float | None, Tessellation] = {}
        self._rigid_meshes: dict[float | None, TriangleMesh] = {}
        self._boxes: dict[float | None, Array] = {}
        self._errors: dict[float | None, float] = {}
        self._is_empty: bool | None = None
        self._faces: tuple[Any, Polygons, Cage | None] | None = None

    @property
    def skin(self) -> Skin | None:
        return self._deformers[0]

    @property
    def blend(self) -> BlendShapes | None:
        return self._deformers[1]

    @cached_property
    def is_subdivided(self) -> bool:
        schemes = UsdGeom.Tokens.catmullClark, UsdGeom.Tokens.loop
        return self.is_mesh and self.prim.GetAttribute("subdivisionScheme").Get() in schemes

    @cached_property
    def animated(self) -> list[Usd.Attribute]:
        """Its own attributes that change its shape."""
        return [
            attribute
            for attribute in shape_attributes(self.prim)
            if attribute.ValueMightBeTimeVarying() and varies(attribute)
        ]

    @cached_property
    def deforms(self) -> bool:
        return bool(self.animated) or any(each and each.varies for each in self._deformers)

    @cached_property
    def changes_topology(self) -> bool:
        """Whether a point cannot be followed from one time to the next."""
        if self.is_round:
            return bool(self.animated)
        return any(attribute.GetName() in TOPOLOGY_ATTRIBUTES for attribute in self.animated)

    def key_codes(self) -> Array:
        keys: list[Any] = [attribute_key_codes(attribute) for attribute in self.animated]
        keys += [each.key_codes() for each in self._deformers if each and each.varies]
        return np.unique(np.concatenate([np.empty(0), *keys]))

    def is_empty(self, code: float) -> bool:
        """A mesh with no faces draws nothing. One with faces and no points is broken instead."""
        if self._is_empty is None or self.is_strands or self.changes_topology:
            needed = self.prim.GetAttribute("faceVertexCounts" if self.is_mesh else "points")
            self._is_empty = (self.is_mesh or self.is_strands) and not needed.Get(code)
        return self._is_empty

    def triangle_count(self, code: float) -> int:
        """Before subdivision. A round solid counts as its coarsest mesh, and curves as none."""
        if not self.is_mesh:
            is_solid = self.prim.GetTypeName() in SOLID_KINDS
            return len(self.mesh(code, np.inf).triangles) if is_solid else 0
        mesh = UsdGeom.Mesh(self.prim)
        counts = integers(mesh.GetFaceVertexCountsAttr(), code)
        drawn = drawn_faces(counts, integers(mesh.GetHoleIndicesAttr(), code))
        return int((counts[drawn] - 2).sum())

    def authored_points(self, code: float) -> Array:
        """A Mesh's own points, or the corners of a built-in shape's box."""
        return _floats(self._authored(code))

    def rest_points(self, code: float) -> Array:
        """After blend shapes, and before skinning."""
        return _floats(self._blended(code))

    def cage(self, code: float) -> Array:
        """The posed control points. Each point of a Mesh is a fixed convex mix of them."""
        points = self._blended(code)
        if self.skin:
            self.skin.pose(points, code)
        return _floats(points)

    def points(self, code: float, tolerance: float | None = None) -> Array:
        """Those of `mesh`, without the cost of its `error`. Strands give their control points."""
        if self.is_strands:
            require_finite(cage := self.cage(code), self.prim)
            return cage
        if not (self.is_mesh and self.deforms):
            return self.mesh(code, tolerance).points
        cage = self.cage(code)
        return self._tessellation(code, tolerance, cage).points(cage)

    def mesh(self, code: float, tolerance: float | None = None) -> TriangleMesh:
        if not (self.is_round or self.is_subdivided):
            tolerance = None
        if self.deforms:
            return self._mesh_at(code, tolerance)
        if tolerance not in self._rigid_meshes:
            self._rigid_meshes[tolerance] = self._mesh_at(code, tolerance)
        return self._rigid_meshes[tolerance]

    def sample_codes(self, code: float) -> list[float]:
        """A few times whose poses stand for all, since any one may be collapsed or out of reach."""
        if self.changes_topology or not self.deforms:
            return [code]
        keys = self.key_codes()
        return sorted(set(keys[np.linspace(0, len(keys) - 1, _SAMPLED_POSES).astype(int)].tolist()))

    def usual_error(self, code: float, tolerance: float | None = None) -> float:
        """The most that a curved surface lies from its triangles at the `sample_codes`."""
        is_curved = self.is_round or self.is_subdivided
        if not (is_curved or (self.is_mesh and self._tessellation(code, tolerance).is_rough)):
            return 0.0
        if self.changes_topology or tolerance not in self._errors:
            meshes = (self.mesh(each, tolerance) for each in self.sample_codes(code))
            self._errors[tolerance] = max(mesh.error for mesh in meshes)
        return self._errors[tolerance]

    def bounds(self, code: float, tolerance: float | None = None) -> Array:
        """The lowest and highest corner of the box around `points`."""
        if self.deforms or tolerance not in self._boxes:
            box = Box.around(self.points(code, tolerance))
            self._boxes[tolerance] = np.array([box.low, box.high])
        return self._boxes[tolerance]

    def leading_joints(self, code: float, tolerance: float | None = None) -> Indices:
        """For each of `points`, the joint that moves it most, or -1."""
        if not self.skin:
            return np.full(len(self.points(code, tolerance)), -1)
        joints, weights = self.skin.joints, self.skin.weights
        leading: Indices = joints[np.arange(len(joints)), weights.argmax(axis=1)]
        if self.is_mesh:
            return leading[self._tessellation(code, tolerance).control_rows()]
        return np.resize(leading, len(self.points(code, tolerance)))

    def topology(self, code: float) -> tuple[Polygons, "Cage | None"]:
        """A Mesh's faces and, if it is subdivided, its creases and corners."""
        moment = code if self.changes_topology else None
        if self._faces is None or self._faces[0] != moment:
            self._faces = moment, *self._read_faces(code)
            self._tessellations.clear()
        return self._faces[1:]

    def triangles(self, code: float, tolerance: float | None = None) -> Indices:
        """Those of `mesh`."""
        if not (self.is_mesh and self.deforms):
            return self.mesh(code, tolerance).triangles
        return self._tessellation(code, tolerance).triangles

    def faces(self, code: float, tolerance: float | None = None) -> Indices:
        """The authored face of each triangle. A built-in shape is all face 0."""
        if not self.is_mesh:
            return np.zeros(len(self.triangles(code, tolerance)), dtype=np.int64)
        return self._tessellation(code, tolerance).faces()

    def at_corners(
        self, primvar: UsdGeom.Primvar, code: float, tolerance: float | None = None
    ) -> Array | None:
        """Numbers with the shape (triangles, 3, width), or None if they do not fit the mesh."""
        flattened = primvar.ComputeFlattened(code)
        if flattened is None:
            return None
        values = np.asarray(flattened, dtype=float)
        if not (primvar.GetTypeName().isArray and values.size):
            values = values.reshape(1, -1)
        values, interpolation = values.reshape(len(values), -1), primvar.GetInterpolation()
        if interpolation == UsdGeom.Tokens.constant and values.size:
            shape = len(self.triangles(code, tolerance)), 3, values.shape[1]
            return np.broadcast_to(values[0], shape)
        if not (self.is_mesh and values.size):
            return None
        tessellation = self._tessellation(code, tolerance)
        polygons = tessellation.authored
        rows = {
            UsdGeom.Tokens.uniform: polygons.face_of_corner,
            UsdGeom.Tokens.faceVarying: np.arange(len(polygons.indices)),
        }.get(interpolation, polygons.indices)
        return tessellation.spread(values[rows]) if rows.max() < len(values) else None

    @cached_property
    def _deformers(self) -> tuple[Skin | None, BlendShapes | None]:
        return self._bindings.of(self.prim)

    def _authored(self, code: float) -> Vt.Vec3fArray:
        if self.is_mesh or self.is_strands:
            points = self.prim.GetAttribute("points").Get(code) or Vt.Vec3fArray()
            is_plain = isinstance(points, Vt.Vec3fArray)
            return points if is_plain else Vt.Vec3fArray.FromNumpy(_floats(points))
        coarse = triangulate(self.prim, Usd.TimeCode(code))
        low, high = coarse.points.min(axis=0), coarse.points.max(axis=0)
        corners = (low + high) / 2 + BOX_CORNERS * ((high - low) / 2 + coarse.error)
        return Vt.Vec3fArray.FromNumpy(corners)

    def _blended(self, code: float) -> Vt.Vec3fArray:
        points = self._authored(code)
        if self.blend:
            self.blend.deform(points, self.blend.weights(code))
        return points

    def _mesh_at(self, code: float, tolerance: float | None) -> TriangleMesh:
        if self.is_mesh:
            cage = self.cage(code)
            return self._tessellation(code, tolerance, cage).mesh(cage)
        if tolerance is None:
            tolerance = _usual_tolerance(self.authored_points(code)) if self.is_round else np.inf
        mesh = triangulate(self.prim, Usd.TimeCode(code), tolerance)
        if not self.skin:
            return mesh
        # A built-in shape is bound as a whole, so its origin and axes say where all of it goes.
        frame = Vt.Vec3fArray.FromNumpy(np.eye(4, 3))
        self.skin.pose(frame, code)
        matrix = np.eye(4)
        matrix[:, :3] = frame
        matrix[:3, :3] -= matrix[3, :3]
        return mesh.placed(matrix)

    def _tessellation(
        self, code: float, tolerance: float | None, cage: Array | None = None
    ) -> Tessellation:
        """Chosen on the largest sampled pose, whichever time is asked for first."""
        tolerance = tolerance if self.is_subdivided else None
        faces = self.topology(code)
        if tolerance not in self._tessellations:
            poses = [self.cage(each) for each in self.sample_codes(code)]
            alike = [pose for pose in poses if len(pose) == len(poses[0])]
            points = max(alike, key=extent) if len(alike) > 1 else alike[0]
            near = np.inf
            if self.is_subdivided:
                near = _usual_tolerance(points) if tolerance is None else tolerance
            mesh = UsdGeom.Mesh(self.prim)
            self._tessellations[tolerance] = Tessellation.of(mesh, *faces, points, near)
        tessellation = self._tessellations[tolerance]
        if cage is not None and len(cage) != tessellation.point_count:
            raise MissingEvidenceError(
                "geometry_empty",
                f"{self.prim.GetPath()} changes its number of points, and not its faces.",
            )
        return tessellation

    def _read_faces(self, code: float) -> tuple[Polygons, "Cage | None"]:
        mesh, count = UsdGeom.Mesh(self.prim), len(self._authored(self.sample_codes(code)[0]))
        polygons = Polygons.of(mesh, code, count)
        if not self.is_subdivided:
            return polygons, None
        from acceptance_pipeline.scene.subdivision import authored_cage

        return polygons, authored_cage(mesh, code, polygons, count)


def _floats(points: Vt.Vec3fArray) -> Array:
    return np.asarray(points, dtype=float).reshape(-1, 3)


def _usual_tolerance(points: Array) -> float:
    return extent(points) * _USUAL_TOLERANCE_SHARE or np.inf
