"""JSON and YAML files that people type: contracts, studies, settings and side files."""

import json
import math
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from acceptance_pipeline.contract.errors import ContractError, ErrorType
from acceptance_pipeline.contract.spelling import explain

MAX_NESTING = 32
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
Model = TypeVar("Model", bound=BaseModel)


def read_bytes(
    path: Path,
    max_bytes: int,
    error_type: ErrorType = ContractError,
    limit: str = "max_table_bytes",
) -> bytes:
    """A small file's content. `error_type` says whose file it is, and so what an error means."""
    if not path.is_file():
        raise error_type("file_absent", f"{path.name} does not exist, or is not a file.")
    try:
        if path.stat().st_size > max_bytes:
            reason = f"{path.name} is over its limit: {limit} is {max_bytes:,}."
            raise error_type("limit_exceeded", reason)
        return path.read_bytes()
    except OSError as error:
        raise error_type(
            "file_unreadable", f"{path.name} cannot be read: {error.strerror}."
        ) from error


def decode(content: bytes, name: str, error_type: ErrorType = ContractError) -> str:
    """Text as editors, PowerShell and Excel save it. Every file that people type comes by here."""
    from charset_normalizer import from_bytes

    # With so small a sample it does not guess by the look of the prose, which misreads "90°".
    sampling: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": 100}
    text = from_bytes(content, cp_isolation=_ENCODINGS, **sampling).best()
    if text is None:
        raise error_type("not_utf8", f"{name} is not text that can be read. Save it as UTF-8.")
    return str(text)


def read_document(path: Path, max_bytes: int, error_type: ErrorType = ContractError) -> Any:
    return parse_document(read_bytes(path, max_bytes, error_type), path.name, error_type)


def parse_document(content: bytes, name: str, error_type: ErrorType = ContractError) -> Any:
    """Plain JSON data, from JSON or YAML 1.2. Repeated keys and non-finite numbers are refused."""
    text = decode(content, name, error_type)
    try:
        if name.lower().endswith((".yaml", ".yml")):
            data = _parse_yaml(text)
        else:
            data = json.loads(text, object_pairs_hook=_without_repeats)
        # YAML aliases can make a small file describe an enormous tree.
        _require_plain(data, budget=[10 * len(content) + 100_000], depth=0)
    except RecursionError as error:
        raise error_type(
            "limit_exceeded", f"{name} nests deeper than {MAX_NESTING} levels."
        ) from error
    except ValueError as error:
        raise error_type("file_malformed", f"{name} is malformed: {error}") from error
    return data


def validate(
    model: type[Model], data: Any, where: str, error_type: ErrorType = ContractError
) -> Model:
    """Strictly: `true` is no number, and "2" is text."""
    try:
        return model.model_validate_json(json.dumps(data), strict=True)
    except ValidationError as error:
        raise error_type("invalid_field", f"{where}: {explain(error, model)}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is repeated.")
        mapping[key] = value
    return mapping


def _parse_yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.reader import ReaderError

    class DatesAsText(SafeConstructor):
        """`reference: 2026-03-01` is a label, not a date."""

    DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = DatesAsText
    try:
        return parser.load(text)
    except ReaderError as error:
        raise ValueError(f"character {error.position} is not text. Save it as UTF-8.") from error
    except (YAMLError, TypeError, LookupError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}: " if mark else ""
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise ValueError(f"{where}{problem}.{_invisible_cause(text)}") from error


def _invisible_cause(text: str) -> str:
    """YAML's own message points at a line that looks right."""
    for number, line in enumerate(text.splitlines(), start=1):
        if re.match(r" *\t", line):
            return f" Line {number} is indented with a tab: use spaces."
        if re.search(r"(^[ -]*|:)\u00a0", line):
            return f" Line {number} has a no-break space, as web pages do: type a plain one."
    return ""


def _require_plain(value: Any, budget: list[int], depth: int) -> None:
    budget[0] -= 1 + (len(value) // 10 if isinstance(value, str) else 0)
    if budget[0] < 0:
        raise ValueError("its aliases expand to too much data.")
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                advice = "Quote it; or, after a decimal comma, write a point."
                raise ValueError(f"the key {key!r} is not text. {advice}")
            _require_plain([key, item], budget, depth)
    elif isinstance(value, list):
        for item in value:
            _require_plain(item, budget, depth + 1)
    elif isinstance(value, str):
        value.encode()  # a lone surrogate raises a ValueError
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number.")
    elif not isinstance(value, int | float | None):
        raise ValueError(f"{value!r:.80} is not text, a number, a list or a mapping.")
