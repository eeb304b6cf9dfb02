"""What differs between the files, or the contracts, of two evaluations."""

from collections.abc import Mapping
from dataclasses import dataclass

from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import Result

ABSENT = "absent"


@dataclass(frozen=True)
class Difference:
    subject: str
    before: str
    after: str


def differences_of(before: Mapping[str, str], after: Mapping[str, str]) -> list[Difference]:
    return [
        Difference(subject, before.get(subject, ABSENT), after.get(subject, ABSENT))
        for subject in dict.fromkeys([*before, *after])
        if before.get(subject) != after.get(subject)
    ]


def file_differences(before: Result, after: Result) -> list[Difference]:
    return differences_of(_short(before.identity.input_files), _short(after.identity.input_files))


def contract_differences(before: Plan, after: Plan) -> list[Difference]:
    return differences_of(_asked(before), _asked(after))


def _short(hashes: Mapping[str, str]) -> dict[str, str]:
    return {path: sha256[:12] for path, sha256 in hashes.items()}


def _asked(plan: Plan) -> dict[str, str]:
    asked = _short(plan.files())
    for check in plan.checks:
        asked[check.id] = "required" if check.required else "advisory"
        asked.update({f"{check.id}: {key}": str(value) for key, value in check.parameters.items()})
    return asked
