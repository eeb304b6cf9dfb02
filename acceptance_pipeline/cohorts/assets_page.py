"""A run's `assets.html`: the page for a vendor."""

from collections.abc import Sequence

from acceptance_pipeline.cohorts.cases import Case
from acceptance_pipeline.cohorts.design import Design
from acceptance_pipeline.cohorts.member_reports import MOST_REPORTS, MemberReports
from acceptance_pipeline.cohorts.record import RunRecord
from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.report.vendor_page import FaultyCheck, VendorAsset, vendor_page

_MOST_CASES = 2000


def assets_page(
    design: Design, record: RunRecord, cases: Sequence[Case], reports: MemberReports
) -> str:
    ranked = sorted(cases, key=lambda case: case.judgement.verdict is Verdict.ACCEPT)
    notes = []
    if len(cases) > MOST_REPORTS:
        notes.append(f"Only the study's first {MOST_REPORTS} cases have a picture and a report.")
    if len(cases) > _MOST_CASES:
        notes.append(f"These are {_MOST_CASES:,} of {len(cases):,}. results.parquet has them all.")
    assets = [_asset(design, case, reports) for case in ranked[:_MOST_CASES]]
    return vendor_page(record.study, assets, record.started_at_utc, notes)


def _asset(design: Design, case: Case, reports: MemberReports) -> VendorAsset:
    judgement, revision = case.judgement, case.member.revision
    details = [f"revision {revision}"] if revision else []
    details += [f"contract {case.contract}"] if len(design.planners) > 1 else []
    obstacle = judgement.obstacle()
    return VendorAsset(
        name=case.member.name,
        outcome=judgement.verdict,
        reason=obstacle.reason if obstacle else "It passes every required check.",
        detail=", ".join([*details, *case.point.words]),
        picture=reports.picture(case.digest) if case.report else None,
        report=case.report,
        checks=[
            FaultyCheck(answer.check, answer.code, answer.required, answer.faults)
            for answer in judgement.answers
            if answer.faults
        ],
    )
