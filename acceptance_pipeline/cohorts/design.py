"""A study with its files read and checked: all that can be known before it has members."""

from collections.abc import Mapping
from dataclasses import dataclass

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.cohorts.definition import OWN, Study, broken
from acceptance_pipeline.cohorts.labels import Labels, read_labels
from acceptance_pipeline.cohorts.sweep import SweepPoint, points_of
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.store.home import Home


@dataclass(frozen=True)
class Design:
    """`planners` has every contract by its name in the study, with None for `own`."""

    study: Study
    labels: Labels
    planners: Mapping[str, Planner | None]
    points: tuple[SweepPoint, ...]

    @property
    def swept(self) -> tuple[str, ...]:
        return tuple(self.study.definition.sweep)


def design_of(home: Home, study: Study) -> Design:
    """Raises `UsageError`, which names the study."""
    definition, limits = study.definition, home.settings.limits
    catalogue = Catalogue(home.settings.allow_packs)
    try:
        return Design(
            study,
            read_labels(study, limits),
            {name: _planner(home, study, name) for name in definition.contracts},
            tuple(points_of(definition.sweep, catalogue, limits.max_study_evaluations)),
        )
    except AcceptanceError as error:
        raise broken(study.name, error.reason) from error


def _planner(home: Home, study: Study, contract: str) -> Planner | None:
    typed = study.definition.contracts[contract]
    if typed == OWN:
        return None
    planner = Evaluator.of_home(home).read_contract(study.path(typed))
    if planner.refusal:
        raise ContractError("study_invalid", f"contracts.{contract}: {planner.refusal.reason}")
    return planner
