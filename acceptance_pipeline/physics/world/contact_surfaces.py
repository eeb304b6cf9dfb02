"""How a collider touches others, beyond its two frictions."""

import math
from dataclasses import dataclass, replace

from pxr import Usd

from acceptance_pipeline.physics.world.attributes import PrimValues, Softness, schemas_of, value_of
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage

# Where two materials differ, PhysX takes the later of these.
COMBINE_MODES = ("average", "min", "multiply", "max")
# MuJoCo's defaults.
_TWIST_M, _ROLL_M = 0.005, 0.0001


@dataclass(frozen=True)
class ContactSurface:
    """`is_mujoco` marks a collider from a MuJoCo model, two of which meet by MuJoCo's rules.

    `softness` is None where the scene is silent. The two further frictions are lengths.
    """

    is_mujoco: bool = False
    dimensions: int = 3
    priority: int = 0
    softness: Softness | None = None
    softness_weight: float = 1.0
    margin_m: float = 0.0
    twist_friction_m: float = 0.0
    roll_friction_m: float = 0.0
    patch_radius_m: float = 0.0
    restitution: float = 0.0
    friction_mode: str = "average"
    restitution_mode: str = "average"


def read_surface(
    source: ParsedStage, collider: PrimValues, material: Usd.Prim | None
) -> ContactSurface:
    meters, path = source.meters, collider.owner
    is_mujoco = "MjcCollisionAPI" in schemas_of(collider.prim)
    margins = {"newton:contactMargin": meters, "mjc:margin": 1}
    margin_m = collider.amount("contact_margin", "m", margins)
    if not margin_m and value_of(collider.prim, "physxCollision:restOffset", 0) > -math.inf:
        margin_m = collider.number("rest_offset", "physxCollision:restOffset", scale=meters)
    patches = ("physxCollision:torsionalPatchRadius", "physxCollision:minTorsionalPatchRadius")
    has_softness = is_mujoco or collider.first({"mjc:solref": 1, "mjc:solimp": 1})
    surface = ContactSurface(
        is_mujoco=is_mujoco,
        dimensions=int(collider.number("contact_dimensions", "mjc:condim", 3)),
        priority=int(collider.number("contact_priority", "mjc:priority")),
        softness=collider.softness("contact") if has_softness else None,
        softness_weight=collider.amount("contact_solmix", "", {"mjc:solmix": 1}, 1.0),
        margin_m=margin_m,
        twist_friction_m=_TWIST_M if is_mujoco else 0.0,
        roll_friction_m=_ROLL_M if is_mujoco else 0.0,
        patch_radius_m=max(
            collider.amount(f"patch_radius_{index}", "m", {name: meters})
            for index, name in enumerate(patches)
        ),
    )
    if surface.dimensions not in (1, 3, 4, 6):
        collider.notes.refuse("value_invalid", path, f"has mjc:condim = {surface.dimensions}.")
    bound = PrimValues(material, collider.notes, path) if material else None
    if bound is None or not bound.first({"physics:restitution": 1}):
        collider.notes.value(path, "restitution", 0.0, "")
    return _with_material(surface, bound, meters) if bound else surface


def _with_material(surface: ContactSurface, material: PrimValues, meters: float) -> ContactSurface:
    twist = {"newton:torsionalFriction": meters, "mjc:torsionalfriction": 1}
    roll = {"newton:rollingFriction": meters, "mjc:rollingfriction": 1}
    return replace(
        surface,
        softness=surface.softness or _newton_softness(material),
        twist_friction_m=material.amount("twist_friction", "m", twist, surface.twist_friction_m),
        roll_friction_m=material.amount("roll_friction", "m", roll, surface.roll_friction_m),
        restitution=material.amount("restitution", "", {"physics:restitution": 1}),
        friction_mode=_mode(material, "friction"),
        restitution_mode=_mode(material, "restitution"),
    )


def _newton_softness(material: PrimValues) -> Softness | None:
    """As MuJoCo's converter relates the two: stiffness = 1/(τζ)² and damping = 2/τ."""
    stiffness = material.amount("contact_stiffness", "", {"newton:contactStiffness": 1})
    damping = material.amount("contact_damping", "", {"newton:contactDamping": 1})
    if not (stiffness and damping):
        return None
    return Softness(solref=(2 / damping, damping / (2 * math.sqrt(stiffness))))


def _mode(material: PrimValues, of: str) -> str:
    name = f"physxMaterial:{of}CombineMode"
    mode: str = value_of(material.prim, name, "average")
    if mode in COMBINE_MODES:
        return mode
    material.notes.refuse("value_invalid", str(material.prim.GetPath()), f"has {name} = {mode}.")
    return "average"
