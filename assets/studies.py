"""The assets of cohort studies. Each study is a partition.

Their job reports them, and they cannot be materialized by themselves. Otherwise "Materialize all"
for one delivery would run every study too.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

import dagster as dg

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.cohorts.record import REPORT, RESULTS, SUMMARY
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.digests import digest_of_file
from acceptance_pipeline.contract.errors import AcceptanceError

if TYPE_CHECKING:
    from acceptance_pipeline.cohorts.study_run import StudyRun

STUDIES = dg.DynamicPartitionsDefinition(name="studies")

_RESULTS = dg.AssetSpec(
    "study_results",
    deps=[dg.AssetDep(Stage.VERDICT.value, partition_mapping=dg.AllPartitionMapping())],
    partitions_def=STUDIES,
    group_name="studies",
    kinds={"parquet"},
    description="Freezes a study's members by hash, and judges each by every contract at every "
    "point of the sweep. Cached stages are reused, and nothing reaches a producer.",
)
_REPORTS = dg.AssetSpec(
    "study_reports",
    deps=[_RESULTS],
    partitions_def=STUDIES,
    group_name="studies",
    kinds={"html", "csv"},
    description="Rates by group, the spread of each measure, and the change since the last run.",
)


STUDY_ASSETS = [_RESULTS, _REPORTS]


# One step, since a run's folder appears whole or not at all.
@dg.op(out=dg.Out(dg.Nothing))
def cohort_study(
    context: dg.OpExecutionContext, home: HomeResource
) -> Iterator[dg.AssetMaterialization | dg.Output[None]]:
    from acceptance_pipeline.cohorts.study_run import run_study

    try:
        with tags.noting_the_cause(context.instance, context.run_id):
            run = run_study(home.home, context.partition_key)
    except AcceptanceError as error:
        raise dg.Failure(error.reason, allow_retries=False) from error
    yield dg.AssetMaterialization(
        asset_key=_RESULTS.key,
        partition=context.partition_key,
        tags={tags.DATA_VERSION: digest_of_file(run.folder / RESULTS)},
        metadata={
            "members": len(run.record.members),
            "stages_run": run.record.stages_run,
            "results": dg.MetadataValue.path(run.folder / RESULTS),
        },
    )
    address = quote(f"studies/{run.record.study}/{run.folder.name}/{REPORT}")
    yield dg.AssetMaterialization(
        asset_key=_REPORTS.key,
        partition=context.partition_key,
        metadata={
            "report": dg.MetadataValue.url(home.home.report_url(address)),
            "verdicts": _verdict_table(run),
            "summary": dg.MetadataValue.path(run.folder / SUMMARY),
            "folder": dg.MetadataValue.path(run.folder),
        },
    )
    yield dg.Output(None)


def _verdict_table(run: "StudyRun") -> dg.TableMetadataValue:
    from acceptance_pipeline.cohorts.tallies import VERDICT

    words = {point.texts: point.words for point in run.points}
    records = [
        dg.TableRecord(
            {
                "contract": ", ".join((tally.contract, *words[tally.point])),
                "accepted": tally.statuses["PASS"],
                "rejected": tally.statuses["FAIL"],
                "insufficient": tally.statuses["UNKNOWN"],
                "error": tally.statuses["ERROR"],
            }
        )
        for tally in run.tallies
        if tally.check == VERDICT and tally.group is None
    ]
    return dg.MetadataValue.table(records[:100])


@dg.job(name="study", partitions_def=STUDIES, description="One cohort study.")
def study_job() -> None:
    cohort_study()
