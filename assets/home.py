"""The resource through which assets, ops and sensors reach the home folder."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import dagster as dg
from pydantic import PrivateAttr

from acceptance_pipeline.assets.storage import open_connections
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.lanes.attempts import open_evaluation
from acceptance_pipeline.lanes.queue import WorkQueue
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.home import Home


class HomeResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A home folder, and the flags that hold over its settings.

    Every job uses it, to be seen to be alive and to keep `prune` away.
    """

    folder: str
    settle_s: float | None = None
    allow_packs: list[str] | None = None

    _home: Home | None = PrivateAttr(default=None)
    _evaluations: dict[str, Evaluation] = PrivateAttr()
    _cleanup: ExitStack = PrivateAttr()

    @classmethod
    def of(cls, home: Home) -> Self:
        return cls(folder=str(home.folder), **home.flags)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        self._home = None
        self._evaluations = {}
        with ExitStack() as self._cleanup:
            if context.run and context.instance:
                self._home = self.open()
                self._cleanup.enter_context(WorkQueue(self._home).alive(context.run.run_id))
                self._cleanup.enter_context(locked(self._home.store.use_lock, shared=True))
                self._cleanup.enter_context(open_connections(context.instance))
                # The collector would otherwise go through all of Dagster again and again.
                gc.freeze()
                self._cleanup.callback(gc.unfreeze)
            yield self

    def open(self) -> Home:
        """With its settings as they are now."""
        return Home.open(Path(self.folder), settle_s=self.settle_s, allow_packs=self.allow_packs)

    @property
    def home(self) -> Home:
        """In a run, with its settings as they were when the run began."""
        return self._home or self.open()

    def evaluation(self, key: str) -> Evaluation:
        """One for the whole run, so that its assets share a worker and any uncached output."""
        if key not in self._evaluations:
            self._evaluations[key] = self._cleanup.enter_context(open_evaluation(self.home, key))
        return self._evaluations[key]
