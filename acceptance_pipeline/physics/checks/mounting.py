"""Whether a delivery stands free, and mounting one that a check needs to have held."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.physics.engine.mechanism import mechanism_of
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.runs import rig_for
from acceptance_pipeline.physics.settings import Environment, RunSettings
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.transforms import transform_chain

Mountable = TypeVar("Mountable", bound=RunSettings)
_STILL_M = 1e-5


def mounted(
    context: CheckContext, parameters: Mountable, *joints: str
) -> tuple[Mountable, PhysicsRig]:
    """With no floor, a floating base is fixed: in free fall the weakest drive would pass."""
    rig = rig_for(context, parameters, *joints)
    environment = parameters.environment or Environment()
    axes = [axis for path in joints for axis in rig.axes_of(path)] or rig.moving_joints
    carried = {
        body
        for axis in axes
        if axis.body0 and axis.body1
        for body in rig.mechanism.assembly_of(axis.body1)
    }
    is_floating = any(
        rig.mechanism.links[body].joint is None for body in carried & set(rig.moving_bodies)
    )
    if environment.ground is not None or not is_floating:
        return parameters, rig
    fixed = environment.model_copy(update={"fix_base": True})
    parameters = parameters.model_copy(update={"environment": fixed})
    return parameters, rig_for(context, parameters, *joints)


def require_untied(
    context: CheckContext, world: World, bodies: Sequence[str], environment: Environment
) -> None:
    """Converters tie a prop to the world. It then stands no test, whatever else it holds."""
    if environment.free_base:
        return
    assemblies = mechanism_of(world, list(world.joints.values())).assemblies
    faults = {}
    for joint in world.joints.values():
        end = joint.body0 or joint.body1
        is_tie = end and not (joint.body0 and joint.body1)
        if is_tie and any(assemblies.together(end, body) for body in bodies):
            fix = (
                f"Remove {joint.prim}; or the owner can leave it out, with `environment: "
                f"{{free_base: true}}` in the check's parameters, or `override: "
                f"{{{context.check_id}: {{environment: {{free_base: true}}}}}}`."
            )
            finding = f"{joint.prim} ties {end} to the world, so it does not stand free."
            faults[joint.prim] = Fault(joint.prim, finding, fix, other=end)
    for first in faults.values():
        raise DefectError("body_tied", f"{first.finding} {first.fix}", faults.values())


def require_riding(world: World, bodies: Sequence[str]) -> None:
    """A run moves bodies, so it says nothing of what is drawn apart from them."""
    for body in bodies:
        for surface in world.drawn.get(body, ()):
            if surface.changes and _differs_over_time(surface):
                how = "is animated by itself"
            elif not (surface.instancing or _follows(surface.carrier, body)):
                how = "does not inherit its transform"
            else:
                continue
            finding = (
                f"{surface.path} is drawn as part of {body}, but {how}, so it does not ride it."
            )
            fix = "Remove its keys, skeleton or resetXformStack, or give it a body of its own."
            raise undecidable("geometry_detached", surface.path, finding, fix)


def _differs_over_time(surface: Surface) -> bool:
    """Exporters key what stands still too."""
    keys = surface.key_codes()
    codes = np.union1d(keys, (keys[:-1] + keys[1:]) / 2).tolist()
    looks = ((surface.drawn(code), surface.points_m(code, math.inf)) for code in codes)
    first = next(looks, None)
    return first is None or any(
        not np.array_equal(drawn, first[0])
        or points_m.shape != first[1].shape
        or not np.allclose(points_m, first[1], rtol=0, atol=_STILL_M)
        for drawn, points_m in looks
    )


def _follows(prim: Usd.Prim, body: str) -> bool:
    return any(str(link.GetPath()) == body for link in transform_chain(prim))
