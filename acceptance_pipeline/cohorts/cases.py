"""Judges every member by every contract at every point, through the ordinary engine."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.cohorts import judgement
from acceptance_pipeline.cohorts.design import Design
from acceptance_pipeline.cohorts.judgement import Judgement, judgement_of
from acceptance_pipeline.cohorts.member_reports import MOST_REPORTS, MemberReports
from acceptance_pipeline.cohorts.members import StudyMember
from acceptance_pipeline.cohorts.run_index import RunIndex
from acceptance_pipeline.cohorts.sweep import SweepPoint, at_point, parameters_in
from acceptance_pipeline.contract.digests import digest_of_data, digest_of_file
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.plan import Plan, Refusal
from acceptance_pipeline.evaluation.check_stage import Progress
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.revision import Failure
from acceptance_pipeline.evaluation.verdict import Circumstances, decide
from acceptance_pipeline.evaluation.versions import dependency_versions, source_digest
from acceptance_pipeline.lanes.attempts import failures_of
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Answered
from acceptance_pipeline.store.request import Request, slug
from acceptance_pipeline.store.snapshots import Snapshot


@dataclass(frozen=True)
class Case:
    """One member, under one contract, at one point of the sweep.

    `digest` covers all that decides it. `report` is a path in the run's folder.
    """

    member: StudyMember
    contract: str
    point: SweepPoint
    judgement: Judgement
    digest: str
    report: str | None


@dataclass(frozen=True)
class _OpenCase:
    """With no `planner`, the plan is the member's own. `digest` covers all that decides it."""

    member: StudyMember
    contract: str
    point: SweepPoint
    planner: Planner | None
    plan: Plan
    failures: tuple[Answered, ...]
    digest: str


def judge_members(
    home: Home,
    design: Design,
    members: Sequence[StudyMember],
    index: RunIndex,
    reports: MemberReports,
    threads: Executor,
    progress: Progress,
) -> tuple[list[Case], int]:
    """Also returns how many stages had to be run."""
    count = len(members) * len(design.planners) * len(design.points)
    if count > (most := home.settings.limits.max_study_evaluations):
        reason = f"It needs {count:,} evaluations: the limit max_study_evaluations is {most:,}."
        raise ContractError("limit_exceeded", reason)
    by_member = [list(_open_cases(home, design, member)) for member in members]
    open_cases = [case for group in by_member for case in group]
    _require_sweep_to_matter(design, open_cases)
    reported = {case.digest for case in open_cases[:MOST_REPORTS]}
    known = {
        each.digest: found
        for each in open_cases
        if (found := index.judgement(each.digest))
        and (each.digest not in reported or reports.has(each.digest))
    }

    def answer(group: list[_OpenCase]) -> int:
        """A member stays with one thread, and so its scene stays open in one worker."""
        stages_run = 0
        for case in group:
            if (digest := case.digest) not in known:
                known[digest], states = _evaluate(
                    home, case, reports if digest in reported else None
                )
                index.keep_judgement(digest, known[digest])
                stages_run += states["measured"]
        return stages_run

    due = [group for group in by_member if any(each.digest not in known for each in group)]
    stages_run = 0
    futures = [threads.submit(answer, group) for group in due]
    for done, future in enumerate(as_completed(futures), start=1):
        stages_run += future.result()
        progress(f"judged {done:,} of {len(due):,} members")
    reports.forget_all_but(reported)
    cases = [
        Case(
            each.member,
            each.contract,
            each.point,
            known[each.digest],
            each.digest,
            f"members/{slug(each.member.name)}-{place}/report.html"
            if each.digest in reported
            else None,
        )
        for place, each in enumerate(open_cases, start=1)
    ]
    return cases, stages_run


def _open_cases(home: Home, design: Design, member: StudyMember) -> Iterator[_OpenCase]:
    limits = home.settings.limits
    for contract, owners in design.planners.items():
        planner = None
        failures: tuple[Answered, ...] = ()
        if owners:
            snapshot = Snapshot(home.store, member.snapshot)
            planner = Evaluator.of_home(home).planner(snapshot, owners)
            unswept = planner.plan(member.name)
        else:
            unswept, failures = _own_plan(member), _earlier_failures(member)
        for point in design.points:
            plan = at_point(unswept, point)
            asked = [
                [design.study.definition.members.lane, member.name, member.snapshot],
                [plan.model_dump_json(), [each.manifest_sha256 for each in failures]],
                [limits.model_dump_json(), _code_digest(), dependency_versions(plan.checks)],
            ]
            yield _OpenCase(member, contract, point, planner, plan, failures, digest_of_data(asked))


def _own_plan(member: StudyMember) -> Plan:
    if member.own:
        return member.own.plan
    waiting = ContractError("lane_waits", "This revision still waits for its lane's contract.")
    return Plan(source="owner", refusal=Refusal.of(waiting))


def _earlier_failures(member: StudyMember) -> tuple[Answered, ...]:
    """So that `core.revision` answers as it does in the lane."""
    answers = member.ledger.entries(Answered) if member.ledger else []
    return tuple(each for each in answers if each.failed and each.revision < (member.revision or 0))


@cache
def _code_digest() -> str:
    return source_digest() + digest_of_file(Path(judgement.__file__))


def _require_sweep_to_matter(design: Design, open_cases: Sequence[_OpenCase]) -> None:
    unused = set(design.swept)
    for case in open_cases:
        if not unused:
            return
        unused -= parameters_in(case.plan)
    if unused:
        reason = f"sweep: no check of these contracts has the parameter {min(unused)}."
        raise ContractError("study_invalid", reason)


def _evaluate(
    home: Home, case: _OpenCase, reports: MemberReports | None
) -> tuple[Judgement, Counter[str]]:
    ledger = case.member.ledger
    failures: list[Failure] = []
    if ledger:
        for answered in case.failures:
            failures += failures_of(ledger, answered)
    circumstances = Circumstances("study", failures=tuple(failures))
    with Evaluator.of_home(home).open(_request(home, case)) as evaluation:
        result = decide(evaluation, circumstances)
        states = Counter[str](output.state for output in evaluation.outputs_so_far())
        if reports:
            reports.keep(case.digest, evaluation, result)
    return judgement_of(result, case.plan), states


def _request(home: Home, case: _OpenCase) -> Request:
    member = case.member
    if case.planner is None and member.own:
        # Not `model_copy`, which would carry the cached key over.
        return Request(**member.own.model_dump(exclude={"plan"}), plan=case.plan)
    planner = case.planner or Planner(None, "owner", home.settings.limits)
    lane = member.ledger.lane if member.ledger else None
    snapshot = Snapshot(home.store, member.snapshot)
    return Evaluator.of_home(home).request(snapshot, planner, member.name, lane, case.plan)
