"""Whether each drawn mesh is sound: finite, consistent, and facing outwards."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.geometry.mesh_arrays import Flaw, array_flaws
from acceptance_pipeline.geometry.parameters import MeshesParameters
from acceptance_pipeline.geometry.subjects import fault_of, nothing_drawn
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.meshes import triangulate
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.shells import Shells
from acceptance_pipeline.scene.solids import SOLID_KINDS
from acceptance_pipeline.scene.surface import Surface

_RECALCULATE = "Recalculate its normals so that every face points outwards."


def meshes(context: CheckContext, parameters: MeshesParameters) -> Outcome:
    surfaces = context.drawn.beneath(parameters.path)
    if not surfaces:
        error = nothing_drawn(parameters.path)
        return failed(error.code, error.reason, faults=(fault_of(error, parameters.path),))
    code = context.scene.stage.GetStartTimeCode()
    of_shape: dict[LocalShape, list[Flaw]] = {}
    found: list[tuple[Surface, Flaw]] = []
    for surface in surfaces:
        if surface.shape not in of_shape:
            of_shape[surface.shape] = _shape_flaws(surface.shape, code, parameters.closed)
        flaws = [*of_shape[surface.shape], *_placement_flaws(surface, code)]
        found += [(surface, flaw) for flaw in flaws]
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


def _fault(context: CheckContext, surface: Surface, flaw: Flaw, code: float) -> Fault:
    world_m = None
    if flaw.point is not None and not surface.shape.skin:
        # A fault that is not about size is reported even where the scene has no units.
        with suppress(MissingEvidenceError):
            matrix_m = surface.matrices_m(code)[0]
            world_m = tuple((flaw.point @ matrix_m[:3, :3] + matrix_m[3, :3]).tolist())
    authored = context.scene.authored(flaw.attribute)
    finding = f"{surface.path} {flaw.finding}."
    return Fault(surface.path, finding, flaw.fix, world_m=world_m, authored=authored)


def _shape_flaws(shape: LocalShape, code: float, must_be_closed: bool) -> list[Flaw]:
    prim = shape.prim
    flaws = list(array_flaws(shape, code)) if shape.is_mesh or shape.is_strands else []
    is_solid = prim.GetTypeName() in SOLID_KINDS
    if any(flaw.is_fatal for flaw in flaws) or not (shape.is_mesh or is_solid):
        return flaws
    codes = shape.key_codes().tolist() if shape.is_empty(code) else [code]
    moment = next((each for each in codes if not shape.is_empty(each)), code)
    try:
        if (shape.skin or shape.blend) and not np.isfinite(shape.cage(moment)).all():
            finding = "is posed by a rig whose values are not finite"
            flaws.append(Flaw("geometry_not_finite", finding, "Export its rig again."))
        mesh = triangulate(prim, Usd.TimeCode(moment))
    except MissingEvidenceError as error:
        fault = fault_of(error, str(prim.GetPath()))
        finding = fault.finding.removeprefix(fault.subject).strip(" .")
        return [*flaws, Flaw(error.code, finding, fault.fix)]
    if is_solid and not must_be_closed:
        return flaws
    indices = prim.GetAttribute("faceVertexIndices")
    welded = Shells(mesh.welded())
    # Welding joins shells that touch, and then the larger could hide which way the smaller faces.
    views = [welded] if len(welded.mesh.points) == len(mesh.points) else [welded, Shells(mesh)]
    flaws += list(islice(_facing_flaws(views, indices), 1))
    if must_be_closed and len(rim := welded.rim_corners):
        finding = f"is not closed: it has {counted(len(rim), 'edge')} on the rim of a hole"
        fix = "Fill its holes, and merge vertices that almost meet."
        flaws.append(Flaw("mesh_open", finding, fix, indices, _corner(welded, rim)))
    return flaws


def _facing_flaws(views: list[Shells], indices: Usd.Attribute) -> Iterator[Flaw]:
    welded = views[0]
    for shells in views:
        inward = np.flatnonzero(shells.facing < 0).tolist()
        inward = [shell for shell in inward if shell not in shells.cavities]
        if shells is not welded:
            inward = [shell for shell in inward if not _is_cavity(shells, shell, welded)]
        if inward:
            count = len(shells.facing)
            part = (
                "is inside out"
                if len(inward) == count
                else f"has {len(inward):,} of its {count:,} shells inside out"
            )
            point = _corner(shells, 3 * shells.rows[inward[0]])
            yield Flaw("mesh_inside_out", part, _RECALCULATE, indices, point)
    clashes = welded.clashing_corners
    if len(clashes := clashes[~welded.has_rim[welded.numbers[clashes // 3]]]):
        finding = "is closed, but some of its faces are inside out"
        yield Flaw("mesh_inside_out", finding, _RECALCULATE, indices, _corner(welded, clashes))


def _is_cavity(shells: Shells, shell: int, welded: Shells) -> bool:
    """Its host may be closed only once its seams are welded."""
    point = _corner(shells, 3 * shells.rows[shell])
    hollows = (welded.mesh.only(welded.rows[cavity]).points for cavity in welded.cavities)
    return any(np.isclose(points, point).all(axis=1).any() for points in hollows)


def _placement_flaws(surface: Surface, code: float) -> Iterator[Flaw]:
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
        yield Flaw("transform_not_finite", finding, "Author finite transforms on it and above it.")


def _corner(shells: Shells, corners: Indices) -> Array:
    point: Array = shells.mesh.points[shells.mesh.triangles.flat[corners[0]]]
    return point
