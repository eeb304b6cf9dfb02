"""Finds the holes in a contract, by judging altered copies of a delivery that it accepts."""
