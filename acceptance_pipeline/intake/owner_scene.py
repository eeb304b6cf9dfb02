"""A scene of the owner's, beside the contract. It is admitted as a delivered one is."""

import tempfile
import weakref
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from acceptance_pipeline.contract.errors import AcceptanceError, ContractError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.variants import Variant
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.intake.dependencies import DependencyWalk
from acceptance_pipeline.intake.locator import Locator
from acceptance_pipeline.intake.scene_admission import admit_scene, trace_scene
from acceptance_pipeline.intake.scene_source import SceneSource
from acceptance_pipeline.scene.stage import Scene


class _FilesOnDisk(Collection[str]):
    """Answers for any path, and lists none: the contract's folder may hold a whole project."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, path: object) -> bool:
        return (self._folder / str(path)).is_file()

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def owner_scene_files(folder: Path, name: str) -> tuple[str, ...]:
    """The files there that the scene needs. If it is unreadable, opening it will say why."""
    folder, limits = folder.resolve(), Limits()
    files = _FilesOnDisk(folder)
    with suppress(AcceptanceError, OSError), tempfile.TemporaryDirectory() as derived:
        locator = Locator(folder, files)
        traced = trace_scene(DependencyWalk(locator, limits), name, Path(derived))
        return tuple(path for path in traced.scene_files() if path in files)
    return ()


def open_owner_scene(
    folder: Path, files: Collection[str], name: str, limits: Limits
) -> tuple[Scene, Admission]:
    """A fault of this scene is the contract's, and never the producer's."""
    derived = tempfile.TemporaryDirectory(prefix="acceptance-")
    scenes = []

    def open_scene(source: SceneSource | None, _: Variant) -> Scene:
        assert source
        scenes.append(source.open())
        weakref.finalize(scenes[0], derived.cleanup)
        return scenes[0]

    plan, hashes = Plan(source="owner", candidate=name), dict.fromkeys(files, "")
    try:
        admission = admit_scene(folder, hashes, Path(derived.name), plan, limits, open_scene)
    except AcceptanceError as error:
        derived.cleanup()
        detail = error.reason.replace("in the delivery", "beside the contract")
        raise ContractError(error.code, f"The owner's scene cannot be read. {detail}") from error
    return scenes[0], admission
