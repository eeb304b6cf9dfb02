"""Admits a scene: finds its root, converts it or walks its dependencies, and then composes it."""

import posixpath
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from pxr import Pcp, Tf

from acceptance_pipeline.contract.conversion import Conversion
from acceptance_pipeline.contract.errors import AcceptanceError, DeliveryError, MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.variants import Variant, describe_variant
from acceptance_pipeline.intake.admission import (
    CONVERTED_SUFFIXES,
    LAYER_SUFFIXES,
    Admission,
    as_delivered,
    describe_lfs_pointer,
    is_layer,
)
from acceptance_pipeline.intake.dependencies import DependencyWalk
from acceptance_pipeline.intake.formats.converters import Converter, converter_of, first_roots
from acceptance_pipeline.intake.formats.workspace import Workspace
from acceptance_pipeline.intake.locator import Location, Locator
from acceptance_pipeline.intake.scene_source import SceneSource
from acceptance_pipeline.intake.variant_options import other_variants
from acceptance_pipeline.scene.inventory import take_inventory
from acceptance_pipeline.scene.stage import Scene

_CYCLES = (Pcp.ErrorType_ArcCycle, Pcp.ErrorType_SublayerCycle)
_SCENE_SUFFIXES = ", ".join(LAYER_SUFFIXES + CONVERTED_SUFFIXES)


def admit_scene(
    folder: Path,
    files: dict[str, str],
    derived: Path,
    plan: Plan,
    limits: Limits,
    open_scene: Callable[[SceneSource | None, Variant], Scene],
) -> Admission:
    """Raises `DeliveryError` if the scene is unusable, `MissingEvidenceError` if incomplete.

    A scene in another format is converted into the new folder `derived`.
    """
    walk = DependencyWalk(Locator(folder, files), limits)
    root = _candidate(plan.candidate, files) if plan.candidate else _root(walk, folder, files)
    admission = trace_scene(walk, root, derived).model_copy(update={"files": files})
    _require_allowed(admission, plan.allowed_dependencies)
    for dependency in admission.dependencies:
        if dependency.kind == "layer" and not dependency.present:
            raise MissingEvidenceError("layer_absent", dependency.describe_absence())
    source = SceneSource.of(admission, folder, derived)

    def open_with(variant: Variant) -> Scene:
        """An option is held to all that the scene as delivered is."""
        try:
            if variant and not admission.conversion:
                walk.require_composable(Location(root), variant)
            scene = open_scene(source, variant)
            _require_composed(scene)
        except Tf.ErrorException as error:
            detail = " ".join(error.args[0].commentary.replace(f"{folder}/", "").split())
            reason = f"{_opening(variant)}{root} does not open as a stage: {detail:.300}"
            raise DeliveryError("composition_error", reason) from error
        except AcceptanceError as error:
            error.reason = _opening(variant) + error.reason
            raise
        return scene

    inventory = take_inventory(open_with(()), limits.max_prims)
    if plan.all_variants and inventory.variant_sets:
        variants = tuple(other_variants(open_with, limits))
        inventory = inventory.model_copy(update={"variants_judged": variants})
    return admission.model_copy(update={"inventory": inventory})


def trace_scene(walk: DependencyWalk, root: str, derived: Path) -> Admission:
    """All that a scene refers to, found by converting it or by reading its layers. No hashes."""
    locator = walk.locator
    if converter := converter_of(root):
        if locator.is_lfs_pointer(Location(root)):
            raise DeliveryError("lfs_pointer", describe_lfs_pointer(root))
        return _converted(
            converter, Workspace(locator.folder, locator.paths, root, derived, walk.limits)
        )
    dependencies = tuple(walk.dependencies_of(root))
    return Admission(
        files={}, root_layer=root, dependencies=dependencies, redirects=walk.redirects()
    )


def _opening(variant: Variant) -> str:
    return f"With {describe_variant(variant)}: " if variant else ""


def _root(walk: DependencyWalk, folder: Path, files: dict[str, str]) -> str:
    """`scene.*`, else the one file that no other refers to. OpenUSD comes before other formats."""
    shown = [path for path in files if not any(part[0] == "." for part in path.split("/"))]
    layers = [path for path in shown if is_layer(path)]
    if layers:
        choices = walk.unreferred(_named_scene(layers))
    else:
        choices = _named_scene(first_roots(folder, shown))
    if not choices:
        reason = f"The delivery holds no USD layer or other scene ({_SCENE_SUFFIXES})."
        raise DeliveryError("scene_absent", reason)
    if len(choices) > 1:
        raise DeliveryError(
            "root_ambiguous",
            f"The root layer could be any of {listed(choices, most=20)}. Name one with --candidate "
            f"or the contract's candidate, or call it scene{posixpath.splitext(choices[0])[1]}.",
        )
    return choices[0]


def _named_scene(paths: list[str]) -> list[str]:
    return [path for path in paths if path.lower().rpartition(".")[0] == "scene"] or paths


def _candidate(name: str, files: dict[str, str]) -> str:
    path = as_delivered(name, files)
    if path is None:
        hint = suggestion(name, (each for each in files if is_layer(each) or converter_of(each)))
        raise DeliveryError("scene_absent", f"The candidate {name} is not in the delivery.{hint}")
    if not (is_layer(path) or converter_of(path)):
        reason = f"The candidate {name} is not a USD layer or other scene ({_SCENE_SUFFIXES})."
        raise DeliveryError("layer_unsupported", reason)
    return path


def _converted(converter: Converter, workspace: Workspace) -> Admission:
    root = workspace.root
    resolve_name(converter.convert)(workspace)
    found = workspace.dependencies
    return Admission(
        files={},
        root_layer=root,
        dependencies=tuple(found[path] for path in sorted(found) if path != root),
        conversion=Conversion(converter.format, converter.version, root, tuple(workspace.losses)),
    )


def _require_allowed(admission: Admission, allowed: tuple[str, ...] | None) -> None:
    if allowed is None:
        return
    for path in admission.scene_files():
        if path != admission.root_layer and not as_delivered(path, allowed):
            reason = f"The scene refers to {path}, which allowed_dependencies does not list."
            raise MissingEvidenceError("dependency_not_allowed", reason)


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
