"""Finds physics that no reader translates. Whatever is not known to be harmless is reported."""

from typing import Any

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.undescribed import has_keys, has_physics

_VENDORS = ("Physics", "Physx", "Mjc", "Newton", "OmniPhysics")
_NAMESPACES = ("physx", "mjc:", "newton:", "omniphysics:")

# Schemas that mean nothing beyond their attributes, each of which is looked at below.
_KNOWN_SCHEMAS = frozenset(
    f"{vendor}{name}API"
    for vendor, names in {
        "Physics": "RigidBody Mass Collision MeshCollision Material FilteredPairs ArticulationRoot",
        "Mjc": "Scene Joint Collision MeshCollision Material Imageable Site "
        "EqualityConnect EqualityWeld",
        "Newton": "Scene Joint Collision MeshCollision Material Site ArticulationRoot Mimic",
    }.items()
    for name in names.split()
)
_KNOWN_TYPES = ("PhysicsScene", "PhysicsCollisionGroup", "MjcActuator", "MjcTendon", "MjcKeyframe")
_LABELS = ("Semantic*", "Isaac*", "OmniRtx*", "Houdini*", "Maya*", "Blender*", "AnimationSkel*")
_DRIVE_OF = {
    "PhysicsRevoluteJoint": "PhysicsDriveAPI:angular",
    "PhysicsPrismaticJoint": "PhysicsDriveAPI:linear",
}

_PASSIVE = (
    "newton:damping newton:armature newton:friction mjc:damping mjc:armature mjc:frictionloss"
)
_ONE_AXIS = f"{_PASSIVE} mjc:stiffness mjc:springref newton:mimic*"
# Translated, or only tuning of a solver whose options the contract sets.
_ACCOUNTED_FOR = {
    "PhysicsRevoluteJoint": f"{_ONE_AXIS} mjc:sol*",
    "PhysicsPrismaticJoint": f"{_ONE_AXIS} mjc:sol*",
    "PhysicsSphericalJoint": f"{_PASSIVE} mjc:sol*",
    "PhysicsFixedJoint": "mjc:sol* mjc:torqueScale",
    "MjcActuator": "mjc:target mjc:gear mjc:gainPrm mjc:biasPrm mjc:ctrl[RL]* mjc:force[RL]*",
    "MjcTendon": "mjc:path mjc:path:coef mjc:path:indices mjc:rgba mjc:width",
    "MjcKeyframe": "*",
    "PhysicsScene": "newton:maxSolverIterations newton:timeStepsPerSecond mjc:compiler:angle "
    "mjc:option:timestep mjc:option:integrator mjc:option:cone mjc:option:impratio "
    "mjc:option:solver mjc:option:jacobian mjc:option:*iterations mjc:option:*tolerance",
}
# Torsional and rolling friction act only with a `condim` above 3, which is reported.
_HARMLESS = (
    "mjc:group mjc:inertia newton:jointsAddMobility newton:selfCollisionEnabled "
    "newton:torsionalFriction newton:rollingFriction mjc:torsionalfriction mjc:rollingfriction"
)
_HARMLESS_VALUES: dict[str, tuple[Any, ...]] = {
    "mjc:biasType": ("none", "affine"),
    "mjc:gainType": ("fixed",),
    "mjc:dynType": ("none",),
    "mjc:type": ("fixed",),
    "mjc:condim": (3,),
    "mjc:priority": (0,),
    "mjc:margin": (0,),
    "mjc:gap": (0,),
    "mjc:ref": (0,),
    "mjc:solref": ((0.02, 1),),
    "mjc:solimp": ((0.9, 0.95, 0.001, 0.5, 2),),
    "newton:contactStiffness": (2500,),
    "newton:contactDamping": (100,),
    "newton:contactGap": (0,),
    "newton:contactMargin": (0,),
    "newton:gravityEnabled": (True,),
}


