"""What lies in a lane's drop folder, and whether it is ready to be taken."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.intake.survey import (
    UNFINISHED_SUFFIXES,
    Survey,
    delivery_name,
    is_litter,
    printable,
    survey,
)
from acceptance_pipeline.store.atomic import replace_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.snapshots import Snapshot, snapshot_delivery

_DESKTOP_FILES = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Arrival:
    lane: str
    name: str
    path: Path
    surveyed: Survey

    def incomplete(self) -> str | None:
        """Why the producer has evidently not finished, if so."""
        if self.path.name.lower().endswith(UNFINISHED_SUFFIXES):
            return f"it is named {printable(self.path.name)}"
        if unfinished := self.surveyed.unfinished_file():
            return f"it holds {unfinished}"
        return None if self.surveyed.files or self.surveyed.fault else "it is empty"


def entries_in(folder: Path) -> list[Path]:
    names = visible_names(folder)
    return [
        folder / name
        for name in names
        if not is_litter(name) and name.lower() not in _DESKTOP_FILES
    ]


def paths_by_name(home: Home, lane: str) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in entries_in(home.inbox / lane):
        found[delivery_name(path)].append(path)
    return found


def look_at(home: Home, lane: str, name: str, paths: list[Path]) -> Arrival:
    """Raises `FileNotFoundError` if something vanishes meanwhile."""
    surveys = [survey(path, home.settings.limits) for path in paths]
    arrivals = [Arrival(lane, name, *pair) for pair in zip(paths, surveys, strict=True)]
    unfinished = [arrival for arrival in arrivals if arrival.incomplete()]
    if len(arrivals) == 1 or unfinished:
        return (unfinished or arrivals)[0]
    both = " and ".join(printable(path.name) for path in paths)
    clash = Survey(
        files=(),
        signature=digest_of_data([each.signature for each in surveys]),
        changed_at_s=max(each.changed_at_s for each in surveys),
        fault=DeliveryError("name_clash", f"{both} both have the name {name}. Remove one."),
    )
    return replace(arrivals[0], surveyed=clash)


def receive(home: Home, lane: str, name: str) -> None:
    """Snapshot a delivery that is too large for a sensor tick, and leave a note for the next."""
    paths = paths_by_name(home, lane).get(name)
    if not paths:
        return
    arrival = look_at(home, lane, name, paths)
    snapshot = snapshot_delivery(home.store, arrival.path, arrival.surveyed, home.settings.limits)
    leave_receipt(home, arrival.surveyed.signature, snapshot)


def leave_receipt(home: Home, signature: str, snapshot: Snapshot) -> None:
    replace_file(receipt_file(home, signature), snapshot.digest.encode())


def receipt_file(home: Home, signature: str) -> Path:
    return home.store.state / "received" / signature
