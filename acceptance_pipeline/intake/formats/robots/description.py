"""A robot as MuJoCo compiled it, with what the compiled model does not keep of its source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from acceptance_pipeline.intake.formats.robots.markup import Element

UNNAMED_BODY = "body #"
"""With its number, the name of a body to which an MJCF gives none."""
UNSTATED_KEY = "acceptance:unstated"
"""Marks an inertia that MuJoCo worked out, or a centre of mass that a URDF left to its default."""
PARTLY_DRAWN_KEY = "acceptance:partly_drawn"
"""Marks a link of which something that is drawn could not be read."""
PAIR_TYPE = "MjcPair"
"""The prim for an MJCF's contact pair. No published schema has one, so only we write it."""


@dataclass(frozen=True)
class StatedSurface:
    """What a URDF's extensions say of a link's surface."""

    friction: float | None = None
    restitution: float | None = None


@dataclass(frozen=True)
class StatedLimits:
    """A URDF joint's `effort` in N or N·m, and its `velocity` in m/s or rad/s."""

    effort: float | None = None
    velocity: float | None = None


@dataclass(frozen=True, eq=False)
class Description:
    """`elements` finds the producer's XML by its tag and name. Links and joints go by name.

    A URDF has no contact model, so MuJoCo's defaults are not its values, and are not written.
    `stated_inertias` are the links that state an inertia; in an MJCF the geoms give the others one.
    `partly_drawn` are the links of which something that is drawn could not be read.
    """

    name: str
    model: Any
    is_urdf: bool
    elements: Mapping[tuple[str, str], Element]
    stated_inertias: frozenset[str]
    partly_drawn: frozenset[str]
    surfaces: Mapping[str, StatedSurface] = field(default_factory=dict)
    limits: Mapping[str, StatedLimits] = field(default_factory=dict)


def named_elements(top: Element) -> dict[tuple[str, str], Element]:
    found = reversed([element for element in top.walk() if element.name])
    return {(element.tag, element.name): element for element in found}
