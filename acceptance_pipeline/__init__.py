"""Decide whether to accept delivered 3D work, and say exactly what was proved.

The names below are the public interface. They load on first use, so that commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from acceptance_pipeline.contract.declaration import Check, Pack, Stage
    from acceptance_pipeline.contract.errors import AcceptanceError, UsageError
    from acceptance_pipeline.contract.limits import Limits
    from acceptance_pipeline.contract.outcome import Measure, Outcome, Status
    from acceptance_pipeline.contract.parameters import Parameters
    from acceptance_pipeline.contract.result import Result, Verdict
    from acceptance_pipeline.evaluation.standalone import evaluate
    from acceptance_pipeline.intake.context import CheckContext
    from acceptance_pipeline.store.evidence import Evidence

__all__ = [
    "AcceptanceError",
    "Check",
    "CheckContext",
    "Evidence",
    "Limits",
    "Measure",
    "Outcome",
    "Pack",
    "Parameters",
    "Result",
    "Stage",
    "Status",
    "UsageError",
    "Verdict",
    "evaluate",
]

_MODULES = {
    "contract.declaration": ("Check", "Pack", "Stage"),
    "contract.errors": ("AcceptanceError", "UsageError"),
    "contract.limits": ("Limits",),
    "contract.outcome": ("Measure", "Outcome", "Status"),
    "contract.parameters": ("Parameters",),
    "contract.result": ("Result", "Verdict"),
    "evaluation.standalone": ("evaluate",),
    "intake.context": ("CheckContext",),
    "store.evidence": ("Evidence",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
