"""The former name of `cli.program`."""

from acceptance_pipeline.cli.program import run_program

__all__ = ["run_program"]
