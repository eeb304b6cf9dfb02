"""What of a scene the engine cannot simulate. Whatever is not known to be harmless is reported."""

import math
from functools import cache
from typing import Any

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.physics.engine import vendor_names as names
from acceptance_pipeline.physics.world.attributes import UNLIMITED, schemas_of, targets_of
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.six_axes import AXES
from acceptance_pipeline.physics.world.undescribed import has_keys, has_physics

_AXIS_SCHEMAS = {
    "PhysicsRevoluteJoint": ["PhysicsDriveAPI:angular"],
    "PhysicsPrismaticJoint": ["PhysicsDriveAPI:linear"],
    "PhysicsJoint": [
        *(f"Physics{kind}API:{axis}" for kind in ("Drive", "Limit") for axis in AXES),
        "PhysicsLimitAPI:distance",
    ],
}


def find_untranslated(source: ParsedStage) -> WorldNotes:
    notes = WorldNotes()
    _look_at_descriptors(source, notes)
    passed_over: list[str] = []
    for prim in source.prims:
        schemas = schemas_of(prim)
        _look_at_type(source, prim, notes)
        passed_over += _look_at_schemas(prim, schemas, notes)
        for name in prim.GetAuthoredPropertyNames():
            if name.startswith(names.NAMESPACES):
                passed_over += _look_at_vendor_property(prim, name, schemas, notes)
            elif name == "physics:simulationOwner":
                _look_at_owner(source, prim, name, notes)
    if passed_over:
        shown = listed(sorted(set(passed_over)), 12)
        notes.assume(f"Schemas' defaults and hints for other solvers are left out: {shown}.")
    return notes


def _look_at_descriptors(source: ParsedStage, notes: WorldNotes) -> None:
    for path, body in source.described(UsdPhysics.RigidBodyDesc).items():
        if body.rigidBodyEnabled and body.startsAsleep and not body.kinematicBody:
            notes.untranslated(path, "starts asleep", "physics:startsAsleep")
    for path, joint in source.described(UsdPhysics.JointDesc).items():
        if joint.jointEnabled and min(joint.breakForce, joint.breakTorque) < UNLIMITED:
            notes.untranslated(path, "can break", "physics:breakForce", "physics:breakTorque")


def _look_at_type(source: ParsedStage, prim: Usd.Prim, notes: WorldNotes) -> None:
    kind = prim.GetTypeName()
    if kind and kind not in names.KNOWN_TYPES and not prim.IsA(UsdPhysics.Joint):
        is_foreign = prim.GetPrimTypeInfo().GetSchemaType().isUnknown
        if kind.startswith(names.VENDORS) or (is_foreign and _points_at_physics(source, prim)):
            notes.untranslated(str(prim.GetPath()), f"is a {kind}", kind)


def _points_at_physics(source: ParsedStage, prim: Usd.Prim) -> bool:
    targets = (path for found in prim.GetRelationships() for path in found.GetTargets())
    return any(target and has_physics(target) for target in map(source.prim, targets))


def _look_at_schemas(prim: Usd.Prim, schemas: list[str], notes: WorldNotes) -> list[str]:
    """Returns those that are left out because they say nothing by themselves."""
    passed_over = []
    for schema in schemas:
        family = schema.partition(":")[0]
        if family in names.TRANSLATED_SCHEMAS or schema in _AXIS_SCHEMAS.get(
            prim.GetTypeName(), ()
        ):
            continue
        is_vendors = family.startswith(names.VENDORS)
        is_foreign = schema not in prim.GetAppliedSchemas() and not matches(family, names.LABELS)
        if not (is_vendors or (is_foreign and has_physics(prim))):
            continue
        # The attributes of the known vendors are looked at one by one.
        has_values = not family.startswith(("Physx", "Mjc", "Newton")) and _has_strange_values(prim)
        if has_values or matches(family, names.ACTIVE_SCHEMAS):
            notes.untranslated(str(prim.GetPath()), f"has {schema}", family, schema)
        else:
            passed_over.append(family)
    return passed_over


def _has_strange_values(prim: Usd.Prim) -> bool:
    """Nothing says which attributes an unknown schema has, so any stranger may be one of them."""
    defined = set(prim.GetPrimDefinition().GetPropertyNames())
    return any(
        name not in defined and not name.startswith(names.EXPLAINED_PROPERTIES)
        for name in prim.GetAuthoredPropertyNames()
    )


def _look_at_vendor_property(
    prim: Usd.Prim, name: str, schemas: list[str], notes: WorldNotes
) -> list[str]:
    """Returns its name if it is left out as a hint."""
    attribute = prim.GetAttribute(name)
    if not (attribute.HasAuthoredValue() if attribute else targets_of(prim, name)):
        return []
    allowed, is_translated, is_hint = _standing(prim.GetTypeName(), name)
    if not has_keys(attribute):
        if allowed and attribute:
            if any(_equal(attribute.Get(), value) for value in allowed):
                return []
        elif is_translated and not _is_mistyped(attribute, name):
            return []
        elif is_hint:
            return [name]
    namespace = name.partition(":")[0]
    owners = [
        owner.partition(":")[0]
        for owner in (prim.GetTypeName(), *schemas)
        if owner.lower().startswith(namespace.lower())
    ]
    implied = f"{namespace[0].upper()}{namespace[1:]}API"
    notes.untranslated(str(prim.GetPath()), f"has {name}", name, *(owners or [implied]))
    return []


@cache
def _standing(type_name: str, name: str) -> tuple[tuple[Any, ...], bool, bool]:
    """The only values that it may have, if any; whether it is translated; whether it is a hint."""
    allowed = (values for glob, values in names.ALLOWED_VALUES.items() if matches(name, glob))
    translated = names.TRANSLATED_BY_TYPE.get(type_name, names.TRANSLATED_ON_OTHERS)
    return (
        next(allowed, ()),
        matches(name, f"{translated} {names.TRANSLATED_ANYWHERE}".split()),
        matches(name, names.HINTS.split()),
    )


def _is_mistyped(attribute: Usd.Attribute, name: str) -> bool:
    return bool(attribute) and isinstance(attribute.Get(), str) and not matches(name, names.WORDS)


def _look_at_owner(source: ParsedStage, prim: Usd.Prim, name: str, notes: WorldNotes) -> None:
    owners = targets_of(prim, name)
    if owners and sorted(owners) != list(source.described(UsdPhysics.SceneDesc)):
        notes.untranslated(str(prim.GetPath()), "belongs to a simulation of its own", name)


def _equal(value: Any, expected: Any) -> bool:
    if isinstance(value, str) or isinstance(expected, str):
        return bool(value == expected)
    if expected == math.inf and isinstance(value, float):
        return value >= UNLIMITED
    return np.shape(value) == np.shape(expected) and np.allclose(value, expected, atol=0)
