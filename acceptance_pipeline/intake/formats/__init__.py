"""Formats that become a derived OpenUSD scene, which is all that the checks read."""
