"""How both programs end: a fault is one line on stderr and exit code 4, never a traceback."""

import gc
import os
import sys

import typer

from acceptance_pipeline.contract.errors import AcceptanceError

EXIT_ERROR = 4
EXIT_INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 50_000


def run_program(app: typer.Typer) -> None:
    # Imports make many objects and no garbage. Searching them took a quarter of a cold start.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle BLAS threads spin.
    try:
        # Typer would exit with 2 on a usage error, and 2 means REJECT.
        code = app(standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        code = EXIT_INTERRUPTED
    except typer.TyperException as error:
        code = _complain(f"{error.format_message()} See --help.")
    except (AcceptanceError, OSError) as error:
        code = _complain(str(error))
    gc.freeze()  # Else Python searches them all again as it exits.
    sys.exit(code)


def _complain(message: str) -> int:
    from acceptance_pipeline.cli.terminal import say

    say(f"error: {message}", stderr=True)
    return EXIT_ERROR
