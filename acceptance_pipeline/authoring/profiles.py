"""Which built-in profiles fit a delivery."""

from acceptance_pipeline.catalogue.profile import BASELINE
from acceptance_pipeline.contract.result import Inventory

HEALTH = "asset-health"
PROP = "sim-ready-prop"
ROBOT = "sim-ready-robot"


def scene_profiles(inventory: Inventory, is_robot: bool, is_converted: bool) -> list[str]:
    """The baseline's rules are about how USD is written, which a converted file cannot help."""
    profiles = [HEALTH] if is_converted else [BASELINE, HEALTH]
    if inventory.rigid_bodies:
        profiles.append(ROBOT if is_robot else PROP)
    return profiles


def film_profiles(has_picture: bool, has_sound: bool) -> list[str]:
    if not has_picture:
        return []
    return ["film-delivery", "film-master"] if has_sound else ["film-picture"]
