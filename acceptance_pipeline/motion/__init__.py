"""Authored motion: samples, proofs over all time, and clearance."""
