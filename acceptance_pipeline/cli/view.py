"""`acceptance view`."""

from pathlib import Path
from typing import Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.evaluation.workers import warm_up


def view(
    delivery: options.DeliveryArgument,
    out: Annotated[Path, typer.Option(metavar="F.png", help="The picture to write.")],
    time_s: Annotated[
        float | None, typer.Option("--time-s", help="Seconds from the start of the scene's range.")
    ] = None,
    mark: Annotated[
        list[str] | None, typer.Option(metavar="PRIM", help="Tint this prim. Repeatable.")
    ] = None,
    size_px: Annotated[int, typer.Option("--size-px", help="The side of each view.")] = 512,
    candidate: options.CandidateOption = None,
    limit: options.LimitOption = None,
) -> None:
    """Draw a scene shaded, from four sides, on one sheet. It needs no GPU and no display."""
    if out.suffix.lower() != ".png":
        raise UsageError("invalid_field", f"--out must name a .png file, not {out.name}.")
    if out.resolve().is_relative_to(delivery.resolve()):
        raise UsageError("out_inside_delivery", f"{out} lies inside the delivery.")
    warm_up()
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.evaluation.view import view as draw
    from acceptance_pipeline.store.atomic import replace_file

    png = draw(
        delivery,
        time_s=time_s,
        marks=mark or (),
        candidate=candidate,
        limits=options.limits_from(limit),
        size_px=size_px,
        note=terminal.say,
    )
    replace_file(out.resolve(), png)
    terminal.say(f"Picture: {out}")
