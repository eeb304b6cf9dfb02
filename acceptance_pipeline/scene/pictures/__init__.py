"""Shaded pictures and the replay's data. They are for people to look at, and judge nothing."""
