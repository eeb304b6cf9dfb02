"""Suggestions that are tried before they are made: on the delivery, and on the altered copy."""

from dataclasses import dataclass, field

from acceptance_pipeline.authoring.audit.control import Control
from acceptance_pipeline.authoring.audit.findings import Suggestion, Trial
from acceptance_pipeline.authoring.audit.replacements import replacement_for
from acceptance_pipeline.authoring.proposals import with_free_id
from acceptance_pipeline.authoring.specimen import Entry, Specimen
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.contract.model import When
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.scene.clock import Clock


@dataclass
class _Remedy:
    entry: Entry
    replaces: str | None
    closes: list[str] = field(default_factory=list)


class Remedies:
    """Collects them, so that a check which closes several holes is suggested once."""

    def __init__(
        self, original: Specimen, planner: Planner, plan: Plan, clock: Clock | None
    ) -> None:
        self._original = original
        self._planner = planner
        self._contract = planner.contract
        self._plan = plan
        self._timing = clock
        self._found: list[_Remedy] = []
        self.wants_variants = False

    def mend(self, control: Control, trial: Trial, copy: Specimen) -> list[str]:
        """Find what closes this hole. Returns a note for whatever stays open."""
        if control.kind == "wrong":
            if self._asks_variants(control, copy) or self._add(control, copy):
                return []
            return [f"We have no check to suggest for {control.name}: {control.change}"]
        return [
            f"Replace {check_id}, unless it is meant to refuse {control.name}."
            for check_id in trial.refused_by
            if not self._replace(check_id, control, copy)
        ]

    def suggestions(self) -> tuple[Suggestion, ...]:
        taken = {*self._plan.skipped, *(check.id for check in self._plan.checks)}
        conditions: dict[str | None, When | None]
        conditions = {check.check_id: check.when for check in self._contract.checks}
        suggestions = []
        for remedy in self._found:
            entry = remedy.entry if remedy.replaces else with_free_id(remedy.entry, taken)
            taken.add(entry["id"])
            if when := conditions.get(remedy.replaces):
                entry = {**entry, "when": when.model_dump(mode="json")}
            if self._contract.schema_version:
                entry = {**entry, "required": True}
            closes = tuple(dict.fromkeys(remedy.closes))
            suggestions.append(Suggestion(check=entry, closes=closes, replaces=remedy.replaces))
        return tuple(suggestions)

    def packs(self) -> dict[str, dict[str, str]] | None:
        """A check-3d contract must list exactly the packs that its checks use."""
        pins = self._contract.packs or {}
        replaced = {remedy.replaces for remedy in self._found}
        used = {check.pack for check in self._contract.checks if check.check_id not in replaced}
        used |= {remedy.entry["pack"] for remedy in self._found}
        if not self._contract.schema_version or used == set(pins):
            return None
        versions = {name: pin.version for name, pin in pins.items()}
        for name in used - set(pins):
            versions[name] = Catalogue().pack(name).versions[-1]
        return {name: {"version": versions[name]} for name in sorted(used)}

    def _asks_variants(self, control: Control, copy: Specimen) -> bool:
        """Whether `variants: all` alone, with the contract's own checks, closes the hole."""
        if not control.hides_in_variant:
            return False
        self.wants_variants = not self._plan.all_variants
        plan = self._plan.model_copy(update={"all_variants": True})
        return copy.judge(self._planner, plan).verdict is not Verdict.ACCEPT

    def _add(self, control: Control, copy: Specimen) -> bool:
        for entry in filter(None, control.remedies):
            verdict = copy.judge_by([entry], control.hides_in_variant).verdict
            caught = verdict in (Verdict.REJECT, Verdict.INSUFFICIENT)
            if caught and _passes(self._original, entry):
                self._record(entry, None, control)
                return True
        return False

    def _replace(self, check_id: str, control: Control, copy: Specimen) -> bool:
        planned = next((check for check in self._plan.checks if check.id == check_id), None)
        entry = replacement_for(planned, self._timing) if planned else None
        if entry and _passes(self._original, entry) and _passes(copy, entry):
            self._record(entry, check_id, control)
            return True
        return False

    def _record(self, entry: Entry, replaces: str | None, control: Control) -> None:
        remedy = next((each for each in self._found if each.entry == entry), None)
        if remedy is None:
            remedy = _Remedy(entry, replaces)
            self._found.append(remedy)
        remedy.closes.append(control.name)


def _passes(specimen: Specimen, entry: Entry) -> bool:
    return specimen.judge_by([{**entry, "after": []}]).verdict is Verdict.ACCEPT
