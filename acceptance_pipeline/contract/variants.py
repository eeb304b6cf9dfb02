"""An option of a variant set, as `variants: all` selects it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    prim: str
    variant_set: str
    option: str

    def __str__(self) -> str:
        return f"{self.variant_set} = {self.option} on {self.prim}"


Variant = tuple[Selection, ...]
"""What differs from the scene as delivered. A set inside an option takes a second selection."""


def describe_variant(variant: Variant) -> str:
    return " and ".join(map(str, variant))
