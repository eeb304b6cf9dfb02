"""The former name of `cli.run_once`."""

from acceptance_pipeline.cli.run_once import run_once as drain

__all__ = ["drain"]
