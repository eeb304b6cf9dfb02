"""The Dagster instance inside a home folder."""

import json
import os
import re
from pathlib import Path
from typing import Any

import dagster as dg

from acceptance_pipeline.assets.storage import EventLog, TickLogs
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.evaluation.versions import installed
from acceptance_pipeline.store.atomic import locked, replace_file
from acceptance_pipeline.store.home import Home

HOME_VARIABLE, FLAGS_VARIABLE = "ACCEPTANCE_HOME", "ACCEPTANCE_SETTINGS_JSON"
_HEADER = "# Written from settings.yaml at each start. Remove this line to keep your own edits.\n"
_BROKER, _DATABASE = "ACCEPTANCE_BROKER_URL", "ACCEPTANCE_DATABASE_URL"


def dagster_environment(home: Home) -> dict[str, str]:
    """What points one of Dagster's own processes at the home."""
    return {
        HOME_VARIABLE: str(home.folder),
        FLAGS_VARIABLE: json.dumps(dict(home.flags)),
        "DAGSTER_HOME": str(home.dagster),
    }


def open_instance(home: Home) -> dg.DagsterInstance:
    home.dagster.mkdir(exist_ok=True)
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
        "compute_logs": _ours(TickLogs, home.dagster / "logs"),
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
    else:
        config["event_log_storage"] = _ours(EventLog, home.dagster / "history" / "runs")
    return config


def _ours(kind: type, folder: Path) -> dict[str, Any]:
    return {"module": kind.__module__, "class": kind.__name__, "config": {"base_dir": str(folder)}}
