"""Which contract governs a lane."""

import difflib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.typed_table import name_key
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.store.atomic import create_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.snapshots import Snapshot

_CONTRACT_SUFFIXES = (".json", ".yaml", ".yml")
# Two swapped letters in a name of four are still this alike.
_NEAR_MISS_LIKENESS = 0.75


def lane_contract(home: Home, lane: str) -> Path | None:
    """None for a lane that takes the default profile. Raises `ContractError` if it must wait.

    A slip must never drop a lane to the default profile, which accepts far more.
    """
    spellings = tuple(name_key(lane) + suffix for suffix in _CONTRACT_SUFFIXES)
    near = [name for name in visible_names(home.contracts) if name_key(name).startswith(spellings)]
    found = [name for name in near if name_key(name) in spellings]
    if len(found) == 1:
        return home.contracts / found[0]
    if found:
        problem = f"it has more than one contract: {', '.join(found)}. Keep one."
    elif near:
        problem = f"contracts/{near[0]} must end in .json, .yaml or .yml to be its contract."
    elif has_had_contract(home, lane):
        problem = f"its contract has vanished. Put contracts/{lane}.yaml back."
    elif meant := _near_miss(home, lane):
        problem = (
            f"it has no contract, and its name is close to contracts/{meant.name}. "
            f"Move its deliveries to inbox/{meant.stem}/, or write contracts/{lane}.yaml."
        )
    elif home.settings.require_contract:
        problem = f"it has no contract, and require_contract is set. Write contracts/{lane}.yaml."
    else:
        return None
    raise ContractError("lane_waits", f"The lane {lane} waits, since {problem}")


def has_had_contract(home: Home, lane: str) -> bool:
    return _marker(home, lane).exists()


def remember_contract(home: Home, lane: str) -> None:
    """From now on, the lane waits whenever it has none."""
    if not has_had_contract(home, lane):
        create_file(_marker(home, lane), b"")


def lane_request(
    home: Home, ledger: Ledger, snapshot_digest: str, owners: Planner | None
) -> Request:
    """What the lane asks of these bytes. An evaluation that has a key already keeps it."""
    evaluator = Evaluator.of_home(home)
    snapshot = Snapshot(home.store, snapshot_digest)
    planner = evaluator.planner(snapshot, owners)
    request = evaluator.request(snapshot, planner, ledger.name, ledger.lane)
    if (home.store.evaluations / request.key).exists():
        return request
    if owners is None and (current := ledger.current_request()):
        # A release that only adds advice to the default rules must not void a waiver.
        earlier = home.store.request(current.evaluation)
        if _what_decides(earlier) == _what_decides(request):
            return earlier
    return request.labelled()


def contract_files(home: Home) -> list[Path]:
    """Those that are named as contracts are. Some may be files that a contract names."""
    paths = (home.contracts / name for name in visible_names(home.contracts))
    return [path for path in paths if path.suffix.lower() in _CONTRACT_SUFFIXES]


def _what_decides(request: Request) -> tuple[object, ...]:
    gating = [check.model_dump(mode="json") for check in request.plan.checks if check.required]
    return request.snapshot, request.plan.source, gating


def _marker(home: Home, lane: str) -> Path:
    return home.store.ledger / lane / ".had-contract"


def _near_miss(home: Home, lane: str) -> Path | None:
    def letters(name: str) -> str:
        return re.sub(r"[\W_]+", "", name_key(name))

    paths = {letters(path.stem): path for path in contract_files(home)}
    nearest = difflib.get_close_matches(letters(lane), paths, n=1, cutoff=_NEAR_MISS_LIKENESS)
    return paths[nearest[0]] if nearest else None


@dataclass(frozen=True)
class ContractsStamp:
    """A signature of all that lies in `contracts`, and when the last of it changed."""

    signature: str
    changed_at_s: float


def contracts_stamp(home: Home) -> ContractsStamp:
    """It covers the whole folder.

    Any file there may be one that a contract names. Planning again costs little, and only a plan
    that comes out differently is evaluated. The owner's links are followed.
    """
    stamps, changed_at_s = [], 0.0
    for parent, folders, names in os.walk(home.contracts, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        # The folder's own time tells of a file that was removed, perhaps only to be replaced.
        with suppress(OSError):
            changed_at_s = max(changed_at_s, Path(parent).stat().st_ctime)
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            with suppress(OSError):  # A contract that names a broken link says so itself.
                status = path.stat()
                stamps.append((str(path), status.st_size, status.st_ino, status.st_ctime))
                changed_at_s = max(changed_at_s, status.st_ctime)
    return ContractsStamp(digest_of_data(stamps), changed_at_s)
