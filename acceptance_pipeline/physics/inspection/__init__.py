"""Checks that inspect a physical model as delivered, and run nothing."""
