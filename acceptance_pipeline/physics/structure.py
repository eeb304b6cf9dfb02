"""All that a scene gives to the engine beside its named values: shapes, places, filters and ties.

Every field of the world is listed unless it is said here to be a named value. So physics that is
translated later is compared between revisions with no change to this file.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.physics.readback import Fact, Structure
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.triangles import TriangleMesh, weld

_SCENE = "/"
_MOTION_SAMPLES = 1024
_MOTION_SPANS = 32
_NOT_GIVEN = ("source", "values", "assumptions", "obstacles", "filters")
# By class, the fields that are in the readback's values, where a provenance row can approve them.
_NAMED = {
    "Body": "path placement pose mass velocity_m_s spin_rad_s is_kinematic dynamics",
    "Collider": "path static_friction dynamic_friction material",
    "Joint": "path start limits passive ratings",
    "Drive": "stiffness damping max_effort target target_velocity has_velocity_target",
    "Actuator": "path gain bias control_range force_range",
    "ContactSurface": "restitution",
    "ColliderShape": "authored",
    "Mimic": "follower offset ratio",
}


def structure_of(world: World) -> Structure:
    structure: Structure = defaultdict(dict)
    for field in fields(world):
        if field.name in _NOT_GIVEN:
            continue
        held = getattr(world, field.name)
        parts = held.values() if isinstance(held, Mapping) else held
        for part in parts if isinstance(held, Mapping | tuple) else [held]:
            prim = getattr(part, "path", None) or getattr(part, "follower", _SCENE)
            name = type(part).__name__.lower() if is_dataclass(part) else field.name
            structure[prim].update(_facts(name, part))
    for prim, others in _filtered(world).items():
        structure[prim]["collision filter"] = _digest(" ".join(sorted(others)).encode())
    for path, body in world.bodies.items():
        if body.is_played:
            structure[path]["animation"] = _animation(world, path)
    return dict(structure)


def _facts(name: str, held: Any) -> Iterator[tuple[str, Fact]]:
    """A field at its default is left out, so that a release that adds one changes nothing."""
    if isinstance(held, TriangleMesh):
        yield name, _mesh_digest(held)
    elif is_dataclass(held):
        named = _NAMED.get(type(held).__name__, "").split()
        for field in fields(held):
            value = getattr(held, field.name)
            is_default = type(value) is type(field.default) and value == field.default
            if field.name not in named and not is_default:
                yield from _facts(f"{name} {field.name}", value)
    elif isinstance(held, Mapping):
        for key, value in held.items():
            yield from _facts(f"{name} {key}", value)
    elif isinstance(held, set | frozenset):
        yield name, " ".join(sorted(map(str, held)))
    elif isinstance(held, tuple | list) and not all(isinstance(each, float) for each in held):
        for place, value in enumerate(held):
            yield from _facts(f"{name} {place}", value)
    elif held is None or isinstance(held, str | bool):
        yield name, str(held)
    else:
        numbers = np.asarray(held, dtype=float).ravel()
        yield name, tuple(numbers.tolist()) if np.isfinite(numbers).all() else str(numbers.tolist())


def _mesh_digest(mesh: TriangleMesh) -> str:
    """Of its corners to a micrometre and the middles of its faces, in whatever order they come."""
    micrometres = np.rint(mesh.points * 1e6) + 0.0
    places = np.vstack([micrometres, micrometres[mesh.triangles].sum(axis=1)])
    return _digest(weld(places)[0].tobytes())


def _digest(content: bytes) -> str:
    return f"#{digest_of_bytes(content)[:16]}"


def _filtered(world: World) -> dict[str, set[str]]:
    """For each collider, those that it passes through."""
    others: dict[str, set[str]] = defaultdict(set)
    for sides in world.filters:
        for own, opposite in (sides, sides[::-1]):
            for collider in own:
                others[collider] |= opposite
    return others


def _animation(world: World, body: str) -> tuple[float, ...]:
    """The mean placement over each of a few spans of the scene's range."""
    source = world.source
    times_s = np.linspace(0, source.scene.clock().duration_s, _MOTION_SAMPLES)
    matrices = np.array([each.matrix() for each in source.placements(source.prim(body), times_s)])
    means = matrices[..., :3].reshape(_MOTION_SPANS, -1, 12).mean(axis=1)
    return (float(times_s[-1]), *means.ravel().tolist())
