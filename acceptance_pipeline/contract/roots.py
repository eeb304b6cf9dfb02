"""Confines reading to some folders, for a server that takes its paths from an agent."""

import os
from collections.abc import Sequence
from pathlib import Path

from acceptance_pipeline.contract.errors import UsageError


def beneath_roots(path: Path, roots: Sequence[Path]) -> Path:
    """The path, if it stays beneath a root once its links are followed. No roots, no limit."""
    if not roots:
        return path
    if "\0" not in str(path):
        real = Path(os.path.realpath(path))
        if any(real.is_relative_to(root) for root in roots):
            return path
    folders = ", ".join(map(str, roots))
    raise UsageError("outside_roots", f"{path} is outside the folders that may be read: {folders}.")
