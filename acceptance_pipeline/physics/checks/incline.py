"""`check-3d`'s incline check: one fixed scene, in which only mass and friction may vary."""

import math
from collections.abc import Iterator

import numpy as np
from pxr import UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome, unknown
from acceptance_pipeline.physics.checks.bodies import judge_displacement, needs
from acceptance_pipeline.physics.engine.support import find_untranslated
from acceptance_pipeline.physics.parameters import Displacement, Incline
from acceptance_pipeline.physics.runs import shared_runs
from acceptance_pipeline.physics.world.bodies import BodyDynamics
from acceptance_pipeline.physics.world.contact_surfaces import ContactSurface
from acceptance_pipeline.physics.world.gravity import read_gravity
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.world import World, world_of

_BLOCK, _RAMP, _MATERIAL = "/World/Block", "/World/Ramp", "/World/Contact"
_TYPES = {
    "/World": "Xform",
    "/World/Physics": "PhysicsScene",
    _MATERIAL: "Material",
    _RAMP: "Cube",
    _BLOCK: "Cube",
}
_SIN, _COS = math.sin(math.radians(20)), math.cos(math.radians(20))
_DOWNHILL = (_COS, 0.0, -_SIN)
_AXES = np.column_stack([_DOWNHILL, (0, 1, 0), (_SIN, 0, _COS)])
# Half extents, and the height of the centre above the slope.
_BOXES_M = {_RAMP: ((10, 1, 0.1), -0.1), _BLOCK: ((0.1, 0.1, 0.05), 0.0501)}
_MOST_KG, _MOST_FRICTION = 100, 2


def displacement(context: CheckContext, parameters: Incline) -> Outcome:
    for difference in _differences(context):
        reason = (
            f"This pack runs only its own ramp scene, and {difference}. Use physics.simulation."
        )
        return unknown("scene_unsupported", reason)
    task = Displacement(
        body=_BLOCK,
        max_m=parameters.maximum_displacement_m,
        duration_s=parameters.duration_s,
        timesteps_s=(parameters.dt_s,),
        timeout_s=parameters.timeout_s,
    )
    runs = shared_runs(context, *needs(context, task))
    if parameters.require_measured_parameters:
        reason = (
            f"Measured parameters are required, and nothing shows that those of {_MATERIAL} are. "
            "State them with physics.provenance, and run physics.simulation."
        )
        return unknown("basis_too_weak", reason)
    return judge_displacement(context, runs, _BLOCK, task.max_m, _DOWNHILL)


def _differences(context: CheckContext) -> Iterator[str]:
    """Only the first is read, so each test can rely on those before it."""
    if any(dependency.kind == "layer" for dependency in context.admission.dependencies):
        yield "this one has several layers"
    types = {str(prim.GetPath()): prim.GetTypeName() for prim in context.scene.stage.TraverseAll()}
    for path in sorted(types.keys() | _TYPES.keys()):
        if types.get(path) != _TYPES.get(path):
            yield f"{path} is {'not part of it' if path in types else 'absent'}"
    try:
        world = world_of(context)
    except MissingEvidenceError as error:
        yield f"this one cannot be read: {error.reason.rstrip('.')}"
    else:
        yield from _physical_differences(world)


def _physical_differences(world: World) -> Iterator[str]:
    unsupported = find_untranslated(world.source)
    for obstacle in (*world.obstacles, *unsupported.obstacles):
        yield f"{obstacle.prim} {obstacle.problem.rstrip('.')}"
    is_plain = all(collider.surface == ContactSurface() for collider in world.colliders)
    if not is_plain or any(body.dynamics != BodyDynamics() for body in world.bodies.values()):
        yield "this one has restitution, or settings for other engines"
    is_si = world.source.meters == world.source.kilograms == 1 and world.source.up_axis == 2
    if not is_si or not np.allclose(read_gravity(world, WorldNotes()), (0, 0, -9.81), atol=1e-5):
        yield "its units, up axis or gravity differ"
    if list(world.bodies) != [_BLOCK] or len(world.colliders) != 2 or world.filters:
        yield f"{_BLOCK} must be its one rigid body, and collide with {_RAMP}"
    for collider in world.colliders:
        shape, (size_m, height_m) = collider.shape, _BOXES_M[collider.path]
        found = [*shape.size_m, *shape.pose.position_m, *shape.pose.rotation.flat] if shape else []
        wanted = [*size_m, *(height_m * _AXES[:, 2]), *_AXES.flat]
        if len(found) != len(wanted) or not np.allclose(found, wanted, atol=1e-6):
            yield f"{collider.path} has another size or place"
        friction = collider.dynamic_friction
        is_allowed = friction is not None and collider.static_friction == friction <= _MOST_FRICTION
        if collider.material != _MATERIAL or not is_allowed:
            yield f"{collider.path} needs {_MATERIAL}, with equal frictions from 0 to 2"
    block = world.bodies[_BLOCK]
    stated = UsdPhysics.MassAPI(world.source.prim(_BLOCK))
    if not 0 < (stated.GetMassAttr().Get() or 0) <= _MOST_KG or not block.mass.is_authored:
        yield f"{_BLOCK} needs a mass above 0 and up to {_MOST_KG} kg"
    distribution = (stated.GetCenterOfMassAttr(), stated.GetDiagonalInertiaAttr())
    is_moving = block.velocity_m_s.any() or block.spin_rad_s.any()
    if block.is_kinematic or is_moving or any(found.HasAuthoredValue() for found in distribution):
        yield f"{_BLOCK} must be a uniform, dynamic box at rest"
