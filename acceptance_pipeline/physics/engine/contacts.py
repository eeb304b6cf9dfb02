"""Colliders in an `MjSpec`, with UsdPhysics' filtering, and explicit pairs where needed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product
from typing import Any

import mujoco

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.physics.engine.contact_laws import (
    ContactSide,
    bouncing,
    contact_softness,
    law_between,
    mujocos_mix,
)
from acceptance_pipeline.physics.engine.linkage import Linkage
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.scene.pose import Pose

_GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "plane": mujoco.mjtGeom.mjGEOM_PLANE,
}


@dataclass(frozen=True)
class _Geom:
    name: str
    body: Node
    holder: str


def geom_names(rig: PhysicsRig, collider: str) -> list[str]:
    return [
        f"{collider}#{index}" if index else collider for index in range(len(rig.solids[collider]))
    ]


def add_colliders(spec: Any, linkage: Linkage, plan: RunPlan, max_pairs: int) -> None:
    rig = plan.rig
    holders = _add_holders(linkage, rig)
    excluded = _add_excludes(spec, rig, holders)
    sides = {
        path: ContactSide(plan.friction.of(collider), collider.surface)
        for path, collider in rig.colliders.items()
    }
    moving = {
        sides[path]
        for path, found in rig.colliders.items()
        if not rig.mechanism.is_anchored(found.body)
    }
    # Where all that moves is alike, what is anchored can carry the law between the two itself.
    partner = next(iter(moving)) if len(moving) == 1 and not plan.approximates else None
    geoms: dict[ContactSide, list[_Geom]] = defaultdict(list)
    for path, collider in rig.colliders.items():
        side, is_anchored = sides[path], rig.mechanism.is_anchored(collider.body)
        other = partner if partner and is_anchored else side
        law = law_between(side, other, plan)
        options = {
            "conaffinity": int(not is_anchored),
            "priority": other.surface.priority + bool(partner and is_anchored),
            "margin": side.surface.margin_m,
            "friction": law.frictions,
            "condim": law.condim,
            "solref": law.softness.solref,
            "solimp": law.softness.solimp,
        }
        to_body = linkage.pose(collider.body).inverse()
        for name, shape in zip(geom_names(rig, path), rig.solids[path], strict=True):
            holders[path].add_geom(name=name, **geom_shape(spec, name, shape, to_body), **options)
            geoms[side].append(_Geom(name, collider.body, holders[path].name))
    stated = _add_stated_pairs(spec, plan)
    if partner is None:
        _add_pairs(spec, plan, geoms, excluded, stated, max_pairs)


def _add_stated_pairs(spec: Any, plan: RunPlan) -> set[frozenset[str]]:
    """Returns their geoms. They come from an MJCF, whose colliders are one geom each."""
    rig, stated = plan.rig, set()
    for pair in rig.world.pairs:
        if not all(path in rig.colliders for path in pair.colliders):
            continue
        first, second = pair.colliders
        if rig.mechanism.rigid.together(rig.colliders[first].body, rig.colliders[second].body):
            continue
        softness = contact_softness(plan, pair.softness)
        spec.add_pair(
            geomname1=first,
            geomname2=second,
            condim=pair.dimensions,
            friction=pair.frictions,
            margin=pair.margin_m,
            solref=softness.solref,
            solimp=softness.solimp,
        )
        stated.add(frozenset(pair.colliders))
    return stated


def _add_holders(linkage: Linkage, rig: PhysicsRig) -> dict[str, Any]:
    """MuJoCo filters by body, so colliders that are filtered unalike get bodies of their own."""
    memberships: dict[str, list[int]] = defaultdict(list)
    sides = dict.fromkeys(side for pair in rig.world.filters for side in pair)
    for index, side in enumerate(sides):
        for path in side:
            memberships[path].append(index)
    by_body: dict[Node, dict[tuple[int, ...], Any]] = defaultdict(dict)
    holders = {}
    for path, collider in rig.colliders.items():
        alike, key = by_body[collider.body], tuple(memberships[path])
        if key not in alike:
            element = linkage.element(collider.body)
            alike[key] = element.add_body(name=f"{path}#holder") if alike else element
        holders[path] = alike[key]
    return holders


def _add_excludes(spec: Any, rig: PhysicsRig, holders: dict[str, Any]) -> set[tuple[str, str]]:
    excluded = set()
    for sides in rig.world.filters:
        names = ({holders[path].name for path in side if path in holders} for side in sides)
        excluded |= {(min(pair), max(pair)) for pair in product(*names) if pair[0] != pair[1]}
    for first, second in sorted(excluded):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    return excluded


def geom_shape(spec: Any, name: str, shape: ColliderShape, to_body: Pose) -> dict[str, Any]:
    if shape.mesh is not None:
        points_m = to_body.apply(shape.mesh.points)
        centre_m = points_m.mean(axis=0)  # MuJoCo keeps vertices in single precision.
        spec.add_mesh(name=name, uservert=(points_m - centre_m).ravel())
        return {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": name, "pos": centre_m}
    local = to_body @ shape.pose
    size = (0, 0, 1) if shape.kind == "plane" else (*shape.size_m, 0, 0)[:3]
    placed = {"pos": local.position_m, "quat": local.quaternion()}
    return {"type": _GEOM_TYPES[shape.kind], "size": size, **placed}


def _add_pairs(
    spec: Any,
    plan: RunPlan,
    geoms: Mapping[ContactSide, Sequence[_Geom]],
    excluded: set[tuple[str, str]],
    stated: set[frozenset[str]],
    most: int,
) -> None:
    """Where MuJoCo's own mix of two geoms, which takes the larger friction, is not their law."""
    count, own = 0, {side: law_between(side, side, plan) for side in geoms}
    for one, other in combinations_with_replacement(geoms, 2):
        law = law_between(one, other, plan)
        if law == mujocos_mix(own[one], own[other], one.surface, other.surface):
            continue
        sliding, twisting, rolling = law.frictions
        softness = bouncing(law.restitution, plan.timestep_s) if law.restitution else law.softness
        pairs = combinations(geoms[one], 2) if one == other else product(geoms[one], geoms[other])
        for first, second in _that_can_touch(plan.rig, pairs, excluded):
            if frozenset((first.name, second.name)) in stated:
                continue
            if (count := count + 1) > most:
                reason = (
                    f"Over {most:,} pairs of colliders differ in friction (max_friction_pairs)."
                )
                raise ToolError("limit_exceeded", reason)
            spec.add_pair(
                geomname1=first.name,
                geomname2=second.name,
                condim=law.condim,
                friction=(sliding, sliding, twisting, rolling, rolling),
                margin=one.surface.margin_m + other.surface.margin_m,
                solref=softness.solref,
                solimp=softness.solimp,
                solreffriction=law.softness.solref if law.restitution else (0, 0),
            )


def _that_can_touch(
    rig: PhysicsRig, pairs: Iterable[tuple[_Geom, _Geom]], excluded: set[tuple[str, str]]
) -> Iterator[tuple[_Geom, _Geom]]:
    """An explicit pair overrides every filter, so those that cannot touch are left out here."""
    for first, second in pairs:
        holders = (min(first.holder, second.holder), max(first.holder, second.holder))
        if not (rig.mechanism.rigid.together(first.body, second.body) or holders in excluded):
            yield first, second
