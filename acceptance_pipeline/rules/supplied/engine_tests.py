"""Another engine's tests, such as PhysX's or SimReady's, by a receipt and the engine's report."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.model import Text
from acceptance_pipeline.contract.outcome import Action, Outcome, errored, failed, passed, unknown
from acceptance_pipeline.contract.parameters import RelativeFile, Sha256, distinct
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.rules.supplied.parameters import (
    EngineTest,
    EngineTests,
    EngineVerification,
    Provider,
    System,
    TestStatus,
)
from acceptance_pipeline.rules.supplied.receipts import (
    Attachment,
    RunReceipt,
    is_verified,
    on_the_owners_word,
    read_json,
    read_receipt,
    require_agreed_run,
)


class ReportedTest(EngineTest):
    status: TestStatus
    reason: Text
    evidence_paths: tuple[RelativeFile, ...]


class EngineReceipt(RunReceipt):
    engine: System
    provider: Provider
    profile_id: Text
    profile_sha256: Sha256
    execution_status: Literal["completed", "partial", "failed"]
    attachments: tuple[Attachment, ...] = Field(min_length=1)
    tests: tuple[ReportedTest, ...]

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        attached = set(distinct(tuple(each.path for each in self.attachments)))
        distinct(tuple(test.name for test in self.tests))
        for test in self.tests:
            if others := sorted(set(test.evidence_paths) - attached):
                raise ValueError(f"{test.name} cites {others[0]}, which attachments does not list")
        return self


def engine_tests(context: CheckContext, parameters: EngineTests) -> Outcome:
    name, verification = parameters.receipt, parameters.verification
    receipt = read_receipt(context, name, EngineReceipt)
    identity = ("engine", "provider", "profile_id", "profile_sha256")
    fields = {field: (getattr(receipt, field), getattr(parameters, field)) for field in identity}
    require_agreed_run(context, name, receipt, fields, receipt.attachments)
    tests = {test.name: test for test in receipt.tests}
    if verification and is_verified(context, name, verification):
        mapped = {test.name for test in verification.tests}
        if unmapped := [test.name for test in parameters.required_tests if test.name not in mapped]:
            reason = (
                f"verification.tests does not say where {verification.native_report} gives the "
                f"result of {listed(unmapped)}. Add a row for each."
            )
            return unknown("test_unmapped", reason, action=Action.FIX_CONTRACT)
        tests = _confirmed(context, parameters, verification, receipt)
    reported = _judge(parameters, receipt, tests)
    return on_the_owners_word(context, name, receipt, verification, reported)


def _confirmed(
    context: CheckContext,
    parameters: EngineTests,
    verification: EngineVerification,
    receipt: EngineReceipt,
) -> dict[str, ReportedTest]:
    """The receipt's tests. A required one that the engine's own report does not give is UNKNOWN."""
    name, native = parameters.receipt, verification.native_report
    if native not in (each.path for each in receipt.attachments):
        raise DeliveryError("receipt_inconsistent", f"{name} does not attach {native}.")
    report = read_json(context, native)
    tests = {test.name: test for test in receipt.tests}
    required = {test.name for test in parameters.required_tests} & tests.keys()
    for row in (row for row in verification.tests if row.name in required):
        test, word = tests[row.name], _word_at(report, row.status_pointer)
        if native not in test.evidence_paths:
            reason = f"In {name}, the evidence_paths of {test.name} leave out {native}."
            raise DeliveryError("receipt_inconsistent", reason)
        found = f"{native} has {'no result' if word is None else f'{word!r:.80}'}"
        found += f" at {row.status_pointer}"
        if word not in row.status_mapping:
            reason = found if word is None else f"{found}, which status_mapping does not list"
            tests[row.name] = test.model_copy(update={"status": "UNKNOWN", "reason": reason})
        elif (status := row.status_mapping[word]) != test.status:
            reason = f"{name} gives {test.name} as {test.status}, but {found}, which is {status}."
            raise DeliveryError("receipt_inconsistent", reason)
    return tests


def _word_at(value: Any, pointer: str) -> str | None:
    """The text of the string, integer or bool that a JSON pointer (RFC 6901) leads to."""
    for step in pointer.split("/")[1:]:
        if isinstance(value, dict):
            value = value.get(step.replace("~1", "/").replace("~0", "~"))
        elif isinstance(value, list) and re.fullmatch(r"0|[1-9][0-9]{0,17}", step):
            value = value[int(step)] if int(step) < len(value) else None
        else:
            return None
    if isinstance(value, int):
        return json.dumps(value)
    return value if isinstance(value, str) else None


def _judge(
    parameters: EngineTests, receipt: EngineReceipt, tests: Mapping[str, ReportedTest]
) -> Outcome:
    engine = f"{parameters.engine.name} {parameters.engine.version}"
    required = [test.name for test in parameters.required_tests]
    statuses = {name: tests[name].status if name in tests else "absent" for name in required}
    faults = [_fault(name, tests.get(name), engine) for name in required]
    faults = [fault for fault in faults if statuses[fault.subject] != "PASS"]
    faults.sort(key=lambda fault: [statuses[fault.subject] != each for each in ("ERROR", "FAIL")])
    if receipt.execution_status != "completed":
        finding = f"{parameters.receipt} gives the run of {engine} as {receipt.execution_status}."
        fault = Fault(parameters.receipt, finding, "Run all the tests again.")
        faults.insert(0 if receipt.execution_status == "failed" else len(faults), fault)
    reason = " ".join(fault.finding for fault in faults[:3])
    if receipt.execution_status == "failed" or "ERROR" in statuses.values():
        outcome = errored("engine_run_failed", reason, action=Action.SUPPLY)
    elif "FAIL" in statuses.values():
        outcome = failed("engine_test_failed", reason)
    elif faults:
        outcome = unknown("engine_tests_incomplete", reason)
    else:
        count = counted(len(required), "required test")
        outcome = passed(f"{engine} passed the {count} of {parameters.profile_id}.")
    others = [
        name for name, test in tests.items() if test.status == "FAIL" and name not in statuses
    ]
    unrequired = f"{engine} failed {listed(others)}, which the contract does not require."
    return replace(
        outcome,
        subjects=len(required),
        faults=tuple(faults),
        observations={"tests": statuses},
        unchecked=(unrequired,) if others else (),
    )


def _fault(name: str, test: ReportedTest | None, engine: str) -> Fault:
    if test is None:
        return Fault(name, f"The receipt has no test {name}.", f"Run {name} in {engine}.")
    finding = f"{name} is {test.status} in {engine}: {test.reason.rstrip('.'):.400}."
    if test.status == "FAIL":
        return Fault(name, finding, f"Change the scene so that {name} passes, and run it again.")
    return Fault(name, finding, f"Run {name} in {engine} until it passes or fails.")
