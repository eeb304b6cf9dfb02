"""Decide whether to accept delivered 3D work, and say exactly what was proved.

The names below are the public interface. They load on first use, so that commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from acceptance_pipeline.checking.context import CheckContext
    from acceptance_pipeline.contract.declaration import Check, Pack, Stage
    from acceptance_pipeline.contract.errors import (
        AcceptanceError,
        ContractError,
        DefectError,
        MissingEvidenceError,
        UsageError,
    )
    from acceptance_pipeline.contract.fault import Authored, Cause, Fault
    from acceptance_pipeline.contract.limits import Limits
    from acceptance_pipeline.contract.outcome import (
        Action,
        Assumption,
        Measure,
        Outcome,
        Picture,
        Status,
        errored,
        failed,
        judged,
        passed,
        reported,
        unknown,
        worst,
    )
    from acceptance_pipeline.contract.parameters import Parameters
    from acceptance_pipeline.contract.quantities import compared, counted, listed, quantity
    from acceptance_pipeline.contract.result import Result, Verdict
    from acceptance_pipeline.evaluation.standalone import evaluate
    from acceptance_pipeline.store.evidence import Evidence

__all__ = [
    "AcceptanceError",
    "Action",
    "Assumption",
    "Authored",
    "Cause",
    "Check",
    "CheckContext",
    "ContractError",
    "DefectError",
    "Evidence",
    "Fault",
    "Limits",
    "Measure",
    "MissingEvidenceError",
    "Outcome",
    "Pack",
    "Parameters",
    "Picture",
    "Result",
    "Stage",
    "Status",
    "UsageError",
    "Verdict",
    "compared",
    "counted",
    "errored",
    "evaluate",
    "failed",
    "judged",
    "listed",
    "passed",
    "quantity",
    "reported",
    "unknown",
    "worst",
]

_MODULES = {
    "contract.declaration": ("Check", "Pack", "Stage"),
    "contract.errors": (
        "AcceptanceError",
        "ContractError",
        "DefectError",
        "MissingEvidenceError",
        "UsageError",
    ),
    "contract.fault": ("Authored", "Cause", "Fault"),
    "contract.limits": ("Limits",),
    "contract.outcome": (
        "Action",
        "Assumption",
        "Measure",
        "Outcome",
        "Picture",
        "Status",
        "errored",
        "failed",
        "judged",
        "passed",
        "reported",
        "unknown",
        "worst",
    ),
    "contract.quantities": ("compared", "counted", "listed", "quantity"),
    "contract.parameters": ("Parameters",),
    "contract.result": ("Result", "Verdict"),
    "evaluation.standalone": ("evaluate",),
    "checking.context": ("CheckContext",),
    "store.evidence": ("Evidence",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
