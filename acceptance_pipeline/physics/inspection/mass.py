"""What the rigid bodies weigh."""

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import counted, quantity
from acceptance_pipeline.physics.inspection.parameters import TotalMass
from acceptance_pipeline.physics.world.world import world_of

_MOST_BODIES_LISTED = 200
# Masses are authored in single precision.
_ROUNDING = 1e-7


def mass(context: CheckContext, parameters: TotalMass) -> Outcome:
    world = world_of(context)
    world.require_bodies()
    world.require_none_of("mass_invalid", "body_invalid")
    for obstacle in world.obstacles:
        if {"physics:mass", "physics:density", "PointInstancer"} & set(obstacle.names):
            raise MissingEvidenceError("mass_invalid", f"{obstacle.prim} {obstacle.problem}")
    by_density = {value.prim for value in world.values if value.quantity == "density"}
    for collider in world.colliders:
        if collider.path in by_density and collider.is_open:
            reason = (
                f"{collider.path} is not a closed, consistently wound mesh, so it has no volume."
            )
            raise MissingEvidenceError("mass_invalid", f"{reason} Author a mass.")
    masses_kg = {path: body.mass.kg for path, body in world.bodies.items()}
    total_kg = sum(masses_kg.values())
    if total_kg == 0:
        reason = f"{next(iter(masses_kg))} has no mass, and no collider to give it one."
        raise MissingEvidenceError("mass_invalid", reason)
    tolerance_kg = parameters.tolerance_kg
    bodies = counted(len(masses_kg), "rigid body", "rigid bodies")
    return judged(
        abs(total_kg - parameters.total_kg) <= tolerance_kg + _ROUNDING * total_kg,
        "mass_off",
        f"The mass of {next(iter(masses_kg)) if len(masses_kg) == 1 else bodies} is "
        f"{quantity(total_kg, 'kg', 7)}; it must be {quantity(parameters.total_kg, 'kg', 7)} "
        f"± {quantity(tolerance_kg, 'kg')}.",
        subjects=len(masses_kg),
        measure=Measure(total_kg, parameters.total_kg, "kg", "equals", tolerance_kg),
        observations={"masses_kg": dict(list(masses_kg.items())[:_MOST_BODIES_LISTED])},
        assumptions=tuple(basis for body in world.bodies.values() for basis in body.mass.basis),
    )
