"""Looks into a delivery, and judges nothing."""

from collections.abc import Iterator
from pathlib import Path

from acceptance_pipeline.authoring.inspection.contents import (
    MOST_LISTED,
    Contents,
    Sample,
    SceneContents,
    StreamFacts,
)
from acceptance_pipeline.authoring.profiles import film_profiles, scene_profiles
from acceptance_pipeline.authoring.specimen import Specimen, frozen
from acceptance_pipeline.contract.errors import AcceptanceError, UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.film.streams import Film

_LIST_SCENE = "acceptance_pipeline.authoring.inspection.scene:scene_contents"


def inspect(
    delivery: Path, *, candidate: str | None = None, limits: Limits | None = None
) -> Contents:
    """Raises `UsageError` if the delivery holds neither a scene nor a film that can be read."""
    with frozen(delivery, None, candidate, limits) as specimen:
        listing = specimen.snapshot.listing
        problems: list[str] = []
        streams = tuple(_streams(specimen, problems))
        kinds = {stream.kind for stream in streams}
        profiles = film_profiles("picture" in kinds, "sound" in kinds)
        root, scene = None, None
        if specimen.has_scene:
            admission = specimen.admission()
            assert admission.inventory
            root = admission.root_layer
            listed = specimen.examine(_LIST_SCENE, admission.inventory)
            scene = SceneContents.model_validate_json(listed)
            is_converted = admission.conversion is not None
            profiles += scene_profiles(admission.inventory, scene.is_robot, is_converted)
            lacking = (each for each in admission.dependencies if each.is_lacking)
            problems += [each.describe_absence() for each in lacking]
            problems += [loss.text for loss in admission.losses]
        elif problems and not streams:
            raise UsageError("delivery_unreadable", problems[0])
        return Contents(
            name=specimen.name,
            files=Sample[str].of(sorted(listing.files)),
            bytes=sum(file.bytes for file in listing.files.values()),
            root=root,
            scene=scene,
            streams=streams,
            profiles=tuple(profiles),
            problems=Sample[str].of(problems),
        )


def _streams(specimen: Specimen, problems: list[str]) -> Iterator[StreamFacts]:
    for name in specimen.films()[:MOST_LISTED]:
        try:
            yield from _streams_of(specimen.film(name))
        except AcceptanceError as error:
            problems.append(error.reason)


def _streams_of(film: Film) -> Iterator[StreamFacts]:
    if video := film.video:
        yield StreamFacts(
            film=film.name,
            kind="picture",
            codec=video.codec,
            duration_s=round(video.duration_s, 3),
            size_px=video.size,
            fps=round(video.fps, 3),
            frames=video.frame_count,
            pixel_format=video.pixel_format,
        )
    for audio in film.tracks:
        yield StreamFacts(
            film=film.name,
            kind="sound",
            codec=audio.codec,
            duration_s=round(audio.span_s[1] - audio.span_s[0], 3) if audio.span_s else None,
            channels=audio.channels,
            sample_rate_hz=audio.sample_rate_hz,
        )
