"""SHA-256 of bytes, files and JSON data."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest_of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of_data(data: Any) -> str:
    """Of the data as JSON, with sorted keys and no spaces."""
    return digest_of_bytes(json.dumps(data, sort_keys=True, separators=(",", ":")).encode())
