"""Why one attempt in a ledger followed another: new files, another contract, or a decision."""

from collections.abc import Iterator
from contextlib import suppress

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.differences import (
    ABSENT,
    Difference,
    contract_differences,
    file_differences,
)
from acceptance_pipeline.store.ledger import Answered, Ledger, Requested

_MOST_CHARACTERS = 60


def attempts_in(ledger: Ledger) -> list[Answered]:
    """Oldest first, as the history shows them."""
    return sorted(ledger.entries(Answered), key=lambda answer: (answer.revision, answer.ticket))


def what_changed(ledger: Ledger, earlier: Answered, later: Answered) -> list[str]:
    """In sentences. Evidence that can no longer be read gives none."""
    with suppress(AcceptanceError):
        return list(_changes(ledger, earlier, later))
    return []


def contract_change(ledger: Ledger) -> str | None:
    """A warning, if the newest files were judged by another contract before."""
    current = ledger.current_answer()
    if current is None:
        return None
    others = [
        answer
        for answer in attempts_in(ledger)
        if answer.revision == current.revision and answer.evaluation != current.evaluation
    ]
    if not others:
        return None
    sentence = f"The contract changed on {_first_asked(ledger, others[-1], current)}."
    before, now = (each.decision or each.verdict for each in (others[-1], current))
    if before == now:
        return sentence
    return f"{sentence} Before, the same files had the verdict “{phrases.label(before).lower()}”."


def _changes(ledger: Ledger, earlier: Answered, later: Answered) -> Iterator[str]:
    is_same_revision = earlier.revision == later.revision
    if not is_same_revision:
        files = file_differences(ledger.evidence(earlier).result, ledger.evidence(later).result)
        if files:
            yield f"The delivery changed: {listed([_file_words(each) for each in files])}."
    plans = [ledger.store.request(answer.evaluation).plan for answer in (earlier, later)]
    asked = contract_differences(*plans)
    if asked or (is_same_revision and earlier.evaluation != later.evaluation):
        details = f": {listed([_contract_words(each) for each in asked])}" if asked else ""
        yield f"The contract changed on {_first_asked(ledger, earlier, later)}{details}."
    (waivers, signatures), (waivers_now, signatures_now) = (
        (
            ledger.waivers(each.revision, each.evaluation, before=each),
            ledger.signatures(each.revision, each.evaluation, before=each),
        )
        for each in (earlier, later)
    )
    waived = [each.check for each in waivers_now if each not in waivers]
    signed = [each for each in signatures_now if each not in signatures]
    if waived:
        yield f"The owner waived {listed(waived)}."
    yield from (f"{each.by} signed {each.requirement}." for each in signed)
    if is_same_revision and earlier.evaluation == later.evaluation and not (waived or signed):
        yield "The same files were evaluated again, by the same contract."


def _first_asked(ledger: Ledger, earlier: Answered, later: Answered) -> str:
    """When the change was noticed, which under a running sensor is when it was saved."""
    requests = [each for each in ledger.entries(Requested) if each.evaluation == later.evaluation]
    since = next((each for each in requests if each.ticket > earlier.ticket), requests[-1])
    return phrases.moment(since.at_utc)


def _file_words(file: Difference) -> str:
    if ABSENT not in (file.before, file.after):
        return file.subject
    return f"{file.subject} ({'added' if file.before == ABSENT else 'removed'})"


def _contract_words(each: Difference) -> str:
    before, after = (phrases.shortened(t, _MOST_CHARACTERS) for t in (each.before, each.after))
    return f"{each.subject.replace(': ', ' ', 1)} from {before} to {after}"
