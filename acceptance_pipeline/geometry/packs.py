"""The declarations of the geometry checks."""

from acceptance_pipeline.contract.declaration import Check, Pack, Stage
from acceptance_pipeline.geometry import parameters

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

PACKS = (Pack("geometry.asset", ("1.0.0",), (_SIZE, _BUDGET, _MESHES, _GROUNDED)),)
