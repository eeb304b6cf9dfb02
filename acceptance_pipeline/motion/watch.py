"""What a check watches: a prim or a bone, provided that it stands for something that is drawn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pxr import Usd, UsdGeom, UsdLux, UsdSkel

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome, Status, unknown
from acceptance_pipeline.motion.drawn_mean import DrawnMean
from acceptance_pipeline.motion.faults import keys_outside_range
from acceptance_pipeline.motion.parameters import Anchor, AnchorPair
from acceptance_pipeline.motion.parts import MovingShape, shapes_beneath
from acceptance_pipeline.motion.pose_table import record_bone_poses, record_poses
from acceptance_pipeline.motion.proof.chains import Mover, has_converted_keys
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import Track, WatchedPoint
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.riding import Ride, ride_of
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.bones import Bone, find_bone
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import transformable

# Scales that differ by less than this share are one scale, rounded.
_SAME_SCALE = 2e-3


@dataclass(frozen=True)
class Watch:
    setting: Setting
    mover: Mover
    bone: Bone | None

    @classmethod
    def of(cls, setting: Setting, path: str, drawn: bool) -> "Watch":
        """Refuses a prim that is hidden, and an empty one that cannot be moving anything."""
        found = placeable(setting.context.scene, path)
        if isinstance(found, Bone):
            watch = cls(setting, setting.kinematics.of_bone(found), found)
        else:
            watch = cls(setting, setting.kinematics.of_prim(found), None)
        watch._require_drawn(drawn)
        return watch

    @property
    def path(self) -> str:
        return self.mover.path

    @cached_property
    def shapes(self) -> list[MovingShape]:
        """What is drawn of it at some moment of the window. For a bone, what its skeleton poses."""
        return [
            shape
            for shape in self._geometry
            if any(map(shape.is_shown, shape.moments()))
            or any(map(shape.is_shown, shape.telling_moments()))
        ]

    def point(self, anchor: Anchor) -> WatchedPoint:
        if anchor.local_point_m is None or not anchor.is_off_origin:
            return WatchedPoint(self.mover, np.array(anchor.local_point, dtype=float))
        offset = np.array(anchor.local_point_m) / self.setting.meters
        window, ops = self.setting.window, self.mover.chain.animated
        # Between its keys a matrix shrinks, so a scale is read at keys only.
        keys = [op.keys for op in ops if op.moves and op.kind.startswith(("scale", "transform"))]
        codes = np.concatenate(keys) if keys else np.array([window.start])
        scales = length(self.mover.matrices(codes)[:, :3, :3])
        scales = np.where(offset != 0, scales, 1)
        if not (np.ptp(scales, axis=0) < _SAME_SCALE * scales.min(axis=0)).all():
            raise MissingEvidenceError(
                "scale_changes",
                f"The scale of {self.path} changes, or is zero, so a length in metres names no "
                "one point of it. Use local_point, or supply it with a fixed scale.",
            )
        return WatchedPoint(self.mover, offset / scales[0])

    def riding_point(self, anchor: Anchor) -> WatchedPoint:
        self.require_riding(by_its_mean=not anchor.is_off_origin)
        return self.point(anchor)

    def track(self, anchor: Anchor, must_move: bool = False) -> tuple[Track, str]:
        """The point, or the mean of what is drawn if that does not ride; and what to call it.

        With `must_move`, a prim that stands still does not speak for parts of it that move.
        """
        ride = Ride.WHOLLY if self.bone else ride_of(self.setting, self.path)[0]
        is_idle = must_move and ride is Ride.PARTLY and not self.mover.chain.moves
        if anchor.is_off_origin or not (ride is Ride.LOOSE or is_idle):
            return self.riding_point(anchor), self.path
        return DrawnMean(self.shapes), f"The mean of the vertices drawn beneath {self.path}"

    def require_riding(self, by_its_mean: bool = False) -> None:
        """A transform says nothing of geometry that leaves it behind."""
        ride, part = (Ride.WHOLLY, "") if self.bone else ride_of(self.setting, self.path)
        if ride is Ride.LOOSE or (ride is Ride.CENTRED and not by_its_mean):
            raise MissingEvidenceError(
                "geometry_deforms",
                f"{part} deforms, is instanced or has keys of its own, so the transform of "
                f"{self.path} does not say where it is drawn. Watch the bone or the rigid part "
                "that moves it, or supply it as one.",
            )

    def unless_hidden(self, outcome: Outcome, codes: Iterable[float] | None = None) -> Outcome:
        """A pass needs something drawn at each of `codes`, or else throughout the window."""
        if outcome.status is not Status.PASS or not self.shapes:
            return outcome
        code = min(self._unseen(codes), default=None)
        if code is None:
            return outcome
        reason = f"Nothing of {self.path} is drawn at {self.setting.moment(code)}."
        fields = {"prims": outcome.prims, "unchecked": outcome.unchecked}
        return unknown("nothing_drawn", f"{reason} Keep it visible throughout.", **fields)

    def _unseen(self, codes: Iterable[float] | None) -> Iterator[float]:
        """Without `codes`, a scale that is zero for only an instant, as it pops in, is let by."""
        shapes = self.shapes
        if codes is None:
            for code in {code for shape in shapes for code in shape.moments()}:
                if not any(shape.surface.drawn(code).any() for shape in shapes):
                    yield code
            codes = {code for shape in shapes for code in shape.telling_moments()}
        yield from (code for code in codes if not any(shape.is_shown(code) for shape in shapes))

    def _require_drawn(self, drawn: bool) -> None:
        if self.shapes:
            return
        if self._geometry:
            finding = (
                f"All the geometry of {self.path} is hidden, scaled to zero, a guide or a proxy."
            )
            raise MissingEvidenceError("nothing_drawn", f"{finding} Supply it visible.")
        if drawn:
            finding = f"Nothing is drawn beneath {self.path}."
        elif _is_in_a_prototype(self.mover.prim):
            finding = f"{self.path} is part of a prototype, which is not drawn where it is."
        elif not _holds_camera_or_light(self.mover.prim) and _draws_only_still_things(self.setting):
            finding = f"Nothing is drawn beneath {self.path}, and nothing that is drawn moves."
        else:
            return
        raise MissingEvidenceError("nothing_drawn", f"{finding} Put its geometry beneath it.")

    @cached_property
    def _geometry(self) -> list[MovingShape]:
        """Hidden or not."""
        if self.bone is None:
            return shapes_beneath(self.setting, self.path, hidden=True)
        shapes = shapes_beneath(self.setting, str(self.shown_prim.GetPath()), hidden=True)
        return [shape for shape in shapes if shape.surface.carrier == self.bone.skeleton]

    @property
    def shown_prim(self) -> Usd.Prim:
        """What a replay should show: for a bone, its whole character."""
        root = UsdSkel.Root.Find(self.mover.prim) if self.bone else None
        return root.GetPrim() if root else self.mover.prim


def placeable(scene: Scene, path: str) -> Usd.Prim | Bone:
    """The prim at a path, if it has a transform; else the bone there."""
    prim = scene.stage.GetPrimAtPath(path)
    bone = None if prim and prim.IsA(UsdGeom.Xformable) else find_bone(scene, path)
    return bone or transformable(scene, path)


def watch_anchors(
    setting: Setting, parameters: AnchorPair
) -> tuple[list[Watch], list[WatchedPoint]]:
    """A prim above the other only lends its axes, so what it draws need not ride."""
    watches, points = [], []
    for anchor, other in ((parameters.a, parameters.b), (parameters.b, parameters.a)):
        watches.append(Watch.of(setting, anchor.path, parameters.drawn or anchor.drawn))
        is_above = other.path.startswith(f"{anchor.path}/")
        points.append(watches[-1].point(anchor) if is_above else watches[-1].riding_point(anchor))
    return watches, points


def with_evidence(outcome: Outcome, watches: Sequence[Watch], codes: Iterable[float]) -> Outcome:
    """Record the poses, with `codes` among their times, and name the prims and unread keys."""
    setting, codes = watches[0].setting, list(codes)
    prims = [watch.mover.prim for watch in watches if watch.bone is None]
    record_poses(setting.context, setting.clock, prims, codes)
    attributes = []
    for watch in watches:
        if watch.bone:
            record_bone_poses(setting.context, setting.clock, watch.mover, codes)
        attributes += [op.attribute for op in watch.mover.chain.animated]
        for shape in () if watch.bone else watch.shapes:
            attributes += [
                *shape.keyed_attributes,
                *(op.attribute for op in shape.parts[0].animated),
            ]
    shown = tuple(dict.fromkeys(str(watch.shown_prim.GetPath()) for watch in watches))
    return replace(outcome, prims=shown, unchecked=keys_outside_range(setting, attributes))


def conversion_error(track: Track, spans: Spans) -> float:
    """How far a point may be from where the curves of the delivered format put it."""
    parts = track.parts if isinstance(track, DrawnMean) else []
    deformations = [part.deformation for part in parts if part.deformation]
    if not (has_converted_keys(track) or any(each.is_converted for each in deformations)):
        return 0.0
    rounding: Array = track.envelope(spans.starts, spans.ends).rounding
    return float(np.nan_to_num(rounding).max())


def _is_in_a_prototype(prim: Usd.Prim) -> bool:
    while prim := prim.GetParent():
        if prim.IsA(UsdGeom.PointInstancer):
            return True
    return False


def _holds_camera_or_light(prim: Usd.Prim) -> bool:
    beneath = Usd.PrimRange(prim, Usd.TraverseInstanceProxies())
    return any(each.IsA(UsdGeom.Camera) or each.HasAPI(UsdLux.LightAPI) for each in beneath)


def _draws_only_still_things(setting: Setting) -> bool:
    whole = setting.whole_range

    def moves(shape: MovingShape) -> bool:
        is_keyed = shape.surface.moves or shape.surface.deforms
        return is_keyed and any(part.moves for part in shape.distinct_parts)

    def survey() -> bool:
        shapes = shapes_beneath(whole, "/")
        return bool(shapes) and not any(map(moves, shapes))

    return setting.context.shared((_draws_only_still_things, whole.window), survey)
