"""The former name of `intake.scene_admission`."""

from acceptance_pipeline.intake.scene_admission import *  # noqa: F403
