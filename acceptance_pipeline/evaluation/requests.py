"""Ties a snapshot to the contract that will judge it."""

from collections.abc import Iterable
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.profile import ADVISORY_BESIDE, default_profile
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.snapshots import Snapshot, snapshot_contents

DELIVERED_CONTRACT = Path("contract.json")


def planner_for(
    snapshot: Snapshot, owners: Planner | None, limits: Limits, allowed_packs: Iterable[str]
) -> Planner:
    """The owner's contract, the delivered one if the owner says so, or else the default."""
    if owners is None:
        name = default_profile(snapshot.listing.files, snapshot.files)
        return Planner.of_profile(name, ADVISORY_BESIDE.get(name))
    if owners.contract.use_delivered_contract:
        return Planner(snapshot.files / DELIVERED_CONTRACT, "delivery", limits, allowed_packs)
    return owners


def request_for(
    snapshot: Snapshot,
    planner: Planner,
    name: str,
    lane: str | None = None,
    plan: Plan | None = None,
) -> Request:
    """Freeze the files that the plan names. `plan` replaces the planner's own for that name."""
    plan = plan or planner.plan(name)
    contents = {path: planner.file_contents[path] for path in plan.files()}
    contract_files = snapshot_contents(snapshot.store, contents)
    return Request(
        lane=lane,
        name=name,
        snapshot=snapshot.digest,
        contract_files=contract_files.digest,
        plan=plan,
    )
