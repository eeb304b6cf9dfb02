"""`acceptance inspect`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.quantities import counted, number
from acceptance_pipeline.evaluation.workers import warm_up

if TYPE_CHECKING:
    from acceptance_pipeline.authoring.inspection.contents import (
        Contents,
        JointFacts,
        PartFacts,
        Sample,
        SceneContents,
        StreamFacts,
    )
    from acceptance_pipeline.contract.result import VariantSet

_MOST_LINES = 8
_LABEL_WIDTH = 11


def inspect(
    delivery: options.DeliveryArgument,
    as_json: options.JsonOption = False,
    candidate: options.CandidateOption = None,
    limit: options.LimitOption = None,
) -> None:
    """Show what is in a delivery, and which profiles fit it. Nothing is judged."""
    warm_up()
    from acceptance_pipeline.authoring.inspection import delivery as inspection
    from acceptance_pipeline.cli.terminal import say

    contents = inspection.inspect(delivery, candidate=candidate, limits=options.limits_from(limit))
    if as_json:
        print(contents.model_dump_json(indent=2, exclude_none=True))
        return
    for label, lines in _sections(contents):
        for row, line in enumerate(lines):
            say(f"{'' if row else label:{_LABEL_WIDTH}}{line}")


def _sections(contents: "Contents") -> Iterator[tuple[str, list[str]]]:
    files = counted(contents.files.count, "file")
    yield "Delivery", [f"{contents.name}: {files}, {counted(contents.bytes, 'byte')}"]
    if contents.scene:
        yield "Scene", [f"{contents.root}: {counted(contents.scene.prims, 'prim')}"]
        yield from _scene_sections(contents.scene)
    yield "Streams", [_stream(stream) for stream in contents.streams]
    yield "Problems", _lines(contents.problems)
    yield "Profiles", [", ".join(contents.profiles) or "none fits"]


def _scene_sections(scene: "SceneContents") -> Iterator[tuple[str, list[str]]]:
    units = f"{number(scene.meters_per_unit)} m a unit" if scene.meters_per_unit else "not stated"
    yield "Units", [f"{units}, {scene.up_axis} up"]
    if clock := scene.clock:
        frames = f"frames {number(clock.first_frame)} to {number(clock.last_frame)}"
        rate = f"{number(clock.frames_per_s)} a second"
        yield "Clock", [f"{number(clock.duration_s)} s: {frames}, at {rate}"]
    if scene.size_m and scene.height_m is not None:
        tall = f"{number(scene.height_m, 4)} m tall"
        yield "Size", [f"{_size(scene.size_m)}, {tall}, {counted(scene.triangles, 'triangle')}"]
    yield "Parts", _lines(scene.parts, _part)
    yield "Animated", _lines(scene.moving)
    yield "Bones", _lines(scene.bones)
    yield "Cameras", _lines(scene.cameras)
    yield "Materials", _lines(scene.materials)
    yield "Variants", _lines(scene.variants, _variant_set)
    yield "Bodies", _lines(scene.bodies)
    yield "Joints", _lines(scene.joints, _joint)
    yield "Lacks", list(scene.lacks)


def _lines(sample: "Sample[Any]", describe: Callable[[Any], str] = str) -> list[str]:
    lines = [describe(row) for row in sample.first[:_MOST_LINES]]
    more = sample.count - len(lines)
    return [*lines, f"and {more:,} more"] if more else lines


def _size(size_m: tuple[float, ...]) -> str:
    return " × ".join(number(length, 4) for length in size_m) + " m"


def _part(part: "PartFacts") -> str:
    change = ", deforms" if part.deforms else ", moves" if part.moves else ""
    return f"{part.path}: {_size(part.size_m)}, {counted(part.triangles, 'triangle')}{change}"


def _variant_set(found: "VariantSet") -> str:
    names = (f"{name} (selected)" if name == found.selected else name for name in found.options)
    return f"{found.name} on {found.prim}: {', '.join(names)}"


def _joint(joint: "JointFacts") -> str:
    if joint.limits is None:
        return f"{joint.path}: {joint.kind}"
    least, most = map(number, joint.limits)
    return f"{joint.path}: {joint.kind}, from {least} to {most} {joint.unit}"


def _stream(stream: "StreamFacts") -> str:
    facts = [stream.codec]
    if stream.size_px and stream.fps:
        facts += [" × ".join(map(str, stream.size_px)), f"{number(stream.fps)} frames a second"]
    if stream.channels:
        facts += [counted(stream.channels, "channel"), f"{stream.sample_rate_hz:,} Hz"]
    if stream.duration_s:
        facts.append(f"{number(stream.duration_s)} s")
    return f"{stream.film}, {stream.kind}: {', '.join(facts)}"
