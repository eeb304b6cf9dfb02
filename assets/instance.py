"""The Dagster instance inside a home folder."""

import json
import os
import re
from typing import Any

import dagster as dg

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.evaluation.versions import installed
from acceptance_pipeline.store.atomic import locked, replace_file
from acceptance_pipeline.store.home import Home

_HEADER = "# Written from settings.yaml at each start. Remove this line to keep your own edits.\n"
_BROKER, _DATABASE = "ACCEPTANCE_BROKER_URL", "ACCEPTANCE_DATABASE_URL"


def open_instance(home: Home) -> dg.DagsterInstance:
    """Also points this process, and those that it starts, at the home."""
    os.environ["ACCEPTANCE_HOME"] = str(home.folder)
    os.environ["DAGSTER_HOME"] = str(home.dagster)
    if cluster := home.settings.cluster:
        if installed("dagster-celery") == "absent":
            raise UsageError("extra_absent", "The setting cluster needs the extra of that name.")
        # Passed by name, so that passwords stay out of dagster.yaml and the UI.
        os.environ[_BROKER] = cluster.broker_url
        # SQLAlchemy 2.1 would otherwise look for psycopg 3.
        os.environ[_DATABASE] = re.sub(r"^[^:]+", "postgresql+psycopg2", cluster.database_url)
    path = home.dagster / "dagster.yaml"
    text = _HEADER + json.dumps(instance_config(home), indent=2) + "\n"
    # Two processes that create the database's tables at once trip over each other.
    with locked(home.dagster / ".setup.lock"):
        written = path.read_text() if path.exists() else _HEADER
        if written.startswith(_HEADER) and written != text:
            replace_file(path, text.encode())
        return dg.DagsterInstance.from_config(str(home.dagster))


def instance_config(home: Home) -> dict[str, Any]:
    config: dict[str, Any] = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "run_coordinator": {
            "module": "dagster.core.run_coordinator",
            "class": "QueuedRunCoordinator",
            "config": {
                "max_concurrent_runs": home.settings.parallel_runs,
                "dequeue_interval_seconds": 1,
            },
        },
        # Capturing output costs two processes a run, and our steps print nothing.
        "compute_logs": {
            "module": "dagster.core.storage.noop_compute_log_manager",
            "class": "NoOpComputeLogManager",
        },
        "retention": {
            "sensor": {"purge_after_days": {"skipped": 1, "failure": 30}},
            "schedule": {"purge_after_days": {"skipped": 1, "failure": 30}},
        },
    }
    if home.settings.cluster:
        config["storage"] = {"postgres": {"postgres_url": {"env": _DATABASE}}}
        config["run_launcher"] = {
            "module": "dagster_celery.launcher",
            "class": "CeleryRunLauncher",
            "config": {
                "broker": {"env": _BROKER},
                "backend": {"env": _BROKER},
                "default_queue": "dagster",
            },
        }
    return config
