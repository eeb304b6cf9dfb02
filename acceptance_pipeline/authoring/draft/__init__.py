"""Writes a contract from a delivery that is known to be good."""
