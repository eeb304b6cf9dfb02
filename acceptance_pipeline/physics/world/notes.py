"""What reading a scene notes on the way: values, assumptions, and obstacles to simulating it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from pxr import Usd

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.physics.readback import ReadbackValue

UNTRANSLATED = "physics_untranslated"


@dataclass(frozen=True)
class Obstacle:
    """`names` are the schemas and attributes by which a contract may choose to ignore it."""

    code: str
    prim: str
    problem: str
    names: tuple[str, ...] = ()

    def is_ignored(self, globs: Sequence[str]) -> bool:
        return any(matches(name, globs) for name in self.names)

    def fault(self) -> Fault:
        """A problem's second sentence, if it has one, says what to do."""
        finding, _, fix = self.problem.removesuffix(".").partition(". ")
        if self.names:
            fix = f"Remove it, or list {self.names[0]} in the contract's ignore_schemas"
        return Fault(self.prim, f"{self.prim} {finding}.", f"{fix or 'Correct it in the scene'}.")

    def error(self) -> MissingEvidenceError:
        fault = self.fault()
        return MissingEvidenceError(self.code, f"{fault.finding} {fault.fix}", [fault])


def undecidable(code: str, subject: str, finding: str, fix: str) -> MissingEvidenceError:
    return MissingEvidenceError(code, f"{finding} {fix}", [Fault(subject, finding, fix)])


@dataclass
class WorldNotes:
    """Only ever appended to. An obstacle is not raised: weighing a scene survives most of them."""

    values: list[ReadbackValue] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)

    def value(
        self,
        prim: str,
        quantity: str,
        value: ArrayLike | None,
        unit: str,
        attributes: Iterable[str] = (),
        authored: bool | None = None,
    ) -> None:
        self.values.append(readback_value(prim, quantity, value, unit, attributes, authored))

    def assume(self, text: str, attribute: str | None = None) -> None:
        self.assumptions.append(Assumption(text, attribute))

    def refuse(self, code: str, prim: str, problem: str) -> None:
        self.obstacles.append(Obstacle(code, prim, problem))

    def untranslated(self, prim: str, what: str, *names: str) -> None:
        problem = f"{what}, which could change the motion and is not simulated."
        self.obstacles.append(Obstacle(UNTRANSLATED, prim, problem, names))


def readback_value(
    prim: str,
    quantity: str,
    value: ArrayLike | None,
    unit: str,
    attributes: Iterable[str] = (),
    authored: bool | None = None,
) -> ReadbackValue:
    """A value that is not finite, such as an absent force limit, is listed as None."""
    numbers = np.asarray(np.nan if value is None else value, dtype=float)
    plain = tuple(numbers.ravel().tolist()) if numbers.ndim else float(numbers)
    paths = tuple(dict.fromkeys(attributes))
    return ReadbackValue(
        prim=prim,
        quantity=quantity,
        value=plain if np.isfinite(numbers).all() else None,
        unit=unit,
        authored=bool(paths) if authored is None else authored,
        attributes=paths,
    )


def authored_paths(prim: Usd.Prim, *names: str) -> tuple[str, ...]:
    """The full paths of those of these attributes that have an authored value."""
    attributes = (prim.GetAttribute(name) for name in names)
    return tuple(str(found.GetPath()) for found in attributes if found and found.HasAuthoredValue())
