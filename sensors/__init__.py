"""Dagster sensors and schedules. Thin: they only decide what to launch."""
