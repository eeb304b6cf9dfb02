"""Messages for mistyped names and fields."""

import difflib
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

ID_PATTERN = r"^[a-z][a-z0-9_.-]*$"
_MOST_FAULTS = 4


def suggestion(name: str, valid: Iterable[str]) -> str:
    """ " Did you mean …?" for the nearest valid name, or nothing if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    nearest = difflib.get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=0.55)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """Each fault with its field. Misspelt fields come first, as they cause the missing ones."""
    faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    # A list whose rows are invalid is also reported as too short.
    faults = [fault for fault in faults if fault["type"] != "too_short"] or faults
    sentences = []
    for fault in faults[:_MOST_FAULTS]:
        field = _field_name(fault["loc"])
        if fault["type"] == "extra_forbidden":
            hint = suggestion(str(fault["loc"][-1]), _fields_at(model, fault["loc"][:-1]))
            sentences.append(f"{field} is not a known field.{hint}")
        elif fault["type"] == "missing":
            sentences.append(f"{field} is missing.")
        elif fault.get("ctx", {}).get("pattern") == ID_PATTERN:
            rule = "starts with a letter, and has only a-z, digits, _, . and -"
            sentences.append(f"{field}: {fault['input']!r:.80} is no id. An id {rule}.")
        else:
            message = fault["msg"].removeprefix("Value error, ").rstrip(".")
            if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
                message += f", not {fault['input']!r:.80}"
            sentences.append(f"{field}: {message}." if field else f"{message}.")
    return " ".join(sentences)


def _field_name(location: tuple[int | str, ...]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".")


def _fields_at(model: type[BaseModel], location: tuple[int | str, ...]) -> Iterable[str]:
    for part in location:
        if part in model.model_fields:
            model = next(_models_in(model.model_fields[part].annotation), model)
    return model.model_fields


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
