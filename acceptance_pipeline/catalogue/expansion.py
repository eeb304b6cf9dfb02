"""A contract's checks after `include`, `override` and `advisory`, and the rules that they obey."""

import re
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from acceptance_pipeline.catalogue.profile import profile
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError
from acceptance_pipeline.contract.globs import each_glob, matches
from acceptance_pipeline.contract.model import CheckEntry, Contract
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.intake.admission import DELIVERY_SUFFIXES

# As prose, a shell and a regular expression list them. A glob has no such thing.
_SEVERAL_NAMES = re.compile(r", |\{.*,.*\}|\|")


@dataclass(frozen=True)
class Expanded:
    entry: CheckEntry
    required: bool
    report_only: bool
    profile: str | None


def expand(contract: Contract, catalogue: Catalogue) -> tuple[Expanded, ...]:
    """Raises `ContractError` if the contract is invalid as a whole."""
    checks = []
    for entry, profile_name in _entries(contract, None):
        _require_possible_names(entry)
        report_only = _is_report_only(entry, catalogue)
        advisory = matches(entry.check_id, contract.advisory)
        required = entry.required is not False and not advisory and not report_only
        checks.append(Expanded(entry, required, report_only, profile_name))
    _require_distinct_ids(checks)
    _require_sound_order(checks)
    ids = [check.entry.check_id for check in checks]
    for glob in contract.advisory:
        if glob not in ids and not set(glob) & set("*?["):
            raise _invalid(f"advisory: there is no check {glob}.{suggestion(glob, ids)}")
    if not any(check.required for check in checks):
        raise _invalid("checks: nothing gates. At least one check must be required.")
    _require_sound_requirements(contract, checks)
    return tuple(checks)


def _invalid(reason: str) -> ContractError:
    return ContractError("contract_invalid", reason)


def _entries(contract: Contract, origin: str | None) -> list[tuple[CheckEntry, str | None]]:
    """Profiles may include each other, and one that is reached twice counts once."""
    entries: list[tuple[CheckEntry, str | None]] = []
    for name in contract.include:
        included = _entries(profile(name), name)
        entries += [pair for pair in included if pair not in entries]
    entries = _overridden(entries, contract)
    return entries + [(entry, origin) for entry in contract.checks]


def _overridden(
    included: list[tuple[CheckEntry, str | None]], contract: Contract
) -> list[tuple[CheckEntry, str | None]]:
    ids = [entry.check_id for entry, _ in included]
    for glob in contract.override:
        if not any(matches(check_id, glob) for check_id in ids):
            hint = suggestion(glob, ids) or (f" It brings {', '.join(ids)}." if ids else "")
            raise _invalid(f"override: {glob} matches no check that `include` brings.{hint}")
    changed = []
    for entry, origin in included:
        for glob, changes in contract.override.items():
            if matches(entry.check_id, glob):
                parameters = _merged(entry.parameters or {}, changes)
                entry = entry.model_copy(update={"parameters": parameters})
        changed.append((entry, origin))
    return changed


def _merged(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Maps merge key by key, anything else is replaced whole, and null unsets."""
    merged = dict(values)
    for key, change in changes.items():
        if change is None:
            merged.pop(key, None)
        elif isinstance(change, dict) and "column" not in change:
            before = merged.get(key)
            merged[key] = _merged(before if isinstance(before, dict) else {}, change)
        else:
            merged[key] = change
    return merged


def _require_sound_requirements(contract: Contract, checks: list[Expanded]) -> None:
    """A requirement that rested on a check that does not gate could be broken, and accepted."""
    by_id = {check.entry.check_id: check for check in checks}
    seen = set()
    for requirement in contract.requirements:
        if requirement.id in seen:
            raise _invalid(f"requirements: the id {requirement.id} is used twice.")
        seen.add(requirement.id)
        for check_id in requirement.checks:
            named = f"requirements: {requirement.id} names the check {check_id}"
            if check_id not in by_id:
                raise _invalid(f"{named}, which is absent.{suggestion(check_id, by_id)}")
            if not by_id[check_id].required:
                raise _invalid(f"{named}, which does not gate. Require it, or ask for a review.")


def _is_report_only(entry: CheckEntry, catalogue: Catalogue) -> bool:
    try:
        return catalogue.check(entry.pack, entry.check).only_reports(entry.parameters or {})
    except AcceptanceError:
        return False  # It becomes that check's own ERROR.


def _require_possible_names(entry: CheckEntry) -> None:
    """A `when` that can match nothing would skip its check, and the others would accept."""
    if entry.when is None:
        return
    globs = each_glob(entry.when.name)
    if not globs:
        raise _invalid(f"when: {entry.check_id} lists no name, so it would never run.")
    for glob in globs:
        if "/" in glob or glob.lower().endswith(DELIVERY_SUFFIXES):
            raise _invalid(
                f"when: {entry.check_id} is for {glob}, but a delivery's name has neither a lane "
                "nor a file suffix. Leave that out."
            )
        if _SEVERAL_NAMES.search(glob):
            raise _invalid(
                f"when: {entry.check_id} is for the one name {glob!r}. Put several names in [ ], "
                "or write ? for a comma or a bar that is part of the name."
            )


def _require_distinct_ids(checks: list[Expanded]) -> None:
    seen = set()
    for check in checks:
        check_id = check.entry.check_id
        if check_id.startswith("core."):
            raise _invalid(f"checks: the id {check_id} is reserved, as all that start with core.")
        if check_id in seen:
            raise _invalid(f"checks: the id {check_id} is used twice. Give each check its own id.")
        seen.add(check_id)


def _require_sound_order(checks: list[Expanded]) -> None:
    by_id = {check.entry.check_id: check for check in checks}
    for check_id, check in by_id.items():
        for earlier in check.entry.after:
            if earlier not in by_id:
                hint = suggestion(earlier, by_id)
                raise _invalid(f"after: {check_id} waits for {earlier}, which is absent.{hint}")
            if by_id[earlier].report_only:
                raise _invalid(f"after: {check_id} waits for {earlier}, which only reports.")
    try:
        TopologicalSorter({key: check.entry.after for key, check in by_id.items()}).prepare()
    except CycleError as error:
        raise _invalid(f"after forms a cycle: {', '.join(error.args[1])}.") from error
