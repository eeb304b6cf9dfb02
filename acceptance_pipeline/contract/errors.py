"""Errors that end a check or an evaluation. Each knows the outcome that it stands for."""

from collections.abc import Iterable
from typing import ClassVar

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Action, Outcome, Status


class AcceptanceError(Exception):
    """A fault with a stable `code` and a `reason` that a person can act on."""

    status: ClassVar[Status] = Status.ERROR
    action: ClassVar[Action] = Action.RETRY

    def __init__(self, code: str, reason: str, faults: Iterable[Fault] = ()) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason
        self.faults = tuple(faults)

    def __str__(self) -> str:
        return self.reason

    def outcome(self) -> Outcome:
        return Outcome(
            self.status,
            self.reason,
            subjects=0,
            code=self.code,
            action=self.action,
            faults=self.faults,
        )


class ContractError(AcceptanceError):
    """The owner's contract, or a file beside it, is wrong."""

    action = Action.FIX_CONTRACT


class DeliveryError(AcceptanceError):
    """The delivery cannot be read, or is refused as a whole."""

    action = Action.REPAIR


class DefectError(AcceptanceError):
    """The delivery is shown to be wrong before anything is measured: an absent prim, say."""

    status = Status.FAIL
    action = Action.REPAIR


class MissingEvidenceError(AcceptanceError):
    """What a measurement needs was not delivered. The reason says what to supply."""

    status = Status.UNKNOWN
    action = Action.SUPPLY


class ToolError(AcceptanceError):
    """Our tooling failed: a crash, a timeout, a diverged solver, an absent program."""


class UsageError(AcceptanceError):
    """A command cannot do what it was asked, and has changed nothing."""


ErrorType = type[AcceptanceError]
"""What a reader raises. It says whose file is read, and so what a mistake in that file means."""
