"""Whether OpenUSD can be asked about time in a scene without hanging."""

import math

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.authored_time import authored_rate
from acceptance_pipeline.scene.stage import Scene


def require_time_queries_end(scene: Scene) -> None:
    """Refuse a zero or non-finite rate between layers, whose keys cannot be mapped in time.

    Narrower than `Scene.require_usable_rates`: rules need no clock, only an answer.
    """
    layers = [layer for layer in scene.stage.GetUsedLayers() if not layer.anonymous]
    rates = [rate for _, rate in filter(None, map(authored_rate, layers))]
    if len(layers) > 1 and any(rate == 0 or not math.isfinite(rate) for rate in rates):
        scene.require_usable_rates()


def elapsed_s(scene: Scene, time_code: float) -> float | None:
    """A time code as a fault's moment, if the scene has a clock. Rules do not need one."""
    try:
        return scene.clock().elapsed_s(time_code)
    except MissingEvidenceError:
        return None
