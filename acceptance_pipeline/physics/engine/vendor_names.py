"""The schemas and attributes of MuJoCo, Newton and PhysX, by what a run does with them.

Whatever is in none of these tables keeps a scene from being simulated.
"""

from typing import Any

VENDORS = ("Physics", "Physx", "Mjc", "Newton", "OmniPhysics")
NAMESPACES = ("physx", "mjc:", "newton:", "omniphysics:")
KNOWN_TYPES = (
    "PhysicsScene",
    "PhysicsCollisionGroup",
    "MjcActuator",
    "MjcTendon",
    "MjcKeyframe",
    "MjcPair",
)
LABELS = ("Semantic*", "Isaac*", "OmniRtx*", "Houdini*", "Maya*", "Blender*", "AnimationSkel*")

# These mean nothing beyond their attributes, which are translated.
TRANSLATED_SCHEMAS = frozenset(
    f"{vendor}{name}API"
    for vendor, names in {
        "Physics": "RigidBody Mass Collision MeshCollision Material FilteredPairs ArticulationRoot "
        "JointState",
        "Mjc": "Scene Joint Collision MeshCollision Material Imageable Site Equality "
        "EqualityConnect EqualityWeld EqualityJoint",
        "Newton": "Scene Joint Collision MeshCollision Material Site ArticulationRoot Mimic Mass",
        "Physx": "MimicJoint Trigger",
    }.items()
    for name in names.split()
)
# These change the motion by being applied, with or without a value.
ACTIVE_SCHEMAS = (
    "*Deformable*",
    "*Particle*",
    "*Vehicle*",
    "*Attachment*",
    "*Tendon*",
    "*CharacterController*",
    "*Quasistatic*",
    "*MPM*",
    "PhysicsDriveAPI",
    "PhysicsLimitAPI",
)

_BALL = (
    "newton:damping newton:armature newton:friction newton:velocityLimit mjc:damping mjc:armature "
    "mjc:frictionloss mjc:stiffness mjc:springdamper mjc:sol* physxJoint:armature "
    "physxJoint:maxJointVelocity physxJoint:jointFriction"
)
_AXIS = (
    f"{_BALL} mjc:springref mjc:ref mjc:margin mjc:actuator* newton:limit* physxJointAxis:* "
    "physxLimit:*"
)
_ONE_AXIS = f"{_AXIS} newton:mimic* physxMimicJoint:* mjc:target mjc:coef[01]"
TRANSLATED_BY_TYPE = {
    "PhysicsRevoluteJoint": _ONE_AXIS,
    "PhysicsPrismaticJoint": _ONE_AXIS,
    "PhysicsJoint": _AXIS,
    "PhysicsSphericalJoint": _BALL,
    # Importers write a joint's settings on fixed ones too, where they have nothing to act on.
    "PhysicsFixedJoint": f"{_AXIS} mjc:torqueScale",
    "MjcActuator": "mjc:target mjc:gear mjc:*Prm mjc:*Range* mjc:*Limited mjc:act* mjc:refSite "
    "mjc:sliderSite mjc:crankLength mjc:jointInParent",
    "MjcTendon": "mjc:path* mjc:sideSites* mjc:rgba mjc:width mjc:type mjc:stiffness mjc:damping "
    "mjc:frictionloss mjc:armature mjc:springlength mjc:range:* mjc:limited mjc:margin mjc:sol*",
    "MjcKeyframe": "*",
    "MjcPair": "mjc:target mjc:condim mjc:friction mjc:margin mjc:solref mjc:solimp",
    "PhysicsScene": "newton:gravityEnabled mjc:flag:gravity mjc:compiler:angle mjc:compiler:bound* "
    "mjc:compiler:inertiaGroupRange:* mjc:option:density mjc:option:viscosity mjc:option:wind "
    "mjc:flag:contact mjc:compiler:setTotalMass physxScene:invertCollisionGroupFilter",
}
TRANSLATED_ON_OTHERS = (
    "newton:inertia newton:massModel newton:shellThickness mjc:inertia mjc:shellinertia "
    "mjc:condim mjc:priority mjc:solref mjc:solimp mjc:solmix mjc:margin newton:contactMargin "
    "newton:contactStiffness newton:contactDamping newton:torsionalFriction newton:rollingFriction "
    "mjc:torsionalfriction mjc:rollingfriction physxCollision:restOffset "
    "physxCollision:*orsionalPatchRadius physxMaterial:frictionCombineMode "
    "physxMaterial:restitutionCombineMode mjc:body:gravcomp physxRigidBody:disableGravity "
    "physxRigidBody:*Damping physxRigidBody:maxLinearVelocity physxRigidBody:maxAngularVelocity"
)
TRANSLATED_ANYWHERE = (
    "mjc:group newton:jointsAddMobility newton:selfCollisionEnabled "
    "physxArticulation:enabledSelfCollisions mjc:gap newton:contactGap"
)
# Those of the above that hold a word, and not numbers.
WORDS = ("*imited", "mjc:type", "mjc:inertia", "mjc:compiler:angle", "*massModel", "*CombineMode")

