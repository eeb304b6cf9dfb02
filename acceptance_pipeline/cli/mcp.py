"""`acceptance mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.evaluation.workers import warm_up


def mcp(
    root: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR",
            help="A folder that the server may read beneath. Repeatable. Else the working one.",
        ),
    ] = None,
    allow_pack: options.AllowPackOption = None,
    limit: options.LimitOption = None,
) -> None:
    """Serve an agent over the Model Context Protocol, on standard input and output.

    Its tools are inspect, checks, check, view, draft and audit. It cannot waive or sign.
    """
    roots = tuple(folder.resolve() for folder in root or [Path.cwd()])
    for folder in roots:
        if not folder.is_dir():
            raise UsageError("usage", f"--root: {folder} is not a folder.")
    warm_up()
    from acceptance_pipeline.mcp.server import build_server
    from acceptance_pipeline.mcp.tools import Tools

    build_server(Tools(roots, options.limits_from(limit), tuple(allow_pack or ()))).run()
