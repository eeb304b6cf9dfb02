"""Dagster assets, jobs and resources. Thin: the work is done by the evaluation package."""
