"""The six assets. Each does its own stage of one evaluation, which is its partition."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import dagster as dg

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.metadata import (
    AssetView,
    column_schema,
    stage_view,
    tables_of,
    verdict_view,
)
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.evaluation.engine import PARENTS
from acceptance_pipeline.evaluation.versions import source_digest
from acceptance_pipeline.lanes.attempts import conclude

EVALUATIONS = dg.DynamicPartitionsDefinition(name="evaluations")
CODE_VERSION = source_digest()[:16]
_CHECK_DESCRIPTION = (
    "Whether a delivery got through this stage. It reads as failed while any delivery does not. "
    "The tab Partitions says which, and why."
)


@dataclass(frozen=True)
class Presentation:
    kinds: set[str]
    check: str
    description: str


PRESENTATIONS: Mapping[Stage, Presentation] = {
    Stage.INPUTS: Presentation(
        {"openusd", "parquet"},
        "admitted",
        "Verifies the snapshot and `SHA256SUMS`, and walks the scene's dependencies.",
    ),
    Stage.RULES: Presentation(
        {"openusd", "parquet"},
        "rules_pass",
        "OpenUSD and NVIDIA rules, materials, textures, static measurements and provenance.",
    ),
    Stage.MOTION: Presentation(
        {"openusd", "parquet"},
        "motion_passes",
        "Samples authored motion, and proves claims about it for all time.",
    ),
    Stage.SIMULATION: Presentation(
        {"mujoco", "parquet"},
        "simulation_passes",
        "Converts the scene to MuJoCo and runs it at every timestep.",
    ),
    Stage.FILM: Presentation(
        {"ffmpeg", "parquet"},
        "film_passes",
        "Decodes the picture and the sound once, and measures them.",
    ),
    Stage.VERDICT: Presentation(
        {"html", "parquet"},
        "accepted",
        "Checks the hashes again, reduces the results and writes the evidence. A rejection is "
        "data: its partition materializes, and its check `accepted` turns red.",
    ),
}


def _view(context: dg.AssetExecutionContext, home: HomeResource, stage: Stage) -> AssetView:
    evaluation = home.evaluation(context.partition_key)
    if evaluation.snapshot.is_pruned:
        raise dg.Failure("This revision's files were pruned. Its evidence stays as it is.")
    if stage is not Stage.VERDICT:
        return stage_view(home.home, evaluation, stage)
    # A run that we did not launch is someone re-materializing.
    conclusion = conclude(home.home, evaluation, "dagster", tags.LAUNCH not in context.run.tags)
    run_tags = {
        tags.LANE: evaluation.request.lane or "",
        tags.NAME: evaluation.request.name,
        tags.VERDICT: conclusion.evidence.result.outcome,
    }
    context.instance.add_run_tags(context.run.run_id, run_tags)
    return verdict_view(home.home, conclusion)


def _asset_of(stage: Stage) -> dg.AssetsDefinition:
    shown = PRESENTATIONS[stage]
    # Not blocking: a rejected delivery still needs its verdict.
    check = dg.AssetCheckSpec(
        shown.check, asset=stage.value, partitions_def=EVALUATIONS, description=_CHECK_DESCRIPTION
    )
    schemas = {
        f"columns/{table.name}" if index else "dagster/column_schema": column_schema(table)
        for index, table in enumerate(tables_of(stage))
    }

    @dg.asset(
        name=stage.value,
        deps=[parent.value for parent in PARENTS[stage]],
        partitions_def=EVALUATIONS,
        group_name="evaluation",
        kinds=shown.kinds,
        description=shown.description,
        code_version=CODE_VERSION,
        metadata=schemas,
        check_specs=[check],
    )
    def stage_asset(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:  # type: ignore[type-arg]
        with tags.noting_the_cause(context.instance, context.run.run_id):
            view = _view(context, home, stage)
        return dg.MaterializeResult(
            metadata=view.metadata,
            data_version=dg.DataVersion(view.data_version),
            check_results=[dg.AssetCheckResult(passed=view.passed, metadata=view.check_metadata)],
        )

    return stage_asset


# Checks per partition are a preview feature, and the product depends on them knowingly.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
# Dagster warns of a beta parameter that its own `@sensor` passes.
warnings.filterwarnings("ignore", "Parameter `owners`", category=dg.BetaWarning)

STAGE_ASSETS = [_asset_of(stage) for stage in Stage]

evaluate_job = dg.define_asset_job(
    "evaluate", selection=STAGE_ASSETS, description="One delivery, through the six assets."
)
