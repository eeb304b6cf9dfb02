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
        "Every rigid body and joint meets the listed requirements, as delivered.",
        "How it behaves when simulated, that the values are the real object's, or that a "
        "collider follows the visible shape within its bounds.",
    ),
)

_PROVENANCE = _check(
    "parameters",
    parameters.Provenance,
    "provenance:parameters",
    "The listed attributes hold the owner's values, each on the stated basis.",
    "That the values are true of the real object, or anything about attributes not listed.",
    Stage.RULES,
)

MODEL = Pack("physics.model", ("1.0.0",), _MODEL)
PROVENANCE = Pack("physics.provenance", ("1.0.0",), (_PROVENANCE,))
