"""`acceptance demo`."""

import shlex
import shutil
import sys
from pathlib import Path

import typer

from acceptance_pipeline.cli import options


def demo(home_folder: options.HomeOption = options.DEFAULT_HOME) -> None:
    """Drop constructed examples into the home, and evaluate them through Dagster."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.cli.program import EXIT_ERROR
    from acceptance_pipeline.cli.verdict_table import current_rows, print_verdict_table
    from acceptance_pipeline.fixtures import studies
    from acceptance_pipeline.fixtures.lanes import install
    from acceptance_pipeline.store.home import Home

    # Our examples arrive whole, so they need not settle if nobody else's are there.
    home = Home.open(home_folder, settle_s=None if any(home_folder.glob("inbox/*")) else 0)
    with terminal.progress() as progress:
        notes = install(home, progress)
        first_study, *other_studies = studies.install(home)
        from acceptance_pipeline.cli.run_once import run_once

        problems = run_once(home, progress)
    print_verdict_table(current_rows(home))
    for note in notes + problems:
        terminal.say(note)
    program = "acceptance" if shutil.which("acceptance") else shlex.quote(sys.argv[0])
    is_default = home.folder == options.DEFAULT_HOME.resolve()
    home_flag = "" if is_default else f" --home {shlex.quote(str(home_folder))}"
    terminal.say(f"\nReports:     {Path(home_folder, 'outbox')}/<lane>/<name>/report.html")
    others = ", ".join(other_studies)
    terminal.say(f"Studies:     {program} study {first_study}{home_flag}    or {others}")
    terminal.say(f"Dagster UI:  {program} up{home_flag}    then open http://127.0.0.1:3000")
    if problems:
        raise typer.Exit(EXIT_ERROR)
