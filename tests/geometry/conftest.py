import pytest

from tests.scene.stages import text


@pytest.fixture
def check(run_check):
    """Run a check, named "pack/check", on a stage that is still in memory."""
    return lambda stage, name, **parameters: run_check(text(stage), name, **parameters)
