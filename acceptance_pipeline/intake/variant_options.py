"""`variants: all`: which options there are to judge, besides the scene as delivered."""

from collections.abc import Callable

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.result import VariantSet
from acceptance_pipeline.contract.variants import Selection, Variant
from acceptance_pipeline.scene.inventory import take_inventory
from acceptance_pipeline.scene.stage import Scene

Definition = tuple[str, str, frozenset[tuple[str, str]]]
"""A set's prim and name, with the layers and paths at which its options are written.

Two models of one asset may each bring a set `lod` to the same prim. Those are two sets.
"""


def other_variants(open_with: Callable[[Variant], Scene], limits: Limits) -> list[Variant]:
    """Each option that is not selected, and each option of the sets that it brings with it."""
    variants: list[Variant] = []

    def add_options(base: Variant, outer: set[Definition]) -> None:
        present = _sets_in(open_with(base), limits)
        chosen = {(selection.prim, selection.variant_set) for selection in base}
        for definition, each in present.items():
            if definition in outer or (each.prim, each.name) in chosen:
                continue
            for option in each.unselected:
                variants.append((*base, Selection(each.prim, each.name, option)))
                _require_few(variants, limits)
                add_options(variants[-1], outer | present.keys())

    add_options((), set())
    return variants


def _sets_in(scene: Scene, limits: Limits) -> dict[Definition, VariantSet]:
    sets = take_inventory(scene, limits.max_prims).variant_sets
    in_order = sorted(sets, key=lambda each: (each.prim, each.name))
    return {_definition(scene, each): each for each in in_order}


def _definition(scene: Scene, variant_set: VariantSet) -> Definition:
    specs = scene.stage.GetPrimAtPath(variant_set.prim).GetPrimStack()
    defining = (spec for spec in specs if variant_set.name in spec.variantSets)
    places = frozenset((spec.layer.identifier, str(spec.path)) for spec in defining)
    return variant_set.prim, variant_set.name, places


def _require_few(variants: list[Variant], limits: Limits) -> None:
    if len(variants) > limits.max_variant_options:
        raise MissingEvidenceError(
            "limit_exceeded",
            "The scene has too many variant options to judge them all: "
            f"the limit max_variant_options is {limits.max_variant_options:,}.",
        )
