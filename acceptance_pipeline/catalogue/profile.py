"""Built-in profiles: contracts that ship with the product, for `include` and as defaults."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from acceptance_pipeline.contract.documents import parse_document
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.model import Contract, contract_from
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.intake.admission import is_film, is_layer
from acceptance_pipeline.intake.formats.converters import converter_of, first_roots
from acceptance_pipeline.intake.sequences import is_sequence_delivery

BASELINE = "usd-delivery-baseline"
FILM_DELIVERY = "film-delivery"
FILM_PICTURE = "film-picture"
# With no contract, the further checks of these profiles run beside the default, and do not gate.
ADVISORY_BESIDE = {BASELINE: "asset-health", FILM_DELIVERY: "film-master"}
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


def default_profile(delivered_paths: Collection[str], folder: Path) -> str:
    """The profile that gates a delivery with no contract, whose files lie in `folder`."""
    if any(map(is_layer, delivered_paths)):
        return BASELINE
    if roots := first_roots(folder, delivered_paths):
        converter = converter_of(roots[0])
        return (converter and converter.default_profile) or BASELINE
    if is_sequence_delivery(delivered_paths):
        return FILM_PICTURE
    return FILM_DELIVERY if any(map(is_film, delivered_paths)) else BASELINE


def check_ids(name: str) -> list[str]:
    """Those of a profile, and of all that it includes."""
    contract = profile(name)
    included = [check_id for each in contract.include for check_id in check_ids(each)]
    return included + [entry.check_id for entry in contract.checks]
