"""The declarations of the packs `physics.model` and `physics.provenance`."""

from acceptance_pipeline.contract.declaration import Aspect, Check, Pack, Stage
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.physics.inspection import parameters


def _check(
    name: str,
    model: type[Parameters],
    run: str,
    proves: str,
    does_not_prove: str,
    stage: Stage = Stage.SIMULATION,
) -> Check:
    function = f"acceptance_pipeline.physics.inspection.{run}"
    return Check(name, stage, model, proves, does_not_prove, function, reads=(Aspect.PHYSICS,))


_MODEL = (
    _check(
        "mass",
        parameters.TotalMass,
        "mass:mass",
        "The enabled rigid bodies weigh the required total, by UsdPhysics' rules of precedence.",
        "It does not show that the real object weighs this, or that the mass is well distributed.",
    ),
    _check(
        "sanity",
        parameters.Sanity,
        "sanity:sanity",
        "Every rigid body and joint meets the listed requirements, as delivered. Bodies that are "
        "welded together count as one.",
        "It does not show how it behaves when simulated, that the values are the real object's, "
        "or that a collider follows the visible shape within its bounds.",
    ),
    _check(
        "inertia",
        parameters.Inertia,
        "inertia:inertia",
        "Each centre of mass lies within the hull of its body's geometry, and each authored "
        "inertia is possible for that size and within the ratio of a uniform solid's.",
        "It does not show that the mass or the inertia is the real object's.",
    ),
    _check(
        "colliders",
        parameters.Colliders,
        "colliders:colliders",
        "As delivered, the colliders overlap, and differ from what is drawn, by no more than the "
        "limits that are given.",
        "It does not show that they stay clear in other poses, or that another engine cooks a "
        "mesh into the same shape.",
    ),
    _check(
        "drives",
        parameters.Drives,
        "drives:drives",
        "Each joint that moves is driven, or coupled to one that is, with a finite effort limit.",
        "It does not show that the motors are strong enough, or that their gains are good.",
    ),
    _check(
        "matches_source",
        parameters.MatchesSource,
        "source:matches_source",
        "Links and joints pair by name with the source's, and agree in mass, centre, inertia, "
        "type, axis, range, effort and colliders, at rest and bent.",
        "It does not show that the source is right, or that friction, damping, gains, mimic "
        "joints, collision filters, the mounting of the base or what is drawn agree.",
    ),
)

_PROVENANCE = _check(
    "parameters",
    parameters.Provenance,
    "provenance:parameters",
    "The listed attributes hold the owner's values, each on the stated basis.",
    "It does not show that the values are true of the real object, or anything about attributes "
    "that are not listed.",
    Stage.RULES,
)

MODEL = Pack("physics.model", ("1.0.0",), _MODEL)
PROVENANCE = Pack("physics.provenance", ("1.0.0",), (_PROVENANCE,))
