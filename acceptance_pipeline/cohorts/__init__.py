"""Cohort studies: many deliveries, under several contracts and settings."""
