"""Runs inside a worker, and adds up the CPU time of the libraries' main calls."""

import time
from collections import defaultdict

import mujoco
import usd_validation_nvidia
from embreex import rtcore_scene
from mujoco.rollout import Rollout
from PIL import Image
from pxr import Sdf, Usd, UsdPhysics, UsdValidation


class _EmbreeScene(rtcore_scene.EmbreeScene):
    """Embree's own class is compiled, so its methods cannot be replaced."""


# None of these calls another, so nothing is counted twice.
CALLS = {
    "judging": (
        (Sdf.Layer, "FindOrOpen"),
        (Usd.Stage, "Open"),
        (UsdPhysics, "UsdPhysicsLoadStageFromPrimRange"),
        (UsdValidation.ValidationContext, "Validate"),
        (usd_validation_nvidia.ValidationEngine, "validate"),
        (mujoco.MjSpec, "compile"),
        (Rollout, "rollout"),
    ),
    "drawing": ((_EmbreeScene, "run"), (Image.Image, "save")),
}
_times_s = defaultdict(list)


def start(_scene):
    rtcore_scene.EmbreeScene = _EmbreeScene
    for purpose, calls in CALLS.items():
        for owner, name in calls:
            setattr(owner, name, _timed(getattr(owner, name), purpose))


def spent_s(_scene):
    """By purpose, since the last time that this was asked."""
    totals_s = {purpose: sum(_times_s[purpose]) for purpose in CALLS}
    _times_s.clear()
    return totals_s


def _timed(function, purpose):
    def call(*arguments, **options):
        started_s = time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            _times_s[purpose].append(time.thread_time() - started_s)

    return call
