"""Bounds for dual-quaternion skinning, from those of the paths that each joint alone gives.

With unit rotations q, weights w and their sum b = Σ w q, a point that each joint would put at y
is drawn at Σ w y u, where u = q b⁻¹ and Σ w u = 1. So all that is needed beyond the bounds on y is
a least length β of b, and the joints' angular speed and acceleration.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from acceptance_pipeline.motion.proof.chains import Chain, carry
from acceptance_pipeline.motion.proof.channels import FLOAT_ROUNDOFF
from acceptance_pipeline.motion.proof.envelope import Envelope, length
from acceptance_pipeline.motion.proof.ops import Fixed
from acceptance_pipeline.motion.proof.rest_points import RestPoints
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.skins import Skin
from acceptance_pipeline.scene.transforms import quaternions, rotations

# OpenUSD blends the joints' scales apart. Beyond this spread among them, no bound is given.
_MOST_SCALE_SPREAD = 0.01


def dual_quaternion_mix(
    skin: Skin,
    joints: Mapping[int, Chain],
    paths: Sequence[Envelope],
    rest: RestPoints,
    spans: Spans,
) -> Array:
    """Rows of speed, acceleration and error. `paths` has the bounds on y for each of `joints`."""
    # The first link of each chain is the geometry's bind transform, which all joints share.
    turning = [Chain(chain.links[1:]) for chain in joints.values()]
    scale, spread = _common_scale(turning, skin)
    ball = Envelope.around(np.array([[-1.0, 0, 0], [1.0, 0, 0]]) / scale, len(spans), weight=0)
    turns = [carry(chain.ops, ball, spans.starts, spans.ends) for chain in turning]
    rates = np.array([each.speed for each in turns]) * (1 + spread)
    rate = rates.max(axis=0)
    swerve = np.max([each.acceleration for each in turns], axis=0) * (1 + spread) + rate**2
    misread = np.max([each.error for each in turns], axis=0) + spread + 16 * FLOAT_ROUNDOFF
    least = _least_length(skin, list(joints), rates, misread, spans)

    centres = np.array([path.centre for path in paths])
    radii = np.array([path.radius for path in paths])
    across = 2 * (length(centres - centres.mean(axis=0)) + radii).max(axis=0)
    to_bind = Chain(next(iter(joints.values())).links[:1])
    bound = to_bind.carry(rest.envelope(spans, slice(None)), spans.starts, spans.ends)
    # Taking each joint for a rigid move at the common scale shifts y by this much.
    unscaled = 2 * spread * scale * bound.reach
    speed, acceleration, error = np.max([(p.speed, p.acceleration, p.error) for p in paths], axis=0)
    speed = speed * (1 + 2 * spread) + unscaled * rate
    acceleration = acceleration * (1 + 2 * spread) + unscaled * (swerve + rate**2)
    error = error + unscaled + 32 * FLOAT_ROUNDOFF * scale * bound.reach
    across = across + 2 * unscaled

    gain = 1 / least + 1 / least**2
    u_speed = gain * rate / 2
    u_acceleration = gain * (swerve / 2 + rate**2 / 4 + rate**2 / (2 * least))
    return np.array(
        [
            speed / least + across * u_speed,
            acceleration / least + 2 * speed * u_speed + across * u_acceleration,
            error / least + across * gain * misread,
        ]
    )


def _common_scale(chains: Sequence[Chain], skin: Skin) -> tuple[float, float]:
    """The scale that all joints share, and their spread about it: NaN if that is too wide."""
    stretches = []
    for chain in chains:
        least = most = 1.0
        for op in chain.ops:
            least, most = least * op.stretch[0], most * op.stretch[1]
            fixed = op if isinstance(op, Fixed) else op.at_start
            least = least if np.linalg.det(fixed.matrix) > 0 else 0.0
        stretches += [least, most]
    scale = float(np.min(stretches))
    unnormalised = float(np.abs(skin.weights.sum(axis=1) - 1).max())
    spread = float(np.max(stretches)) / scale - 1 + unnormalised if scale > 0 else np.nan
    return (scale, spread) if spread <= _MOST_SCALE_SPREAD else (1.0, np.nan)


def _least_length(
    skin: Skin, joints: list[int], rates: Array, misread: Array, spans: Spans
) -> Array:
    """OpenUSD flips each q to the side of the point's heaviest joint.

    Where two joints of a point may come half a turn apart, that flip is a jump, and this is NaN.
    """
    places = np.searchsorted(joints, skin.joints)
    pairs = np.zeros((len(joints), len(joints)), dtype=bool)
    for one, other in combinations(range(skin.joints.shape[1]), 2):
        both = (skin.weights[:, one] > 0) & (skin.weights[:, other] > 0)
        pairs[places[both, one], places[both, other]] = True
    ones, others = np.nonzero(pairs)
    # The identity stands last, for the joint -1 that the skeleton lacks.
    matrices = [[*skin.transforms(code), np.eye(4)] for code in spans.starts.tolist()]
    turns = quaternions(rotations(np.array(matrices)[:, joints])).swapaxes(0, 1)
    cosines = np.abs(np.sum(turns[ones] * turns[others], axis=-1))
    arcs = np.arccos(np.minimum(cosines, 1)) + 4 * misread
    arcs += (rates[ones] + rates[others]) * (spans.ends - spans.starts) / 2
    widest = arcs.max(axis=0, initial=0)
    heaviest = float(skin.weights.max(axis=1).min())
    return np.where(widest < np.pi / 2, heaviest + (1 - heaviest) * np.cos(widest), np.nan)
