"""The former name of `study_run`."""

from acceptance_pipeline.cohorts.study_run import StudyRun, run_study

__all__ = ["StudyRun", "run_study"]
