"""One delivery, frozen in a temporary store, to be examined and judged many times."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import CheckRecord, Result
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.verdict import Circumstances
from acceptance_pipeline.evaluation.workers import borrow_worker, return_worker
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.intake.survey import delivery_name
from acceptance_pipeline.store.atomic import draft_folder
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.snapshots import Snapshot

Entry = dict[str, Any]
"""One item of a contract's `checks`, as the owner would type it."""


@dataclass(frozen=True)
class Specimen:
    """`candidate` is the root layer, if the caller or an earlier admission has named it."""

    evaluator: Evaluator
    snapshot: Snapshot
    name: str
    candidate: str | None

    def judge(self, planner: Planner, plan: Plan | None = None) -> Result:
        """`plan` replaces the planner's own."""
        return self.evaluator.judge(self._request(planner, plan), Circumstances("study"))

    def admission(self, planner: Planner) -> Admission:
        with self.evaluator.open(self._request(planner, None)) as evaluation:
            return evaluation.admission

    def planner_of(self, text: str, file_name: str = "contract.yaml") -> Planner:
        """Text that we propose is read as the owner's own file would be."""
        with draft_folder(self.snapshot.store.drafts) as folder:
            (folder / file_name).write_text(text, encoding="utf-8")
            return self.evaluator.read_contract(folder / file_name)

    def judge_by(self, entries: Sequence[Entry]) -> Result:
        return self.judge(self.planner_of(json.dumps({"checks": entries}), "contract.json"))

    def in_worker(self, root_layer: str, function: str, *arguments: Any) -> Any:
        """Call a "module:function" with the scene, which must have been admitted."""
        worker = borrow_worker()
        try:
            worker.job = None
            call = (self.snapshot.files, root_layer, function, *arguments)
            return worker.call("with_scene", call, "Examining the scene", self.evaluator.limits)
        finally:
            return_worker(worker)

    def _request(self, planner: Planner, plan: Plan | None) -> Request:
        plan = plan or planner.plan(self.name)
        if self.candidate:
            plan = plan.model_copy(update={"candidate": self.candidate})
        return self.evaluator.request(self.snapshot, planner, self.name, plan=plan)


@contextmanager
def frozen(
    delivery: Path,
    name: str | None,
    candidate: str | None,
    limits: Limits | None,
    allowed_packs: Iterable[str] = (),
) -> Iterator[Specimen]:
    source = delivery.resolve()
    if candidate and (source / candidate).is_relative_to(source):
        candidate = (source / candidate).relative_to(source).as_posix()
    with Evaluator.temporary(limits, allowed_packs) as evaluator:
        snapshot, _ = evaluator.take_snapshot(source)
        name = name or delivery_name(source)
        yield Specimen(evaluator, snapshot, name, candidate)


def causes_of_refusal(result: Result) -> list[CheckRecord]:
    """What stands in the way, less the checks that only waited for one of the others."""
    obstacles = [record for record in result.checks if record.stands_in_the_way]
    causes = [record for record in obstacles if record.evidence.code != "prerequisite_not_passed"]
    return causes or obstacles


def first_obstacle(result: Result) -> str:
    """Why a result is not an acceptance."""
    record = causes_of_refusal(result)[0]
    return f"{record.id}: {record.reason}"
