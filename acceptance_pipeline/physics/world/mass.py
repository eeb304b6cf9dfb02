"""Mass, centre of mass and inertia, with UsdPhysics' precedence.

A body's mass beats its colliders'. A collider's mass beats any density. A collider's density beats
its body's, which beats its material's. OpenUSD's own `ComputeMassProperties` is not used: it
discards small inertias and replaces a negative mass.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.physics.world.attributes import PrimValues, schemas_of, value_of
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.mass_models import mass_model, moments_by
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import authored_rotation

DEFAULT_DENSITY_KG_M3 = 1000.0
_BARE_RADIUS_M = 0.1
_TOTAL_MASS = "mjc:compiler:setTotalMass"
# To UsdPhysics a zero means "work it out", so converters write a stated zero as less than these.
_NO_MASS_KG = 1e-11
_POINT_RADIUS_M = 1e-5


@dataclass(frozen=True, eq=False)
class MassProperties:
    """In world coordinates at the start; the inertia is about the centre.

    `basis` is what the number of kilograms rests on: authored attributes and defaults.
    """

    kg: float
    centre_m: Array
    inertia_kg_m2: Array
    basis: tuple[Assumption, ...] = ()
    has_authored_inertia: bool = False

    @property
    def is_authored(self) -> bool:
        return bool(self.basis) and all(assumption.attribute for assumption in self.basis)

    @property
    def is_massless(self) -> bool:
        return self.kg < _NO_MASS_KG

    @property
    def is_a_point(self) -> bool:
        return bool(np.trace(self.inertia_kg_m2) < self.kg * _POINT_RADIUS_M**2)

    def inertia_about(self, point_m: Array) -> Array:
        arm = self.centre_m - point_m
        shift: Array = self.kg * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        return self.inertia_kg_m2 + shift


def read_mass(
    source: ParsedStage,
    body: Usd.Prim,
    colliders: Sequence[Collider],
    notes: WorldNotes,
    scale: float = 1.0,
) -> MassProperties:
    """`scale` is that of `total_mass_scale`."""
    path = str(body.GetPath())
    stated = _stated(source, body, "mass", notes)
    weighed = [part for part in colliders if _has_weight(source, source.prim(part.path))]
    parts = [_collider_mass(source, body, part, not stated, notes) for part in weighed]
    mass = combined(parts, source.placement(body).origin_m)
    if stated:
        kg, assumption = stated
        if mass.kg > 0:
            inertia = mass.inertia_kg_m2 * kg / mass.kg
        else:
            inertia = 0.4 * kg * _BARE_RADIUS_M**2 * np.eye(3)
            if not authored_paths(body, "physics:diagonalInertia", "newton:inertia"):
                notes.assume(f"{path} has no shape, and gets the inertia of a 100 mm sphere.")
        mass = MassProperties(kg, mass.centre_m, inertia, (assumption,), mass.has_authored_inertia)
    mass = _within_bounds(source, _with_stated_distribution(source, body, mass, notes))
    if scale != 1:
        text = f"Every mass is multiplied by {number(scale, 3)}, to give the scene's total."
        basis = Assumption(text, f"{source.physics_scenes[0].GetPath()}.{_TOTAL_MASS}")
        inertia = mass.inertia_kg_m2 * scale
        mass = replace(mass, kg=mass.kg * scale, inertia_kg_m2=inertia, basis=(basis,))

    notes.assumptions += mass.basis
    attributes = [basis.attribute for basis in mass.basis if basis.attribute]
    notes.value(path, "mass", mass.kg, "kg", attributes, authored=mass.is_authored)
    local = source.placement(body).pose().inverse()
    centre = authored_paths(body, "physics:centerOfMass")
    notes.value(path, "center_of_mass", local.apply(mass.centre_m), "m", centre)
    inertia = local.rotation @ mass.inertia_kg_m2 @ local.rotation.T
    stated_inertia = authored_paths(
        body, "newton:inertia", "physics:diagonalInertia", "physics:principalAxes"
    )
    notes.value(path, "inertia", inertia, "kg·m²", stated_inertia)
    return mass


def total_mass_scale(source: ParsedStage, carried: Mapping[str, Sequence[Collider]]) -> float:
    """A MuJoCo model may scale all its bodies to a total, after every other rule."""
    total_kg = source.option(_TOTAL_MASS, 0.0)
    if not 0 < total_kg < math.inf:
        return 1.0
    unscaled_kg = sum(
        read_mass(source, source.prim(path), colliders, WorldNotes()).kg
        for path, colliders in carried.items()
    )
    return total_kg / unscaled_kg if unscaled_kg else 1.0


def _has_weight(source: ParsedStage, collider: Usd.Prim) -> bool:
    """In a MuJoCo model a mass of 0 is meant, and only some groups of shapes may count."""
    if "MjcCollisionAPI" not in schemas_of(collider):
        return True
    if authored_paths(collider, "physics:mass") and value_of(collider, "physics:mass") == 0:
        return False
    low = source.option("mjc:compiler:inertiaGroupRange:min", 0)
    high = source.option("mjc:compiler:inertiaGroupRange:max", 5)
    return bool(low <= value_of(collider, "mjc:group", 0) <= high)


def _within_bounds(source: ParsedStage, mass: MassProperties) -> MassProperties:
    """A MuJoCo model may set a least mass and inertia for all its bodies."""
    least_kg = source.option("mjc:compiler:boundMass", 0.0)
    least_kg_m2 = source.option("mjc:compiler:boundInertia", 0.0)
    if not (least_kg or least_kg_m2):
        return mass
    moments, axes = np.linalg.eigh(mass.inertia_kg_m2)
    inertia = axes * np.maximum(moments, least_kg_m2) @ axes.T
    if least_kg > mass.kg:
        bound = f"{source.physics_scenes[0].GetPath()}.mjc:compiler:boundMass"
        basis = Assumption(f"No body is lighter than {quantity(least_kg, 'kg')}.", bound)
        mass = replace(mass, kg=least_kg, basis=(basis,))
    return replace(mass, inertia_kg_m2=inertia)


def _stated(
    source: ParsedStage, prim: Usd.Prim, what: str, notes: WorldNotes
) -> tuple[float, Assumption] | None:
    """An authored mass or density in SI. Zero means that it is left to the next rule."""
    is_material = what == "density" and prim.HasAPI(UsdPhysics.MaterialAPI)
    if not (is_material or prim.HasAPI(UsdPhysics.MassAPI)):
        return None
    attribute = prim.GetAttribute(f"physics:{what}")
    value = (attribute.Get() or 0.0) * source.kilograms
    unit = "kg"
    if what == "density":
        value, unit = value / source.meters**3, "kg/m³"
    if value == 0:
        return None
    if not (math.isfinite(value) and value > 0):
        problem = f"has a {what} of {quantity(value, unit)}. Author a positive one."
        notes.refuse("mass_invalid", str(prim.GetPath()), problem)
        return None
    text = f"The {what} of {prim.GetPath()} is {quantity(value, unit)}."
    return value, Assumption(text, str(attribute.GetPath()))


def _collider_mass(
    source: ParsedStage, body: Usd.Prim, collider: Collider, decides: bool, notes: WorldNotes
) -> MassProperties:
    """`decides` is false where the body states its mass, and colliders only distribute it."""
    prim = source.prim(collider.path)
    stated = _stated(source, prim, "mass", notes) if prim != body else None
    if collider.shape is None:
        if decides and not stated:
            problem = "has no usable shape, so its body's mass is unknown. Author a mass."
            notes.refuse("mass_invalid", collider.path, problem)
        volume, centre_m, inertia = 0.0, source.placement(prim).origin_m, np.zeros((3, 3))
    else:
        volume, centre_m, inertia = moments_by(mass_model(prim), collider.shape)
    if stated:
        kg, basis = stated
    else:
        density, basis = _density(source, body, collider, notes)
        kg = density * volume
        if doubt := _doubt(prim, collider) if decides else None:
            notes.untranslated(collider.path, doubt, "physics:density", "newton:massModel")
        if decides:
            attributes = [basis.attribute] if basis.attribute else []
            notes.value(collider.path, "density", density, "kg/m³", attributes)
            if collider.is_open:
                notes.assume(f"{collider.path} is not closed, and is weighed as its hull.")
    mass = MassProperties(kg, centre_m, inertia * (kg / volume if volume else 0.0), (basis,))
    return mass if prim == body else _with_stated_distribution(source, prim, mass, notes)


def _doubt(prim: Usd.Prim, collider: Collider) -> str | None:
    """Why a density does not give this collider's mass."""
    model, mesh = mass_model(prim), collider.shape.authored if collider.shape else None
    # MuJoCo takes a shell's density as per area. Newton takes it over a wall of its own choosing.
    has_wall = value_of(prim, "newton:shellThickness", 0) > 0
    if model == "shell" and (has_wall or not collider.surface.is_mujoco):
        return "is a shell with a density and no mass"
    if model == "exact" and mesh and not mesh.is_closed:
        return "is weighed by the exact volume of a mesh that is not closed"
    return None


