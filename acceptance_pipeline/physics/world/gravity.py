"""The scene's own gravity, for runs in which the owner does not replace it."""

from typing import Any

import numpy as np
from pxr import UsdPhysics

from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.physics.settings import STANDARD_GRAVITY_M_S2
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array

_MOST_FACTOR_FROM_EARTH = 2
_SWITCHES = ("newton:gravityEnabled", "mjc:flag:gravity")


def read_gravity(world: World, notes: WorldNotes) -> Array:
    """In m/s²."""
    standard = -STANDARD_GRAVITY_M_S2 * world.up
    source = world.source
    scenes = source.described(UsdPhysics.SceneDesc)
    path, gravity = next(iter(scenes), "/"), standard
    attributes: tuple[str, ...] = ()
    gravities = [_of_scene(source, scene) for scene in scenes.values()]
    if gravities:
        gravity = gravities[0]
        names = ("physics:gravityMagnitude", "physics:gravityDirection")
        attributes = authored_paths(source.prim(path), *names)
    if not np.isfinite(gravity).all():
        notes.refuse("value_invalid", path, "has a gravity that is not finite.")
    elif not all(np.allclose(gravity, other) for other in gravities):
        notes.untranslated(path, "is one of several scenes with unequal gravity", "PhysicsScene")
    else:
        _note_unearthly(source, path, float(np.linalg.norm(gravity)), notes)
    notes.value(path, "gravity", gravity, "m/s²", attributes)
    shown = f"({', '.join(map(number, gravity))}) m/s²"
    if not attributes:
        notes.assume(f"No gravity is authored, so it is {shown}.")
    elif not np.allclose(gravity, standard, atol=0.05):
        notes.assume(f"Gravity is {shown}, which is not Earth's.", attributes[0])
    return gravity


def _of_scene(source: ParsedStage, scene: Any) -> Array:
    """A negative magnitude asks for Earth's."""
    size_m_s2 = scene.gravityMagnitude * source.meters
    if size_m_s2 < 0:
        size_m_s2 = STANDARD_GRAVITY_M_S2
    if any(source.option(name) is False for name in _SWITCHES):
        size_m_s2 = 0.0
    gravity: Array = np.array(scene.gravityDirection, dtype=float) * size_m_s2
    return gravity


def _note_unearthly(source: ParsedStage, path: str, size_m_s2: float, notes: WorldNotes) -> None:
    """Under a weak gravity anything stays put, and only the owner may ask for that."""
    share = size_m_s2 / STANDARD_GRAVITY_M_S2
    if not 1 / _MOST_FACTOR_FROM_EARTH <= share <= _MOST_FACTOR_FROM_EARTH:
        earths = number(STANDARD_GRAVITY_M_S2 / source.meters)
        problem = (
            f"has a gravity of {number(size_m_s2, 3)} m/s², far from Earth's. Make its "
            f"gravityMagnitude {earths}, which is in stage units, or set the contract's "
            "environment.gravity_m_s2."
        )
        notes.refuse("gravity_implausible", path, problem)
