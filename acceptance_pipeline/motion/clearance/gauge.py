"""Parts as triangles at any moment, and the distance between two of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from acceptance_pipeline.motion.clearance.distances import (
    DistanceModel,
    Separation,
    highest,
    separation,
)
from acceptance_pipeline.motion.clearance.patches import (
    PATCH_TRIANGLES,
    Patches,
    PosedPatches,
    nearest_to_balls,
    nearest_to_model,
)
from acceptance_pipeline.motion.parts import MovingPart, MovingShape
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.triangles import TriangleMesh

# How finely a curved shape is cut, for as long as its error leaves a check undecided.
APPROXIMATIONS_M = (1e-3, 6e-5, 4e-6)
_FEWEST_PATCHES = 8


@dataclass(frozen=True, eq=False)
class _Faces:
    """What stays true of a mesh for as long as its triangles do, wherever its points go."""

    mesh: TriangleMesh

    @cached_property
    def seeds(self) -> Indices:
        """One point of each connected shell. A shell that meets no surface is all on one side."""
        firsts = np.unique(self.mesh.shell_numbers(), return_index=True)[1]
        return self.mesh.triangles[:, 0].take(firsts)

    @cached_property
    def patches(self) -> Patches:
        return Patches(self.mesh)


@dataclass(frozen=True)
class _Posed:
    part: MovingPart
    model: DistanceModel
    faces: _Faces
    matrix: Array

    @property
    def is_patched(self) -> bool:
        is_large = len(self.model.mesh.triangles) > _FEWEST_PATCHES * PATCH_TRIANGLES
        return is_large and self.part.deformation is not None

    def patches(self) -> PosedPatches:
        return PosedPatches(self.faces.patches, self.model.mesh, self.matrix)


class Gauge:
    """Curved shapes are cut into triangles to within `approximation_m`, if that is affordable."""

    def __init__(self, approximation_m: float, solid: bool) -> None:
        self._approximation_m, self._solid = approximation_m, solid
        self._models: dict[MovingPart, tuple[float, DistanceModel]] = {}
        self._faces: dict[MovingShape, _Faces] = {}

    def between(
        self, a: MovingPart, b: MovingPart, code: float, matrices: Array, most_misfit: float
    ) -> Separation:
        """With `solid`, a part inside the other is at distance zero."""
        one, other = self._posed(a, code, matrices[0]), self._posed(b, code, matrices[1])
        model_a, model_b = _where_near(one, other, most_misfit)
        found = separation(model_a, one.matrix, model_b, other.matrix, most_misfit)
        if self._solid and found.distance > 0 and (_holds(one, other) or _holds(other, one)):
            found = replace(found, distance=0.0)
        if found.distance == 0 and not (is_curved(a.shape) or is_curved(b.shape)):
            # A warped face has no one shape, but a renderer may split it as we did.
            found = replace(found, error=min(found.error, 2 * most_misfit))
        return found

    def highest(self, part: MovingPart, codes: Array, directions: Array) -> Array:
        """The greatest product of any point of the true surface with each local direction."""
        if not part.deformation:
            return self._model(part, float(codes[0])).highest(directions)
        heights = np.empty(len(codes))
        for code in np.unique(codes).tolist():
            rows = codes == code
            if is_curved(part.shape):
                heights[rows] = self._model(part, code).highest(directions[rows])
            else:
                heights[rows] = highest(part.shape.local.cage(code), directions[rows])
        return heights

    def triangle_count(self, part: MovingPart, code: float) -> int:
        return len(self._model(part, code).mesh.triangles)

    def _model(self, part: MovingPart, code: float) -> DistanceModel:
        known = self._models.get(part)
        if known is None or (part.deformation and known[0] != code):
            tolerance = part.shape.surface.local_tolerance(self._approximation_m)
            known = self._models[part] = code, DistanceModel(part.shape.local.mesh(code, tolerance))
        return known[1]

    def _posed(self, part: MovingPart, code: float, matrix: Array) -> _Posed:
        model, shape = self._model(part, code), part.shape
        if shape not in self._faces or (part.deformation and shape.local.changes_topology):
            self._faces[shape] = _Faces(model.mesh)
        return _Posed(part, model, self._faces[shape], matrix)


def is_curved(shape: MovingShape) -> bool:
    return shape.local.is_round or shape.local.is_subdivided


def is_closed(shape: MovingShape) -> bool:
    """At every moment at which it has faces."""
    local, window = shape.local, shape.setting.window
    codes = np.array(shape.moments())
    if shape.deformation and local.changes_topology:
        keys = local.key_codes()
        codes = np.union1d(codes, keys[(keys > window.start) & (keys <= window.end)])
    meshes = (local.mesh(code, np.inf) for code in codes.tolist() if not local.is_empty(code))
    return local.is_round or all(mesh.is_closed for mesh in meshes)


def _where_near(a: _Posed, b: _Posed, misfit: float) -> tuple[DistanceModel, DistanceModel]:
    """Models that hold the nearest points of both."""
    if not a.is_patched:
        return _where_near(b, a, misfit)[::-1] if b.is_patched else (a.model, b.model)
    ours = a.patches()
    if not b.is_patched:
        return ours.model(nearest_to_model(ours, b.model, b.matrix, misfit)), b.model
    theirs = b.patches()
    of_a, of_b = nearest_to_balls(ours.balls, theirs.balls)
    return ours.model(of_a), theirs.model(of_b)


def _holds(outer: _Posed, inner: _Posed) -> bool:
    faces, is_round = outer.faces.mesh, outer.part.shape.local.is_round
    low, high = outer.model.box(outer.matrix)
    inner_low, inner_high = inner.model.box(inner.matrix)
    if (
        (inner_low > high).any()
        or (low > inner_high).any()
        or not (is_round or faces.is_watertight)
    ):
        return False
    seeds = inner.model.mesh.points[inner.faces.seeds] @ inner.matrix[:3, :3] + inner.matrix[3, :3]
    return outer.model.holds_any(seeds, outer.matrix, is_round or faces.is_closed)
