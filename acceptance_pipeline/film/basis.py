"""What a film result rests on. Every result names it, whatever its status."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Literal, TypeVar

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.declaration import Check
from acceptance_pipeline.contract.errors import AcceptanceError, DefectError
from acceptance_pipeline.contract.outcome import Outcome, Status
from acceptance_pipeline.contract.parameters import Parameters

Basis = Literal["measured", "supplied", "declared"]
Taken = TypeVar("Taken", bound=Parameters)
Run = Callable[[CheckContext, Taken], Outcome]


def rests_on(basis: Basis) -> Callable[[Run[Taken]], Run[Taken]]:
    """Measured in the film, measured in files that the producer supplied, or only declared."""

    def decorate(run: Run[Taken]) -> Run[Taken]:
        @wraps(run)
        def run_with_basis(context: CheckContext, parameters: Taken) -> Outcome:
            try:
                outcome = run(context, parameters)
            except AcceptanceError as error:
                outcome = error.outcome()
                if isinstance(error, DefectError) and _only_reports(context, parameters):
                    outcome = replace(outcome, status=Status.UNKNOWN)
            return replace(outcome, observations={"basis": basis, **outcome.observations})

        return run_with_basis

    return decorate


def running_check(context: CheckContext) -> Check:
    return next(call.check for call in context.calls if call.id == context.check_id)


def _only_reports(context: CheckContext, parameters: Parameters) -> bool:
    return running_check(context).only_reports(dict(parameters))
