"""Which geoms collide, and with what friction and softness."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from pxr import Usd, UsdPhysics, UsdShade

from acceptance_pipeline.intake.formats.robots.description import PAIR_TYPE, StatedSurface
from acceptance_pipeline.intake.formats.robots.prims import RobotPrims, author, softness, unless

_UNCONVERTED = ("geom_adhesion", "geom_surfacevel", "geom_fluid")


def colliding_geoms(model: Any) -> set[int]:
    by_mask = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    return {*by_mask.tolist(), *model.pair_geom1.tolist(), *model.pair_geom2.tolist()}


def write_contacts(prims: RobotPrims, colliders: Mapping[int, Usd.Prim]) -> None:
    materials: dict[tuple[float | None, ...], UsdShade.Material] = {}
    for index, prim in colliders.items():
        surface, spins = _surface(prims, index), _spinning_frictions(prims.model, index)
        if surface != StatedSurface():
            key = (surface.friction, surface.restitution, *spins.values())
            if key not in materials:
                materials[key] = _material(prims, surface, spins)
            binding = UsdShade.MaterialBindingAPI.Apply(prim)
            binding.Bind(materials[key], materialPurpose="physics")
        if not prims.robot.is_urdf:
            _write_softness(prims, index, prim)
    _write_excludes(prims, colliders)
    _write_masks(prims, colliders)
    for pair in range(prims.model.npair):
        _write_pair(prims, pair, colliders)


def _surface(prims: RobotPrims, geom: int) -> StatedSurface:
    model = prims.model
    if prims.robot.is_urdf:
        return prims.robot.surfaces.get(model.body(model.geom_bodyid[geom]).name, StatedSurface())
    return StatedSurface(float(model.geom_friction[geom, 0]))


def _spinning_frictions(model: Any, geom: int) -> dict[str, float]:
    _, torsional, rolling = model.geom_friction[geom].tolist()
    return {"newton:torsionalFriction": torsional, "newton:rollingFriction": rolling}


def _material(
    prims: RobotPrims, surface: StatedSurface, spins: Mapping[str, float]
) -> UsdShade.Material:
    prim = prims.define(prims.group("surfaces"), "Material", "surface", "")
    material = UsdPhysics.MaterialAPI.Apply(prim)
    if surface.friction is not None:
        material.CreateStaticFrictionAttr(surface.friction)
        material.CreateDynamicFrictionAttr(surface.friction)
    if surface.restitution:
        material.CreateRestitutionAttr(surface.restitution)
    if not prims.robot.is_urdf:
        author(prim, spins, "NewtonMaterialAPI")
        # MuJoCo takes the larger of two frictions, where UsdPhysics takes their mean.
        author(prim, {"physxMaterial:frictionCombineMode": "max"}, "PhysxMaterialAPI")
    return UsdShade.Material(prim)


def _write_softness(prims: RobotPrims, geom: int, prim: Usd.Prim) -> None:
    model = prims.model
    values = {
        "mjc:condim": unless(3, model.geom_condim[geom]),
        "mjc:priority": model.geom_priority[geom] or None,
        "newton:contactMargin": model.geom_margin[geom] or None,
        "newton:contactGap": model.geom_gap[geom] or None,
        **softness(model.geom_solref[geom], model.geom_solimp[geom]),
    }
    author(prim, values, "MjcCollisionAPI", "NewtonCollisionAPI")
    prims.leave_those_set(prim, geom, _UNCONVERTED)


def _write_excludes(prims: RobotPrims, colliders: Mapping[int, Usd.Prim]) -> None:
    """The world is no rigid body, so its geoms are named one by one."""
    model = prims.model
    for signature in model.exclude_signature.tolist():
        first, second = sorted(divmod(signature, 1 << 16))
        of_the_world = [prim for geom, prim in colliders.items() if model.geom_bodyid[geom] == 0]
        for other in [prims.links[first]] if first else of_the_world:
            pairs = UsdPhysics.FilteredPairsAPI.Apply(prims.links[second])
            pairs.CreateFilteredPairsRel().AddTarget(other.GetPath())


def _write_masks(prims: RobotPrims, colliders: Mapping[int, Usd.Prim]) -> None:
    """A collision group for each `contype` and `conaffinity`, and for each geom of a pair."""
    model = prims.model
    pairs = set(map(frozenset, zip(model.pair_geom1, model.pair_geom2, strict=True)))
    paired = frozenset().union(*pairs)
    alike: dict[tuple[int, int, int], list[Usd.Prim]] = defaultdict(list)
    for geom, prim in colliders.items():
        alone = geom if geom in paired else -1
        alike[model.geom_contype[geom], model.geom_conaffinity[geom], alone].append(prim)
    parted = [
        (one, other)
        for one in alike
        for other in alike
        if not (one[0] & other[1] or other[0] & one[1] or {one[2], other[2]} in pairs)
    ]
    groups = {}
    for key in dict.fromkeys(one for one, _ in parted):
        label = f"type_{key[0]}_affinity_{key[1]}"
        prim = prims.define(prims.group("collision_groups"), "PhysicsCollisionGroup", label, "")
        groups[key] = UsdPhysics.CollisionGroup(prim)
        members = groups[key].GetCollidersCollectionAPI().CreateIncludesRel()
        members.SetTargets([member.GetPath() for member in alike[key]])
    for one, other in parted:
        groups[one].CreateFilteredGroupsRel().AddTarget(groups[other].GetPath())


def _write_pair(prims: RobotPrims, pair: int, colliders: Mapping[int, Usd.Prim]) -> None:
    model = prims.model
    geoms = [model.pair_geom1[pair], model.pair_geom2[pair]]
    has_more = model.pair_adhesion[pair] or model.pair_solreffriction[pair].any()
    if has_more or _are_parted(model, geoms):
        what = "A contact pair with adhesion or solreffriction, or of bodies that never collide,"
        prims.leave_unconverted(prims.scene, "pair", what)
        return
    name = prims.name_of("PAIR", pair)
    prim = prims.define(prims.group("contact_pairs"), PAIR_TYPE, "pair", name)
    targets = [colliders[geom].GetPath() for geom in geoms]
    prim.CreateRelationship("mjc:target", custom=False).SetTargets(targets)
    values = {
        "mjc:condim": model.pair_dim[pair],
        "mjc:friction": model.pair_friction[pair],
        "mjc:margin": model.pair_margin[pair] or None,
        **softness(model.pair_solref[pair], model.pair_solimp[pair]),
    }
    author(prim, values)


def _are_parted(model: Any, geoms: list[int]) -> bool:
    """Whether something other than their masks keeps them from colliding."""
    first, second = sorted(model.geom_bodyid[geoms].tolist())
    welds = model.body_weldid[[first, second]]
    is_adjacent = welds[0] != 0 and model.body_weldid[model.body_parentid[welds[1]]] == welds[0]
    return bool(is_adjacent or (first << 16) + second in model.exclude_signature)
