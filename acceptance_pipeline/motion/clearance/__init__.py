"""Distances between moving bodies, measured on triangles with FCL."""
