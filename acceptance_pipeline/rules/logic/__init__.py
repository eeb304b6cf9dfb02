"""Checks on what a scene's attributes say of its machines: their states, and their connections."""
