"""Measurements of delivered picture and sound, and the checks that judge them."""
