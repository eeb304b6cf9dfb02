"""How a check joins the search: one function, which makes a world that is sound or has a fault.

@probe("geometry.asset/grounded")
def grounded(random, faulty):
    height_m = random.uniform(0.02, 0.2)
    box = Box("Crate", np.ones(3), np.array([0, 0, 0.5 + height_m]))
    limit_m = most_allowed(random, height_m, faulty)
    return Question(World([box]), lambda say: {"tolerance_m": limit_m})
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trust.world import DURATION_S, FRAMES_PER_S, Box, Motion, World

PROBES = []


@dataclass(frozen=True)
class Question:
    """`parameters` takes the dialect. `baseline` and `beside` go beside the contract."""

    world: World
    parameters: Callable
    baseline: World | None = None
    beside: dict | None = None


@dataclass(frozen=True)
class Probe:
    """`never` holds the fields or values of a dialect in which the question cannot be put, and
    `formats` the robot formats in which it can.

    A check that `reads_transforms` has nothing to read where motion is baked into points. It is
    still asked there about a fault, which it must not pass.
    """

    check: str
    make: Callable
    never: tuple
    reads_transforms: bool
    formats: tuple


def probe(check, never=(), reads_transforms=False, formats=()):
    def register(make):
        PROBES.append(Probe(check, make, tuple(never), reads_transforms, tuple(formats)))
        return make

    return register


def margin(random, value, least):
    """From 3% to 60% of the value, small ones as often as large, and never under `least`."""
    return max(abs(value) * 0.03 * 20 ** random.random(), least)


def most_allowed(random, truth, faulty, least=0.003):
    """An upper limit that the truth passes by a margin, or breaks by one."""
    return truth + margin(random, truth, least) * (-1 if faulty else 1)


def least_allowed(random, truth, faulty, least=0.003):
    return most_allowed(random, truth, not faulty, least)


def error_for(random, tolerance, faulty):
    """An error of either sign that is within a tolerance, or beyond it."""
    size = tolerance * (1.1 + 3 * random.random() ** 2 if faulty else 0.9 * random.random())
    return size * random.choice((-1, 1))


def unit_vector(random):
    vector = random.normal(size=3)
    return vector / np.linalg.norm(vector)


def key_times_s(random):
    """Both ends, and a few frames between them that lie at least four frames apart."""
    inner = random.choice(
        np.arange(4, DURATION_S * FRAMES_PER_S - 3, 4), random.integers(1, 5), False
    )
    return np.concatenate([[0], np.sort(inner) / FRAMES_PER_S, [DURATION_S]])


def random_motion(random, speed_m_s=1.0, turn_deg_s=90.0):
    """Slow enough in its turns that a bake at every frame stays within a millimetre of it."""
    times_s = key_times_s(random)
    spans_s = np.diff(times_s, prepend=0)
    steps_m = random.uniform(-1, 1, (len(times_s), 3)) * speed_m_s * spans_s[:, None]
    steps_deg = random.uniform(0.2, 1, len(times_s)) * turn_deg_s * spans_s
    steps_deg *= random.choice((-1, 1), len(times_s))
    return Motion(times_s, np.cumsum(steps_m, 0), np.cumsum(steps_deg), int(random.integers(3)))


def random_box(random, name="Cart", motion=None, centred=True):
    box = Box(name, random.uniform(0.1, 0.8, 3), random.uniform(-2, 2, 3))
    if not centred:
        box.centre_m = random.uniform(-0.3, 0.3, 3)
    if motion:
        box.motion = motion
    return box
