"""What is drawn, with the motion that carries it: a shape, and a part for each copy of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from acceptance_pipeline.motion.proof.chains import Chain, Mover
from acceptance_pipeline.motion.proof.deformation import Deformation
from acceptance_pipeline.motion.proof.envelope import Envelope
from acceptance_pipeline.motion.proof.ops import Animated
from acceptance_pipeline.motion.proof.points import confirmed
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import MOST_SCATTER_M, Setting
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.reach import strand_padding
from acceptance_pipeline.scene.solids import BOX_CORNERS
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.transforms import placed, varies

_SWITCHES = ("protoIndices", "ids", "invisibleIds", "faceVertexCounts")


class MovingShape:
    """One surface over a window. What cannot be measured raises `MissingEvidenceError`."""

    def __init__(self, setting: Setting, surface: Surface) -> None:
        self.setting, self.surface, self.local = setting, surface, surface.shape

    @cached_property
    def parts(self) -> list["MovingPart"]:
        return [MovingPart(self, copy) for copy in range(self.surface.copies)]

    @cached_property
    def deformation(self) -> Deformation | None:
        """At a single moment, any shape is rigid."""
        window, kinematics = self.setting.window, self.setting.kinematics
        if window.start == window.end or not self.surface.deforms:
            return None
        key = window, self.local
        return self.setting.context.shared(key, lambda: Deformation(kinematics, self.local))

    @property
    def deforms(self) -> bool:
        return self.deformation is not None and self.deformation.moves

    @cached_property
    def moves_as_a_whole(self) -> bool:
        """Whether all its copies are carried alike, by the ops above the outermost instancer."""
        instancing = self.surface.instancing
        if any(each.instancer.animated for each in instancing):
            return False
        first = self.parts[0].mover
        return first.chain.animated == self.setting.kinematics.chain(first.prim).animated

    @property
    def distinct_parts(self) -> list["MovingPart"]:
        """One part for each way in which its copies may move."""
        return self.parts[:1] if self.moves_as_a_whole else self.parts

    @cached_property
    def switches(self) -> Array:
        """The keys at which a copy may come or go, or be hidden or shown."""
        attributes = [each for each in self.keyed_attributes if each.GetName() in _SWITCHES]
        attributes += filter(varies, self.surface.visibility)
        return np.concatenate([np.empty(0), *(each.GetTimeSamples() for each in attributes)])

    @property
    def keyed_attributes(self) -> list[Usd.Attribute]:
        """Those that change its shape or its instances."""
        attributes = list(self.local.animated)
        for each in self.surface.instancing:
            attributes += each.instancer.animated
        if self.local.blend:
            attributes.append(self.local.blend.animation.GetAttribute("blendShapeWeights"))
        return attributes

    def moments(self) -> list[float]:
        """A moment of each stretch of the window in which no copy comes or goes."""
        window, switches = self.setting.window, self.switches
        inside = switches[(switches > window.start) & (switches <= window.end)]
        return [window.start, *np.unique(inside).tolist()]

    def is_shown(self, code: float) -> bool:
        """Whether a copy is drawn and not scaled to zero, which is how glTF hides things.

        Unlike `Surface.shown_copies`, it stops at the first, so a large instancer stays cheap.
        """
        if self.local.skin and self.local.skin.is_scaled_to_zero(code):
            return False
        movers = (self.parts[copy].mover for copy in np.flatnonzero(self.surface.drawn(code)))
        return any(mover.matrices(np.array([code]))[0, :3, :3].any() for mover in movers)

    def telling_moments(self) -> list[float]:
        """If it is shown or not for any length of time, it is so at one of these."""
        window = self.setting.window
        keys = np.concatenate([self.switches, *(part.chain.keys for part in self.distinct_parts)])
        edges = np.unique(
            np.append(keys, [window.start, window.end]).clip(window.start, window.end)
        )
        return ((edges[:-1] + edges[1:]) / 2).tolist() or [window.start]

    @cached_property
    def first_code(self) -> float | None:
        """The first moment at which it has faces."""
        return next((code for code in self.moments() if not self.local.is_empty(code)), None)

    @cached_property
    def corners(self) -> Array:
        """Those of a local box around the true surface, at `first_code`."""
        code = self.setting.window.start if self.first_code is None else self.first_code
        if self.local.is_subdivided:
            points, error = self.local.cage(code), 0.0
        elif self.local.is_strands:
            points, error = self.local.cage(code), strand_padding(self.local, code)
        else:
            mesh = self.local.mesh(code, np.inf)
            # However a warped face is split, it stays among its corners.
            points, error = mesh.points, 0.0 if self.local.is_mesh else mesh.error
        return box_corners(np.nanmin(points, axis=0) - error, np.nanmax(points, axis=0) + error)


@dataclass(frozen=True, eq=False)
class MovingPart:
    shape: MovingShape
    copy: int

    @cached_property
    def mover(self) -> Mover:
        return self.shape.setting.kinematics.of_copy(self.shape.surface, self.copy)

    @property
    def path(self) -> str:
        return self.mover.path

    @property
    def chain(self) -> Chain:
        return self.mover.chain

    @property
    def deformation(self) -> Deformation | None:
        return self.shape.deformation

    @property
    def keys(self) -> Array:
        return np.append(self.chain.keys, self.deformation.keys if self.deformation else ())

    @property
    def jumps(self) -> Array:
        own = self.deformation.jumps if self.deformation else ()
        return np.concatenate([self.chain.jumps, own, self.shape.switches])

    @property
    def animated(self) -> tuple[Animated, ...]:
        return (*(self.deformation.animated if self.deformation else ()), *self.chain.animated)

    @property
    def moves(self) -> bool:
        return self.chain.moves or self.shape.deforms

    @cached_property
    def scatter_m(self) -> float:
        """How far it may shake at rest, by the precision of its keys."""
        own = self.deformation.scatter if self.deformation else 0.0
        scatter_m = self.chain.scatter(self.shape.corners, own) * self.shape.setting.meters
        return float(np.fmin(scatter_m, MOST_SCATTER_M))

    def is_present(self, codes: Array, drawn: bool = False) -> NDArray[np.bool_]:
        """Whether it exists at each moment or, with `drawn`, whether it is shown too."""
        surface = self.shape.surface.one_copy(self.copy)
        ask = surface.drawn if drawn else surface.exists
        if not len(self.shape.switches):
            return np.full(len(codes), ask(self.shape.setting.window.start)[0])
        return np.array([ask(code)[0] for code in codes.tolist()], dtype=bool)

    def while_present(self, spans: Spans, drawn: bool = False) -> Spans:
        return spans.only(self.is_present(spans.starts, drawn) & self.is_present(spans.ends, drawn))

    def while_both_exist(self, other: "MovingPart", spans: Spans) -> Spans:
        """One that comes on the last frame has no span to exist in, so that moment is made one."""
        shared = self.while_present(other.while_present(spans))
        end = spans.ends[spans.ends == self.shape.setting.window.end]
        end = np.setdiff1d(end[self.is_present(end) & other.is_present(end)], shared.ends)
        at_jump = np.append(shared.at_jump, np.ones(len(end), dtype=bool))
        return Spans(np.append(shared.starts, end), np.append(shared.ends, end), at_jump)

    def outline_points(self, code: float) -> Array:
        """World points that move if any drawn point does, and at least as far."""
        local = self.shape.local.cage(code) if self.deformation else self.shape.corners
        matrix = self.mover.matrices(np.array([code]))[0]
        points: Array = local @ matrix[:3, :3] + matrix[3, :3]
        return points[np.isfinite(local).all(axis=1)]

    def carried_by(self, chain: Chain, spans: Spans) -> Envelope:
        """Bounds for all its points, through some of its innermost links."""
        if self.deformation:
            return chain.carry(self.deformation.envelope(spans), spans.starts, spans.ends)
        return chain.envelope(self.shape.corners, spans.starts, spans.ends)

    def envelope(self, spans: Spans) -> Envelope:
        """Bounds for all its points in the world."""
        rigid = self.chain.envelope(self.shape.corners, spans.starts, spans.ends)
        centre = self.shape.corners.mean(axis=0)
        ends = (placed(self.mover.matrices(codes), centre) for codes in (spans.starts, spans.ends))
        rigid = confirmed(rigid, spans, *ends)
        if not self.deformation:
            return rigid
        return self.carried_by(self.chain, spans).voided(np.isnan(rigid.error))

    @property
    def unbounded_cause(self) -> str | None:
        return self.deformation.unbounded_cause if self.deformation else None


def shapes_beneath(setting: Setting, path: str, hidden: bool = False) -> list[MovingShape]:
    """Those that have faces at some moment of the window."""
    shapes = (MovingShape(setting, each) for each in setting.context.drawn.beneath(path, hidden))
    return [shape for shape in shapes if shape.surface.copies and shape.first_code is not None]


def box_corners(low: Array, high: Array) -> Array:
    """Eight for each box."""
    centres, halves = (low + high) / 2, (high - low) / 2
    corners: Array = centres[..., None, :] + BOX_CORNERS * halves[..., None, :]
    return corners
