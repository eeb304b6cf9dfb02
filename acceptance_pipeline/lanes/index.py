"""What the last look at a lane found, so that the next hashes and reads nothing again."""

from pydantic import ValidationError

from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.atomic import replace_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home


class Tracked(Stored):
    """One name in a lane.

    `signature` is that of the inbox entry that gave the newest revision, and `contract_stamp`
    that of the contracts when it was planned. `waiting` is a ticket and its evaluation.
    """

    signature: str | None = None
    refused: bool = False
    held: bool = False
    contract_stamp: str | None = None
    ledger_length: int = 0
    waiting: tuple[int, str] | None = None


class _LaneIndex(Stored):
    names: dict[str, Tracked]


def read_index(home: Home, lane: str) -> dict[str, Tracked]:
    """A lost index is rebuilt from the ledger, at the cost of hashing the inbox once more."""
    try:
        content = (home.store.state / "lanes" / lane).read_bytes()
        return _LaneIndex.model_validate_json(content).names
    except (FileNotFoundError, ValidationError):
        return dict.fromkeys(visible_names(home.store.ledger / lane), Tracked())


def write_index(home: Home, lane: str, names: dict[str, Tracked]) -> None:
    content = _LaneIndex(names=names).model_dump_json(exclude_defaults=True)
    replace_file(home.store.state / "lanes" / lane, content.encode())
