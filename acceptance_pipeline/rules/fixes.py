"""What a producer should do about a rule's finding. The libraries say only what is wrong."""

_BY_CODE = {
    "rule_crashed": "Repair the other faults of {}, which may have stopped the rule, and resend.",
    "limit_exceeded": "Make {} smaller, or ask the owner to raise the limit that is named.",
    "clock_absent": "Author timeCodesPerSecond, startTimeCode and endTimeCode in the root layer.",
    "clock_invalid": "Author a positive timeCodesPerSecond in every layer.",
    "lfs_pointer": "Run `git lfs pull`, and send the real {}.",
    "image_damaged": "Export {} again, and check that it opens before sending it.",
    "image_unsupported": "Send {} as a PNG or JPEG of one frame.",
    "transform_not_finite": "Replace the NaN or infinity in the transform of {} or of a parent.",
    "op_absent": "Author the missing op on {}, or take it out of xformOpOrder.",
    "network_untraceable": "Connect {} to an output that exists, with no loop.",
    "shader_unidentified": "Author info:id, or a subIdentifier, on the surface shader of {}.",
}
# By a rule's name in either library, less its namespace.
_BY_RULE = {
    "CompositionErrorTest": "Repair the reference, payload or sublayer that the finding names.",
    "DefaultPrimChecker": "Set defaultPrim in {} to its top prim.",
    "StageMetadataChecker": "Author defaultPrim, upAxis and metersPerUnit in {}.",
    "EncapsulationChecker": "Move {} out of the shape that holds it, to beneath an Xform.",
    "SubsetParentIsImageable": "Move {} directly beneath the mesh whose faces it lists.",
    "SubsetFamilies": "Make the subsets of {} list faces that exist, each face once.",
    "MaterialBindingRelationships": "Author {} as a relationship, not as an attribute.",
    "MaterialBindingApiAppliedValidator": "Apply MaterialBindingAPI to {}.",
    "MaterialBindingCollectionValidator": "Give {} one collection and one material, which exist.",
    "SubsetMaterialBindFamilyName": 'Set familyName to "materialBind" on {}.',
    "SubsetsMaterialBindFamily": 'Set the materialBind family type of {} to "nonOverlapping".',
    "EncapsulationRulesValidator": "Move {} directly beneath its Material or NodeGraph.",
    "MissingReferenceValidator": "Deliver the file that is named, and refer to it with ./ or ../.",
    "NormalMapTextureValidator": (
        'On the normal map of {}, set sourceColorSpace to "raw", scale to (2, 2, 2, 1) and bias '
        "to (-1, -1, -1, 0)."
    ),
    "SkelBindingApiAppliedValidator": "Apply SkelBindingAPI to {}.",
    "SkelBindingApiValidator": "Put {} beneath a SkelRoot, without which it is not skinned.",
    "UsdzPackageValidator": "Pack {} again with usdzip, which stores and aligns each file.",
    "RootPackageValidator": "Pack {} again with usdzip, which stores and aligns each file.",
    "FileExtensionValidator": "Convert the file that is named to a kind that USDZ allows.",
    "PackageEncapsulationValidator": "Pack every file that {} refers to inside it.",
    "RigidBodyChecker": (
        "Correct what the finding names on {}. A rigid body is a transformable prim that is not "
        "instanced, with an even scale and no negative mass."
    ),
    "ColliderChecker": "Give the collider {} an even scale, or make it a mesh.",
    "PhysicsJointChecker": "Point body0 and body1 of {} at prims that exist.",
    "ArticulationChecker": "Keep one articulation root for {}, and not on a static body.",
    "MassChecker": "Give {} a positive mass, density and inertia.",
    "ValidateTopologyChecker": "Give {} faces whose counts, indices and points agree.",
    "ExtentsChecker": "Compute and author the extent of {}.",
    "NormalsValidChecker": "Recalculate the normals of {}: one of unit length for each element.",
    "NormalsExistChecker": "Export normals for {}, or make it a subdivision surface without any.",
    "NormalsWindingsChecker": "Recalculate the normals of {}, so that they agree with its winding.",
    "ZeroAreaFaceChecker": "Dissolve the faces of {} that have no area.",
    "UsdDanglingMaterialBinding": "Bind {} to a material that exists, or remove the binding.",
}


def fix_for(rule: str, code: str, subject: str) -> str:
    name = rule.rpartition(":")[2]
    fix = _BY_CODE.get(code) or _BY_RULE.get(name) or f"Change {{}} as {name} asks."
    return fix.format(subject)
