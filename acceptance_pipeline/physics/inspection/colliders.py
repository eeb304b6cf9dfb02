"""Whether colliders start clear of each other, and follow what is drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import compared, counted, listed, quantity
from acceptance_pipeline.intake.formats.robots.description import PARTLY_DRAWN_KEY
from acceptance_pipeline.physics.engine.overlaps import start_overlaps
from acceptance_pipeline.physics.inspection.flaws import (
    Flaw,
    doubt,
    flaw,
    measured_flaw,
    outcome_of,
    partly_drawn,
    unread_doubt,
    worst_first,
)
from acceptance_pipeline.physics.inspection.parameters import Colliders
from acceptance_pipeline.physics.inspection.solids import (
    FurthestPoint,
    Solid,
    Solids,
    collider_mesh,
    drawn_meshes,
    furthest_outside,
    precision_for,
)
from acceptance_pipeline.physics.inspection.welds import require_body, welded_groups
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.world import World, world_of

# Sizes are authored in single precision.
_ROUNDING_M = 1e-6
_Found = Iterator[Flaw | Measure]


@dataclass(frozen=True)
class _Piece:
    """The `judged` bodies are compared with all of the `welded` ones. None is the world."""

    judged: Sequence[Node]
    welded: Sequence[Node]
    is_partly_drawn: bool = False


def colliders(context: CheckContext, parameters: Colliders) -> Outcome:
    world, body = world_of(context), parameters.body
    if body:
        require_body(world, body)
    pieces = [
        _Piece([body] if body else group.paths, group.paths, group.is_partly_drawn)
        for group in welded_groups(world)
        if body is None or body in group.paths
    ]
    if body is None:
        root = world.source.stage.GetDefaultPrim()
        pieces.append(
            _Piece([None], [None], bool(root and root.GetCustomDataByKey(PARTLY_DRAWN_KEY)))
        )
    found: list[Flaw | Measure] = list(_unread(world, pieces))
    if not found:
        if parameters.max_overlap_m is not None:
            found += _overlaps(context, world, body, parameters.max_overlap_m)
        for piece in pieces:
            if parameters.max_phantom_m is not None:
                found += _phantoms(world, piece, parameters.max_phantom_m)
            if parameters.max_uncovered_m is not None:
                found += _uncovered(world, piece, parameters.max_uncovered_m)
    flaws = worst_first(each for each in found if isinstance(each, Flaw))
    count = sum(len(world.colliders_of.get(path, ())) for piece in pieces for path in piece.welded)
    if not count:
        subject = body or "/"
        finding = f"{body or 'The scene'} has no enabled collider."
        flaws.append(doubt("collider_absent", subject, finding, "Supply its colliders."))
    measures = (each for each in found if isinstance(each, Measure))
    measure = None if flaws else max(measures, key=lambda each: each.excess, default=None)
    reason = f"{counted(count, 'collider')} of {body or 'the scene'}"
    reason += f" {'is' if count == 1 else 'are'} within {listed(_limits(parameters))}."
    return outcome_of(flaws, reason, subjects=count, measure=measure)


def _limits(parameters: Colliders) -> list[str]:
    limits_m = {
        "of overlap": parameters.max_overlap_m,
        "of what is drawn": parameters.max_phantom_m,
        "of covering it": parameters.max_uncovered_m,
    }
    return [f"{quantity(m, 'm', 3)} {what}" for what, m in limits_m.items() if m is not None]


def _unread(world: World, pieces: Sequence[_Piece]) -> Iterator[Flaw]:
    bodies = {path for piece in pieces for path in piece.welded}
    unread = {each.path for each in world.colliders if each.shape is None and each.body in bodies}
    for obstacle in world.obstacles:
        if obstacle.prim in unread or "PointInstancer" in obstacle.names:
            yield unread_doubt(obstacle)


def _overlaps(context: CheckContext, world: World, body: str | None, limit_m: float) -> _Found:
    """The deepest for each pair of bodies."""
    owners = {collider.path: collider.body for collider in world.colliders}
    seen = set()
    yield Measure(0.0, limit_m, "m")
    for overlap in sorted(start_overlaps(context), key=lambda found: -found.depth_m):
        first, second = overlap.first, overlap.second
        pair = frozenset([owners[first] or first, owners[second] or second])
        if pair in seen or (body and body not in pair):
            continue
        seen.add(pair)
        measure = Measure(overlap.depth_m, limit_m, "m", subject=first)
        if overlap.depth_m <= limit_m + _ROUNDING_M:
            yield measure
            continue
        depth, most = compared(overlap.depth_m, limit_m, "m")
        yield measured_flaw(
            "colliders_overlap",
            measure,
            f"{first} starts {depth} inside {second}; the limit is {most}.",
            f"Trim or move {first} or {second}, or filter the pair if they never meet in fact.",
            other=second,
            world_m=tuple(map(float, overlap.world_m)),
            direction=tuple(map(float, overlap.direction)),
        )


def _phantoms(world: World, piece: _Piece, limit_m: float) -> _Found:
    tolerance_m = precision_for(limit_m)
    solids = {
        collider: Solid(
            collider_mesh(collider.shape, tolerance_m), collider.shape.kind != "concave"
        )
        for path in piece.welded
        for collider in world.colliders_of.get(path, ())
        if collider.shape and collider.shape.kind != "plane"
    }
    by_body = (drawn_meshes(world, path, tolerance_m) for path in piece.welded)
    drawn = Solids([Solid(mesh) for meshes in by_body for mesh in meshes.values()])
    for collider, solid in solids.items():
        if collider.body not in piece.judged:
            continue
        path, covers = collider.path, [other for other in solids.values() if other is not solid]
        stray = furthest_outside(solid.mesh, drawn, limit_m, covers) if drawn else None
        if piece.is_partly_drawn and (stray is None or stray.is_beyond):
            yield partly_drawn(collider.body or path)
        elif stray is None:
            finding = f"{path} collides, but nothing of its body is drawn."
            yield flaw("collider_phantom", path, finding, f"Draw {path}, or remove it.")
        else:
            fix = f"Fit {path} to what is drawn; a hollow shape needs several convex parts."
            yield _judged(stray, limit_m, "collider_phantom", path, "from what is drawn", fix)


def _uncovered(world: World, piece: _Piece, limit_m: float) -> _Found:
    tolerance_m = precision_for(limit_m)
    shapes = (each.shape for path in piece.welded for each in world.colliders_of.get(path, ()))
    solids = Solids.of_colliders([shape for shape in shapes if shape], tolerance_m)
    if piece.is_partly_drawn:
        yield partly_drawn(piece.welded[0] or "/")
    for body in piece.judged:
        for path, mesh in drawn_meshes(world, body, tolerance_m).items():
            if solids:
                stray = furthest_outside(mesh, solids, limit_m)
                fix = f"Extend the colliders to cover {path}, or add one for it."
                yield _judged(stray, limit_m, "drawn_uncovered", path, "outside the colliders", fix)
            else:
                finding = (
                    f"{path} is drawn, but {body or 'what belongs to no body'} has no collider."
                )
                yield flaw("drawn_uncovered", path, finding, f"Add a collider for {path}.")


def _judged(
    stray: FurthestPoint, limit_m: float, code: str, path: str, where: str, fix: str
) -> Flaw | Measure:
    if stray.is_beyond is None:
        finding = f"{path} stays so near to the limit {where} that it could not be settled."
        return doubt("limit_unsettled", path, finding, fix)
    if not stray.is_beyond:
        return Measure(min(stray.distance_m, limit_m), limit_m, "m", subject=path)
    distance, most = compared(stray.distance_m, limit_m, "m")
    measure = Measure(stray.distance_m, limit_m, "m", subject=path)
    finding = f"{path} reaches {distance} {where}; the limit is {most}."
    return measured_flaw(code, measure, finding, fix, world_m=stray.world_m)
