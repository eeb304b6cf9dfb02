"""The declarations of the geometry checks."""

from acceptance_pipeline.contract.declaration import Aspect, Check, Pack, Stage
from acceptance_pipeline.geometry import parameters

_EVERY_FRAME = "At every frame and key, and at three times between each two"
_BETWEEN = "It does not show what happens between the times sampled, which are four to a frame."

_SIZE = Check(
    "size",
    Stage.RULES,
    parameters.SizeParameters,
    proves="At that moment, the box of what is drawn, in world axes, is within each range.",
    does_not_prove="It does not show the size at other moments, or the shape inside the box.",
    run="acceptance_pipeline.geometry.extents:size",
)
_GROUNDED = Check(
    "grounded",
    Stage.RULES,
    parameters.GroundedParameters,
    proves="At the start, the lowest drawn point is that near to height 0.",
    does_not_prove="It does not show that the asset is upright, or that it would stay standing.",
    run="acceptance_pipeline.geometry.extents:grounded",
)
_BUDGET = Check(
    "budget",
    Stage.RULES,
    parameters.BudgetParameters,
    proves="What is drawn stays within each of the counts.",
    does_not_prove="It does not show that it draws quickly, or what subdivision adds.",
    run="acceptance_pipeline.geometry.budget:budget",
)
_MESHES = Check(
    "meshes",
    Stage.RULES,
    parameters.MeshesParameters,
    proves="Something is drawn. Points are finite, indices and primvars fit their mesh, and no "
    "closed mesh is inside out.",
    does_not_prove="It does not show that a mesh has the right shape or is free of crossing "
    "faces. Which way faces point is read before any deformation.",
    run="acceptance_pipeline.geometry.mesh_health:meshes",
)

_CONNECTED = Check(
    "connected",
    Stage.RULES,
    parameters.ConnectedParameters,
    proves="At the start, the drawn shells form one group, each within that gap of another or "
    "inside it.",
    does_not_prove="It does not show that the parts are fastened, or that they stay together.",
    run="acceptance_pipeline.geometry.gaps:connected",
)
_PENETRATION = Check(
    "penetration",
    Stage.MOTION,
    parameters.PenetrationParameters,
    proves=f"{_EVERY_FRAME}, no point of one surface is deeper inside the other than that.",
    does_not_prove=f"{_BETWEEN} It does not show that a shape stays out of itself, or on one side "
    "of an open surface.",
    run="acceptance_pipeline.geometry.penetration:penetration",
    reads=(Aspect.ANIMATION,),
)
_PLANTED = Check(
    "planted",
    Stage.MOTION,
    parameters.PlantedParameters,
    proves=f"{_EVERY_FRAME}, no vertex that stays on the ground has slid further than that from "
    "where it touched.",
    does_not_prove=f"{_BETWEEN} It does not show that every step reaches the ground, or that none "
    "sinks into it.",
    run="acceptance_pipeline.geometry.planted:planted",
    reads=(Aspect.ANIMATION,),
)
_FRAMING = Check(
    "framing",
    Stage.MOTION,
    parameters.FramingParameters,
    proves=f"{_EVERY_FRAME}, all that is drawn of the subject is inside the camera's frame and "
    "clipping range.",
    does_not_prove=f"{_BETWEEN} It does not show that the subject is lit, in focus or not hidden "
    "behind something, or that a render keeps the camera's own aspect ratio.",
    run="acceptance_pipeline.geometry.framing:framing",
    reads=(Aspect.ANIMATION,),
)
_ONLY = Check(
    "only",
    Stage.RULES,
    parameters.OnlyParameters,
    proves="Outside the prims that may change, nothing in the composed scene is added, removed, "
    "moved, reshaped or given other values.",
    does_not_prove="It does not show that the changes asked for were made, or that a prim which "
    "may change, such as a light or a shared material, leaves the others looking the same. "
    "Unselected variants, comments and custom data are not compared.",
    run="acceptance_pipeline.geometry.changes:only",
)

PACKS = (
    Pack("geometry.asset", ("1.0.0",), (_SIZE, _BUDGET, _MESHES, _CONNECTED, _GROUNDED)),
    Pack("geometry.contact", ("1.0.0",), (_PENETRATION,)),
    Pack("motion.contact", ("1.0.0",), (_PLANTED,)),
    Pack("camera.view", ("1.0.0",), (_FRAMING,)),
    Pack("scene.changes", ("1.0.0",), (_ONLY,)),
)
