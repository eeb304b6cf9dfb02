"""The controls: which altered copies fit a scene, and the checks that would catch each."""

from collections.abc import Iterator, Sequence

from acceptance_pipeline.authoring import proposals
from acceptance_pipeline.authoring.audit.attention import Attention
from acceptance_pipeline.authoring.audit.control import Control
from acceptance_pipeline.authoring.audit.shape_controls import shape_controls
from acceptance_pipeline.authoring.specimen import Entry
from acceptance_pipeline.authoring.summary.model import Part, PhysicalValue, SceneSummary
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.contract.result import Inventory
from acceptance_pipeline.scene.clock import Clock

TURN_DEG = 45
SHIFT_CODES = 1001


def controls_for(
    summary: SceneSummary, attention: Attention, inventory: Inventory, most: int
) -> list[Control]:
    """The wrong ones first."""
    controls: list[Control] = []
    clock = summary.clock
    if clock and clock.duration_s > 0 and inventory.animated:
        controls += _of_time(clock, summary.parts)
        for part in summary.parts:
            controls += _of_part(part, clock, attention)
    controls += shape_controls(summary, inventory.variant_sets, most)
    if summary.meters_per_unit:
        controls += _of_units(summary, summary.meters_per_unit, attention)
    if attention.simulates:
        controls += _of_physics(summary.physical_values)
    controls += _of_invalid_physics(summary)
    return sorted(controls, key=lambda control: control.kind != "wrong")


def _of_time(clock: Clock, parts: Sequence[Part]) -> Iterator[Control]:
    rate, start, end = clock.codes_per_s, clock.start_code, clock.end_code
    half = quantity(clock.duration_s / 2, "s")
    yield Control(
        "clock_changed",
        "wrong",
        f"The clock alone runs twice as fast, so all is over in {half}.",
        "alterations:set_clock",
        (Clock(start, end, 2 * rate),),
        remedies=(proposals.duration(clock),),
    )
    if parts:
        yield Control(
            "finished_early",
            "wrong",
            f"The motion is over in {half}, in a range that keeps its length.",
            "alterations:retime",
            (start / 2, 0.5, clock),
            remedies=_paths_of(parts),
        )
    factor = 24 if rate == 1 else 2
    yield Control(
        "time_rescaled",
        "equivalent",
        f"The clock, the range and every key are multiplied by {factor}.",
        "alterations:retime",
        (0, factor, Clock(start * factor, end * factor, rate * factor)),
    )
    yield Control(
        "start_shifted",
        "equivalent",
        f"The range and every key come {SHIFT_CODES} time codes later.",
        "alterations:retime",
        (SHIFT_CODES, 1, Clock(start + SHIFT_CODES, end + SHIFT_CODES, rate)),
    )


def _of_part(part: Part, clock: Clock, attention: Attention) -> Iterator[Control]:
    # The size comes from the scene: one taken from the contract could never show a lax tolerance.
    distance_m = max(part.travel_m, part.reach_m) / 2
    offset_m = tuple(distance_m * component for component in part.sideways)
    detours = {
        "wrong_midpoint": (0.0, clock.duration_s),
        "excursion": attention.blind_span_s(part.path, clock.duration_s),
    }
    for name, (from_s, to_s) in detours.items():
        yield Control(
            name,
            "wrong",
            f"{part.path} strays {quantity(distance_m, 'm', 3)} sideways between "
            f"{quantity(from_s, 's', 4)} and {quantity(to_s, 's', 4)}.",
            "alterations:stray",
            (part.path, clock.unchecked_code(from_s), clock.unchecked_code(to_s), offset_m),
            part.path,
            (proposals.origin_path(part), proposals.checkpoints(part)),
        )
    off_origin = (proposals.tip_path(part), proposals.orientations(part))
    if part.angle:
        from_s, to_s = attention.least_watched(part.path, part.angle.steps_s)
        yield Control(
            "wrapped_angle",
            "wrong",
            f"{part.path} has the same pose at every key, but its angle wraps by 360° between "
            f"{quantity(from_s, 's', 4)} and {quantity(to_s, 's', 4)}.",
            "alterations:wrap",
            (part.angle.attribute, clock.unchecked_code((from_s + to_s) / 2)),
            part.path,
            off_origin,
        )
    yield Control(
        "turned_in_place",
        "wrong",
        f"{part.path} is turned by {TURN_DEG}° while its origin stays on its path.",
        "alterations:turn",
        (part.path, part.tip, TURN_DEG),
        part.path,
        off_origin,
    )


def _of_units(summary: SceneSummary, meters: float, attention: Attention) -> Iterator[Control]:
    other = 1.0 if meters == 0.01 else 0.01
    size = proposals.size(summary.whole) if summary.whole else None
    yield Control(
        "units_changed",
        "wrong",
        f"metersPerUnit alone changes from {number(meters)} to {number(other)}.",
        "alterations:set_units",
        (other,),
        remedies=(*_paths_of(summary.parts), size, proposals.units(meters)),
    )
    if not (attention.simulates and summary.engine_attribute):
        yield Control(
            "units_converted",
            "equivalent",
            f"The same scene is written in {'metres' if other == 1 else 'centimetres'}.",
            "alterations:convert_units",
            (other, meters / other),
            unit_factor=meters / other,
        )


def _of_physics(values: Sequence[PhysicalValue]) -> Iterator[Control]:
    """Both go up, as they would at the hands of a producer whose part slides or tips."""
    frictions = [each for each in values if each.name.endswith("Friction")]
    if frictions:
        yield Control(
            "friction_changed",
            "wrong",
            f"Friction is raised by 0.3, in {counted(len(frictions), 'value')}.",
            "alterations:set_values",
            ({each.attribute: each.value + 0.3 for each in frictions},),
            remedies=(proposals.provenance("friction", frictions),),
        )
    masses = [each for each in values if each.name in ("mass", "density")]
    if masses:
        yield Control(
            "mass_changed",
            "wrong",
            f"Mass or density is doubled, in {counted(len(masses), 'value')}.",
            "alterations:set_values",
            ({each.attribute: each.value * 2 for each in masses},),
            remedies=(proposals.provenance("mass", masses),),
        )


def _of_invalid_physics(summary: SceneSummary) -> Iterator[Control]:
    """No engine can use these, so any contract for a scene with bodies should refuse them."""
    if summary.first_body is None:
        return
    yield Control(
        "mass_invalid",
        "wrong",
        f"The mass of {summary.first_body} is negative.",
        "alterations:set_mass",
        (summary.first_body, -1.0),
        remedies=(proposals.sanity(),),
    )
    if frictions := [each for each in summary.physical_values if each.name.endswith("Friction")]:
        yield Control(
            "friction_invalid",
            "wrong",
            f"Friction is negative, in {counted(len(frictions), 'value')}.",
            "alterations:set_values",
            ({each.attribute: -0.5 for each in frictions},),
            remedies=(proposals.sanity(), proposals.provenance("friction", frictions)),
        )


def _paths_of(parts: Sequence[Part]) -> tuple[Entry | None, ...]:
    """The checks on the part that travels furthest."""
    if not parts:
        return ()
    part = max(parts, key=lambda each: each.travel_m)
    return (
        proposals.origin_path(part),
        proposals.tip_path(part),
        proposals.checkpoints(part),
        proposals.orientations(part),
    )
