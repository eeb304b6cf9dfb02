"""Finds what stands for something else in a check's parameters: selectors, and the word `up`."""

from collections.abc import Iterator, Mapping
from typing import Any

from acceptance_pipeline.contract.declaration import Check
from acceptance_pipeline.contract.documents import validate
from acceptance_pipeline.contract.model import SELECTABLE, Selector
from acceptance_pipeline.contract.parameters import Parameters

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value, such as `("a", "path")`."""


def places_of_prims(values: Mapping[str, Any]) -> dict[Place, Any]:
    """Each prim path and each selector, at any depth."""
    return {
        place: value
        for place, value in _walk(values, ())
        if place[-1] in SELECTABLE and (_is_selector(value) or str(value).startswith("/"))
    }


def selectors_in(values: Mapping[str, Any], where: str) -> dict[Place, Selector]:
    return {
        place: validate(Selector, value, f"{where}, {'.'.join(map(str, place))}")
        for place, value in places_of_prims(values).items()
        if _is_selector(value)
    }


def places_of_up(values: Mapping[str, Any]) -> list[Place]:
    return [
        place
        for place, value in _walk(values, ())
        if place[-1] == "axis_world" and isinstance(value, str) and value.casefold() == "up"
    ]


def with_values(values: Any, changes: Mapping[Place, Any], place: Place = ()) -> Any:
    """A copy of the parameters with other values in some places."""
    if place in changes:
        return changes[place]
    if isinstance(values, Mapping):
        return {key: with_values(item, changes, (*place, key)) for key, item in values.items()}
    if isinstance(values, list | tuple):
        return [with_values(item, changes, (*place, row)) for row, item in enumerate(values)]
    return values


def parameters_of(check: Check, values: Mapping[str, Any], where: str) -> Parameters:
    """Validate parameters. A selector is checked by itself, and a path stands in for it."""
    places = selectors_in(values, where)
    stand_ins: dict[Place, Any] = {place: f"/Selected{row}" for row, place in enumerate(places)}
    stand_ins |= dict.fromkeys(places_of_up(values), (0, 0, 1))
    return validate(
        check.parameters, with_values(values, stand_ins) if stand_ins else values, where
    )


def _is_selector(value: Any) -> bool:
    """`a` and `b` may also be maps of their own, such as a path with a local point."""
    return isinstance(value, Mapping) and bool(value.keys() & Selector.model_fields.keys())


def _walk(values: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    items = values.items() if isinstance(values, Mapping) else enumerate(values)
    for key, value in items:
        yield (*place, key), value
        if isinstance(value, Mapping | list | tuple) and not _is_selector(value):
            yield from _walk(value, (*place, key))
