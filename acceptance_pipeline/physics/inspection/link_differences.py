"""How a scene's links differ from its source's in mass, centre, inertia and colliders."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from acceptance_pipeline.contract.quantities import compared, number
from acceptance_pipeline.intake.formats.robots.description import UNSTATED_KEY
from acceptance_pipeline.physics.inspection.collider_differences import collider_differences
from acceptance_pipeline.physics.inspection.flaws import Flaw, where_authored
from acceptance_pipeline.physics.inspection.pairing import (
    ROUNDING,
    SourcePairing,
    difference,
    own_name,
    unpaired,
)
from acceptance_pipeline.physics.inspection.parameters import MatchesSource
from acceptance_pipeline.physics.inspection.welds import WeldedGroup, group_of, welded_groups
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose

# What is written for no mass.
_NO_MASS_KG = 1e-9


def link_differences(pairing: SourcePairing, parameters: MatchesSource) -> Iterator[Flaw]:
    """An importer may merge a link into one that it is welded to, or leave out an empty one."""
    source, scene = pairing.source, pairing.scene
    merged = defaultdict(list)
    welded: dict[str, WeldedGroup] = {}
    parents = {
        joint.body1: joint.body0 for joint in source.joints.values() if not joint.is_excluded
    }
    for group in welded_groups(source):
        kept = [path for path in group.paths if path in pairing.links]
        welded |= dict.fromkeys(kept, group)
        for path in group.paths:
            host = path
            while host in group.paths and host not in kept:
                host = parents.get(host) or ""
            if kept:
                merged[host if host in kept else kept[0]].append(path)
            elif not group_of(source, [path]).is_empty:
                yield _absent(pairing, path)
    for path in scene.bodies:
        if path not in pairing.links.values() and not group_of(scene, [path]).is_empty:
            finding = f"{path} has no namesake in {parameters.source}."
            yield unpaired(path, finding, f"Give {path} its name in the source, or remove it.")
    for path, members in merged.items():
        wanted, found = group_of(source, members), group_of(scene, [pairing.links[path]])
        alone_kg, found_kg = source.bodies[path].mass.kg, found.mass.kg
        if abs(found_kg - alone_kg) < abs(found_kg - wanted.mass.kg) - _NO_MASS_KG:
            dropped = [each for each in members if each != path and source.bodies[each].mass.kg]
            yield from (_absent(pairing, each) for each in dropped)
            wanted = group_of(source, set(members).difference(dropped))
        # To OpenUSD a mass of 0 is one to work out. On a frame or a fixed base that does nothing.
        is_idle = found_kg <= parameters.tolerance * welded[path].mass.kg or welded[path].is_mounted
        if wanted.mass.kg > _NO_MASS_KG or found.mass.is_authored or not is_idle:
            yield from _mass(wanted, found, pairing.before[path], parameters)
        yield from collider_differences(
            found.path,
            wanted.colliders,
            found.colliders,
            pairing.before[path],
            parameters.tolerance_m,
        )


def fixture_differences(pairing: SourcePairing, parameters: MatchesSource) -> Iterator[Flaw]:
    """What the source fixes in its world, such as a robot's column, belongs to no link."""
    if wanted := static_solids(pairing.source):
        root = pairing.scene.source.stage.GetDefaultPrim()
        yield from collider_differences(
            str(root.GetPath()) if root else "/",
            wanted,
            static_solids(pairing.scene),
            pairing.before[None],
            parameters.tolerance_m,
        )


def static_solids(world: World) -> list[Collider]:
    """A plane is a floor, which converters add and drop as they please."""
    static = world.colliders_of.get(None, ())
    return [each for each in static if each.shape and each.shape.kind != "plane"]


def _absent(pairing: SourcePairing, path: str) -> Flaw:
    name = own_name(pairing.source, path) or path
    finding = f"The source's link {name} is not in the scene, or is there more than once."
    return unpaired("/", finding, f"Convert {name} as one rigid body of that name.")


def _mass(
    wanted: WeldedGroup, found: WeldedGroup, motion: Pose, parameters: MatchesSource
) -> Iterator[Flaw]:
    own, sources, path = found.mass, wanted.mass, found.path
    share = parameters.tolerance + ROUNDING

    def differs(what: str, finding: str, *names: str, **fields: Any) -> Flaw:
        fix = f"Give {path} the source's {what}."
        authored = where_authored(found.world, path, *names)
        return difference(path, finding, fix, authored=authored, **fields)

    if abs(own.kg - sources.kg) > share * sources.kg + _NO_MASS_KG:
        kg, source_kg = compared(own.kg, 0 if sources.is_massless else sources.kg, "kg")
        finding = f"{path} weighs {kg}, and {source_kg} in the source."
        yield differs("mass", finding, "physics:mass", observed=own.kg, limit=sources.kg, unit="kg")
    if min(own.kg, sources.kg) <= _NO_MASS_KG:
        return
    step_m = motion.inverse().apply(sources.centre_m) - own.centre_m
    gap_m = float(np.linalg.norm(step_m))
    if gap_m > parameters.tolerance_m + ROUNDING and not states_no_centre(wanted, found):
        gap, most = compared(gap_m, parameters.tolerance_m, "m")
        yield differs(
            "centre of mass",
            f"The centre of mass of {path} is {gap} from the source's; the limit is {most}.",
            "physics:centerOfMass",
            observed=gap_m,
            limit=parameters.tolerance_m,
            unit="m",
            world_m=tuple(own.centre_m.tolist()),
            direction=tuple((step_m / gap_m).tolist()),
        )
    if _has_no_inertia(wanted) or _has_no_inertia(found):
        return
    turned = motion.rotation @ own.inertia_kg_m2 @ motion.rotation.T
    if abs(off := _inertia_difference(turned, sources.inertia_kg_m2)) > share:
        finding = (
            f"About one axis, the inertia of {path} is {number(1 + off, 3)} times the source's."
        )
        names = ("newton:inertia", "physics:diagonalInertia")
        yield differs("inertia", finding, *names, observed=off, limit=parameters.tolerance, unit="")


def _has_no_inertia(group: WeldedGroup) -> bool:
    """An impossible one is a flaw of its own, and what is used in its place is not the file's."""
    invalid = (each.prim for each in group.world.obstacles if each.code == "inertia_invalid")
    return any(path in group.paths for path in invalid)


def states_no_centre(wanted: WeldedGroup, found: WeldedGroup) -> bool:
    """A URDF's default is the link's origin, and OpenUSD's the middle of the colliders."""
    name = "physics:centerOfMass"
    centre = wanted.world.source.prim(wanted.path).GetAttribute(name)
    is_default = len(wanted.bodies) == 1 and centre and centre.GetCustomDataByKey(UNSTATED_KEY)
    return bool(is_default) and where_authored(found.world, found.path, name) is None


def _inertia_difference(own: Array, sources: Array) -> float:
    """As a signed share of the source's, about the axis where that is greatest."""
    from scipy.linalg import eigvalsh

    # A thin rod's smallest moment is lost in the rounding of its largest.
    floor = ROUNDING * np.trace(sources) * np.eye(3)
    shares = eigvalsh(own - sources, sources + floor + 1e-30 * np.eye(3))
    return float(shares[np.abs(shares).argmax()])
