"""The mean of some drawn vertices, as a point whose path can be bounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.motion.parts import MovingPart, MovingShape
from acceptance_pipeline.motion.proof.chains import Mover
from acceptance_pipeline.motion.proof.deformation import MeanOfPoints
from acceptance_pipeline.motion.proof.envelope import Envelope, mixed
from acceptance_pipeline.motion.proof.ops import Animated
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.polygons import integers
from acceptance_pipeline.scene.transforms import placed
from acceptance_pipeline.scene.triangles import weld_seams

# A search poses every deforming vertex for each sample, and no more of them than this in all.
_POSED_VERTICES = 100_000_000
_MOST_TERMS = 2_000


@dataclass(frozen=True)
class _Term:
    """The mean of `count` vertices that one mover carries: a fixed point, or a moving one."""

    part: MovingPart
    mover: Mover
    local: Array | MeanOfPoints
    count: int

    def positions(self, codes: Array) -> Array:
        matrices = self.mover.matrices(codes)
        if not isinstance(self.local, MeanOfPoints):
            return placed(matrices, self.local)
        turned: Array = np.einsum("ni,nij->nj", self.local.positions(codes), matrices[:, :3, :3])
        return turned + matrices[:, 3, :3]

    def envelope(self, starts: Array, ends: Array) -> Envelope:
        if not isinstance(self.local, MeanOfPoints):
            return self.mover.chain.envelope(self.local[None], starts, ends)
        assert self.part.deformation is not None
        inner = self.part.deformation.mean_envelope(self.local, starts, ends)
        return self.mover.chain.carry(inner, starts, ends)


class DrawnMean:
    """Coincident vertices are one. A subdivision surface counts those of its cage."""

    def __init__(self, shapes: Sequence[MovingShape]) -> None:
        self._terms = [term for shape in shapes for term in _terms(shape)]
        if not 0 < len(self._terms) <= _MOST_TERMS:
            raise MissingEvidenceError(
                "geometry_deforms",
                f"{len(self._terms):,} parts are drawn apart from the watched prim's transform, "
                f"and a mean is taken of 1 to {_MOST_TERMS:,}. Name one of the parts.",
            )
        self.parts = [term.part for term in self._terms]
        self.vertices = sum(term.count for term in self._terms)
        self.deforming_vertices = sum(t.count for t in self._terms if t.part.shape.deforms)
        self._shares = [term.count / self.vertices for term in self._terms]

    @cached_property
    def keys(self) -> Array:
        return np.unique(np.concatenate([part.keys for part in self.parts]))

    @cached_property
    def jumps(self) -> Array:
        return np.unique(np.concatenate([part.jumps for part in self.parts]))

    @cached_property
    def animated(self) -> tuple[Animated, ...]:
        return tuple(dict.fromkeys(op for part in self.parts for op in part.animated))

    @property
    def affordable_samples(self) -> int:
        return _POSED_VERTICES // (self.deforming_vertices + 5_000 * len(self._terms))

    def positions(self, codes: Array) -> Array:
        each = [term.positions(codes) for term in self._terms]
        return np.tensordot(self._shares, each, axes=1)

    def envelope(self, starts: Array, ends: Array) -> Envelope:
        with np.errstate(all="ignore"):
            return mixed([term.envelope(starts, ends) for term in self._terms], self._shares)


def _terms(shape: MovingShape) -> list[_Term]:
    surface, start = shape.surface, shape.setting.window.start
    drawn = surface.drawn(start)
    is_steady = all((surface.drawn(code) == drawn).all() for code in shape.moments())
    if not is_steady or (shape.local.is_mesh and shape.local.changes_topology):
        raise MissingEvidenceError(
            "geometry_deforms",
            f"{surface.path} comes and goes, or changes its faces, so the mean of what is drawn "
            "cannot be followed. Name a part or a bone that stays.",
        )
    if not drawn.any():
        return []
    cage, weights = shape.local.cage(start), _vertex_weights(shape)
    count = int(np.count_nonzero(weights))
    local: Array | MeanOfPoints = weights @ np.nan_to_num(cage)
    if shape.deformation:
        local = shape.deformation.mean_of(weights)
    elif surface.instancing and shape.moves_as_a_whole:
        outer = shape.setting.kinematics.of_prim(shape.parts[0].mover.prim)
        to_outer = np.linalg.pinv(outer.matrices(np.array([start]))[0], rcond=0)
        centre = placed(surface.matrices(start)[drawn] @ to_outer, weights @ np.nan_to_num(cage))
        return [_Term(shape.parts[0], outer, centre.mean(axis=0), count * len(centre))]
    parts = (shape.parts[copy] for copy in np.flatnonzero(drawn)[: _MOST_TERMS + 1])
    return [_Term(part, part.mover, local, count) for part in parts]


def _vertex_weights(shape: MovingShape) -> Array:
    """An equal share for each control point that a face uses, but one for those that coincide."""
    start = shape.setting.window.start
    shape.local.mesh(start, np.inf)  # Faces that do not fit the points are refused.
    cage = shape.local.cage(start)
    used = np.arange(len(cage))
    if shape.local.is_mesh:
        used = np.unique(integers(shape.local.prim.GetAttribute("faceVertexIndices"), start))
    _, places = weld_seams(cage[used])
    firsts = np.unique(places, return_index=True)[1]
    weights = np.zeros(len(cage))
    weights[used[firsts]] = 1 / len(firsts)
    return weights
