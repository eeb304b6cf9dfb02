"""A scene's variant sets, and the scene with another option selected."""

from collections.abc import Iterable

from pxr import Sdf, Usd

from acceptance_pipeline.contract.result import VariantSet
from acceptance_pipeline.contract.variants import Selection


def variant_sets_of(prim: Usd.Prim) -> list[VariantSet]:
    sets = prim.GetVariantSets()
    return [
        VariantSet(
            prim=str(prim.GetPath()),
            name=name,
            options=sets.GetVariantSet(name).GetVariantNames(),
            selected=sets.GetVariantSelection(name) or None,
        )
        for name in sets.GetNames()
    ]


def select_variants(stage: Usd.Stage, selections: Iterable[Selection]) -> None:
    """In the session layer, so that no delivered layer changes."""
    layer = stage.GetSessionLayer()
    for selection in selections:
        # An opinion beneath an instance is ignored, so the instances around the prim are opened.
        for ancestor in Sdf.Path(selection.prim).GetPrefixes()[:-1]:
            prim = stage.GetPrimAtPath(ancestor)
            if prim and prim.IsInstance():
                Sdf.CreatePrimInLayer(layer, ancestor).instanceable = False
        spec = Sdf.CreatePrimInLayer(layer, selection.prim)
        spec.variantSelections[selection.variant_set] = selection.option
