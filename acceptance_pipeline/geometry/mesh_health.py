"""Whether each drawn mesh is sound: finite, consistent, and facing outwards."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.geometry.mesh_arrays import MeshArrays, MeshFaces, MeshFlaw
from acceptance_pipeline.geometry.mesh_facing import facing_flaws, suspects
from acceptance_pipeline.geometry.parameters import MeshesParameters
from acceptance_pipeline.geometry.subjects import fault_of, nothing_drawn
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.meshes import triangulate
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.solids import SOLID_KINDS
from acceptance_pipeline.scene.surface import Surface

_CORNERS_AT_ONCE = 200_000


def meshes(context: CheckContext, parameters: MeshesParameters) -> Outcome:
    surfaces = context.drawn.beneath(parameters.path)
    code = context.scene.stage.GetStartTimeCode()
    shapes = dict.fromkeys(surface.shape for surface in surfaces)
    of_shape = _flaws_by_shape(shapes, code, parameters.closed)
    found = [
        (surface, flaw)
        for surface in surfaces
        for flaw in (*of_shape[surface.shape], *_placement_flaws(surface, code))
    ]
    if not (found or any(_is_ever_shown(surface, code) for surface in surfaces)):
        error = nothing_drawn(parameters.path)
        return failed(error.code, error.reason, faults=(fault_of(error, parameters.path),))
    faulty = list(dict.fromkeys(surface.path for surface, _ in found))
    fields = {"subjects": len(surfaces), "measure": Measure(len(faulty), 0, "meshes")}
    if not found:
        sound = "sound and closed" if parameters.closed else "sound"
        verb = "is" if len(surfaces) == 1 else "are"
        return passed(f"{counted(len(surfaces), 'drawn shape')} {verb} {sound}.", **fields)
    faults = first_faults(_fault(context, surface, flaw, code) for surface, flaw in found)
    others = f" Also at fault: {listed(faulty[1:], 3)}." if faulty[1:] else ""
    reason = faults[0].finding + others
    return failed(found[0][1].code, reason, faults=faults, prims=tuple(faulty[:50]), **fields)


def _is_ever_shown(surface: Surface, start: float) -> bool:
    """A scale of zero, or an instancer's mask, may put it away for good."""
    return any(len(surface.shown_copies(code)) for code in [start, *surface.key_codes().tolist()])


def _fault(context: CheckContext, surface: Surface, flaw: MeshFlaw, code: float) -> Fault:
    world_m = None
    if flaw.point is not None and not surface.shape.skin:
        # A fault that is not about size is reported even where the scene has no units.
        with suppress(MissingEvidenceError):
            matrix_m = surface.matrices_m(code)[0]
            world_m = tuple((flaw.point @ matrix_m[:3, :3] + matrix_m[3, :3]).tolist())
    authored = context.scene.authored(flaw.attribute)
    finding = f"{surface.path} {flaw.finding}."
    return Fault(surface.path, finding, flaw.fix, world_m=world_m, authored=authored)


def _flaws_by_shape(
    shapes: Iterable[LocalShape], start: float, must_be_closed: bool
) -> dict[LocalShape, list[MeshFlaw]]:
    flaws: dict[LocalShape, list[MeshFlaw]] = {}
    waiting: dict[LocalShape, MeshFaces] = {}
    corners = 0

    def screen() -> None:
        for shape in compress(waiting, suspects(list(waiting.values()), must_be_closed)):
            flaws[shape] += _examined(shape, waiting[shape].code, must_be_closed)
        waiting.clear()

    for shape in shapes:
        arrays = MeshArrays(shape, start)
        flaws[shape], faces = arrays.flaws, arrays.faces
        if any(flaw.is_fatal for flaw in arrays.flaws):
            continue
        flaws[shape] += _rig_flaws(shape, faces.code if faces else start)
        if faces and faces.is_plain:
            waiting[shape], corners = faces, corners + len(faces.indices)
        elif faces or shape.prim.GetTypeName() in SOLID_KINDS:
            flaws[shape] += _examined(shape, faces.code if faces else start, must_be_closed)
        if corners > _CORNERS_AT_ONCE:
            screen()
            corners = 0
    if waiting:
        screen()
    return flaws


def _rig_flaws(shape: LocalShape, code: float) -> list[MeshFlaw]:
    try:
        if not all(np.isfinite(values).all() for values in _rig_values(shape, code)):
            finding = "is posed by a rig whose values are not finite"
            return [MeshFlaw("geometry_not_finite", finding, "Export its rig again.")]
    except MissingEvidenceError as error:
        return [_refusal(error, shape)]
    return []


def _rig_values(shape: LocalShape, code: float) -> Iterator[Array]:
    """If these are finite, so is every pose. Skinning at each key would cost far more."""
    if skin := shape.skin:
        yield from map(skin.transforms, skin.key_codes().tolist())
    if blend := shape.blend:
        yield from map(blend.weights, blend.key_codes().tolist())
        yield from map(np.asarray, blend.target_offsets)
    if skin or blend:
        yield shape.cage(code)


def _examined(shape: LocalShape, code: float, must_be_closed: bool) -> list[MeshFlaw]:
    try:
        mesh = triangulate(shape.prim, Usd.TimeCode(code))
    except MissingEvidenceError as error:
        return [_refusal(error, shape)]
    if shape.is_mesh or shape.prim.GetTypeName() == "Plane":
        return list(facing_flaws(shape.prim, mesh, must_be_closed))
    return []


def _refusal(error: MissingEvidenceError, shape: LocalShape) -> MeshFlaw:
    fault = fault_of(error, str(shape.prim.GetPath()))
    return MeshFlaw(error.code, fault.finding.removeprefix(fault.subject).strip(" ."), fault.fix)


def _placement_flaws(surface: Surface, code: float) -> Iterator[MeshFlaw]:
    try:
        codes = surface.key_codes().tolist() if surface.moves else []
        is_finite = all(np.isfinite(surface.matrices(each)).all() for each in [code, *codes])
    except MissingEvidenceError as error:
        # A rig that cannot be read is the shape's own flaw.
        if error.code == "skin_invalid":
            return
        raise
    if not is_finite:
        finding = "is placed by a transform that is not finite"
        yield MeshFlaw(
            "transform_not_finite", finding, "Author finite transforms on it and above it."
        )
