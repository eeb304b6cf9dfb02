"""What lies in a lane's drop folder, and whether it is ready to be taken."""

import time
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.intake.admission import DELIVERY_SUFFIXES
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

_RECEIPTS_KEPT_S = 24 * 3600
_DESKTOP_FILES = ("thumbs.db", "desktop.ini")
_PAPERWORK_NAMES = ("readme", "license", "licence", "changelog", "sha256sums")
_PAPERWORK_ENDINGS = (
    *(".txt", ".md", ".rtf", ".pdf", ".doc", ".docx", ".odt", ".pages", ".eml", ".msg", ".log"),
    *(".xls", ".xlsx", ".ods", ".numbers", ".ppt", ".pptx", ".odp", ".key"),
    *(".png", ".jpg", ".jpeg", ".gif", ".heic", ".webp"),
    *(".url", ".lnk", ".webloc", ".md5", ".sha256", ".bak", "~"),
)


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


@dataclass(frozen=True)
class LaneEntries:
    """A lane's entries: those of each delivery by its name, and those that are no delivery."""

    deliveries: dict[str, list[Path]]
    ignored: list[Path]


def lane_entries(home: Home, lane: str) -> LaneEntries:
    """A name keeps the ledger that it has, however its accents are encoded this time."""
    known = visible_names(home.store.ledger / lane)
    spellings = {unicodedata.normalize("NFC", name): name for name in known}
    exact = set(known)
    by_name, ignored = defaultdict(list), []
    for path in entries_in(home.inbox / lane):
        name = delivery_name(path)
        if is_paperwork(path):
            ignored.append(path)
        elif name in exact:
            by_name[name].append(path)
        else:
            by_name[spellings.setdefault(unicodedata.normalize("NFC", name), name)].append(path)
    for name, paths in by_name.items():
        if len(paths) > 1 and (judged := list(filter(_could_be_meant, paths))):
            ignored += [path for path in paths if path not in judged]
            by_name[name] = judged
    return LaneEntries(dict(by_name), sorted(ignored))


def is_paperwork(path: Path) -> bool:
    """Any other file gets a verdict, if only to say that its format is not taken."""
    named_so = path.name.startswith("~$") or path.name.lower().endswith(_PAPERWORK_ENDINGS)
    return (named_so or path.name.lower() in _PAPERWORK_NAMES) and not path.is_dir()


def _could_be_meant(path: Path) -> bool:
    """`lamp.blend` beside `lamp.usdz` is its source. `lamp.7z` may well be its next revision."""
    endings = (*DELIVERY_SUFFIXES, *UNFINISHED_SUFFIXES, ".7z", ".rar")
    return path.name.lower().endswith(endings) or path.is_dir()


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
    """Snapshot a delivery that is too large for a sensor tick, and leave the next a receipt."""
    paths = lane_entries(home, lane).deliveries.get(name)
    if not paths:
        return
    arrival = look_at(home, lane, name, paths)
    snapshot = snapshot_delivery(home.store, arrival.path, arrival.surveyed, home.settings.limits)
    leave_receipt(home, arrival.surveyed.signature, snapshot)


def leave_receipt(home: Home, signature: str, snapshot: Snapshot) -> None:
    replace_file(receipt_file(home, signature), snapshot.digest.encode())


def receipt_file(home: Home, signature: str) -> Path:
    return _receipts(home) / signature


def received_snapshots(home: Home) -> list[str]:
    """Those that a run has copied, and that are in no ledger yet."""
    return [receipt_file(home, name).read_text() for name in visible_names(_receipts(home))]


def sweep_receipts(home: Home) -> None:
    """One is left if its delivery changed again, and would keep a large copy from being pruned."""
    for path in _receipts(home).glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _RECEIPTS_KEPT_S:
                path.unlink()


def _receipts(home: Home) -> Path:
    return home.store.state / "received"
