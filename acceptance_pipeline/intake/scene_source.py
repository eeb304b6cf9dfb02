"""Opens an admitted scene, with the asset paths that intake redirected."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from acceptance_pipeline.intake.admission import Admission, Redirects, derived_layer_of

if TYPE_CHECKING:
    from acceptance_pipeline.scene.stage import Scene


@dataclass(frozen=True)
class SceneSource:
    """`folder` holds the root `layer`: it is the snapshot, or else the derived scene's."""

    folder: Path
    layer: str
    redirects: Redirects = field(default_factory=Redirects)

    @classmethod
    def of(cls, admission: Admission, delivered: Path, derived: Path) -> "SceneSource | None":
        if admission.root_layer is None:
            return None
        if admission.conversion:
            return cls(derived, derived_layer_of(admission.root_layer))
        return cls(delivered, admission.root_layer, admission.redirects)

    def open(self) -> "Scene":
        from acceptance_pipeline.intake.redirected_scene import RedirectedScene

        return RedirectedScene(self.folder, self.layer, self.redirects)
