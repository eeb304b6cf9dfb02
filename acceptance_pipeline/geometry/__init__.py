"""Checks of what is drawn: its size, its health and where its parts meet."""
