"""The loop of a worker process: one call in, one answer out."""

import gc
import math
import os
import re
import resource
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from acceptance_pipeline.contract.errors import AcceptanceError, ToolError

if TYPE_CHECKING:
    from acceptance_pipeline.evaluation.worker_jobs import Session

_ORPHAN_GRACE_S = 30


def serve(connection: Connection) -> None:
    session = _new_session()
    connection.send("ready")
    while True:
        function, arguments, timeout_s = connection.recv()
        # The parent enforces the time limit. If it has died, this ends a hang all the same.
        signal.alarm(min(math.ceil(timeout_s) + _ORPHAN_GRACE_S, 2**30))
        try:
            answer = getattr(session, function)(*arguments)
        except AcceptanceError as error:
            answer = _sendable(error)
        except Exception as error:  # A bug in one check must not cost the others their results.
            traceback.print_exc()
            answer = _as_tool_error(error, session)
        signal.alarm(0)
        connection.send(answer)


def _new_session() -> "Session":
    """The libraries' objects last as long as the worker, so no collection need look at them."""
    gc.disable()
    from acceptance_pipeline.evaluation.worker_jobs import Session

    gc.freeze()
    gc.enable()
    return Session()


def _sendable(error: AcceptanceError) -> AcceptanceError:
    """As the plain class that it derives from, which the parent can rebuild without OpenUSD."""
    home = AcceptanceError.__module__
    plain = next(kind for kind in type(error).__mro__ if kind.__module__ == home)
    sendable: AcceptanceError = plain(error.code, error.reason, error.faults)
    return sendable


def _as_tool_error(error: Exception, session: "Session") -> ToolError:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = re.sub(r"0x[0-9a-f]{6,}", "…", session.relative(" ".join(str(error).split())))
    return ToolError(
        "unexpected_exception",
        f"The checker failed with {type(error).__name__} in {Path(frame.filename).name}, "
        f"line {frame.lineno}: {message:.300}",
    )


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    try:
        serve(Connection(descriptor))
    except (EOFError, ConnectionError):
        os._exit(0)  # The parent has gone, and tearing a large stage down takes long.
