"""Globs on ids, names and prim paths. Letter case counts, and `*` crosses `/`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(text: str, globs: str | Iterable[str]) -> bool:
    """Whether the glob, or any of several, matches the whole text."""
    patterns = (globs,) if isinstance(globs, str) else globs
    return any(fnmatchcase(text, glob) for glob in patterns)
