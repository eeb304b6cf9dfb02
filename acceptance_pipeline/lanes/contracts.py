"""Which contract governs a lane."""

import os
from contextlib import suppress
from pathlib import Path

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.typed_table import name_key
from acceptance_pipeline.store.atomic import create_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home

CONTRACT_SUFFIXES = (".json", ".yaml", ".yml")


def lane_contract(home: Home, lane: str) -> Path | None:
    """None for a lane that never had one. Raises `ContractError` if its deliveries must wait.

    A slip must never drop a lane to the default profile, which accepts far more.
    """
    spellings = tuple(name_key(lane) + suffix for suffix in CONTRACT_SUFFIXES)
    near = [name for name in visible_names(home.contracts) if name_key(name).startswith(spellings)]
    found = [name for name in near if name_key(name) in spellings]
    had_one = home.store.ledger / lane / ".had-contract"
    if len(found) == 1:
        if not had_one.exists():
            create_file(had_one, b"")
        return home.contracts / found[0]
    if found:
        problem = f"it has more than one contract: {', '.join(found)}. Keep one."
    elif near:
        problem = f"contracts/{near[0]} must end in .json, .yaml or .yml to be its contract."
    elif had_one.exists():
        problem = f"its contract has vanished. Put contracts/{lane}.yaml back."
    else:
        return None
    raise ContractError("lane_waits", f"The lane {lane} waits, since {problem}")


def contracts_stamp(home: Home) -> tuple[str, float]:
    """A signature of all that lies in `contracts`, and when the last of it changed.

    Any file there may be one that a contract names. Planning again costs little, and only a plan
    that comes out differently is evaluated. The owner's links are followed.
    """
    stamps = []
    for parent, folders, names in os.walk(home.contracts, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            with suppress(FileNotFoundError):
                status = path.stat()
                stamps.append((str(path), status.st_size, status.st_ino, status.st_ctime))
    return digest_of_data(stamps), max((stamp[-1] for stamp in stamps), default=0.0)
