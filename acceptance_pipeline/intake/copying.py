"""The former name of `intake.listing`."""

from acceptance_pipeline.intake.listing import *  # noqa: F403
