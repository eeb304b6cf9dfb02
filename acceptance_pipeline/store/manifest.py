"""`manifest.json`: the SHA-256 of every other file in a folder."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.contract.digests import digest_of_file
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.intake.survey import is_litter, printable

MANIFEST = "manifest.json"


class Manifest(Stored):
    files: dict[str, str]


def hash_folder(folder: Path) -> dict[str, str]:
    """Each file's hash by its relative path, less what a file browser drops in."""
    hashes = {}
    for parent, _, names in os.walk(folder):
        within = parent[len(str(folder)) + 1 :]
        for name in names:
            path = Path(parent, name)
            if not is_litter(name) and path.is_file():
                hashes[printable(f"{within}/{name}" if within else name)] = digest_of_file(path)
    return dict(sorted(hashes.items()))


def differences(expected: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    faults = []
    for path in sorted({*expected, *found}):
        if path not in found:
            faults.append(f"{path} is missing")
        elif path not in expected:
            faults.append(f"{path} was added")
        elif found[path] != expected[path]:
            faults.append(f"{path} was altered")
    return faults


def seal(folder: Path) -> None:
    manifest = {"files": hash_folder(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def read_manifest(folder: Path) -> Manifest:
    return Manifest.model_validate_json((folder / MANIFEST).read_bytes())


def damage_in(folder: Path) -> list[str]:
    """How a sealed folder differs from its manifest. Empty if it is whole."""
    try:
        manifest = read_manifest(folder)
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return [f"{MANIFEST} is missing or unreadable"]
    found = hash_folder(folder)
    del found[MANIFEST]
    return differences(manifest.files, found)
