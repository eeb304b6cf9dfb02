"""The resource through which assets and ops reach the home folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import dagster as dg
from pydantic import PrivateAttr

from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.home import Home


def liveness_folder(home: Home) -> Path:
    """A file per run, locked for as long as its process lives: Dagster's launcher cannot tell."""
    return home.store.state / "runs"


class HomeResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The home folder that `ACCEPTANCE_HOME` names. Every job uses it, to be seen to be alive."""

    _home: Home = PrivateAttr()
    _evaluations: dict[str, Evaluation] = PrivateAttr()
    _cleanup: ExitStack = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        self._home = Home.open()
        self._evaluations = {}
        with ExitStack() as self._cleanup:
            if context.run:
                sign_of_life = liveness_folder(self._home) / context.run.run_id
                self._cleanup.enter_context(locked(sign_of_life, shared=True))
                self._cleanup.callback(sign_of_life.touch)
            yield self

    @property
    def home(self) -> Home:
        return self._home

    def evaluation(self, key: str) -> Evaluation:
        """One for the whole run, so that its assets share a worker and any uncached output."""
        from acceptance_pipeline.lanes.attempts import open_evaluation

        if key not in self._evaluations:
            self._evaluations[key] = self._cleanup.enter_context(open_evaluation(self._home, key))
        return self._evaluations[key]
