"""Whether each body's centre of mass and inertia fit its mass and its shape."""

from collections.abc import Iterator

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import compared, counted, listed, number, quantity
from acceptance_pipeline.intake.formats.robots.description import UNSTATED_KEY
from acceptance_pipeline.physics.inspection.distribution import (
    HULL_SLACK_M,
    INERTIA_ATTRIBUTES,
    AxisRatio,
    against_the_most,
    against_uniform,
    geometry_points,
    step_to_hull,
)
from acceptance_pipeline.physics.inspection.flaws import (
    Flaw,
    doubt,
    measured_flaw,
    obstacle_flaw,
    outcome_of,
    partly_drawn,
    unread_doubt,
    where_authored,
    worst_first,
)
from acceptance_pipeline.physics.inspection.parameters import Inertia
from acceptance_pipeline.physics.inspection.welds import (
    WeldedGroup,
    group_of,
    require_body,
    welded_groups,
)
from acceptance_pipeline.physics.world.bodies import Body
from acceptance_pipeline.physics.world.mass import MassProperties
from acceptance_pipeline.physics.world.world import World, world_of

# What converters and authors write for "no mass", on a frame or a fixed base.
_NEXT_TO_NOTHING = 1e-9


def inertia(context: CheckContext, parameters: Inertia) -> Outcome:
    world = world_of(context)
    world.require_bodies()
    if parameters.body:
        require_body(world, parameters.body)
    paths = [parameters.body] if parameters.body else list(world.bodies)
    flaws: list[Flaw] = []
    ratios, shapeless, judged = [], [], set()
    shaped_count = 0
    for group in _judged_groups(world, paths):
        if not (group.has_geometry or group.is_partly_drawn):
            shapeless.append(group)
            continue
        shaped_count += 1
        judged.update(group.paths)
        is_stated = any(_is_stated(context, world, body) for body in group.bodies)
        own: list[Flaw] = []
        if is_stated and (found := against_uniform(group)):
            ratios.append(_ratio_measure(group, found, parameters.max_ratio))
            own += _ratio_flaws(group, found, ratios[-1])
        own += _shape_flaws(group, is_stated and not own)
        flaws += own
    flaws = [*_obstacles(world, paths), *sorted(worst_first(flaws), key=_is_no_ratio)]
    if not judged:
        finding = f"{listed(paths, 3)} has no mass, or no shape to compare its inertia with."
        flaws.append(doubt("geometry_absent", paths[0], finding, "Give it a mass and a collider."))
    names = [group.path for group in shapeless]
    # Links between two joints often have no shape, but then those at the ends do.
    if judged and len(shapeless) > shaped_count and any(map(_is_an_end, shapeless)):
        finding = f"Most links have a mass but no shape to compare it with: {listed(names, 3)}."
        flaws.append(doubt("geometry_absent", names[0], finding, "Supply their meshes."))
    measure = max(ratios, key=lambda ratio: ratio.observed, default=None)
    bodies = counted(len(judged), "rigid body", "rigid bodies")
    reason = f"The mass of {bodies} is plausibly distributed."
    if measure:
        reason += f" No inertia is over {number(measure.observed, 3)} times off a uniform solid's."
    unchecked = f"No shape shows whether the inertia of {listed(names)} is plausible."
    return outcome_of(
        flaws,
        reason,
        subjects=len(judged),
        measure=measure,
        unchecked=(unchecked,) * bool(shapeless),
    )


def _is_an_end(group: WeldedGroup) -> bool:
    own = set(group.paths)
    ends = ({joint.body0, joint.body1} for joint in group.world.joints.values())
    return len({body for pair in ends if pair & own for body in pair - own}) <= 1


def _is_no_ratio(found: Flaw) -> bool:
    return found.code != "inertia_implausible"


def _judged_groups(world: World, paths: list[str]) -> Iterator[WeldedGroup]:
    """Each body by itself. One with no shape is judged as a part of what it is welded to."""
    wanted = set(paths)
    for group in welded_groups(world):
        alone = [group_of(world, [path]) for path in group.paths if path in wanted]
        alone = [each for each in alone if not _is_nothing(each.mass)]
        if group.mass.kg == 0 or (group.is_mounted and group.mass.kg < _NEXT_TO_NOTHING):
            continue
        shaped = [
            each for each in alone if each.mass.kg and (each.has_geometry or each.is_partly_drawn)
        ]
        yield from shaped
        if len(shaped) < len(alone):
            yield group


def _is_nothing(mass: MassProperties) -> bool:
    return max(mass.kg, float(np.trace(mass.inertia_kg_m2))) < _NEXT_TO_NOTHING


def _is_stated(context: CheckContext, world: World, body: Body) -> bool:
    attribute = world.source.prim(body.path).GetAttribute("physics:diagonalInertia")
    is_converted = context.admission.conversion is not None
    is_computed = is_converted and attribute and attribute.GetCustomDataByKey(UNSTATED_KEY)
    return body.mass.has_authored_inertia and not is_computed


