"""The former name of `phrases`."""

from acceptance_pipeline.report.phrases import legible, shortened

__all__ = ["legible", "shortened"]
