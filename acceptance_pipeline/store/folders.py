"""Lists the folders of a home."""

from pathlib import Path


def visible_names(folder: Path) -> list[str]:
    """In order, less drafts, locks and other hidden entries. An absent folder has none."""
    names = [path.name for path in folder.iterdir()] if folder.is_dir() else []
    return sorted(name for name in names if not name.startswith("."))
