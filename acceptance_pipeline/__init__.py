"""Decide whether to accept delivered 3D work, and say exactly what was proved."""
