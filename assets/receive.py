"""Copies a delivery that is too large for a sensor tick. It has no key yet, so no partition."""

import dagster as dg

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.intake.listing import DeliveryChangedError
from acceptance_pipeline.lanes.arrivals import receive


class ReceiveConfig(dg.Config):
    lane: str
    name: str


@dg.op
def copy_and_hash(
    context: dg.OpExecutionContext, config: ReceiveConfig, home: HomeResource
) -> None:
    with tags.noting_the_cause(context.instance, context.run_id):
        try:
            receive(home.home, config.lane, config.name)
        except (DeliveryChangedError, FileNotFoundError):
            context.log.info("The delivery changed meanwhile. It is taken again once it settles.")


@dg.job(name="receive", description="Copies and hashes one large delivery.")
def receive_job() -> None:
    copy_and_hash()
