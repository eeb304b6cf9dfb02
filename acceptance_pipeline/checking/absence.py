"""For the checks of check-3d to which an absent prim is missing evidence, and no failure."""

from collections.abc import Iterator
from contextlib import contextmanager

from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError


@contextmanager
def absence_as_missing_evidence() -> Iterator[None]:
    """The code is kept, so that a prim which was only renamed is still found."""
    try:
        yield
    except DefectError as error:
        raise MissingEvidenceError(error.code, f"{error.reason} Supply it.") from error
