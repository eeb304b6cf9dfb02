"""One delivery, frozen in a temporary store, to be examined and judged many times."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.profile import BASELINE, default_profile
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import CheckRecord, Result
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.inputs_stage import reads_scene
from acceptance_pipeline.evaluation.verdict import Circumstances
from acceptance_pipeline.film.container import open_film
from acceptance_pipeline.film.image_sequence import open_sequence
from acceptance_pipeline.film.streams import Film
from acceptance_pipeline.intake.admission import Admission, is_film
from acceptance_pipeline.intake.sequences import FrameSequence, is_sequence_delivery, sequences_in
from acceptance_pipeline.intake.survey import delivery_name
from acceptance_pipeline.store.atomic import draft_folder
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.snapshots import Snapshot

Entry = dict[str, Any]
"""One item of a contract's `checks`, as the owner would type it."""


@dataclass(frozen=True)
class Specimen:
    """`candidate` is the root layer, if the caller or an earlier admission has named it."""

    evaluator: Evaluator
    snapshot: Snapshot
    name: str
    candidate: str | None

    def judge(self, planner: Planner, plan: Plan | None = None) -> Result:
        """`plan` replaces the planner's own."""
        return self.evaluator.judge(self._request(planner, plan), Circumstances("study"))

    def admission(self, planner: Planner | None = None) -> Admission:
        """By a contract, or else as a scene. Raises `UsageError` if the delivery is refused."""
        with self._admitted(planner) as evaluation:
            return evaluation.admission

    def planner_of(self, text: str, file_name: str = "contract.yaml") -> Planner:
        """Text that we propose is read as the owner's own file would be."""
        with draft_folder(self.snapshot.store.drafts) as folder:
            (folder / file_name).write_text(text, encoding="utf-8")
            return Planner(
                folder / file_name, "owner", self.evaluator.limits, self.evaluator.allowed_packs
            )

    def judge_by(self, entries: Sequence[Entry], all_variants: bool = False) -> Result:
        contract = {"checks": entries, "variants": "all" if all_variants else None}
        return self.judge(self.planner_of(json.dumps(contract), "contract.json"))

    def judge_profile(self, name: str) -> Result:
        return self.judge(self.planner_of(json.dumps({"include": [name]}), "contract.json"))

    def examine(self, function: str, *arguments: Any) -> Any:
        """Call a "module:function" in a worker, with the scene and these arguments."""
        with self._admitted(None) as evaluation:
            return evaluation.with_scene(function, *arguments, what="Examining the scene")

    @property
    def has_scene(self) -> bool:
        default = default_profile(self.snapshot.listing.files, self.snapshot.files)
        return reads_scene(Planner.of_profile(default).plan(self.name))

    def films(self) -> list[str]:
        """The film files, and any sequence of frames by its pattern."""
        paths = [path for path in self.snapshot.listing.files if is_film(path)]
        return [*self._sequences(), *paths]

    def film(self, name: str) -> Film:
        """What its container says. Nothing is decoded."""
        folder, limits = self.snapshot.files, self.evaluator.limits
        if sequence := self._sequences().get(name):
            return open_sequence(folder, sequence, None, limits)
        return open_film(folder / name, name, limits.check_timeout_s)

    def _sequences(self) -> dict[str, FrameSequence]:
        files = self.snapshot.listing.files
        if self.has_scene or not is_sequence_delivery(files):
            return {}
        return {sequence.name: sequence for sequence in sequences_in(files)}

    @contextmanager
    def _admitted(self, planner: Planner | None) -> Iterator[Evaluation]:
        request = self._request(planner or Planner.of_profile(BASELINE), None)
        with self.evaluator.open(request) as evaluation:
            if not evaluation.admitted:
                refusal = evaluation.output(Stage.INPUTS).summary.records[0]
                raise UsageError("delivery_unreadable", refusal.reason)
            yield evaluation

    def _request(self, planner: Planner, plan: Plan | None) -> Request:
        plan = plan or planner.plan(self.name)
        if self.candidate:
            plan = plan.model_copy(update={"candidate": self.candidate})
        return self.evaluator.request(self.snapshot, planner, self.name, plan=plan)


@contextmanager
def frozen(
    delivery: Path,
    name: str | None,
    candidate: str | None,
    limits: Limits | None,
    allowed_packs: Iterable[str] = (),
    roots: Sequence[Path] = (),
) -> Iterator[Specimen]:
    source = delivery.resolve()
    if candidate and (source / candidate).is_relative_to(source):
        candidate = (source / candidate).relative_to(source).as_posix()
    with Evaluator.temporary(limits, allowed_packs, roots) as evaluator:
        snapshot, _ = evaluator.take_snapshot(source)
        name = name or delivery_name(source)
        yield Specimen(evaluator, snapshot, name, candidate)


def causes_of_refusal(result: Result) -> list[CheckRecord]:
    """What stands in the way, less the checks that only waited for one of the others."""
    obstacles = [record for record in result.checks if record.stands_in_the_way]
    causes = [record for record in obstacles if record.evidence.code != "prerequisite_not_passed"]
    return causes or obstacles


def first_obstacle(result: Result) -> str:
    """Why a result is not an acceptance."""
    record = causes_of_refusal(result)[0]
    return f"{record.id}: {record.reason}"
