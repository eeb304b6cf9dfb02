"""Freezes a study's membership: each member is a snapshot, named by its hash."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from acceptance_pipeline.catalogue.planning import matches_name
from acceptance_pipeline.cohorts.definition import Study
from acceptance_pipeline.cohorts.run_index import RunIndex
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.intake.admission import is_delivery
from acceptance_pipeline.intake.survey import delivery_name, survey
from acceptance_pipeline.lanes.arrivals import entries_in
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger, Received, Requested, ledgers
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.snapshots import Snapshot

# File times are coarse: what changed this lately could change again and keep its signature.
SETTLED_S = 2


@dataclass(frozen=True)
class StudyMember:
    """Only a lane's member has a `revision`, a `ledger` and its `own` request."""

    name: str
    snapshot: str
    revision: int | None = None
    ledger: Ledger | None = None
    own: Request | None = None


def freeze_members(
    home: Home, study: Study, index: RunIndex, threads: Executor
) -> list[StudyMember]:
    wanted = study.definition.members
    if wanted.lane:
        members = list(_of_lane(home, study, wanted.lane))
        advice = f"The lane {wanted.lane} has none yet; `acceptance run` takes in the inbox."
    else:
        members = _of_folder(home, study, index, threads)
        advice = f"{wanted.folder} holds no folder, archive, layer or film."
    if not members:
        advice = advice if wanted.match == ["*"] else f"No name matches {', '.join(wanted.match)}."
        raise ContractError("study_invalid", f"It has no members. {advice}")
    return members


def without_pruned(home: Home, members: list[StudyMember]) -> tuple[list[StudyMember], list[str]]:
    """Those whose files are still there, and a note on the others."""
    gone = [
        each for each in members if each.ledger and Snapshot(home.store, each.snapshot).is_pruned
    ]
    if not gone:
        return members, []
    names = listed([f"{each.name}@{each.revision}" for each in gone])
    pruned = {each.snapshot for each in gone}
    kept = [each for each in members if each.snapshot not in pruned]
    return kept, [f"Left out, since `acceptance prune` freed their files: {names}."]


def _is_wanted(study: Study, name: str) -> bool:
    return matches_name(name, study.definition.members.match)


def _of_lane(home: Home, study: Study, lane: str) -> Iterator[StudyMember]:
    lanes = {*visible_names(home.store.ledger), *visible_names(home.inbox)}
    if lane not in lanes:
        reason = f"members: there is no lane {lane}.{suggestion(lane, lanes)}"
        raise ContractError("study_invalid", reason)
    for ledger in ledgers(home.store, lane):
        if not _is_wanted(study, ledger.name):
            continue
        revisions = ledger.entries(Received)
        if study.definition.members.revisions == "latest":
            revisions = revisions[-1:]
        for received in revisions:
            own = _delivered_under(ledger, received.revision)
            yield StudyMember(ledger.name, received.snapshot, received.revision, ledger, own)


def _delivered_under(ledger: Ledger, revision: int) -> Request | None:
    """The revision's first contract that was in order. The owner may have tightened it since."""
    request = None
    for requested in ledger.entries(Requested):
        if requested.revision == revision:
            request = ledger.store.request(requested.evaluation)
            if not request.plan.refusal and not any(each.refusal for each in request.plan.checks):
                break
    return request


def _of_folder(home: Home, study: Study, index: RunIndex, threads: Executor) -> list[StudyMember]:
    typed = study.definition.members.folder or ""
    folder = study.path(typed).resolve()
    if not folder.is_dir():
        raise ContractError("study_invalid", f"members: {typed} is not a folder.")
    paths: dict[str, Path] = {}
    runs = study.runs.resolve()
    for path in entries_in(folder):
        name = delivery_name(path)
        if not is_delivery(path) or path == runs or not _is_wanted(study, name):
            continue
        if name in paths:
            reason = f"members: {paths[name].name} and {path.name} both have the name {name}."
            raise ContractError("study_invalid", reason)
        paths[name] = path.resolve() if path.is_symlink() else path
    known = {name: _known_snapshot(home, path, index) for name, path in paths.items()}
    copies = {
        name: threads.submit(_new_snapshot, home, path, index)
        for name, path in paths.items()
        if known[name] is None
    }
    return [StudyMember(name, known[name] or copies[name].result()) for name in paths]


def _known_snapshot(home: Home, path: Path, index: RunIndex) -> str | None:
    try:
        digest = index.snapshot(survey(path, home.settings.limits).signature)
    except FileNotFoundError:
        return None
    return digest if digest and Snapshot(home.store, digest).folder.is_dir() else None


def _new_snapshot(home: Home, path: Path, index: RunIndex) -> str:
    started_s = time.time()
    snapshot, surveyed = Evaluator.of_home(home).take_snapshot(path)
    settled = surveyed is not None and surveyed.changed_at_s < started_s - SETTLED_S
    # A refusal may not hold under other limits.
    if surveyed and settled and not snapshot.listing.refusal:
        index.keep_snapshot(surveyed.signature, snapshot.digest)
    return snapshot.digest
