"""The former name of `lanes.attempts`."""

from acceptance_pipeline.lanes.attempts import failures_of

__all__ = ["failures_of"]
