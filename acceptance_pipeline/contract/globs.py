"""Globs on ids, names and prim paths. Letter case counts, and `*` crosses `/`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def each_glob(globs: str | Iterable[str]) -> tuple[str, ...]:
    """A contract may give one glob without brackets."""
    return (globs,) if isinstance(globs, str) else tuple(globs)


def matches(text: str, globs: str | Iterable[str]) -> bool:
    """Whether any of the globs matches the whole text."""
    return any(fnmatchcase(text, glob) for glob in each_glob(globs))
