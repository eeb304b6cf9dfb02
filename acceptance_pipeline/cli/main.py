"""The `acceptance` program. Each command imports what it needs when it runs."""

import typer

from acceptance_pipeline.cli import (
    audit,
    check,
    checks,
    demo,
    diff,
    draft,
    history,
    inspect,
    mcp,
    prune,
    run,
    sign,
    study,
    up,
    verify,
    view,
    waive,
    worker,
)
from acceptance_pipeline.cli.program import run_program

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def overview(context: typer.Context) -> None:
    """Decide whether to accept delivered 3D work, and say exactly what was proved."""
    if context.invoked_subcommand is None:
        print(context.get_help())


app.command()(demo.demo)
app.command()(up.up)
app.command()(run.run)
app.command()(check.check)
app.command()(verify.verify)
app.command()(waive.waive)
app.command()(sign.sign)
app.command()(history.history)
app.command()(diff.diff)
app.command()(prune.prune)
app.command()(worker.worker)
app.command()(checks.checks)
app.command()(inspect.inspect)
app.command()(draft.draft)
app.command()(audit.audit)
app.command()(mcp.mcp)
app.command()(study.study)
app.command()(view.view)


def main() -> None:
    run_program(app)
