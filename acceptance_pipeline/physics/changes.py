"""How the physics of two readbacks differ. Only retuning a controller is a repair."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.physics.readback import Fact, Readback, ReadbackValue, Structure

_OWNERS = "environment"
_DRIVE_TUNING = ("drive_stiffness", "drive_damping", "drive_target", "drive_target_velocity")
_SERVO_TUNING = ("actuator_gain", "actuator_bias")
# Transforms decide these too, so no row for one attribute can vouch for them.
_GEOMETRIC = ("_size", "joint_axis")
# Values are authored in single precision.
_SAME_SHARE = 1e-6
_SAME_WITHIN = {"m": 1e-6, "rad": 1e-6, "": 1e-9}
_MOST_ROUNDING_M = 1e-5
_MOST_NUMBERS_SHOWN = 9


@dataclass(frozen=True)
class Change:
    """`attributes` are those whose provenance rows, all together, would approve it.

    There are none if only a waiver can.
    """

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
    came_or_went = {change.prim for change in changes}
    others = (*_value_changes(before, after), *_structure_changes(before, after))
    return changes + [change for change in others if change.prim not in came_or_went]


def _value_changes(before: Readback, after: Readback) -> Iterator[Change]:
    earlier, later = _by_identity(before), _by_identity(after)
    has_owners_gravity = any(value.quantity == "owner_gravity" for value in after.values)
    for identity in {**later, **earlier}:
        prim, quantity = identity
        was, now = earlier.get(identity), later.get(identity)
        if was and now:
            is_same = was.unit == now.unit and _same(
                _comparable(was, earlier), _comparable(now, later), now.unit
            )
        else:
            # A density drops out when a mass is authored, and that mass is compared.
            is_replaced = quantity == "density" or (quantity == "gravity" and has_owners_gravity)
            is_same = is_replaced or _is_silent(was or later[identity])
        if is_same:
            continue
        yield Change(
            prim=(now or earlier[identity]).prim,
            what=quantity.replace("_", " "),
            before=_spoken(was),
            after=_spoken(now),
            needs_approval=not _is_tuning(prim, quantity, earlier, later),
            attributes=_approving(was, now, before, after) if now else (),
        )


_Values = dict[tuple[str, str], ReadbackValue]


def _by_identity(readback: Readback) -> _Values:
    # There is one gravity, whatever its PhysicsScene is called.
    return {
        ("" if value.quantity == "gravity" else value.prim, value.quantity): value
        for value in readback.values
        if value.prim != _OWNERS
    }


def _is_silent(value: ReadbackValue) -> bool:
    """A value that only one of the two lists, and that does nothing. Releases add such values."""
    if value.quantity in ("gravity", "mass", "drive_max_effort"):
        return False
    return not value.authored or not any(_components(value))


def _comparable(value: ReadbackValue, values: _Values) -> tuple[float, ...]:
    """An inertia that is worked out follows the mass, whose change is listed by itself."""
    numbers = _components(value)
    if value.quantity == "inertia" and not value.authored:
        kg = sum(_components(values.get((value.prim, "mass"))))
        return tuple(each / kg for each in numbers) if kg else numbers
    if value.quantity == "orientation":
        # A quaternion and its negative are one turn.
        return tuple(first * second for first in numbers for second in numbers)
    return numbers


def _is_tuning(prim: str, quantity: str, earlier: _Values, later: _Values) -> bool:
    """The gains and targets of a controller that was there. A drive that only damps is a brake."""

    def of(values: _Values, name: str) -> tuple[float, ...]:
        return _components(values.get((prim, name)))

    if quantity in _DRIVE_TUNING:
        pulls = any((*of(later, "drive_stiffness"), *of(later, "drive_target_velocity")))
        return (prim, quantity) in earlier and (pulls or quantity != "drive_damping")
    if quantity in _SERVO_TUNING:
        # The gain of a plain motor is its strength. Only a servo is pulled back by its position.
        return all(sum(of(values, "actuator_bias")[1:3]) < 0 for values in (earlier, later))
    return False


def _approving(
    was: ReadbackValue | None, now: ReadbackValue, before: Readback, after: Readback
) -> tuple[str, ...]:
    """A row approves its own value, and not the lending of that value to another prim."""
    # The owner's rows are in stage units, so they vouch for no change that other units make.
    units = [(each.meters_per_unit, each.kilograms_per_unit) for each in (before, after)]
    if not now.authored or units[0] != units[1] or now.quantity.endswith(_GEOMETRIC):
        return ()
    decided = was.attributes if was else ()
    for path in set(now.attributes).difference(decided):
        prim = path.partition(".")[0]
        is_a_part = now.quantity == "mass" and prim in after.colliders
        is_its_own = prim == now.prim or is_a_part
        is_new = not decided and not any(path in value.attributes for value in before.values)
        if not (is_its_own or is_new):
            return ()
    return now.attributes


def _structure_changes(before: Readback, after: Readback) -> Iterator[Change]:
    if before.structure is not None and after.structure is not None:
        yield from _fact_changes(before.structure, after.structure)
    elif before.layout is not None and after.layout is not None:
        yield from _fact_changes(before.layout, after.layout)
        for prim, facts in (after.structure or {}).items():
            if "animation" in facts:
                yield Change(prim, "animation", "unrecorded", "recorded", True)
    else:
        yield Change("the scene", "geometry", "unrecorded", "recorded", True)


def _fact_changes(before: Structure, after: Structure) -> Iterator[Change]:
    for prim in {**after, **before}:
        old, new = before.get(prim, {}), after.get(prim, {})
        for name in {**new, **old}:
            was, now = old.get(name), new.get(name)
            unit = "m" if name.endswith(("_m", "pos", "animation")) else ""
            is_near = isinstance(was, tuple) and isinstance(now, tuple) and _same(was, now, unit)
            if was != now and not is_near:
                what = name.removesuffix("_m").replace("_", " ")
                yield Change(prim, what, _said(was, unit), _said(now, unit), True)


def _components(value: ReadbackValue | None) -> tuple[float, ...]:
    if value is None or value.value is None:
        return ()
    return value.value if isinstance(value.value, tuple) else (value.value,)


def _same(old: tuple[float, ...], new: tuple[float, ...], unit: str) -> bool:
    """To float32's precision, so that a change of units is no change."""
    allowed = _SAME_SHARE * math.hypot(*old)
    if unit == "m":
        # Far from the origin, a millionth of a position is no rounding.
        allowed = min(allowed, _MOST_ROUNDING_M)
    return len(old) == len(new) and math.dist(old, new) <= allowed + _SAME_WITHIN.get(unit, 0)


def _spoken(value: ReadbackValue | None) -> str:
    return _said(_components(value), value.unit if value else "")


def _said(fact: Fact | None, unit: str) -> str:
    if not fact:
        return "unstated"
    if isinstance(fact, str):
        return f"{fact:.200}"
    text = ", ".join(number(round(each, 12)) for each in fact[:_MOST_NUMBERS_SHOWN])
    text += ", …" if len(fact) > _MOST_NUMBERS_SHOWN else ""
    return f"{text if len(fact) == 1 else f'({text})'} {unit}".strip()
