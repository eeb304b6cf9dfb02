"""The one place that assembles an evaluation: from a delivery and a contract to its result.

Commands, lanes, studies and the authoring tools all go through an `Evaluator`.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.profile import ADVISORY_BESIDE, default_profile
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import Result
from acceptance_pipeline.evaluation.check_stage import Progress
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.evaluation.verdict import Circumstances, decide
from acceptance_pipeline.intake.listing import DeliveryChangedError, refused
from acceptance_pipeline.intake.survey import Survey, survey
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.scratch import temporary_folder
from acceptance_pipeline.store.snapshots import (
    Snapshot,
    snapshot_contents,
    snapshot_delivery,
    snapshot_listing,
)
from acceptance_pipeline.store.store import Store

_DELIVERED_CONTRACT = "contract.json"
_COPY_TRIES = 3


@dataclass(frozen=True)
class Evaluator:
    """What evaluations share: a store with its cache, the limits, and the packs allowed.

    With `roots`, an owner's contract and the files beside it are read only beneath those folders.
    """

    store: Store
    limits: Limits
    allowed_packs: tuple[str, ...] = ()
    roots: tuple[Path, ...] = ()

    @classmethod
    def of_home(cls, home: Home) -> Self:
        return cls(home.store, home.settings.limits, tuple(home.settings.allow_packs))

    @classmethod
    @contextmanager
    def temporary(
        cls, limits: Limits | None, allowed_packs: Iterable[str] = (), roots: Iterable[Path] = ()
    ) -> Iterator[Self]:
        """With a store that lasts as long as the `with` block."""
        with temporary_folder() as folder:
            yield cls(
                Store(Path(folder).resolve()),
                limits or Limits(),
                tuple(allowed_packs),
                tuple(roots),
            )

    def take_snapshot(self, source: Path) -> tuple[Snapshot, Survey | None]:
        """A copy that changed meanwhile is taken again. With no survey, it never held still."""
        if not source.exists():
            raise UsageError("delivery_absent", f"{source} does not exist.")
        for _ in range(_COPY_TRIES):
            try:
                surveyed = survey(source, self.limits)
                return snapshot_delivery(self.store, source, surveyed, self.limits), surveyed
            except (DeliveryChangedError, FileNotFoundError):
                continue
        return snapshot_listing(self.store, refused(DeliveryChangedError())), None

    def read_contract(self, path: Path) -> Planner:
        """An owner's contract."""
        return Planner(path, "owner", self.limits, self.allowed_packs, self.roots)

    def read_delivered_contract(self, snapshot: Snapshot, path: Path) -> Planner:
        """From the snapshot, where no link leads out of the delivery."""
        return Planner(snapshot.files / path, "delivery", self.limits, self.allowed_packs)

    def planner(self, snapshot: Snapshot, owners: Planner | None) -> Planner:
        """The owner's contract, the delivered one if the owner says so, or else the default."""
        if owners is None:
            name = default_profile(snapshot.listing.files, snapshot.files)
            return Planner.of_profile(name, ADVISORY_BESIDE.get(name))
        if owners.contract.use_delivered_contract:
            return self.read_delivered_contract(snapshot, Path(_DELIVERED_CONTRACT))
        return owners

    def request(
        self,
        snapshot: Snapshot,
        planner: Planner,
        name: str,
        lane: str | None = None,
        plan: Plan | None = None,
    ) -> Request:
        """Freeze the files that the plan names. `plan` replaces the planner's own for that name."""
        plan = plan or planner.plan(name)
        contents = {path: planner.file_contents[path] for path in plan.files()}
        return Request(
            lane=lane,
            name=name,
            snapshot=snapshot.digest,
            contract_files=snapshot_contents(self.store, contents).digest,
            plan=plan,
        )

    def open(self, request: Request, progress: Progress = lambda _: None) -> Evaluation:
        """For a `with` block, in which stages can be run one at a time."""
        return Evaluation(self.store, request, self.limits, progress)

    def judge(
        self, request: Request, circumstances: Circumstances, progress: Progress = lambda _: None
    ) -> Result:
        """The result alone, with no evidence folder."""
        with self.open(request, progress) as evaluation:
            return decide(evaluation, circumstances)
