"""Many evaluations at once, each on a warm worker process, through the ordinary stages."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.evaluation.workers import cancelled_calls
from acceptance_pipeline.lanes.attempts import Conclusion, conclude, open_evaluation
from acceptance_pipeline.store.home import Home


@dataclass(frozen=True)
class BatchMember:
    """A finished member of a batch: either with its `conclusion`, or with an `error`."""

    key: str
    evaluation: Evaluation | None = None
    conclusion: Conclusion | None = None
    error: BaseException | None = None


def evaluate_batch(home: Home, keys: Sequence[str]) -> Generator[list[BatchMember], None, None]:
    """Yield the members that have finished since the last yield, until all have."""

    def evaluate(key: str) -> BatchMember:
        with open_evaluation(home, key) as evaluation:
            return BatchMember(key, evaluation, conclude(home, evaluation, "batch"))

    threads = ThreadPoolExecutor(home.settings.workers_per_batch)
    try:
        pending: dict[Future[BatchMember], str] = {
            threads.submit(evaluate, key): key for key in keys
        }
        while pending:
            done, _ = wait(pending, return_when=FIRST_COMPLETED)
            yield [_member(future, pending.pop(future)) for future in done]
    finally:
        with cancelled_calls():
            threads.shutdown(cancel_futures=True)


def _member(future: Future[BatchMember], key: str) -> BatchMember:
    error = future.exception()
    return BatchMember(key, error=error) if error else future.result()
