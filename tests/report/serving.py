"""A report server in a thread."""

import threading
from contextlib import contextmanager

from acceptance_pipeline.report.server import make_server


@contextmanager
def serving(home, dagster_url=None):
    server = make_server(home, 0, dagster_url)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