def find_untranslated(source: ParsedStage, notes: WorldNotes) -> None:
    for prim in source.prims:
        # Unregistered schemas are missing from `GetAppliedSchemas`.
        schemas = list(prim.GetPrimTypeInfo().GetAppliedAPISchemas())
        _look_at_type(source, prim, notes)
        _look_at_schemas(prim, schemas, notes)
        for name in prim.GetAuthoredPropertyNames():
            if name.startswith(_NAMESPACES):
                _look_at_vendor_property(prim, name, schemas, notes)
            elif name == "physics:simulationOwner":
                _look_at_owner(source, prim, name, notes)


def _look_at_type(source: ParsedStage, prim: Usd.Prim, notes: WorldNotes) -> None:
    path, kind = str(prim.GetPath()), prim.GetTypeName()
    if kind and kind not in _KNOWN_TYPES and not prim.IsA(UsdPhysics.Joint):
        is_foreign = prim.GetPrimTypeInfo().GetSchemaType().isUnknown
        if kind.startswith(_VENDORS) or (is_foreign and _points_at_physics(source, prim)):
            notes.untranslated(path, f"is a {kind}", kind)


def _points_at_physics(source: ParsedStage, prim: Usd.Prim) -> bool:
    targets = (path for found in prim.GetRelationships() for path in found.GetTargets())
    return any(target and has_physics(target) for target in map(source.prim, targets))


def _look_at_schemas(prim: Usd.Prim, schemas: list[str], notes: WorldNotes) -> None:
    for schema in schemas:
        family = schema.partition(":")[0]
        if family in _KNOWN_SCHEMAS or schema == _DRIVE_OF.get(prim.GetTypeName()):
            continue
        if family == "MjcEqualityJointAPI" and "NewtonMimicAPI" in schemas:
            continue
        if prim.GetTypeName() == "PhysicsJoint" and family in (
            "PhysicsLimitAPI",
            "PhysicsDriveAPI",
        ):
            continue  # The joint is reported as a whole.
        is_foreign = schema not in prim.GetAppliedSchemas() and not matches(family, _LABELS)
        if family.startswith(_VENDORS) or (is_foreign and has_physics(prim)):
            notes.untranslated(str(prim.GetPath()), f"has {schema}", family, schema)


def _look_at_vendor_property(
    prim: Usd.Prim, name: str, schemas: list[str], notes: WorldNotes
) -> None:
    attribute = prim.GetAttribute(name)
    accounted_for = f"{_HARMLESS} {_ACCOUNTED_FOR.get(prim.GetTypeName(), '')}".split()
    if attribute and not attribute.HasAuthoredValue():
        return
    if not (attribute and has_keys(attribute)):
        harmless = _HARMLESS_VALUES.get(name, ()) if attribute else ()
        if matches(name, accounted_for) or any(_equal(attribute.Get(), ok) for ok in harmless):
            return
    namespace = name.partition(":")[0]
    owners = [
        owner.partition(":")[0]
        for owner in (prim.GetTypeName(), *schemas)
        if owner.lower().startswith(namespace.lower())
    ]
    implied = f"{namespace[0].upper()}{namespace[1:]}API"
    notes.untranslated(str(prim.GetPath()), f"has {name}", *(owners or [implied]), name)


def _look_at_owner(source: ParsedStage, prim: Usd.Prim, name: str, notes: WorldNotes) -> None:
    scenes = list(source.described(UsdPhysics.SceneDesc))
    owners = [str(owner) for owner in prim.GetRelationship(name).GetTargets()]
    if owners and sorted(owners) != scenes:
        notes.untranslated(str(prim.GetPath()), "belongs to a simulation of its own", name)


def _equal(value: Any, expected: Any) -> bool:
    if isinstance(value, str) or isinstance(expected, str):
        return bool(value == expected)
    return np.shape(value) == np.shape(expected) and np.allclose(value, expected, atol=0)
