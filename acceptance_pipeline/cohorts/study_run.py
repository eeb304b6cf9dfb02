"""One run of a study. It adds to the stage cache and the snapshots, and to nothing else."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from acceptance_pipeline.cohorts import record as files
from acceptance_pipeline.cohorts.assets_page import assets_page
from acceptance_pipeline.cohorts.cases import Case, judge_members
from acceptance_pipeline.cohorts.changes import changes_since, pass_count
from acceptance_pipeline.cohorts.definition import broken, partition_key, read_study
from acceptance_pipeline.cohorts.design import Design, design_of
from acceptance_pipeline.cohorts.member_reports import MemberReports
from acceptance_pipeline.cohorts.members import StudyMember, freeze_members, without_pruned
from acceptance_pipeline.cohorts.page import report_page
from acceptance_pipeline.cohorts.record import FrozenMember, RunRecord, last_run, run_folder
from acceptance_pipeline.cohorts.run_index import RunIndex
from acceptance_pipeline.cohorts.sweep import SweepPoint
from acceptance_pipeline.cohorts.tables import results_frame, summary_csv
from acceptance_pipeline.cohorts.tallies import Tally, tallies_of
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.evaluation.check_stage import Progress
from acceptance_pipeline.store.atomic import commit_folder, draft_folder, locked
from acceptance_pipeline.store.home import Home


@dataclass(frozen=True)
class StudyRun:
    folder: Path
    record: RunRecord
    tallies: Sequence[Tally]
    points: Sequence[SweepPoint]


def run_study(home: Home, name: str, progress: Progress = lambda _: None) -> StudyRun:
    """Raises `UsageError`, and leaves no run folder, if the study is broken."""
    design = design_of(home, read_study(home, name))
    state = home.store.state / "studies" / partition_key(design.study.name)
    with locked(state / "lock"):
        started = datetime.now(UTC)
        index = RunIndex(state / "memory.json")
        reports = MemberReports(state / "reports")
        threads = ThreadPoolExecutor(home.settings.workers_per_batch)
        try:
            progress("hashing the members")
            members, notes = without_pruned(
                home, freeze_members(home, design.study, index, threads)
            )
            cases, stages_run = judge_members(
                home, design, members, index, reports, threads, progress
            )
        except ContractError as error:
            raise broken(design.study.name, error.reason) from error
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        index.save()
        progress("writing the report")
        return _write(design, started, members, cases, reports, stages_run, notes)


def _write(
    design: Design,
    started: datetime,
    members: Sequence[StudyMember],
    cases: Sequence[Case],
    reports: MemberReports,
    stages_run: int,
    notes: list[str],
) -> StudyRun:
    study = design.study
    tallies = tallies_of(design, cases)
    notes = [*notes, *design.labels.mismatches([member.name for member in members])]
    before = last_run(study)
    changes = changes_since(run_folder(study, before), design, cases) if before else None
    if before and not changes:
        notes.append(f"The last run, {run_folder(study, before).name}, can no longer be read.")
    record = RunRecord(
        study=study.name,
        started_at_utc=started.isoformat(timespec="seconds"),
        contracts={name: each.sha256 if each else None for name, each in design.planners.items()},
        swept=design.swept,
        members=tuple(
            FrozenMember(name=each.name, revision=each.revision, sha256=each.snapshot)
            for each in members
        ),
        pass_counts=tuple(pass_count(design, tally) for tally in tallies),
        stages_run=stages_run,
        notes=tuple(notes),
    )
    texts = {
        files.RECORD: record.model_dump_json(indent=1),
        files.SUMMARY: summary_csv(design, tallies, changes),
        files.ASSETS: assets_page(design, record, cases, reports),
        files.REPORT: report_page(design, record, cases, tallies, changes),
    }
    folder = run_folder(study, started)
    with draft_folder(study.runs) as draft:
        results_frame(design, cases).write_parquet(draft / files.RESULTS)
        for name, text in texts.items():
            (draft / name).write_bytes(text.encode())
        for case in cases:
            if case.report:
                reports.link_into(case.digest, (draft / case.report).parent)
        commit_folder(draft, folder)
    return StudyRun(folder, record, tallies, design.points)
