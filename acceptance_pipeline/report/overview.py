"""A result's checks, sorted by what they mean to a reader."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from acceptance_pipeline.contract.outcome import MEASURED, Status
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.contract.result import CheckRecord, Result, Verdict, Waiver
from acceptance_pipeline.report import phrases

_RULE_PACKS = ("openusd", "nvidia.asset-validator", "scene.audit")
_GRAVEST_FIRST = (Status.FAIL, Status.ERROR, Status.UNKNOWN, Status.PASS, Status.REPORT)
_SOURCE_CAVEATS = {
    "delivery": "The contract came with the delivery, so the producer chose the checks and limits.",
    "baseline": "No contract was given. The default rules read how the delivery is made, and not "
    "whether it is what was asked for.",
}


def is_rule(record: CheckRecord) -> bool:
    """Library and audit rules come by the dozen, so they are folded away where they pass."""
    return record.evidence.pack in _RULE_PACKS


@dataclass(frozen=True)
class Overview:
    result: Result

    @property
    def title(self) -> str:
        origin = self.result.runtime.origin
        return f"{origin.lane}/{origin.name}" if origin.lane else origin.name

    @cached_property
    def ranked(self) -> list[CheckRecord]:
        """Every check, those that matter most first."""

        def rank(record: CheckRecord) -> tuple[bool, bool, bool, int]:
            return (
                not record.stands_in_the_way,
                not record.was_run,
                self.waiver(record) is not None,
                _GRAVEST_FIRST.index(record.status),
            )

        return sorted(self.result.checks, key=rank)

    @cached_property
    def deciding(self) -> list[CheckRecord]:
        """What stands in the way, less the checks that only waited for one of the others."""
        obstacles = [record for record in self.ranked if record.stands_in_the_way]
        causes = [record for record in obstacles if record.was_run]
        return causes or obstacles

    @cached_property
    def held_back(self) -> list[CheckRecord]:
        """Required checks that did not run, because of a deciding one."""
        deciding = {record.id for record in self.deciding}
        obstacles = (record for record in self.ranked if record.stands_in_the_way)
        return [record for record in obstacles if record.id not in deciding]

    @cached_property
    def warnings(self) -> list[CheckRecord]:
        """Advisory checks that did not pass."""
        return [
            record
            for record in self.ranked
            if not record.required
            and record.status not in (Status.PASS, Status.REPORT)
            and record.evidence.code != "not_admitted"
        ]

    @cached_property
    def proved(self) -> list[CheckRecord]:
        """The contract's required checks that passed on something."""
        return [
            record
            for record in self.assessed
            if record.required and record.status is Status.PASS and record.evidence.pack != "core"
        ]

    @cached_property
    def assessed(self) -> list[CheckRecord]:
        return [record for record in self.ranked if not record.nothing_to_assess]

    @cached_property
    def idle(self) -> list[CheckRecord]:
        return [record for record in self.result.checks if record.nothing_to_assess]

    @cached_property
    def tally(self) -> dict[str, int]:
        """Advisory faults are counted apart, so as not to seem to contradict the verdict."""
        advisory = {record.id for record in self.warnings}
        statuses = Counter(
            phrases.ADVISORY if record.id in advisory else phrases.shown_status(record)
            for record in self.result.checks
        )
        order = (*_GRAVEST_FIRST, phrases.ADVISORY, phrases.NOTHING_TO_ASSESS)
        return {status: statuses[status] for status in order if statuses[status]}

    @property
    def tally_words(self) -> str:
        return ", ".join(
            f"{count:,} {phrases.label(status).lower()}" for status, count in self.tally.items()
        )

    @cached_property
    def waivers(self) -> list[Waiver]:
        """Those in force, also of checks that were not assessed."""
        return [waiver for record in self.ranked if (waiver := self.waiver(record))]

    def waiver(self, record: CheckRecord) -> Waiver | None:
        """The owner's latest waiver of a check. An error cannot be waived."""
        if record.status is Status.ERROR or not record.stands_in_the_way:
            return None
        waivers = reversed(self.result.waivers or ())
        return next((waiver for waiver in waivers if waiver.check == record.id), None)

    @property
    def explanation(self) -> str:
        """The verdict in a sentence, and a second if nobody had asked for anything."""
        if self.result.identity.contract_source == "baseline":
            return f"{self._verdict_sentence()} No contract applied, only the default rules."
        return self._verdict_sentence()

    def _verdict_sentence(self) -> str:
        verdict = self.result.verdict
        statuses = Counter(record.status for record in self.deciding)
        if self.result.decision:
            waived = counted(len(self.deciding) + len(self.held_back), "required check")
            measured = phrases.label(verdict).lower()
            return f"The owner waived {waived}. The verdict as measured stays: {measured}."
        if verdict is Verdict.REJECT:
            failed = counted(statuses[Status.FAIL], "required check")
            ids = [waiver.check for waiver in self.waivers]
            waived = f" The owner waived {listed(ids)}, which is not enough." if ids else ""
            return f"The delivery fails {failed}.{waived}"
        if verdict is Verdict.INSUFFICIENT:
            undecided = counted(statuses[Status.UNKNOWN], "required check")
            return f"No required check failed, but {undecided} could not be decided."
        if verdict is Verdict.ERROR:
            return "The delivery could not be judged. It is neither accepted nor rejected."
        if not self.proved:
            return "No required check failed, but none of them found anything to assess."
        return "The delivery passes every required check."

    @property
    def changes(self) -> dict[str, tuple[str, ...]]:
        """Check ids against the revision before, under their headings."""
        if not (changes := self.result.changes):
            return {}
        groups = {
            "Fixed": changes.fixed,
            "Newly failing": changes.regressed,
            "Still failing": changes.still_failing,
        }
        return {heading: ids for heading, ids in groups.items() if ids}

    @property
    def unread(self) -> list[str]:
        """What nobody asked for, and what no check read."""
        caveat = _SOURCE_CAVEATS.get(self.result.identity.contract_source)
        return [*([caveat] if caveat else []), *self.result.coverage.unchecked]

    def limits(self, of_rules: bool) -> dict[str, list[str]]:
        """What the checks that ran do not prove, with the ids that say so."""
        return _ids_by_sentence(
            (record.evidence.does_not_prove, record)
            for record in self.assessed
            if (record.status in MEASURED or record.evidence.measure)
            and record.evidence.pack != "core"
            and is_rule(record) == of_rules
        )

    @cached_property
    def assumptions(self) -> list[str]:
        found = (item.text for record in self.ranked for item in record.evidence.assumptions)
        return list(dict.fromkeys(found))


def _ids_by_sentence(pairs: Iterable[tuple[str, CheckRecord]]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for sentence, record in pairs:
        ids[sentence].append(record.id)
    return dict(ids)
