"""The sizes, masses, densities and collider gaps that `sanity` holds within the owner's ranges."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from pxr import UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Cause
from acceptance_pipeline.contract.outcome import Measure
from acceptance_pipeline.contract.quantities import compared, number, quantity
from acceptance_pipeline.physics.inspection.flaws import (
    Flaw,
    flaw,
    measured_flaw,
    partly_drawn,
    where_authored,
)
from acceptance_pipeline.physics.inspection.parameters import Sanity
from acceptance_pipeline.physics.inspection.solids import start_code
from acceptance_pipeline.physics.inspection.welds import WeldedGroup
from acceptance_pipeline.physics.world.extents import collider_bounds, enclosing
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.authorship import authored_on_stage
from acceptance_pipeline.scene.geometry import Box
from acceptance_pipeline.scene.pose import Pose
from acceptance_pipeline.scene.reach import reaches_m
from acceptance_pipeline.scene.surface import Surface

# Sizes and masses are authored in single precision.
_ROUNDING = 1e-6
_USUAL_UNITS_M = (1.0, 0.01, 0.001)
_Range = tuple[float, float]


def flaws_of(
    world: World, groups: Sequence[WeldedGroup], left_out: Collection[str], parameters: Sanity
) -> Iterator[Flaw]:
    def drawn(bodies: Iterable[Node]) -> list[Surface]:
        surfaces = (surface for body in bodies for surface in world.drawn.get(body, ()))
        return [surface for surface in surfaces if surface.path not in left_out]

    # A wrong unit is the cause of much else, so the size comes before masses and gaps.
    sizes: list[Flaw] = []
    if parameters.size_range_m:
        owners = [None, *(path for group in groups for path in group.paths)]
        if lossy := [group.path for group in groups if group.is_partly_drawn]:
            sizes.append(partly_drawn(lossy[0]))
        else:
            sizes += _size(world, owners, drawn(owners), parameters.size_range_m)
    yield from sizes
    has_wrong_units = any(found.fault.cause is Cause.UNITS for found in sizes)
    limit_m = parameters.max_collider_gap_m
    for group in groups:
        if limit_m is not None:
            yield from _gap(group, drawn(group.paths), limit_m)
        if parameters.mass_range_kg:
            yield from _mass(group, parameters.mass_range_kg)
        if parameters.density_range_kg_m3 and not has_wrong_units:
            yield from _density(group, drawn(group.paths), parameters.density_range_kg_m3)
    if limit_m is not None:
        yield from _loose_geometry(world, drawn([None]), limit_m)


def _drawn_bounds(world: World, surfaces: Sequence[Surface], frame: Pose) -> Box | None:
    """Along the axes of `frame`."""
    code = start_code(world, surfaces)
    directions = np.vstack([-frame.rotation.T, frame.rotation.T])
    lengths_m = reaches_m(surfaces, code, directions)
    if lengths_m is None:
        return None
    lengths_m -= directions @ frame.position_m
    return Box(-lengths_m[:3], lengths_m[3:])


def _without_planes(surfaces: Sequence[Surface]) -> list[Surface]:
    return [surface for surface in surfaces if surface.prim.GetTypeName() != "Plane"]


def _size(
    world: World, owners: Sequence[Node], surfaces: Sequence[Surface], allowed_m: _Range
) -> Iterator[Flaw]:
    whole = _drawn_bounds(world, _without_planes(surfaces), Pose())
    whole = whole or enclosing(collider_bounds(world, owner, Pose()) for owner in owners)
    if whole is None:
        raise MissingEvidenceError("geometry_absent", "The scene has no geometry to measure.")
    default = world.source.stage.GetDefaultPrim()
    subject = str(default.GetPath()) if default else "/"
    longest_m = whole.longest_side
    fix = f"Model {subject} at its real size, and check metersPerUnit."
    found = _outside("size", f"longest side of {subject}", subject, longest_m, allowed_m, "m", fix)
    if found is None:
        return
    in_units = longest_m / world.source.meters
    if fitting := [unit for unit in _USUAL_UNITS_M if _is_within(in_units * unit, allowed_m)]:
        sizes = (f"{number(unit)} makes it {quantity(in_units * unit, 'm', 3)}" for unit in fitting)
        fault = replace(
            found.fault,
            fix=f"Correct metersPerUnit: {', and '.join(sizes)}.",
            authored=authored_on_stage(world.source.scene, "metersPerUnit"),
            cause=Cause.UNITS,
        )
        found = replace(found, fault=fault)
    yield found


def _gap(group: WeldedGroup, surfaces: Sequence[Surface], limit_m: float) -> Iterator[Flaw]:
    """Along the body's own axes, so that the answer does not depend on how it is turned."""
    if any(collider.shape is None for collider in group.colliders):
        return
    if group.is_partly_drawn:
        yield partly_drawn(group.path)
        return
    world, path, frame = group.world, group.path, group.bodies[0].pose
    seen = _drawn_bounds(world, _without_planes(surfaces), frame)
    solid = enclosing(collider_bounds(world, member, frame) for member in group.paths)
    if seen and solid:
        outside_m = np.concatenate([seen.low - solid.low, solid.high - seen.high])
        side = int(np.abs(outside_m).argmax())
        gap_m = float(outside_m[side])
        if abs(gap_m) <= limit_m + _ROUNDING * seen.longest_side:
            return
        gap, most = compared(abs(gap_m), limit_m, "m")
        outwards = np.eye(3)[side % 3] * (1 if side > 2 else -1)
        face_m = (solid.low + solid.high + outwards * (solid.high - solid.low)) / 2
        fix = f"{'Shrink' if gap_m > 0 else 'Extend'} the colliders of {path} by {gap} on its "
        fix += f"{'+' if side > 2 else '-'}{'XYZ'[side % 3]} side"
        if gap_m > 0 and any(map(_is_subdivided_by_default, surfaces)):
            fix += ', or set subdivisionScheme = "none" if its mesh is not meant to be smoothed'
        yield measured_flaw(
            "collider_gap",
            Measure(abs(gap_m), limit_m, "m", subject=path),
            f"The colliders of {group.name} {'reach' if gap_m > 0 else 'stop'} {gap} "
            f"{'beyond' if gap_m > 0 else 'short of'} its visible geometry; the limit is {most}.",
            f"{fix}.",
            observed=gap_m,
            world_m=tuple(frame.apply(face_m).tolist()),
            direction=tuple((frame.rotation @ outwards * -np.sign(gap_m)).tolist()),
        )
    elif seen:
        finding = f"{group.name} is visible but has no collider."
        yield flaw("collider_gap", path, finding, f"Give {path} a collider that fits what is seen.")
    elif solid:
        finding = f"{group.name} has a collider but nothing visible."
        yield flaw("collider_gap", path, finding, f"Put the visible geometry beneath {path}.")


