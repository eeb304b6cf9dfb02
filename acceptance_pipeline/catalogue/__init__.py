"""Collects the checks and profiles, and validates a contract against them."""
