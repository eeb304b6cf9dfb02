"""A burst in one run. Each delivery keeps its own partition, metadata, data version and check."""

from collections.abc import Iterator, Mapping
from contextlib import closing

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.metadata import AssetView, stage_view, verdict_view
from acceptance_pipeline.assets.stages import CODE_VERSION, PRESENTATIONS
from acceptance_pipeline.assets.storage import events_in_bulk
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.evaluation.engine import MEASURING_STAGES, PARENTS
from acceptance_pipeline.lanes.batches import BatchMember, evaluate_batch
from acceptance_pipeline.store.home import Home

Event = dg.AssetMaterialization | dg.AssetCheckEvaluation
Recorded = Mapping[Stage, Mapping[str, dg.EventLogRecord]]


class BatchConfig(dg.Config):
    evaluations: list[str]


@dg.op(out=dg.Out(dg.Nothing))
def evaluate_members(
    context: dg.OpExecutionContext, config: BatchConfig, home: HomeResource
) -> Iterator[Event | dg.Output[None]]:
    errors: list[BaseException] = []
    outcomes: list[str] = []
    with (
        tags.noting_the_cause(context.instance, context.run_id),
        closing(evaluate_batch(home.home, config.evaluations)) as finished,
    ):
        for members in finished:
            with events_in_bulk(context.instance):
                yield from _events(context, home.home, members)
            for member in members:
                if member.conclusion:
                    outcomes.append(member.conclusion.answer.outcome)
                elif member.error:
                    context.log.error("%s has no verdict yet: %r", member.key, member.error)
                    errors.append(member.error)
        if outcomes:
            verdict = tags.shared_value(outcomes)
            context.instance.add_run_tags(context.run_id, {tags.VERDICT: verdict})
        if errors:
            raise errors[0]
    yield dg.Output(None)


@dg.job(name="evaluate_batch", description="Many waiting deliveries, on warm worker processes.")
def batch_job() -> None:
    evaluate_members()


def materialization(
    stage: Stage, key: str, view: AssetView, parents: Mapping[str, str] | None = None
) -> dg.AssetMaterialization:
    versions = {tags.DATA_VERSION: view.data_version, "dagster/code_version": CODE_VERSION}
    return dg.AssetMaterialization(
        stage.value, partition=key, metadata=view.metadata, tags={**versions, **(parents or {})}
    )


def check_result(
    stage: Stage, key: str, view: AssetView, target: dg.EventLogRecord | None = None
) -> dg.AssetCheckEvaluation:
    data = None
    if target:
        data = AssetCheckEvaluationTargetMaterializationData(
            storage_id=target.storage_id, run_id=target.run_id, timestamp=target.timestamp
        )
    return dg.AssetCheckEvaluation(
        asset_key=dg.AssetKey(stage.value),
        check_name=PRESENTATIONS[stage].check,
        passed=view.passed,
        metadata=view.check_metadata,
        partition=key,
        target_materialization_data=data,
    )


def _events(
    context: dg.OpExecutionContext, home: Home, members: list[BatchMember]
) -> Iterator[Event]:
    """Stage by stage, since a child's event must point at the stored event of its parent."""
    views = {member.key: shown for member in members if (shown := _views(home, member))}
    if not views:
        return
    recorded: dict[Stage, dict[str, dg.EventLogRecord]] = {}
    for stage in Stage:
        for key, shown in views.items():
            yield materialization(stage, key, shown[stage], _lineage(stage, key, shown, recorded))
        recorded[stage] = _newest_events(context.instance, stage, list(views))
        for key, shown in views.items():
            yield check_result(stage, key, shown[stage], recorded[stage][key])
    for shown in views.values():
        context.log.info(_log_line(shown))


def _log_line(shown: Mapping[Stage, AssetView]) -> str:
    verdict = shown[Stage.VERDICT]
    red = [stage.value for stage in MEASURING_STAGES if not shown[stage].passed]
    where = f" Not passed: {', '.join(red)}." if red else ""
    return f"{verdict.delivery}: {verdict.reason}{where} Report: {verdict.report_url}"


def _views(home: Home, member: BatchMember) -> dict[Stage, AssetView]:
    if member.evaluation is None or member.conclusion is None:
        return {}
    views: dict[Stage, AssetView] = {}
    for stage in MEASURING_STAGES:
        views[stage] = stage_view(home, member.evaluation, stage)
    views[Stage.VERDICT] = verdict_view(home, member.conclusion)
    return views


def _lineage(
    stage: Stage, key: str, shown: Mapping[Stage, AssetView], recorded: Recorded
) -> dict[str, str]:
    """The tags that Dagster gives an asset's own event. Without them it would read as stale."""
    lineage = {}
    for parent in PARENTS[stage]:
        lineage[f"dagster/input_data_version/{parent}"] = shown[parent].data_version
        lineage[f"dagster/input_event_pointer/{parent}"] = str(recorded[parent][key].storage_id)
    return lineage


def _newest_events(
    instance: dg.DagsterInstance, stage: Stage, keys: list[str]
) -> dict[str, dg.EventLogRecord]:
    wanted = dg.AssetRecordsFilter(dg.AssetKey(stage.value), asset_partitions=keys)
    newest: dict[str, dg.EventLogRecord] = {}
    cursor = None
    while len(newest) < len(keys):
        page = instance.fetch_materializations(wanted, limit=len(keys), cursor=cursor)
        if not page.records:
            break
        for record in page.records:
            newest.setdefault(record.partition_key or "", record)
        cursor = page.cursor
    return newest
