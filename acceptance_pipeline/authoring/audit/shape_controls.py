"""The controls that alter what is drawn, and leave the watched transforms as they are."""

from collections.abc import Iterator, Sequence

from acceptance_pipeline.authoring import proposals
from acceptance_pipeline.authoring.audit.control import Control
from acceptance_pipeline.authoring.summary.model import Item, SceneSummary
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.contract.result import VariantSet

RESIZED_TO = 0.8
_SLIDE_SHARE = 0.05


def shape_controls(
    summary: SceneSummary, variant_sets: Sequence[VariantSet], most: int
) -> Iterator[Control]:
    for item in summary.items[:most]:
        yield from _of_shape(item)
        if item.changes and summary.clock and summary.clock.duration_s > 0:
            yield from _of_motion(item, summary)
    for item in summary.assemblies()[:most]:
        yield _detached(item)
    for each in [each for each in variant_sets if each.unselected][:most]:
        yield Control(
            "variant_broken",
            "wrong",
            f"With {each.name} = {each.unselected[0]}, {each.prim} draws nothing.",
            "shape_alterations:break_variant",
            (each,),
            each.prim,
            tuple(proposals.size(item) for item in summary.items if item.overlaps(each.prim)),
            hides_in_variant=True,
        )


def _of_shape(item: Item) -> Iterator[Control]:
    yield Control(
        "resized",
        "wrong",
        f"Each shape of {item.path} is drawn at {RESIZED_TO:.0%} of its size.",
        "shape_alterations:resize",
        (item.path, RESIZED_TO),
        item.path,
        (proposals.size(item), proposals.connected(item)),
    )
    if item.closed_mesh:
        yield Control(
            "inside_out",
            "wrong",
            f"The faces of {item.closed_mesh} are flipped.",
            "shape_alterations:turn_inside_out",
            (item.closed_mesh,),
            item.path,
            (proposals.meshes(),),
        )


def _of_motion(item: Item, summary: SceneSummary) -> Iterator[Control]:
    clock = summary.clock
    assert clock
    paths = [
        proposal
        for part in summary.parts
        if item.overlaps(part.path)
        for proposal in (proposals.tip_path(part), proposals.origin_path(part))
    ]
    yield Control(
        "mesh_frozen",
        "wrong",
        f"What is drawn of {item.path} stands still, while its transforms and bones go on.",
        "shape_alterations:freeze",
        (item.path, clock.start_code),
        item.path,
        (*paths, proposals.active(item, clock)),
    )
    if item.foot and (ground := summary.ground_of(item)):
        slide_m = _SLIDE_SHARE * max(item.size_m)
        yield Control(
            "foot_slides",
            "wrong",
            f"The joint {item.foot.joint} slides {quantity(slide_m, 'm', 3)} to and fro.",
            "shape_alterations:slide_foot",
            (item.foot, clock, (slide_m, 0.0, 0.0)),
            item.path,
            (proposals.planted(item, ground),),
        )


def _detached(item: Item) -> Control:
    """Further than the item is long, so that the piece cannot land on another of its own."""
    distance_m = 1.1 * max(item.size_m)
    thinnest = min(range(3), key=item.size_m.__getitem__)
    offset_m = tuple(distance_m if axis == thinnest else 0.0 for axis in range(3))
    return Control(
        "part_detached",
        "wrong",
        f"{item.pieces[0]} floats {quantity(distance_m, 'm', 3)} from its place.",
        "shape_alterations:detach",
        (item.pieces[0], offset_m),
        item.pieces[0],
        (proposals.connected(item), proposals.size(item)),
    )