# How another solver is to reach its answer, or to store a shape: not what the answer is.
HINTS = (
    "newton:maxSolverIterations newton:timeStepsPerSecond newton:xpbd:* newton:kamino:* "
    "newton:vbd:* newton:maxHullVertices newton:sdf* newton:hydroelasticStiffness "
    "newton:contactFrictionGain mjc:maxhullvert mjc:compiler:alignFree mjc:compiler:autoLimits "
    "mjc:compiler:balanceInertia mjc:compiler:fitAABB mjc:compiler:fuseStatic "
    "mjc:compiler:inertiaFromGeom mjc:compiler:saveInertial mjc:compiler:useThread "
    "mjc:option:timestep mjc:option:integrator mjc:option:cone mjc:option:impratio "
    "mjc:option:solver mjc:option:jacobian mjc:option:*iterations mjc:option:*tolerance "
    "mjc:option:magnetic mjc:option:o_* mjc:option:sdf_* mjc:flag:autoreset mjc:flag:energy "
    "mjc:flag:eulerdamp mjc:flag:fwdinv mjc:flag:invdiscrete mjc:flag:island mjc:flag:midphase "
    "mjc:flag:*ccd mjc:flag:refsafe mjc:flag:sensor mjc:flag:warmstart physxScene:* "
    "physxArticulation:* physxContactReport:* physxCookedData:* physxTrigger*:* "
    "physxConvex*Collision:* physxTriangleMesh*Collision:* physxSDFMeshCollision:* "
    "physxSphereFillCollision:* physxCollision:contactOffset physxJoint:enableProjection "
    "physxRigidBody:solver* physxRigidBody:*Threshold physxRigidBody:enable* "
    "physxRigidBody:cfmScale physxRigidBody:contactSlopCoefficient "
    "physxRigidBody:maxDepenetrationVelocity physxRigidBody:retainAccelerations "
    "physxMaterial:improvePatchFriction physxMaterial:dampingCombineMode "
    "physxMaterial:compliantContactDamping physxMaterial:compliantContactAccelerationSpring "
    "physxPhysicsDistanceJoint:springStiffness physxPhysicsDistanceJoint:springDamping"
)

# Simulated, or without effect, at these values alone. The first glob that matches decides.
ALLOWED_VALUES: dict[str, tuple[Any, ...]] = {
    "mjc:biasType": ("none", "affine"),
    "mjc:gainType": ("fixed", "affine"),
    "mjc:dynType": ("none", "integrator", "filter", "filterexact"),
    "mjc:coef[234]": (0,),
    "mjc:flag:override": (False,),
    "newton:*:position": (0,),
    "newton:*:velocity": (0,),
    "newton:hydroelasticEnabled": (False,),
    "newton:contactAdhesion": (0, float("-inf")),
    "physxRigidBody:locked*Axis": (0,),
    "physxRigidBody:solveContact": (True,),
    "physxRigidBody:maxContactImpulse": (float("inf"),),
    "physxMaterial:compliantContactStiffness": (0,),
    "physxPhysicsDistanceJoint:springEnabled": (False,),
    "physxSurfaceVelocity:*Velocity": ((0, 0, 0),),
    "physxSurfaceVelocity:*": (False, True),
    "physxDrivePerformanceEnvelope:*:maxActuatorVelocity": (float("inf"),),
    "physxDrivePerformanceEnvelope:*": (0,),
}

# Namespaces whose properties cannot belong to the schema of a vendor that is not known here.
EXPLAINED_PROPERTIES = (
    *NAMESPACES,
    *("physics:", "drive:", "limit:", "state:", "urdf:", "isaac:", "xformOp", "primvars:"),
    *("material:", "semantic", "userProperties:", "collection:", "inputs:", "outputs:", "ui:"),
)
