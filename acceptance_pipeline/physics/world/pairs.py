"""An MJCF's contact pairs: two colliders that touch by a law of their own."""

from collections.abc import Iterator
from dataclasses import dataclass

from acceptance_pipeline.intake.formats.robots.description import PAIR_TYPE
from acceptance_pipeline.physics.world.attributes import PrimValues, Softness, targets_of
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage


@dataclass(frozen=True)
class ContactPair:
    """`frictions` are MuJoCo's five: two that resist sliding, one twisting and two rolling."""

    path: str
    colliders: tuple[str, ...]
    dimensions: int
    frictions: tuple[float, ...]
    softness: Softness
    margin_m: float


def read_pairs(source: ParsedStage, notes: WorldNotes) -> Iterator[ContactPair]:
    for prim in source.prims:
        if prim.GetTypeName() != PAIR_TYPE:
            continue
        values, colliders = PrimValues(prim, notes), targets_of(prim, "mjc:target")
        # The readback so shows a pair that is moved to other colliders as a change.
        of = f"contact of {' and '.join(colliders)}"
        yield ContactPair(
            values.owner,
            tuple(colliders),
            int(values.number(f"{of}, dimensions", "mjc:condim", 3)),
            values.numbers(f"{of}, friction", "mjc:friction", (1.0, 1.0, 0.005, 1e-4, 1e-4)),
            values.softness(of),
            values.number(f"{of}, margin", "mjc:margin", unit="m"),
        )
        notes.assume(f"The {of} has a friction and a softness of its own, from {values.owner}.")
