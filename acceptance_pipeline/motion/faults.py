"""What the faults of motion checks are made of: when each lasts, and where its keys are."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import (
    MOST_FAULTS,
    Authored,
    Fault,
    finding_and_fix,
    first_faults,
)
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import counted, listed, number
from acceptance_pipeline.motion.proof.chains import Keyed
from acceptance_pipeline.motion.proof.channels import piece_at
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.ops import Animated
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.meshes import shape_attributes
from acceptance_pipeline.scene.transforms import transform_chain, varies

_EDGE_FRAMES = 0.05
_MOST_BISECTIONS = 10


@dataclass(frozen=True)
class Episode:
    """A stretch of time codes in which a limit is passed. It is worst at the code `at`."""

    start: float
    end: float
    at: float
    value: float


def runs(values: Array, limit: float) -> list[tuple[int, int, int]]:
    """The first, last and worst row of each run of values above the limit, worst run first."""
    changes = np.flatnonzero(np.diff(values > limit, prepend=False, append=False))
    found = [
        (first, stop - 1, first + int(np.argmax(values[first:stop])))
        for first, stop in changes.reshape(-1, 2).tolist()
    ]
    return sorted(found, key=lambda run: -values[run[2]])[:MOST_FAULTS]


def episodes(
    setting: Setting, codes: Array, values: Array, limit: float, measure: Callable[[Array], Array]
) -> list[Episode]:
    """Worst first, from samples in order of time. `measure` is asked where each begins and ends."""
    found = runs(values, limit)
    rows = np.array([run[:2] for run in found], dtype=int).reshape(-1, 2)
    inside = codes[rows].ravel()
    outside = codes[np.clip(rows + np.array([-1, 1]), 0, len(codes) - 1)].ravel()
    for _ in range(_MOST_BISECTIONS):
        wide = np.flatnonzero(
            np.abs(inside - outside) > _EDGE_FRAMES * setting.clock.codes_per_frame
        )
        if not len(wide):
            break
        middles = (inside[wide] + outside[wide]) / 2
        is_over = measure(middles) > limit
        inside[wide[is_over]], outside[wide[~is_over]] = middles[is_over], middles[~is_over]
    return [
        Episode(start, end, float(codes[run[2]]), float(values[run[2]]))
        for run, (start, end) in zip(found, inside.reshape(-1, 2).tolist(), strict=True)
    ]


def vector(values: Array | NDArray[np.floating]) -> tuple[float, ...]:
    return tuple((values + 0.0).tolist())


def unit_vector(values: Array) -> tuple[float, ...] | None:
    size = float(length(values))
    return vector(values / size) if size > 0 else None


def way(direction: Iterable[float]) -> str:
    """A direction as a person would say it: "+Z", or its three components."""
    rounded = [round(float(value), 2) + 0.0 for value in direction]
    if sum(map(bool, rounded)) == 1:
        axis = int(np.flatnonzero(rounded)[0])
        return f"{'+' if rounded[axis] > 0 else '-'}{'XYZ'[axis]}"
    return f"({', '.join(map(number, rounded))})"


def authored_motion(
    setting: Setting,
    things: Iterable[Keyed],
    code: float,
    prim: Usd.Prim,
    kinds: tuple[str, ...] = ("",),
) -> Authored | None:
    """The keys that move the things at that moment, else at any, else what places the prim.

    Only ops whose type begins with one of `kinds` are named.
    """
    ops = [op for each in things for op in each.animated if op.moves and op.kind.startswith(kinds)]
    # A fault that is worst at a key is most likely that key's.
    ops.sort(key=lambda op: (np.abs(op.keys - code).min() > 1e-6, op.is_scale))
    attributes = [op.attribute for op in ops if _changes_at(op, code)]
    attributes += filter(varies, shape_attributes(prim))
    attributes += [op.attribute for op in ops]
    for xformable in transform_chain(prim) if not attributes else ():
        attributes += _own_ops(xformable, kinds)
    return setting.context.scene.authored(attributes[0]) if attributes else None


def _changes_at(op: Animated, code: float) -> bool:
    """On the piece before that moment, or on the one after it."""
    pieces = op.movement.pieces
    before, after = piece_at(pieces.edges, np.array([code - 1e-6, code + 1e-6]))
    ends = pieces.first[before], pieces.last[before], pieces.first[after], pieces.last[after]
    return bool(np.ptp(ends, axis=0).any())


def _own_ops(xformable: UsdGeom.Xformable, kinds: tuple[str, ...]) -> list[Usd.Attribute]:
    attributes = [op.GetAttr() for op in xformable.GetOrderedXformOps()]
    return [each for each in attributes if each.GetName().split(":")[1].startswith(kinds)]


def keys_outside_range(setting: Setting, attributes: Iterable[Usd.Attribute]) -> tuple[str, ...]:
    """A sentence on the keys that go on changing a value before or after the scene's range."""
    clock, names, outside = setting.clock, [], []
    for attribute in dict.fromkeys(attributes):
        keys = attribute_key_codes(attribute)
        unread = []
        for end, beyond in (
            (clock.start_code, [code for code in keys if code < clock.start_code]),
            (clock.end_code, [code for code in keys if code > clock.end_code]),
        ):
            value = attribute.Get(end) if beyond else None
            unread += beyond if any(attribute.Get(code) != value for code in beyond) else []
        if unread:
            names.append(str(attribute.GetPath()))
            outside += unread
    if not names:
        return ()
    first, last = min(*outside, clock.start_code), max(*outside, clock.end_code)
    return (
        f"The keys of {listed(sorted(names), 3)} run from time code {number(first)} to "
        f"{number(last)}, outside the scene's range of {number(clock.start_code)} to "
        f"{number(clock.end_code)}. What they do there was not checked.",
    )


def refusal_of_all(refusals: Mapping[str, MissingEvidenceError]) -> Outcome:
    """One UNKNOWN with a fault for each path. The last sentence of a refusal is its fix."""
    faults = []
    for path, refusal in refusals.items():
        faults.append(Fault(path, *finding_and_fix(refusal.reason, usual_fix=refusal.reason)))
    first, *others = refusals.values()
    reason = first.reason
    if others:
        paths = listed(list(refusals)[1:], 3)
        reason += f" {counted(len(others), 'other part')} cannot be judged either: {paths}."
    return replace(first.outcome(), reason=reason, faults=first_faults(faults))
