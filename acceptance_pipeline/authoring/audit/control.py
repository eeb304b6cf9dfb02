"""A control: one altered copy of a scene, and the checks that should tell it from the scene."""

from dataclasses import dataclass
from typing import Any, Literal

from acceptance_pipeline.authoring.specimen import Entry

Kind = Literal["wrong", "equivalent"]


@dataclass(frozen=True)
class Control:
    """`alteration` is a "module:function" of this package, which is called with `arguments`.

    `remedies` are checks that should catch a wrong copy, the best first. With a `unit_factor`,
    lengths in stage units have been multiplied by it. A fault that `hides_in_variant` is found
    by `variants: all`.
    """

    name: str
    kind: Kind
    change: str
    alteration: str
    arguments: tuple[Any, ...]
    subject: str | None = None
    remedies: tuple[Entry | None, ...] = ()
    unit_factor: float | None = None
    hides_in_variant: bool = False
