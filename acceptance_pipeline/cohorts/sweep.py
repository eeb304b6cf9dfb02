"""The points of a sweep, and a plan as it is at one of them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.catalogue.selectors import parameters_of
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.plan import Plan, PlannedCheck
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.report.facts import name_and_unit


@dataclass(frozen=True)
class SweepPoint:
    """One combination of swept values. A study with no sweep has one, which is empty."""

    values: Mapping[str, Any]

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(map(_as_text, self.values.values()))

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Each setting by its name: "timesteps 2 ms", "solver default"."""
        return tuple(_named(name, value) for name, value in self.values.items())


def points_of(
    sweep: Mapping[str, Sequence[Any]], catalogue: Catalogue, most: int
) -> list[SweepPoint]:
    known = {field for _, check in catalogue for field in check.parameters.model_fields}
    for parameter, values in sweep.items():
        if parameter not in known:
            raise _invalid(f"no check has a parameter {parameter}.{suggestion(parameter, known)}")
        if len(set(map(_as_text, values))) < len(values):
            raise _invalid(f"{parameter} lists a value twice.")
    if (count := math.prod(map(len, sweep.values()))) > most:
        raise _invalid(f"it has {count:,} points: the limit max_study_evaluations is {most:,}.")
    return [
        SweepPoint(dict(zip(sweep, values, strict=True))) for values in product(*sweep.values())
    ]


def parameters_in(plan: Plan) -> set[str]:
    """Those that its checks take, whether or not the contract sets them."""
    catalogue = Catalogue(plan.allowed_packs)
    declared = (catalogue.check(each.pack, each.check) for each in plan.checks if each.stage)
    return {field for check in declared for field in check.parameters.model_fields}


def at_point(plan: Plan, point: SweepPoint) -> Plan:
    """Raises `ContractError` if a check cannot take a swept value."""
    if not point.values:
        return plan
    catalogue = Catalogue(plan.allowed_packs)
    checks = (_swept(check, point, catalogue) if check.stage else check for check in plan.checks)
    return plan.model_copy(update={"checks": tuple(checks)})


def _swept(planned: PlannedCheck, point: SweepPoint, catalogue: Catalogue) -> PlannedCheck:
    check = catalogue.check(planned.pack, planned.check)
    fields = check.parameters.model_fields
    swept = {name: value for name, value in point.values.items() if name in fields}
    if not swept:
        return planned
    values = {**planned.parameters, **swept}
    where = f"sweep, in the check {planned.id}"
    files = parameters_of(check, values, where).owner_files()
    if files != parameters_of(check, planned.parameters, where).owner_files():
        raise _invalid(f"{planned.id} would read another file. Give that a contract of its own.")
    return planned.model_copy(update={"parameters": values})


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _named(key: str, value: Any) -> str:
    name, unit = name_and_unit(key)
    return f"{name} {_in_words(value, unit)}"


def _in_words(value: Any, unit: str) -> str:
    if value in (None, {}):
        return "default"
    if isinstance(value, dict):
        return f"with {' and '.join(_named(str(key), each) for key, each in value.items())}"
    if isinstance(value, list):
        return ", ".join(_in_words(each, unit) for each in value) or "none"
    if type(value) not in (int, float):
        return _as_text(value)
    return (
        quantity(value * 1000, "ms") if unit == "s" and 0 < value < 0.1 else quantity(value, unit)
    )


def _invalid(problem: str) -> ContractError:
    return ContractError("study_invalid", f"sweep: {problem}")
