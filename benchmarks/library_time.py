"""Runs inside a worker, and adds up the CPU time of the libraries' main calls."""

import time

import mujoco
import usd_validation_nvidia
from mujoco.rollout import Rollout
from pxr import Sdf, Usd, UsdPhysics, UsdValidation

# None of these calls another, so nothing is counted twice.
CALLS = (
    (Sdf.Layer, "FindOrOpen"),
    (Usd.Stage, "Open"),
    (UsdPhysics, "UsdPhysicsLoadStageFromPrimRange"),
    (UsdValidation.ValidationContext, "Validate"),
    (usd_validation_nvidia.ValidationEngine, "validate"),
    (mujoco.MjSpec, "compile"),
    (Rollout, "rollout"),
)
_times_s = []


def start(_scene):
    for owner, name in CALLS:
        setattr(owner, name, _timed(getattr(owner, name)))


def spent_s(_scene):
    return sum(_times_s)


def _timed(function):
    def call(*arguments, **options):
        started_s = time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            _times_s.append(time.thread_time() - started_s)

    return call
