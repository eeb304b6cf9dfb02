"""Probes of size, budget, mesh health and unasked changes."""

from copy import copy

import numpy as np

from trust.probe import (
    Question,
    error_for,
    least_allowed,
    most_allowed,
    probe,
    random_box,
    random_motion,
    unit_vector,
)
from trust.world import DURATION_S, Box, World


def _moment(random):
    box = random_box(random, motion=random_motion(random), centred=False)
    time_s = random.uniform(0, DURATION_S)
    return box, time_s, box.corners_m(time_s)[0]


@probe("geometry.asset/size")
def size(random, faulty):
    box, time_s, corners_m = _moment(random)
    sizes_m = np.ptp(corners_m, axis=0)
    name, length_m = [("height_m", sizes_m[2]), ("longest_m", sizes_m.max())][random.integers(2)]
    is_too_large = random.random() < 0.5
    span_m = [
        least_allowed(random, length_m, faulty and not is_too_large),
        most_allowed(random, length_m, faulty and is_too_large),
    ]
    span_m = [0, span_m[1]] if is_too_large else [span_m[0], 9]
    asked = {name: span_m, "time_s": time_s}
    return Question(World([box]), lambda say: {"path": say.path("Cart"), **asked})


@probe("brief.measurements/bounds", never=["gltf"], reads_transforms=True)
def bounds(random, faulty):
    box, time_s, corners_m = _moment(random)
    sizes_m = np.ptp(corners_m, axis=0)
    sizes_m[random.integers(3)] += error_for(random, 0.02, faulty)

    def parameters(say):
        asked = {"time_code": say.code(time_s), "size_m": say.sizes_m(sizes_m)}
        return {"path": say.shape("Cart"), "tolerance_m": 0.02, **asked}

    return Question(World([box]), parameters)


@probe("brief.measurements/axis_gap", never=["gltf"], reads_transforms=True)
def axis_gap(random, faulty):
    box, time_s, corners_m = _moment(random)
    gap_m = random.uniform(0.05, 0.5)
    post = Box("Post", np.ones(3), np.array([corners_m[:, 0].max() + gap_m + 0.5, 0, 0]))
    asked = {"axis": "x", "minimum_m": least_allowed(random, gap_m, faulty), "tolerance_m": 0}

    def parameters(say):
        pair = {"a": say.shape("Cart"), "b": say.shape("Post")}
        return {**pair, "time_code": say.code(time_s), **asked}

    return Question(World([box, post]), parameters)


def _several(random):
    count = random.integers(2, 6)
    return [random_box(random, f"Cart{row}", random_motion(random)) for row in range(count)]


@probe("geometry.asset/budget")
def budget(random, faulty):
    boxes = _several(random)
    return Question(World(boxes), lambda say: {"max_triangles": 12 * len(boxes) - faulty})


@probe("geometry.asset/meshes")
def meshes(random, faulty):
    boxes = _several(random)
    if faulty:
        boxes[-1].flaws = (random.choice(["inside_out", "open", "bad_index"]),)
    return Question(World(boxes), lambda say: {"closed": True})


@probe("geometry.asset/connected")
def connected(random, faulty):
    """A stack, whose gaps are all narrower than the widest."""
    gaps_m = random.uniform(0, 1, random.integers(1, 5))
    gaps_m *= random.uniform(0.02, 0.1) / gaps_m.max()
    heights_m = np.cumsum(np.append(0, gaps_m + 0.3))
    boxes = [
        Box(f"Layer{row}", np.append(random.uniform(0.2, 1, 2), 0.3), np.array([0, 0, height_m]))
        for row, height_m in enumerate(heights_m)
    ]
    limit_m = most_allowed(random, gaps_m.max(), faulty)
    return Question(World(boxes), lambda say: {"max_gap_m": limit_m})


@probe("geometry.asset/grounded")
def grounded(random, faulty):
    box = random_box(random, centred=False)
    box.pivot_m[2] -= box.corners_m(0)[0, :, 2].min() + error_for(random, 0.01, faulty)
    return Question(World([box]), lambda say: {"tolerance_m": 0.01})


@probe("scene.changes/only", never=["structure"])
def changes(random, faulty):
    before = _several(random)
    after = [copy(box) for box in before]
    after[0].size_m = after[0].size_m * 2
    if faulty:
        other = after[-1]
        kind = random.choice(["moved", "reshaped", "animated", "removed"])
        if kind == "moved":
            other.pivot_m = other.pivot_m + unit_vector(random) * 0.002
        elif kind == "reshaped":
            other.size_m = other.size_m + np.array([0, 0.004, 0])
        elif kind == "animated":
            other.motion = random_motion(random)
        else:
            after.pop()
    asked = {"baseline": "scene.usdc", "may_change": ["/World/Cart0*"]}
    return Question(World(after), lambda say: asked, baseline=World(before))
