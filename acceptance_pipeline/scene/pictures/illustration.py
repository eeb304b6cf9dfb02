"""What a worker draws: the pictures and the replay of the evidence, and `acceptance view`.

All budgets are counts, so that the same scene gives the same pictures and a huge one stays cheap.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
from pxr import Sdf

from acceptance_pipeline.contract.errors import AcceptanceError, UsageError
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.scene.bones import find_bone
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pictures import views
from acceptance_pipeline.scene.pictures.moments import (
    FLOOR,
    FLOOR_PAINT,
    PlacedPart,
    RunMotion,
    placed_at,
    placed_in_run,
)
from acceptance_pipeline.scene.pictures.parts import PaintedPart, evenly
from acceptance_pipeline.scene.pictures.raster import OTHER_TINT, SUBJECT_TINT, Tableau
from acceptance_pipeline.scene.pictures.replay_file import replay_file
from acceptance_pipeline.scene.pictures.shots import Commission, Illustration, RunPoses, Shot
from acceptance_pipeline.scene.pictures.studio import Studio
from acceptance_pipeline.scene.pictures.takes import authored_take, simulated_take
from acceptance_pipeline.scene.pictures.wireframes import wireframes
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.transforms import world_matrices
from acceptance_pipeline.scene.variants import select_variants

_MOST_VIEWS = 3
_SURFACES, _TRIANGLES, _CHANGING_TRIANGLES, _COLLIDER_TRIANGLES = 1500, 250_000, 50_000, 50_000
_SHEET_SURFACES, _SHEET_TRIANGLES = 20_000, 2_000_000
# A mesh whose faces change is stored anew at so many moments.
_REMESHINGS = 24


class _Illustrator:
    def __init__(self, scene: Scene, subjects: Sequence[str], runs: Sequence[RunPoses]) -> None:
        self.studio = studio = Studio(scene, _SURFACES, subjects)
        self._start = studio.clock.start_code
        self._remeshed = [each for each in studio.surfaces if _is_remeshed(each)]
        lasting = [each for each in studio.surfaces if not _is_remeshed(each)]
        rigid = [each for each in lasting if not _is_dear_to_replay(each)]
        changing = [each for each in lasting if _is_dear_to_replay(each)]
        self._parts = studio.parts(rigid, self._start, _TRIANGLES)
        self._parts += studio.parts(changing, self._start, _CHANGING_TRIANGLES)
        self._pictured: list[set[str]] = []
        self._motions = {run.name: RunMotion(studio, run) for run in runs}

    @cached_property
    def whole(self) -> Tableau | None:
        """At the start; if nothing shows then, later; and failing that, the colliders."""
        clock = self.studio.clock
        for code in np.unique(np.linspace(clock.start_code, clock.end_code, 3)):
            if placed := self._placed_at(code):
                return Tableau(placed, self.studio.up)
        placed = placed_at(self._colliders, self._start)
        return Tableau(placed, self.studio.up) if placed else None

    @cached_property
    def angles(self) -> tuple[float, float]:
        """From which the portrait is taken, and the replay opens."""
        assert self.whole is not None
        return views.portrait_angles(self.whole)

    def view(self, shot: Shot) -> bytes | None:
        """None for a fault that has nothing to show beyond the pictures so far."""
        studio, fault = self.studio, shot.fault
        subject, other = studio.paths_beneath(fault.subject), studio.paths_beneath(fault.other)
        is_everything = subject >= {each.path for each in studio.surfaces}
        is_news = subject and not is_everything and subject not in self._pictured
        if self.whole is None or not (fault.world_m or (subject and fault.at_s) or is_news):
            return None
        if motion := self._motions.get(shot.run or ""):
            parts = [*(self._parts or self._colliders), *motion.props(self.whole.placed)]
            placed = placed_in_run(parts, self._start, motion, fault.at_s or 0.0)
        else:
            placed = self._placed_at(studio.code_at(fault.at_s))
        marked = [each for each in placed if each.part.path in subject]
        if not placed or not (marked or fault.world_m):
            return None
        self._pictured.append(subject)
        # Where one lies within the other, the smaller keeps its colour.
        roles = [(other, OTHER_TINT), (set() if is_everything else subject, SUBJECT_TINT)]
        roles.sort(key=lambda role: -len(role[0]))
        tints = {path: tint for paths, tint in roles for path in paths}
        tableau = Tableau(placed, studio.up, tints)
        title = _moment(fault.frame, fault.at_s)
        return views.png_of(
            views.fault_view(tableau, marked, shot, self.whole.size_m, studio.has_units, title)
        )

    def replay(self, whole: Tableau, subjects: Sequence[str], telling_s: Sequence[float]) -> bytes:
        studio, parts, spans = self.studio, [*self._parts, *self._colliders], {}
        floors = [each.part.path for each in compress(whole.placed, whole.is_backdrop)]
        parts = [
            replace(part, paint=FLOOR_PAINT)
            if part.paint.is_plain and part.path in floors
            else part
            for part in parts
        ]
        if self._remeshed:
            codes = np.unique([code for each in self._remeshed for code in each.shape.key_codes()])
            codes = np.unique(codes.clip(self._start, studio.clock.end_code))
            codes = codes[evenly(len(codes), _REMESHINGS)].tolist()
            for code, span in zip(codes, pairwise([-np.inf, *codes[1:], np.inf]), strict=True):
                for part in studio.parts(self._remeshed, code, _TRIANGLES // len(codes)):
                    spans[len(parts)] = span
                    parts.append(part)
        own = dict(enumerate(parts))
        takes = [authored_take(studio, own, spans, telling_s)]
        for motion in self._motions.values():
            props = dict(enumerate(motion.props(whole.placed), start=len(parts)))
            parts += props.values()
            takes.append(simulated_take(own | props, self._start, motion))
        header = {
            "up": studio.up,
            "hasUnits": studio.has_units,
            "angles": self.angles,
            "floors": [FLOOR, *floors],
            "surfaces": {each: sorted(studio.paths_beneath(each))[:_SURFACES] for each in subjects},
        }
        return replay_file(parts, takes, whole.size_m / 2**15, header)

    @cached_property
    def _colliders(self) -> list[PaintedPart]:
        return self.studio.collider_parts(_COLLIDER_TRIANGLES)

    def _placed_at(self, code: float) -> list[PlacedPart]:
        return placed_at([*self._parts, *self.studio.parts(self._remeshed, code, _TRIANGLES)], code)


def illustrate(scene: Scene, commission: Commission) -> Illustration:
    with np.errstate(all="ignore"):
        illustrator = _Illustrator(scene, commission.subjects, commission.runs)
        whole, studio = illustrator.whole, illustrator.studio
        if whole is None:
            return Illustration(notes=(*studio.notes, "The scene draws nothing."))
        found: dict[int, bytes] = {}
        for place, shot in enumerate(commission.shots):
            if len(found) < _MOST_VIEWS:
                drawer = _of_variant(scene, shot) if shot.variant else illustrator
                found |= {place: png} if (png := drawer.view(shot)) else {}
        return Illustration(
            portrait=views.png_of(views.portrait(whole, illustrator.angles, studio.has_units)),
            views=found,
            replay=illustrator.replay(whole, commission.subjects, commission.telling_s),
            wireframes=tuple(wireframes(studio, whole.placed, commission.watched)),
            notes=tuple(studio.notes),
        )


def draw_sheet(
    scene: Scene, time_s: float | None, marks: Sequence[str], side_px: int
) -> Illustration:
    """Four views as the `portrait`. A marked prim is tinted, or ringed if it draws nothing."""
    for mark in marks:
        if not (Sdf.Path.IsValidPathString(mark) and Sdf.Path(mark).IsAbsolutePath()):
            raise UsageError("invalid_field", f"{mark} is no prim path, such as /World/Door.")
    studio = Studio(scene, _SHEET_SURFACES, marks)
    try:
        code = studio.clock.moment_code(time_s or 0.0)
        places_m = [place for mark in marks for place in _bare_places_m(studio, mark, code)]
    except AcceptanceError as error:
        raise UsageError(error.code, error.reason) from error
    with np.errstate(all="ignore"):
        placed = placed_at(studio.parts(studio.surfaces, code, _SHEET_TRIANGLES), code)
        placed = placed or placed_at(studio.collider_parts(_SHEET_TRIANGLES), code)
        if not placed:
            reason = " ".join([f"{scene.root_layer} draws nothing at that time.", *studio.notes])
            raise UsageError("geometry_absent", reason)
        tinted = (mark for mark in marks if not find_bone(scene, mark))
        tints = {path: SUBJECT_TINT for mark in tinted for path in studio.paths_beneath(mark)}
        is_animated = any(each.changes for each in studio.surfaces)
        title = _moment(studio.clock.frame(code), time_s or 0.0) if is_animated else ""
        image = views.sheet(
            Tableau(placed, studio.up, tints), studio.has_units, side_px, title, places_m
        )
    return Illustration(portrait=views.png_of(image), notes=tuple(studio.notes))


def _bare_places_m(studio: Studio, mark: str, code: float) -> list[Array]:
    """Where a bone is, or a prim that has no surface of its own."""
    if bone := find_bone(studio.scene, mark):
        return [bone.matrix(code)[3, :3] * studio.meters_per_unit]
    prim = studio.scene.prim(mark)
    if prim.GetChildren() or prim.GetTypeName() not in ("Xform", "Camera") or prim.IsInstance():
        return []
    return [world_matrices([prim], [code])[0, 0, 3, :3] * studio.meters_per_unit]


def _of_variant(scene: Scene, shot: Shot) -> _Illustrator:
    """On a stage of its own, since the worker keeps the other for later calls."""
    other = Scene(scene.folder, scene.root_layer)
    select_variants(other.stage, shot.variant)
    return _Illustrator(other, [shot.fault.subject], ())


def _is_remeshed(surface: Surface) -> bool:
    return surface.shape.changes_topology


def _is_dear_to_replay(surface: Surface) -> bool:
    """Its points, or its many copies, are stored at every moment."""
    return surface.deforms or (bool(surface.instancing) and surface.changes)


def _moment(frame: float | None, time_s: float | None) -> str:
    words = [] if frame is None else [f"frame {number(frame, 9)}"]
    words += [] if time_s is None else [quantity(time_s, "s", 4)]
    return ", ".join(words)
