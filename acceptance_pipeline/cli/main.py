"""The `acceptance` program. Each command imports what it needs when it runs."""

import typer

from acceptance_pipeline.cli import check, checks
from acceptance_pipeline.cli.running import run_program

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def overview(context: typer.Context) -> None:
    """Decide whether to accept delivered 3D work, and say exactly what was proved."""
    if context.invoked_subcommand is None:
        print(context.get_help())


app.command()(check.check)
app.command()(checks.checks)


def main() -> None:
    run_program(app)
