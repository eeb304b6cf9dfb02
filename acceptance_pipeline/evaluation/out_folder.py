"""Where a lone evaluation may leave its evidence. Nothing but our own evidence is ever replaced."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.intake.survey import delivery_name, is_litter
from acceptance_pipeline.report.combined import JUNIT, SUMMARY, is_combined_file
from acceptance_pipeline.store.evidence import REQUEST, RESULT, Evidence


def require_usable_out(out: Path, sources: Iterable[Path], replace: bool) -> None:
    """For one delivery's evidence."""
    _require_apart(out, sources, replace)
    if not out.exists():
        return
    if (out / ".git").exists():  # Litter in a delivery, but here somebody's repository.
        raise UsageError("out_not_ours", f"{out} is not ours to replace: it is a Git checkout.")
    if not out.is_dir() or not all(is_litter(path.name) for path in out.iterdir()):
        _require_own_evidence(out)


def require_usable_outs(
    out: Path, names: Sequence[str], sources: Sequence[Path], replace: bool
) -> None:
    """For a folder of several. Whatever else it holds is left as it is."""
    if out.exists() and not (replace and out.is_dir()):
        raise _taken(out)
    for name in names:
        require_usable_out(out / name, sources, replace)
    for path in (out / SUMMARY, out / JUNIT):
        if path.exists() and not is_combined_file(path):
            raise UsageError("out_not_ours", f"{path} is not ours to replace, so it is kept.")


def folder_names(sources: Sequence[Path]) -> list[str]:
    """Each delivery's name. Those that would clash gain a number, in the order given."""
    taken = Counter((SUMMARY, JUNIT))
    names = []
    for source in sources:
        name = wanted = delivery_name(source)
        while taken[name.casefold()]:
            taken[wanted.casefold()] += 1
            name = f"{wanted}-{taken[wanted.casefold()]}"
        taken[name.casefold()] += 1
        names.append(name)
    return names


def _require_apart(out: Path, sources: Iterable[Path], replace: bool) -> None:
    if out.exists() and not replace:
        raise _taken(out)
    for source in sources:
        if out.is_relative_to(source):
            raise UsageError("out_inside_delivery", f"{out} lies inside the delivery.")
        if source.is_relative_to(out):
            raise UsageError("out_not_ours", f"{out} holds the delivery, so it is kept.")


def _require_own_evidence(out: Path) -> None:
    is_evidence = (out / RESULT).is_file() and (out / REQUEST).is_file()
    if damage := Evidence(out).damage() if is_evidence else ["it is no evidence folder"]:
        raise UsageError(
            "out_not_ours", f"{out} is not ours to replace, so it is kept: {damage[0]}."
        )
    if Evidence(out).result.runtime.origin.lane is not None:
        raise UsageError("out_not_ours", f"{out} is a lane's evidence, which is never replaced.")


def _taken(out: Path) -> UsageError:
    reason = f"{out} exists, and evidence is never overwritten unless you pass --replace."
    return UsageError("out_exists", reason)
