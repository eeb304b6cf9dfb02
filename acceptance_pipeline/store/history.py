"""A ledger as rows, for `acceptance history` and the report server."""

from acceptance_pipeline.contract.result import (
    ACCEPTED_WITH_WAIVER,
    Signature,
    Stored,
    Verdict,
    Waiver,
)
from acceptance_pipeline.store.ledger import Answered, Ledger, Received, Requested

PENDING = "PENDING"
NOT_DELIVERED = "NOT_DELIVERED"
ACCEPTED = (Verdict.ACCEPT, ACCEPTED_WITH_WAIVER)


class HistoryRow(Stored):
    """One attempt, or a revision that has none yet. `current` marks the one that counts now."""

    lane: str
    name: str
    revision: int | None = None
    received_utc: str | None = None
    evaluation: str | None = None
    attempt: int | None = None
    verdict: str = PENDING
    decision: str | None = None
    reason: str = ""
    waivers: tuple[Waiver, ...] = ()
    current: bool = False
    signatures: tuple[Signature, ...] = ()

    @property
    def outcome(self) -> str:
        return self.decision or self.verdict

    @property
    def accepted(self) -> bool:
        return self.outcome in ACCEPTED

    @property
    def label(self) -> str:
        """The revision, and the attempt if it is not the first."""
        again = f" (attempt {self.attempt})" if self.attempt and self.attempt > 1 else ""
        return f"{self.revision or ''}{again}"


def history_of(ledger: Ledger) -> list[HistoryRow]:
    """Oldest first. The last row is the current one."""
    rows = []
    for received in ledger.entries(Received):
        row = HistoryRow(
            lane=ledger.lane,
            name=ledger.name,
            revision=received.revision,
            received_utc=received.at_utc,
        )
        answers = [each for each in ledger.entries(Answered) if each.revision == row.revision]
        answers.sort(key=lambda answer: answer.ticket)
        rows += [_answered(row, answer, ledger) for answer in answers]
        requests = [each for each in ledger.entries(Requested) if each.revision == row.revision]
        if not requests:
            rows.append(row)
        elif not ledger.answer_to(requests[-1]):
            rows.append(row.model_copy(update={"evaluation": requests[-1].evaluation}))
    if rows:
        rows[-1] = rows[-1].model_copy(update={"current": True})
    return rows


def _answered(row: HistoryRow, answer: Answered, ledger: Ledger) -> HistoryRow:
    fields = {"evaluation", "attempt", "verdict", "decision", "reason"}
    decisions = {
        "waivers": ledger.waivers(answer.revision, answer.evaluation, before=answer),
        "signatures": ledger.signatures(answer.revision, answer.evaluation, before=answer),
    }
    return row.model_copy(update={**answer.model_dump(include=fields), **decisions})
