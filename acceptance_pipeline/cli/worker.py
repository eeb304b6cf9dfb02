"""`acceptance worker`."""

import os
import socket

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError


def worker(home_folder: options.HomeOption = options.DEFAULT_HOME) -> None:
    """Take runs from the cluster's queue, one at a time, until stopped."""
    from acceptance_pipeline.assets.instance import dagster_environment, open_instance
    from acceptance_pipeline.store.home import Home

    home = Home.existing(home_folder)
    cluster = home.settings.cluster
    if cluster is None:
        raise UsageError("no_cluster", f"{home.folder}/settings.yaml has no setting cluster.")
    open_instance(home).dispose()
    os.environ.update(dagster_environment(home))  # Dagster loads the definitions in this process.
    from dagster_celery.app import app

    app.conf.update(
        broker_url=cluster.broker_url,
        result_backend=cluster.broker_url,
        # A busy worker must not sit on runs that an idle one could take.
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
    )
    name = f"acceptance-{os.getpid()}@{socket.gethostname()}"
    app.worker_main(["worker", "--concurrency=1", "--loglevel=WARNING", f"--hostname={name}"])