def _is_subdivided_by_default(surface: Surface) -> bool:
    scheme = UsdGeom.Mesh(surface.prim).GetSubdivisionSchemeAttr()
    return surface.shape.is_subdivided and not scheme.HasAuthoredValue()


def _loose_geometry(world: World, surfaces: Sequence[Surface], limit_m: float) -> Iterator[Flaw]:
    """What is seen and belongs to no body must lie within the static colliders, or on a plane."""
    shapes = [found.shape for found in world.colliders_of.get(None, ())]
    if None in shapes:
        return
    planes = [shape.pose for shape in shapes if shape and shape.kind == "plane"]
    solid = collider_bounds(world, None, Pose())
    for surface in _without_planes(surfaces) if shapes else surfaces:
        seen = _drawn_bounds(world, [surface], Pose())
        if seen is None:
            continue
        if solid:
            outside_m = np.max([solid.low - seen.low, seen.high - solid.high])
            if outside_m <= limit_m + _ROUNDING * seen.longest_side:
                continue
        on_planes = (_drawn_bounds(world, [surface], plane) for plane in planes)
        if any(box and abs(box.high[2]) <= limit_m for box in on_planes):
            continue
        yield flaw(
            "collider_gap",
            surface.path,
            f"{surface.path} is visible, but is part of no rigid body and has no collider.",
            f"Move {surface.path} beneath the body that carries it, or give it a collider.",
            world_m=tuple(((seen.low + seen.high) / 2).tolist()),
        )


def _mass(group: WeldedGroup, allowed_kg: _Range) -> Iterator[Flaw]:
    fix = f"Author the real mass of {group.path}, and check kilogramsPerUnit."
    what = f"mass of {group.name}"
    if found := _outside("mass", what, group.path, group.mass.kg, allowed_kg, "kg", fix):
        yield _at_its_mass(group, found)


def _density(group: WeldedGroup, surfaces: Sequence[Surface], allowed: _Range) -> Iterator[Flaw]:
    volume_m3 = sum(found.shape.moments()[0] for found in group.colliders if found.shape)
    if not volume_m3:
        box = _drawn_bounds(group.world, _without_planes(surfaces), group.bodies[0].pose)
        volume_m3 = float(np.prod(box.high - box.low)) if box else 0.0
    if not volume_m3:
        return
    least, most = (quantity(density * volume_m3, "kg", 3) for density in allowed)
    fix = f"Author the real mass of {group.path}, which at this size is from {least} to {most}."
    what, density = f"density of {group.name}", group.mass.kg / volume_m3
    if found := _outside("density", what, group.path, density, allowed, "kg/m³", fix):
        yield _at_its_mass(group, found)


def _at_its_mass(group: WeldedGroup, found: Flaw) -> Flaw:
    authored = where_authored(group.world, group.path, "physics:mass", "physics:density")
    return replace(found, fault=replace(found.fault, authored=authored))


def _is_within(value: float, allowed: _Range) -> bool:
    return allowed[0] * (1 - _ROUNDING) <= value <= allowed[1] * (1 + _ROUNDING)


def _outside(
    kind: str, what: str, subject: str, value: float, allowed: _Range, unit: str, fix: str
) -> Flaw | None:
    if _is_within(value, allowed):
        return None
    is_low = value < allowed[0]
    limit = allowed[0] if is_low else allowed[1]
    observed, bound = compared(value, limit, unit)
    finding = f"The {what} is {observed}; it must be at {'least' if is_low else 'most'} {bound}."
    measure = Measure(value, limit, unit, "at_least" if is_low else "at_most", subject=subject)
    return measured_flaw(f"{kind}_implausible", measure, finding, fix)
