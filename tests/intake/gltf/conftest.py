import itertools

import pytest

from acceptance_pipeline import Limits
from acceptance_pipeline.intake.formats.gltf.conversion import convert
from acceptance_pipeline.intake.formats.workspace import Workspace
from acceptance_pipeline.scene.stage import Scene


@pytest.fixture
def converted(tmp_path):
    """Convert a builder's model, or the bytes of a GLB, in this process."""
    numbers = itertools.count()

    def run(model):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        (folder / "a.glb").write_bytes(model if isinstance(model, bytes) else model.glb())
        convert(Workspace(folder, ["a.glb"], "a.glb", folder, Limits()))
        return Scene(folder, "a.glb.usdc")

    return run
