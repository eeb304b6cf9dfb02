"""How a contract should name a prim, so that the next export still fits. Runs in a worker."""

import re
from typing import Any

from acceptance_pipeline.scene.bones import find_bone
from acceptance_pipeline.scene.selection import select
from acceptance_pipeline.scene.stage import Scene

# A selector walks the stage, which a path spares.
_MOST_PRIMS = 20_000


def lasting_names(scene: Scene, paths: set[str]) -> dict[str, Any]:
    """For each path, a selector that matches it alone, if there is one."""
    if sum(1 for _ in scene.prims()) > _MOST_PRIMS:
        return {}
    selectors = {path: _selector(scene, path) for path in paths - {"/"}}
    return {
        path: selector
        for path, selector in selectors.items()
        if select(scene, selector["select"], selector["match"]) == [path]
    }


def _selector(scene: Scene, path: str) -> dict[str, Any]:
    name = path.rpartition("/")[2]
    if bone := find_bone(scene, path):
        return {"select": "bones", "match": bone.joint}
    # Blender numbers an object whose name is taken: Door.001 is exported as Door_001.
    stem = re.sub(r"_\d{3}$", "", name)
    return {"select": "prims", "match": [f"*/{stem}", f"*/{stem}_[0-9][0-9][0-9]"]}
