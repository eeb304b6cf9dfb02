"""From the faults that an inspection finds to its outcome."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from acceptance_pipeline.contract.fault import Authored, Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.physics.world.notes import Obstacle
from acceptance_pipeline.physics.world.world import World


@dataclass(frozen=True)
class Flaw:
    """A fault with its code. One that is only a doubt makes the check UNKNOWN, and not FAIL."""

    code: str
    fault: Fault
    measure: Measure | None = None
    is_doubt: bool = False


def flaw(code: str, subject: str, finding: str, fix: str, **fields: Any) -> Flaw:
    return Flaw(code, Fault(subject, finding, fix, **fields))


def measured_flaw(code: str, measure: Measure, finding: str, fix: str, **fields: Any) -> Flaw:
    fields = {"observed": measure.observed, "limit": measure.limit, "unit": measure.unit, **fields}
    return Flaw(code, Fault(measure.subject or "/", finding, fix, **fields), measure)


def doubt(code: str, subject: str, finding: str, fix: str) -> Flaw:
    return Flaw(code, Fault(subject, finding, fix), is_doubt=True)


def obstacle_flaw(obstacle: Obstacle) -> Flaw:
    """An obstacle says what to do in its second sentence, if it has one."""
    problem, _, advice = obstacle.problem.partition(". ")
    finding = f"{obstacle.prim} {problem.rstrip('.')}."
    return flaw(
        obstacle.code, obstacle.prim, finding, advice or f"Correct that on {obstacle.prim}."
    )


def unread_doubt(obstacle: Obstacle) -> Flaw:
    what = obstacle.problem.partition(", which")[0].partition(". ")[0].rstrip(".")
    finding = f"{obstacle.prim} {what}, which is not assessed."
    fix = f"Give {obstacle.prim} in a form that is translated, or remove it."
    return doubt(obstacle.code, obstacle.prim, finding, fix)


def partly_drawn(path: str) -> Flaw:
    finding = f"Some of what {path} draws was not read, and the answer may depend on it."
    return doubt("geometry_unread", path, finding, "Send all of its meshes as OBJ or STL.")


def where_authored(world: World, prim: str, *names: str) -> Authored | None:
    """Of the first of these attributes that has a value."""
    found = world.source.prim(prim.partition(":")[0])
    attributes = (found.GetAttribute(name) for name in names)
    authored = next((each for each in attributes if each and each.HasAuthoredValue()), None)
    return world.source.scene.authored(authored)


def worst_first(flaws: Iterable[Flaw]) -> list[Flaw]:
    """By how far they pass their limits. Those with no measure come after."""
    return sorted(flaws, key=lambda found: -found.measure.excess if found.measure else 0.0)


def outcome_of(flaws: Sequence[Flaw], otherwise: str, **fields: Any) -> Outcome:
    """The first flaw decides, unless it is only a doubt. `otherwise` is the reason for a pass."""
    if not flaws:
        return passed(otherwise, **fields)
    flaws = sorted(flaws, key=lambda found: found.is_doubt)
    first = flaws[0]
    others = sum(found.is_doubt == first.is_doubt for found in flaws) - 1
    reason = f"{first.fault.finding} {first.fault.fix}" if first.is_doubt else first.fault.finding
    if others:
        reason += f" There {'is' if others == 1 else 'are'} {counted(others, 'more fault')}."
    faults = first_faults(found.fault for found in flaws)
    prims = (fault.subject.partition(":")[0] for fault in faults if fault.subject != "/")
    outcome = (unknown if first.is_doubt else failed)(first.code, reason, **fields)
    measure = None if first.is_doubt else first.measure or outcome.measure
    return replace(outcome, measure=measure, faults=faults, prims=tuple(dict.fromkeys(prims)))
