"""Colliders in an `MjSpec`, with UsdPhysics' filtering and averaged friction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import mujoco

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.physics.engine.linkage import HARD_SOLIMP, HARD_SOLREF, Linkage
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.scene.pose import Pose

_DEFAULT_SOLREF = (0.02, 1.0)
_DEFAULT_SOLIMP = (0.9, 0.95, 0.001, 0.5, 2.0)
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
    friction: float


def softness(plan: RunPlan) -> dict[str, tuple[float, ...]]:
    """Contacts are hard in a sweep, or a strong servo would push a drawer through its stop."""
    solver = plan.settings.solver
    solref = solver.solref or (HARD_SOLREF if plan.command else _DEFAULT_SOLREF)
    solimp = solver.solimp or (HARD_SOLIMP if plan.command else _DEFAULT_SOLIMP)
    return {"solref": solref, "solimp": (*solimp, *_DEFAULT_SOLIMP[len(solimp) :])}


def geom_names(rig: PhysicsRig, collider: str) -> list[str]:
    return [
        f"{collider}#{index}" if index else collider for index in range(len(rig.solids[collider]))
    ]


def add_colliders(spec: Any, linkage: Linkage, plan: RunPlan, max_pairs: int) -> None:
    rig = plan.rig
    holders = _add_holders(linkage, rig)
    excluded = _add_excludes(spec, rig, holders)
    frictions = {path: plan.friction.of(collider) for path, collider in rig.colliders.items()}
    anchored = {
        path for path, found in rig.colliders.items() if rig.mechanism.is_anchored(found.body)
    }
    moving_frictions = {frictions[path] for path in frictions.keys() - anchored}
    geoms = []
    for path, collider in rig.colliders.items():
        options: dict[str, Any] = {"conaffinity": int(path not in anchored), **softness(plan)}
        friction = frictions[path]
        if path in anchored and len(moving_frictions) == 1:
            # All that can touch it has one friction, so it can carry the average itself.
            friction, options["priority"] = (friction + min(moving_frictions)) / 2, 1
        options.update(friction=(friction, 0, 0), condim=_dimensions(friction))
        to_body = linkage.pose(collider.body).inverse()
        for name, shape in zip(geom_names(rig, path), rig.solids[path], strict=True):
            holders[path].add_geom(name=name, **_geometry(spec, name, shape, to_body), **options)
            geoms.append(_Geom(name, collider.body, holders[path].name, frictions[path]))
    if len(moving_frictions) > 1:
        _add_pairs(spec, _unequal_pairs(rig, geoms, excluded), plan, max_pairs)


def _dimensions(friction: float) -> int:
    return 3 if friction > 0 else 1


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


def _geometry(spec: Any, name: str, shape: ColliderShape, to_body: Pose) -> dict[str, Any]:
    if shape.mesh is not None:
        points_m = to_body.apply(shape.mesh.points)
        centre_m = points_m.mean(axis=0)  # MuJoCo keeps vertices in single precision.
        spec.add_mesh(name=name, uservert=(points_m - centre_m).ravel())
        return {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": name, "pos": centre_m}
    local = to_body @ shape.pose
    size = (0, 0, 1) if shape.kind == "plane" else (*shape.size_m, 0, 0)[:3]
    placed = {"pos": local.position_m, "quat": local.quaternion()}
    return {"type": _GEOM_TYPES[shape.kind], "size": size, **placed}


def _unequal_pairs(
    rig: PhysicsRig, geoms: Sequence[_Geom], excluded: set[tuple[str, str]]
) -> Iterator[tuple[_Geom, _Geom]]:
    """An explicit pair overrides every filter, so those that cannot touch are left out here."""
    classes: dict[tuple[float, Node], list[_Geom]] = defaultdict(list)
    for geom in geoms:
        classes[geom.friction, rig.mechanism.rigid.find(geom.body)].append(geom)
    for first_key, second_key in combinations(classes, 2):
        if first_key[0] != second_key[0] and first_key[1] != second_key[1]:
            for first, second in product(classes[first_key], classes[second_key]):
                holders = (first.holder, second.holder)
                if (min(holders), max(holders)) not in excluded:
                    yield first, second


def _add_pairs(spec: Any, pairs: Iterator[tuple[_Geom, _Geom]], plan: RunPlan, most: int) -> None:
    """Left alone, MuJoCo takes the larger of two frictions."""
    for count, (first, second) in enumerate(pairs, start=1):
        if count > most:
            reason = f"Over {most:,} pairs of colliders differ in friction (max_friction_pairs)."
            raise ToolError("limit_exceeded", reason)
        mean = (first.friction + second.friction) / 2
        spec.add_pair(
            geomname1=first.name,
            geomname2=second.name,
            condim=3,
            friction=(mean, mean, 0, 0, 0),
            **softness(plan),
        )
