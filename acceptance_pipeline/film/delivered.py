"""Which delivered file a check measures."""

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.film.parameters import DeterminismParameters, FilmParameters
from acceptance_pipeline.film.streams import Film, open_film
from acceptance_pipeline.intake.admission import is_film


def film_of(context: CheckContext, parameters: FilmParameters) -> Film:
    return film_named(context, film_name(context, parameters))


def film_named(context: CheckContext, name: str) -> Film:
    path = context.delivered_file(name)
    timeout_s = context.limits.check_timeout_s
    return context.shared(("film", name), lambda: open_film(path, name, timeout_s))


def film_name(context: CheckContext, parameters: FilmParameters) -> str:
    if parameters.film is not None:
        return parameters.film
    films = sorted(name for name in context.admission.files if is_film(name))
    at_top = [name for name in films if "/" not in name]
    if isinstance(parameters, DeterminismParameters):
        # The renders do not compete with the film, though one of them may be it.
        at_top = [name for name in at_top if name not in parameters.renders] or at_top[:1]
    if len(at_top) > 1:
        raise MissingEvidenceError(
            "several_films",
            f"The delivery holds several films: {listed(at_top)}. Deliver one at a time, "
            "or give each its own checks in a contract, naming it with `film`.",
        )
    if not at_top:
        hint = f" Move {listed(films)} there, or name one with `film`." if films else ""
        raise MissingEvidenceError("film_absent", f"No film is at the top of the delivery.{hint}")
    return at_top[0]
