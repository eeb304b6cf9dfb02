"""Runs the checks of one measuring stage in workers, in the order that `after` asks."""

import os
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from queue import SimpleQueue

from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.plan import PlannedCheck
from acceptance_pipeline.contract.variants import Variant
from acceptance_pipeline.evaluation.messages import Answer, StageJob
from acceptance_pipeline.evaluation.records import held_back
from acceptance_pipeline.evaluation.variants import worst_answer
from acceptance_pipeline.evaluation.workers import Worker, borrow_worker, return_worker

Progress = Callable[[str], None]

# Below this, starting another worker and opening the scene again costs more than it saves.
_LARGE_SCENE_PRIMS = 2000
_MOST_RULE_WORKERS = 4


def run_checks(
    job: StageJob, statuses: Mapping[str, Status | None], worker: Worker, progress: Progress
) -> dict[str, Answer]:
    """`statuses` holds those of other stages' checks, as far as they are known by now."""
    by_variant: dict[str, dict[Variant, Answer]] = {check.id: {} for check in job.checks}
    inventory = job.admission.inventory
    others = (
        inventory.variants_judged if inventory and job.checks[0].stage is not Stage.FILM else ()
    )
    for variant in ((), *others):
        one = replace(job, token=uuid.uuid4().hex, variant=variant)
        for check_id, answer in _run_waves(one, statuses, worker, progress).items():
            by_variant[check_id][variant] = answer
    return {check_id: worst_answer(answers) for check_id, answers in by_variant.items()}


def _run_waves(
    job: StageJob, statuses: Mapping[str, Status | None], worker: Worker, progress: Progress
) -> dict[str, Answer]:
    known = dict(statuses)
    answers: dict[str, Answer] = {}
    ours = {check.id for check in job.checks}
    for wave in job.plan.waves():
        due = []
        for check in (check for check in wave if check.id in ours):
            if outcome := held_back(check, known):
                answers[check.id] = Answer(outcome)
            else:
                due.append(check)
        if _worker_count(job, due) > 1:
            answers.update(_side_by_side(job, due, worker, progress))
        else:
            answers.update({check.id: _run(job, check, worker, progress) for check in due})
        known.update({check_id: answer.outcome.status for check_id, answer in answers.items()})
    return {check.id: answers[check.id] for check in job.checks}


def _worker_count(job: StageJob, due: list[PlannedCheck]) -> int:
    """Only rules are spread: the other stages' checks share simulations and decodes."""
    inventory = job.admission.inventory
    is_large = inventory is not None and inventory.prims >= _LARGE_SCENE_PRIMS
    if not is_large or job.checks[0].stage is not Stage.RULES:
        return 1
    return min(len(due), os.cpu_count() or 1, _MOST_RULE_WORKERS)


def _side_by_side(
    job: StageJob, due: list[PlannedCheck], first: Worker, progress: Progress
) -> dict[str, Answer]:
    free: SimpleQueue[Worker] = SimpleQueue()
    free.put(first)

    def run_on_a_free_worker(check: PlannedCheck) -> tuple[str, Answer]:
        worker = free.get()
        try:
            return check.id, _run(job, check, worker, progress)
        finally:
            free.put(worker)

    count = _worker_count(job, due)
    with ExitStack() as stack:
        for _ in range(count - 1):
            extra = borrow_worker()
            stack.callback(return_worker, extra)
            free.put(extra)
        with ThreadPoolExecutor(count) as threads:
            return dict(threads.map(run_on_a_free_worker, due))


def _run(job: StageJob, check: PlannedCheck, worker: Worker, progress: Progress) -> Answer:
    progress(f"{check.stage}: {check.id}")
    try:
        worker.start()
        if worker.job != job.token:
            worker.call("begin", (job,), "Preparing the checks", job.limits)
            worker.job = job.token
        answer: Answer = worker.call("run", (check.id,), f"The check {check.id}", job.limits)
    except AcceptanceError as error:
        return Answer(error.outcome())
    return answer