def _density(
    source: ParsedStage, body: Usd.Prim, collider: Collider, notes: WorldNotes
) -> tuple[float, Assumption]:
    for path in filter(None, (collider.path, str(body.GetPath()), collider.material)):
        if stated := _stated(source, source.prim(path), "density", notes):
            return stated
    text = f"{body.GetPath()} takes the default density of {number(DEFAULT_DENSITY_KG_M3)} kg/m³."
    return DEFAULT_DENSITY_KG_M3, Assumption(text)


def combined(parts: Sequence[MassProperties], origin_m: Array) -> MassProperties:
    kg = sum(part.kg for part in parts)
    if kg == 0:
        return MassProperties(0.0, origin_m, np.zeros((3, 3)))
    centre_m = np.sum([part.kg * part.centre_m for part in parts], axis=0) / kg
    inertia = np.sum([part.inertia_about(centre_m) for part in parts], axis=0)
    basis = dict.fromkeys(assumption for part in parts for assumption in part.basis)
    is_stated = any(part.has_authored_inertia for part in parts)
    return MassProperties(kg, centre_m, inertia, tuple(basis), is_stated)


def _with_stated_distribution(
    source: ParsedStage, prim: Usd.Prim, mass: MassProperties, notes: WorldNotes
) -> MassProperties:
    """The centre, the moments and their axes each replace the computed one by itself."""
    if not prim.HasAPI(UsdPhysics.MassAPI) or not source.placement(prim).is_usable:
        return mass
    stated, placement = UsdPhysics.MassAPI(prim), source.placement(prim)
    centre = np.array(stated.GetCenterOfMassAttr().Get(), dtype=float)
    if np.isfinite(centre).all():
        centre_m = placement.apply(centre)
        mass = replace(mass, centre_m=centre_m, inertia_kg_m2=mass.inertia_about(centre_m))
    elif not np.isneginf(centre).all():
        notes.refuse("inertia_invalid", str(prim.GetPath()), "has a non-finite centerOfMass.")

    frame = placement.pose().rotation
    local = frame.T @ mass.inertia_kg_m2 @ frame
    name, tensor = (
        "diagonalInertia",
        np.diag(np.array(stated.GetDiagonalInertiaAttr().Get(), float)),
    )
    axes = authored_rotation(stated.GetPrincipalAxesAttr().Get())
    entries = PrimValues(prim, WorldNotes(obstacles=notes.obstacles))
    xx, yy, zz, xy, xz, yz = entries.numbers("", "newton:inertia", (0.0,) * 6)
    if xx or yy or zz:
        name, axes = "newton:inertia", None
        tensor = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    if tensor.any():
        moments = np.linalg.eigvalsh(tensor) if name == "newton:inertia" else tensor.diagonal()
        mass = replace(mass, has_authored_inertia=True)
        if moments.min() > 0 and 2 * moments.max() <= moments.sum() * (1 + 1e-4) < np.inf:
            local = tensor * source.kilograms * source.meters**2
        else:
            shown = ", ".join(map(number, moments))
            problem = (
                f"has a {name} of ({shown}), which no solid can have. Make each of its principal "
                "moments positive, and no larger than the other two together."
            )
            notes.refuse("inertia_invalid", str(prim.GetPath()), problem)
    if axes is not None:
        frame = frame @ axes
    return replace(mass, inertia_kg_m2=frame @ local @ frame.T)
