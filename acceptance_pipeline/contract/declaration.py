"""How a check is declared. Validation, schemas and the reference page all come from this."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pkgutil import resolve_name
from typing import Any

from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.parameters import Parameters


class Stage(StrEnum):
    """The six steps of an evaluation, by the names of their Dagster assets."""

    INPUTS = "verified_inputs"
    RULES = "rule_results"
    MOTION = "motion_samples"
    SIMULATION = "simulation_traces"
    FILM = "film_measurements"
    VERDICT = "verdicts"


class Aspect(StrEnum):
    """What a delivery can hold that a contract may leave unread."""

    ANIMATION = "animation"
    PHYSICS = "physics"
    PICTURE = "picture"
    SOUND = "sound"


@dataclass(frozen=True)
class Check:
    """One check of a pack.

    `run(context, parameters)` returns an `Outcome`, or raises an `AcceptanceError`. Give it as
    "module:function", so that the declaration loads without OpenUSD or MuJoCo.

    `needs(context, parameters)` gives what the check wants measured, such as the frames of a
    decode, so that the stage can measure once for all its checks. See `CheckContext.needs`.

    `gates_with` names a parameter that, when given, makes a `report_only` check judge.
    `is_rule` marks a library or audit rule, which alone may pass with no subjects.
    """

    name: str
    stage: Stage
    parameters: type[Parameters]
    proves: str
    does_not_prove: str
    run: str | Callable[[Any, Any], Outcome]
    reads_scene: bool = True
    reads: tuple[Aspect, ...] = ()
    report_only: bool = False
    is_rule: bool = False
    needs: str | Callable[[Any, Any], Iterable[object]] | None = None
    gates_with: str | None = None

    def only_reports(self, parameters: Mapping[str, Any]) -> bool:
        return self.report_only and parameters.get(self.gates_with or "") is None

    def function(self) -> Callable[[Any, Any], Outcome]:
        function: Callable[[Any, Any], Outcome]
        function = resolve_name(self.run) if isinstance(self.run, str) else self.run
        return function

    def needs_of(self, context: Any, parameters: Parameters) -> tuple[object, ...]:
        state = resolve_name(self.needs) if isinstance(self.needs, str) else self.needs
        return tuple(state(context, parameters)) if state else ()


@dataclass(frozen=True)
class Pack:
    """A family of checks. `versions` are those that a contract may pin, the current one last."""

    name: str
    versions: tuple[str, ...]
    checks: tuple[Check, ...]
