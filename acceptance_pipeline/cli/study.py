"""`acceptance study`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.evaluation.workers import warm_up

if TYPE_CHECKING:
    from acceptance_pipeline.store.home import Home


def study(
    name: Annotated[str, typer.Argument(help="A folder in the home's studies/.")],
    home_folder: options.HomeOption = options.DEFAULT_HOME,
    allow_pack: options.AllowPackOption = None,
) -> None:
    """Run a cohort study now, through Dagster.

    Exits 0 once it has a report, whatever the members' verdicts.
    """
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.cohorts.definition import partition_key, read_study
    from acceptance_pipeline.cohorts.design import design_of
    from acceptance_pipeline.cohorts.record import RECORD, REPORT, RunRecord
    from acceptance_pipeline.store.home import Home

    home = Home.open(home_folder, allow_packs=allow_pack or None)
    found = read_study(home, name.rstrip("/"))
    design_of(home, found)  # A broken file is reported before Dagster takes its time to load.
    warm_up()
    with terminal.progress() as progress:
        progress(f"running {found.name}")
        shown = _materialize(home, partition_key(found.name))
    rows = [list(record.data.values()) for record in shown["verdicts"].records]
    terminal.print_table(("Contract", "Accepted", "Rejected", "Insufficient", "Error"), rows)
    folder = Path(shown["folder"].path)
    terminal.say()
    for note in RunRecord.model_validate_json((folder / RECORD).read_bytes()).notes:
        terminal.say(note)
    terminal.say(f"Report: {folder / REPORT}")


def _materialize(home: "Home", key: str) -> Mapping[str, Any]:
    """Returns the metadata of `study_reports`."""
    import dagster as dg

    from acceptance_pipeline.assets.instance import open_instance
    from acceptance_pipeline.assets.studies import STUDIES, study_job
    from acceptance_pipeline.cli.run_once import QUIET, job_named

    with open_instance(home) as instance:
        instance.add_dynamic_partitions(STUDIES.name or "", [key])
        try:
            result = job_named(home, study_job.name).execute_in_process(
                run_config=QUIET, instance=instance, partition_key=key
            )
        except dg.Failure as failure:
            raise ToolError("study_failed", failure.description or "") from failure
        except dg.DagsterExecutionInterruptedError as interruption:
            raise KeyboardInterrupt from interruption
    return result.asset_materializations_for_node("cohort_study")[-1].metadata
