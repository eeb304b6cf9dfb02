"""Which delivered file, or sequence of files, a check measures."""

from dataclasses import replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.film.container import open_film
from acceptance_pipeline.film.image_sequence import open_sequence
from acceptance_pipeline.film.parameters import (
    DeterminismParameters,
    FilmParameters,
    FormatParameters,
)
from acceptance_pipeline.film.streams import Film
from acceptance_pipeline.intake.admission import is_film
from acceptance_pipeline.intake.sequences import (
    SURELY_A_FILM_FRAMES,
    FrameSequence,
    is_movie,
    sequences_in,
)


def film_of(context: CheckContext, parameters: FilmParameters) -> Film:
    """For a check of the picture."""
    return film_named(context, _film_name(context, parameters))


def heard_film_of(context: CheckContext, parameters: FilmParameters) -> Film:
    """For a check of the sound, which beside a sequence is a file of its own."""
    if parameters.film is None and (at_top := _files_at_top(context)):
        return film_named(context, _only_one(at_top))
    return film_of(context, parameters)


def with_sound_beside(context: CheckContext, film: Film) -> Film:
    """A sequence with the sound file that goes with it. Any other film holds its own sound."""
    sounds = [name for name in _files_at_top(context) if not is_movie(name)]
    if film.picture().sequence is None or not sounds:
        return film
    heard = film_named(context, _only_one(sounds))
    return replace(film, tracks=heard.tracks, mixes=heard.mixes)


def film_named(context: CheckContext, name: str) -> Film:
    limits = context.limits
    if sequence := _sequence_called(context, name):
        return context.shared(
            ("film", sequence.name),
            lambda: open_sequence(context.folder, sequence, _rate_of(context, sequence), limits),
        )
    path = context.delivered_file(name)
    return context.shared(("film", name), lambda: open_film(path, name, limits.check_timeout_s))


def sequences_left_out(context: CheckContext, film: Film) -> list[str]:
    """Those beside this film, too long to be stills, that no check names."""
    asked = [call.parameters for call in context.calls]
    names = [
        film.name,
        *(one.film for one in asked if isinstance(one, FilmParameters) and one.film),
    ]
    names += [
        name for one in asked if isinstance(one, DeterminismParameters) for name in one.renders
    ]
    return [
        sequence.name
        for sequence in _sequences(context)
        if len(sequence.files) >= SURELY_A_FILM_FRAMES and not any(map(sequence.is_called, names))
    ]


def _sequences(context: CheckContext) -> list[FrameSequence]:
    """The numbered tiles of a scene's textures are none."""
    admission = context.admission
    return context.shared(
        "sequences", lambda: sequences_in(admission.files.keys() - admission.scene_files().keys())
    )


def _film_files(context: CheckContext) -> list[str]:
    return sorted(name for name in context.admission.files if is_film(name))


def _files_at_top(context: CheckContext) -> list[str]:
    return [name for name in _film_files(context) if "/" not in name]


def _film_name(context: CheckContext, parameters: FilmParameters) -> str:
    if parameters.film is not None:
        return parameters.film
    films, found = _film_files(context), _files_at_top(context)
    if not any(map(is_movie, films)) and (sequences := _sequences(context)):
        found = [sequence.name for sequence in sequences]
    if isinstance(parameters, DeterminismParameters):
        # The renders do not compete with the film, though one of them may be it.
        renders = {_proper_name(context, name) for name in parameters.renders}
        found = [name for name in found if name not in renders] or found[:1]
    if not found:
        hint = f" Move {listed(films)} there, or name one with `film`." if films else ""
        raise MissingEvidenceError("film_absent", f"No film is at the top of the delivery.{hint}")
    return _only_one(found)


def _only_one(names: list[str]) -> str:
    if len(names) > 1:
        raise MissingEvidenceError(
            "several_films",
            f"The delivery holds several films: {listed(names)}. Deliver one at a time, "
            "or give each its own checks in a contract, naming it with `film`.",
        )
    return names[0]


def _sequence_called(context: CheckContext, name: str) -> FrameSequence | None:
    if is_film(name):
        return None
    sequences = _sequences(context)
    found = {one.name: one for one in sequences if one.is_called(name)}
    return found[_only_one(list(found))] if found else None


def _proper_name(context: CheckContext, name: str) -> str:
    sequence = _sequence_called(context, name)
    return sequence.name if sequence else name


def _rate_of(context: CheckContext, sequence: FrameSequence) -> float | None:
    """Frames carry no rate, so a format check gives it: their own, or else any.

    This cannot be a need, since the other checks' needs depend on it.
    """
    asked = [call.parameters for call in context.calls]
    formats = [one for one in asked if isinstance(one, FormatParameters) and one.fps]
    own = [one for one in formats if one.film is None or sequence.is_called(one.film)]
    return (own or formats)[0].fps if formats else None
