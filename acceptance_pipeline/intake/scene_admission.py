"""Admits a scene: finds its root, walks its dependencies, and only then composes it."""

from collections.abc import Callable
from pathlib import Path

from pxr import Pcp, Tf

from acceptance_pipeline.contract.errors import DeliveryError, MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.intake.admission import Admission, is_layer
from acceptance_pipeline.intake.dependencies import DependencyWalk
from acceptance_pipeline.intake.locator import Locator
from acceptance_pipeline.scene.inventory import take_inventory
from acceptance_pipeline.scene.stage import Scene

_CYCLES = (Pcp.ErrorType_ArcCycle, Pcp.ErrorType_SublayerCycle)


def admit_scene(
    folder: Path,
    files: dict[str, str],
    candidate: str | None,
    allowed_dependencies: tuple[str, ...] | None,
    limits: Limits,
    open_scene: Callable[[str], Scene],
) -> Admission:
    """Raises `DeliveryError` if the scene is unusable, `MissingEvidenceError` if incomplete."""
    walk = DependencyWalk(Locator(folder, files), limits)
    if candidate is not None:
        _require_candidate(candidate, files)
    root_layer = candidate or walk.find_root(list(files))
    dependencies = tuple(walk.dependencies_of(root_layer))
    admission = Admission(files=files, root_layer=root_layer, dependencies=dependencies)
    if allowed_dependencies is not None:
        for path in admission.scene_files():
            if path != root_layer and path not in allowed_dependencies:
                reason = f"The scene refers to {path}, which allowed_dependencies does not list."
                raise MissingEvidenceError("dependency_not_allowed", reason)
    for dependency in dependencies:
        if dependency.kind == "layer" and not dependency.present:
            raise MissingEvidenceError("layer_absent", dependency.describe_absence())
    try:
        scene = open_scene(root_layer)
    except Tf.ErrorException as error:
        detail = " ".join(error.args[0].commentary.replace(f"{folder}/", "").split())
        reason = f"{root_layer} does not open as a stage: {detail:.300}"
        raise DeliveryError("composition_error", reason) from error
    _require_composed(scene)
    return admission.model_copy(update={"inventory": take_inventory(scene, limits.max_prims)})


def _require_candidate(candidate: str, files: dict[str, str]) -> None:
    if candidate not in files:
        hint = suggestion(candidate, filter(is_layer, files))
        reason = f"The candidate {candidate} is not in the delivery.{hint}"
        raise DeliveryError("scene_absent", reason)
    if not is_layer(candidate):
        reason = f"The candidate {candidate} is not a USD layer (.usd, .usda, .usdc or .usdz)."
        raise DeliveryError("layer_unsupported", reason)


def _require_composed(scene: Scene) -> None:
    """A stage opens even when parts of it did not compose."""
    session = scene.stage.GetSessionLayer().identifier
    faults = sorted(
        (" ".join(str(error).replace(f",@{session}@", "").split()), error.errorType in _CYCLES)
        for error in scene.stage.GetCompositionErrors()
    )
    if not faults:
        return
    message, is_cycle = faults[0]
    reason = f"{scene.root_layer} does not compose: {scene.relative(message):.400}"
    if is_cycle:
        raise MissingEvidenceError("layer_cycle", reason)
    raise DeliveryError("composition_error", reason)
