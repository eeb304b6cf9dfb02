"""How the physics of two readbacks differ."""

import math
from dataclasses import dataclass

from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.physics.readback import Readback, ReadbackValue

# What describes the world rather than the design. A changed drive gain, by contrast, is a repair.
_WORLD_QUANTITIES = (
    "static_friction",
    "dynamic_friction",
    "joint_friction",
    "restitution",
    "mass",
    "density",
    "gravity",
)


@dataclass(frozen=True)
class Change:
    """`attributes` are the authored ones that now decide it, for which an owner could vouch."""

    prim: str
    what: str
    before: str
    after: str
    needs_approval: bool
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"the {self.what} of {self.prim} went from {self.before} to {self.after}"


def changes_between(before: Readback, after: Readback) -> list[Change]:
    changes = []
    for what, old, new in (
        ("collider", set(before.colliders), set(after.colliders)),
        ("joint", set(before.joints), set(after.joints)),
    ):
        changes += [Change(prim, what, "absent", "present", True) for prim in sorted(new - old)]
        changes += [Change(prim, what, "present", "absent", True) for prim in sorted(old - new)]
    added = {change.prim for change in changes}
    earlier = {_identity(value): value for value in before.values}
    # The owner's rows are in stage units, so they vouch for no change that other units make.
    same_units = (before.meters_per_unit, before.kilograms_per_unit) == (
        after.meters_per_unit,
        after.kilograms_per_unit,
    )
    for value in after.values:
        was = earlier.get(_identity(value))
        if (was is None and value.prim in added) or _same(was, value):
            continue
        changes.append(
            Change(
                prim=value.prim,
                what=value.quantity.replace("_", " "),
                before=_spoken(was),
                after=_spoken(value),
                needs_approval=value.quantity in _WORLD_QUANTITIES,
                attributes=value.attributes if value.authored and same_units else (),
            )
        )
    later = set(map(_identity, after.values))
    for identity, was in earlier.items():
        # A density drops out when a mass is authored, and that mass is compared.
        is_gone = identity not in later and was.prim not in added and was.quantity != "density"
        if is_gone and was.quantity in _WORLD_QUANTITIES and any(_components(was)):
            what = was.quantity.replace("_", " ")
            changes.append(Change(was.prim, what, _spoken(was), "unstated", True))
    return changes


def _identity(value: ReadbackValue) -> tuple[str, str]:
    # There is one gravity, whatever its PhysicsScene is called.
    return "" if value.quantity == "gravity" else value.prim, value.quantity


def _components(value: ReadbackValue | None) -> tuple[float, ...]:
    if value is None or value.value is None:
        return ()
    return value.value if isinstance(value.value, tuple) else (value.value,)


def _same(before: ReadbackValue | None, after: ReadbackValue) -> bool:
    """To float32's precision, so that a change of units is no change."""
    old, new = _components(before), _components(after)
    return len(old) == len(new) and math.dist(old, new) <= 1e-6 * math.hypot(*old)


def _spoken(value: ReadbackValue | None) -> str:
    components = _components(value)
    if value is None or not components:
        return "unstated"
    text = ", ".join(map(number, components))
    return f"{text if len(components) == 1 else f'({text})'} {value.unit}".strip()
