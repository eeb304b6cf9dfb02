"""What holds between two colliders: UsdPhysics' mean friction, or the rule that they name."""

import math
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.world.attributes import Softness
from acceptance_pipeline.physics.world.contact_surfaces import COMBINE_MODES, ContactSurface

# A friction mode for our own apparatus, which nothing that is delivered can overrule.
ALWAYS_MEAN = "always mean"
# A bounce lasts π over this many steps.
_BOUNCE_RAD_PER_STEP = 0.15
_BOUNCE_SOLIMP = (0.95, 0.95, 0.001, 0.5, 2.0)


@dataclass(frozen=True)
class ContactSide:
    """A collider's surface, with the one friction that this run gives it."""

    friction: float
    surface: ContactSurface


@dataclass(frozen=True)
class ContactLaw:
    """`frictions` resist sliding, twisting and rolling."""

    frictions: tuple[float, ...]
    dimensions: int
    softness: Softness
    restitution: float = 0.0

    @property
    def condim(self) -> int:
        return self.dimensions if self.frictions[0] > 0 else 1


def contact_softness(plan: RunPlan, own: Softness | None = None) -> Softness:
    """Contacts are hard in a sweep, or a strong servo would push a drawer through its stop."""
    solver = plan.settings.solver
    is_hard = plan.command or plan.is_refined or plan.rig.apparatus.has_hard_contacts
    usual = plan.hard if is_hard else own or Softness()
    solimp = solver.solimp or usual.solimp
    return Softness(solver.solref or usual.solref, (*solimp, *Softness.solimp[len(solimp) :]))


def law_between(first: ContactSide, second: ContactSide, plan: RunPlan) -> ContactLaw:
    one, other = first.surface, second.surface
    weights = one.softness_weight + other.softness_weight
    share = one.softness_weight / weights if weights else 0.5
    law = mujocos_mix(_own_law(first, plan), _own_law(second, plan), one, other, share)
    sliding, twisting, rolling = law.frictions
    dimensions = law.dimensions
    if ALWAYS_MEAN in (one.friction_mode, other.friction_mode):
        sliding, dimensions = (first.friction + second.friction) / 2, max(dimensions, 3)
    elif one.priority == other.priority and not (one.is_mujoco and other.is_mujoco):
        sliding = _combined(first.friction, second.friction, one.friction_mode, other.friction_mode)
    if patch_m := max(one.patch_radius_m, other.patch_radius_m):
        twisting, dimensions = sliding * patch_m, max(dimensions, 4)
    restitution = 0.0
    if plan.approximates and not ignores_restitution(plan):
        modes = (one.restitution_mode, other.restitution_mode)
        restitution = _combined(one.restitution, other.restitution, *modes)
    return ContactLaw((sliding, twisting, rolling), dimensions, law.softness, restitution)


def ignores_restitution(plan: RunPlan) -> bool:
    return plan.ignores("physics:restitution", "PhysicsMaterialAPI", "restitution")


def mujocos_mix(
    first: ContactLaw,
    second: ContactLaw,
    one: ContactSurface,
    other: ContactSurface,
    share: float = 0.5,
) -> ContactLaw:
    """What MuJoCo makes of two geoms by itself. `share` is the first one's of the softness."""
    if one.priority != other.priority:
        return replace(first if one.priority > other.priority else second, restitution=0.0)

    def mixed(ones: tuple[float, ...], others: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(b + share * (a - b) for a, b in zip(ones, others, strict=True))

    solrefs = (first.softness.solref, second.softness.solref)
    is_direct = min(solrefs[0][0], solrefs[1][0]) <= 0
    softness = Softness(
        tuple(map(min, *solrefs)) if is_direct else mixed(*solrefs),
        mixed(first.softness.solimp, second.softness.solimp),
    )
    frictions = tuple(map(max, first.frictions, second.frictions))
    return ContactLaw(frictions, max(first.dimensions, second.dimensions), softness)


def bouncing(restitution: float, timestep_s: float) -> Softness:
    """A spring and a damper that cannot pull, and that part at this share of the meeting speed."""
    ratios = np.linspace(0.999, 0, 200)
    swings = np.sqrt(1 - ratios**2)
    phases = math.pi - np.arctan2(2 * ratios * swings, 1 - 2 * ratios**2)
    ratio = float(np.interp(restitution, np.exp(-ratios / swings * phases), ratios))
    rate = _BOUNCE_RAD_PER_STEP / timestep_s
    return Softness((-(rate**2), -2 * ratio * rate), _BOUNCE_SOLIMP)


def _own_law(side: ContactSide, plan: RunPlan) -> ContactLaw:
    surface = side.surface
    frictions = (side.friction, surface.twist_friction_m, surface.roll_friction_m)
    return ContactLaw(frictions, surface.dimensions, contact_softness(plan, surface.softness))


def _combined(first: float, second: float, *modes: str) -> float:
    by_mode = ((first + second) / 2, min(first, second), first * second, max(first, second))
    return by_mode[max(map(COMBINE_MODES.index, modes))]
