"""The patches that are kept of a large mesh must give the distance of the whole."""

import numpy as np
import pytest

from acceptance_pipeline.motion.clearance.distances import DistanceModel, separation
from acceptance_pipeline.motion.clearance.patches import (
    Patches,
    PosedPatches,
    nearest_to_balls,
    nearest_to_model,
)
from acceptance_pipeline.scene.triangles import TriangleMesh


def crumpled_sheet(random, side=30):
    """A mesh, the patches of its flat pose, and a matrix that scales and shears it."""
    flat = np.array([(x, y, 0) for x in range(side) for y in range(side)]) / side
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + np.array([0, 1, side, 1, side + 1, side])).reshape(-1, 3)
    points = flat + 0.15 * np.sin(flat @ random.uniform(-9, 9, (3, 3)))
    matrix = np.eye(4)
    matrix[:, :3] += random.uniform(-0.3, 0.3, (4, 3))
    return TriangleMesh(points, triangles), Patches(TriangleMesh(flat, triangles)), matrix


@pytest.mark.parametrize("seed", range(12))
def test_cropping_keeps_the_nearest_points(seed):
    random = np.random.default_rng(seed)
    (a, patches_a, at_a), (b, patches_b, at_b) = crumpled_sheet(random), crumpled_sheet(random)
    at_b[3, 2] += 0.1 * seed
    whole = separation(DistanceModel(a), at_a, DistanceModel(b), at_b, 0).distance
    ours, theirs = PosedPatches(patches_a, a, at_a), PosedPatches(patches_b, b, at_b)
    kept = nearest_to_model(ours, DistanceModel(b), at_b, 1e-9)
    of_a, of_b = nearest_to_balls(ours.balls, theirs.balls)
    for one, other in (
        (ours.model(kept), DistanceModel(b)),
        (ours.model(of_a), theirs.model(of_b)),
    ):
        assert separation(one, at_a, other, at_b, 0).distance == pytest.approx(whole, abs=1e-12)
