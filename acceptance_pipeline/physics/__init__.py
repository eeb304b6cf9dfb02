"""Simulation of UsdPhysics scenes in MuJoCo, and the checks that judge it."""