def _obstacles(world: World, paths: list[str]) -> Iterator[Flaw]:
    colliders = [found for path in paths for found in world.colliders_of.get(path, ())]
    prims = {*paths, *(collider.path for collider in colliders)}
    unread = {collider.path for collider in colliders if collider.shape is None}
    for obstacle in world.obstacles:
        if obstacle.prim in unread or "PointInstancer" in obstacle.names:
            yield unread_doubt(obstacle)
        elif obstacle.prim in prims and obstacle.code in ("inertia_invalid", "mass_invalid"):
            yield obstacle_flaw(obstacle)
        elif obstacle.code == "body_invalid" and len(paths) == len(world.bodies):
            yield unread_doubt(obstacle)


def _ratio_measure(group: WeldedGroup, found: AxisRatio, most: float) -> Measure:
    return Measure(max(found.ratio, 1 / found.ratio), most, "times", subject=group.path)


def _ratio_flaws(group: WeldedGroup, found: AxisRatio, measure: Measure) -> Iterator[Flaw]:
    if measure.limit is None or measure.observed <= measure.limit:
        return
    moment = float(found.axis @ group.mass.inertia_kg_m2 @ found.axis)
    times, most = compared(measure.observed, measure.limit, "")
    share = f"{times} times" if found.ratio > 1 else f"1/{times} of"
    finding = (
        f"About {_axis_name(group, found)}, the inertia of {group.name} is {share} that of a "
        f"uniform solid of its colliders; the limit is a factor of {most}."
    )
    fix = (
        f"Author the real inertia of {group.path}: about that axis it is "
        f"{quantity(moment, 'kg·m²', 3)}, where a uniform solid has "
        f"{quantity(moment / found.ratio, 'kg·m²', 3)}."
    )
    # The ratio is then only that of what stands for the zero.
    if group.mass.is_massless:
        finding = f"{group.name} has an inertia, but a mass of 0."
        fix = f"Author the real mass of {group.path}, or make its inertia 0 too."
    elif group.mass.is_a_point:
        finding = f"{group.name} has a mass and a collider, but no inertia."
    yield measured_flaw(
        "inertia_implausible",
        measure,
        finding,
        fix,
        world_m=tuple(group.mass.centre_m.tolist()),
        authored=where_authored(group.world, group.path, *INERTIA_ATTRIBUTES),
    )


def _shape_flaws(group: WeldedGroup, with_inertia: bool) -> Iterator[Flaw]:
    """More geometry could only mend these, so they are doubts where some of it is unread."""
    is_whole = not group.is_partly_drawn and all(found.shape for found in group.colliders)
    points_m, mass = geometry_points(group), group.mass
    flaws = []
    if len(points_m):
        step_m = step_to_hull(mass.centre_m, points_m)
        if (outside_m := float(np.linalg.norm(step_m))) > HULL_SLACK_M:
            outside, slack = compared(outside_m, HULL_SLACK_M, "m")
            flaws.append(
                measured_flaw(
                    "centre_outside",
                    Measure(outside_m, HULL_SLACK_M, "m", subject=group.path),
                    f"The centre of mass of {group.name} lies {outside} outside the hull of its "
                    f"geometry; the limit is {slack}.",
                    f"Move the centre of mass of {group.path} into its geometry.",
                    world_m=tuple(mass.centre_m.tolist()),
                    direction=tuple((step_m / outside_m).tolist()),
                    authored=where_authored(group.world, group.path, "physics:centerOfMass"),
                )
            )
        if with_inertia and (found := against_the_most(mass, points_m)).ratio > 1:
            flaws.append(_impossible(group, found))
    if is_whole:
        yield from flaws
    elif flaws or not len(points_m):
        yield partly_drawn(group.path)


def _impossible(group: WeldedGroup, found: AxisRatio) -> Flaw:
    moment = float(found.axis @ group.mass.inertia_kg_m2 @ found.axis)
    stated, most = compared(moment, moment / found.ratio, "kg·m²")
    return measured_flaw(
        "inertia_impossible",
        Measure(moment, moment / found.ratio, "kg·m²", subject=group.path),
        f"About {_axis_name(group, found)}, the inertia of {group.name} is {stated}, but all of "
        f"its mass at its furthest point would give only {most}.",
        f"Author the real inertia of {group.path}, in kg·m² and about its centre of mass.",
        world_m=tuple(group.mass.centre_m.tolist()),
        authored=where_authored(group.world, group.path, *INERTIA_ATTRIBUTES),
    )


def _axis_name(group: WeldedGroup, found: AxisRatio) -> str:
    """In the body's own axes."""
    local = found.axis @ group.bodies[0].pose.rotation
    nearest = int(np.abs(local).argmax())
    if abs(local[nearest]) > 0.999:
        return f"its {'XYZ'[nearest]} axis"
    parts = (number(round(each, 2)) for each in local * np.sign(local[nearest]))
    return f"its axis ({', '.join(parts)})"
