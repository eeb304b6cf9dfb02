"""How both programs end: a fault is one line on stderr and exit code 4, never a traceback."""

import sys

import typer

from acceptance_pipeline.contract.errors import AcceptanceError

EXIT_ERROR = 4
EXIT_INTERRUPTED = 130


def run_program(app: typer.Typer) -> None:
    try:
        # Typer would exit with 2 on a usage error, and 2 means REJECT.
        code = app(standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        code = EXIT_INTERRUPTED
    except typer.TyperException as error:
        code = _complain(f"{error.format_message()} See --help.")
    except (AcceptanceError, OSError) as error:
        code = _complain(str(error))
    sys.exit(code)


def _complain(message: str) -> int:
    from acceptance_pipeline.cli.terminal import say

    say(f"error: {message}", stderr=True)
    return EXIT_ERROR
