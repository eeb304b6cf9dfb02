"""Several deliveries under one contract, each with its own evidence, and one summary."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.evaluation.out_folder import folder_names, require_usable_outs
from acceptance_pipeline.report.combined import JUNIT, SUMMARY, WORST_FIRST, combined_files
from acceptance_pipeline.store.atomic import replace_file
from acceptance_pipeline.store.evidence import Evidence


def evaluate_several(
    deliveries: Sequence[Path],
    out: Path | None,
    replace: bool,
    evaluate_one: Callable[[Path, Path | None], Evidence],
) -> Iterator[tuple[str, Evidence]]:
    """Each folder's name and its evidence, in turn. Wrong paths are refused at the start."""
    sources = list(dict.fromkeys(delivery.resolve() for delivery in deliveries))
    for source in sources:
        if not source.exists():
            raise UsageError("delivery_absent", f"{source} does not exist.")
    names = folder_names(sources)
    if out is not None:
        out = out.resolve()
        require_usable_outs(out, names, sources, replace)
        # If this run is cut short, the last run's summary must not pass for its own.
        (out / SUMMARY).unlink(missing_ok=True)
        (out / JUNIT).unlink(missing_ok=True)
    judged = {}
    for name, source in zip(names, sources, strict=True):
        judged[name] = evaluate_one(source, out / name if out else None)
        yield name, judged[name]
    if out is not None:
        for name, text in combined_files(judged).items():
            replace_file(out / name, text.encode())


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=WORST_FIRST.index)
