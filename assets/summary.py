"""The asset that shows acceptance by lane and by day."""

from collections import Counter
from typing import Any

import dagster as dg

from acceptance_pipeline.assets.tags import DATA_VERSION
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.result import ACCEPTED_WITH_WAIVER, Verdict
from acceptance_pipeline.lanes.queue import WorkQueue
from acceptance_pipeline.lanes.summary import accepted_percent, summary_of
from acceptance_pipeline.store.history import PENDING
from acceptance_pipeline.store.home import Home

_COLUMNS = {
    "accepted": Verdict.ACCEPT.value,
    "waived": ACCEPTED_WITH_WAIVER,
    "rejected": Verdict.REJECT.value,
    "insufficient": Verdict.INSUFFICIENT.value,
    "error": Verdict.ERROR.value,
    "pending": PENDING,
}
_DAYS_SHOWN = 31
_MOST_PLOTTED_LANES = 30

SUMMARY = dg.AssetSpec(
    "acceptance_summary",
    deps=[Stage.VERDICT.value],
    group_name="summary",
    description="Each delivery's current verdict, counted by lane, and each revision's, by the UTC "
    "day of its arrival. The sensor updates it whenever a count changes.",
)


def report_summary(home: Home, instance: dg.DagsterInstance) -> None:
    summary = summary_of(WorkQueue(home))
    version = digest_of_data([summary.by_lane, summary.by_day, home.report_url()])
    last = instance.get_latest_materialization_event(SUMMARY.key)
    shown = last.asset_materialization if last else None
    if not summary.by_lane or (shown and (shown.tags or {}).get(DATA_VERSION) == version):
        return
    total = sum(summary.by_lane.values(), Counter[str]())
    metadata: dict[str, Any] = {
        "front page": dg.MetadataValue.url(home.report_url()),
        "by lane": _table("lane", summary.by_lane),
        "by day": _table("day", dict(list(summary.by_day.items())[:_DAYS_SHOWN])),
        "deliveries": total.total(),
        "pending": total[PENDING],
    }
    rates = {"accepted (%)": total}
    for lane, counts in list(summary.by_lane.items())[:_MOST_PLOTTED_LANES]:
        rates[f"accepted in {lane} (%)"] = counts
    for label, counts in rates.items():
        if (percent := accepted_percent(counts)) is not None:
            metadata[label] = percent
    instance.report_runless_asset_event(
        dg.AssetMaterialization(SUMMARY.key, metadata=metadata, tags={DATA_VERSION: version})
    )


def _table(heading: str, rows: dict[str, Counter[str]]) -> dg.TableMetadataValue:
    records = [
        dg.TableRecord(
            {
                heading: label,
                "accepted (%)": accepted_percent(counts),
                **{column: counts[outcome] for column, outcome in _COLUMNS.items()},
            }
        )
        for label, counts in rows.items()
    ]
    columns = [
        dg.TableColumn(heading, "string"),
        dg.TableColumn("accepted (%)", "float"),
        *(dg.TableColumn(column, "int") for column in _COLUMNS),
    ]
    return dg.MetadataValue.table(records, dg.TableSchema(columns))
