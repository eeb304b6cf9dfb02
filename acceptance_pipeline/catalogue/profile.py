"""Built-in profiles: contracts that ship with the product, for `include` and as defaults."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from acceptance_pipeline.contract.documents import parse_document
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.model import Contract, contract_from
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.intake.admission import is_film, is_layer

BASELINE = "usd-delivery-baseline"
FILM_DELIVERY = "film-delivery"
_FOLDER = Path(__file__).parent / "profiles"


def profile_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.json"))


@cache
def profile(name: str) -> Contract:
    names = profile_names()
    if name not in names:
        hint = suggestion(name, names) or f" There are {', '.join(names)}."
        raise ContractError("contract_invalid", f"include: there is no profile {name}.{hint}")
    path = _FOLDER / f"{name}.json"
    return contract_from(parse_document(path.read_bytes(), path.name), path.name)


def default_profile(delivered_paths: Collection[str]) -> str:
    """The profile for a delivery that has no contract."""
    has_scene = any(map(is_layer, delivered_paths))
    has_film = any(map(is_film, delivered_paths))
    return FILM_DELIVERY if has_film and not has_scene else BASELINE
