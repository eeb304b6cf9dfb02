"""Rotations that go the long way round between two keys, as Euler angles do from 179° to -179°."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pxr import Sdf, Usd, UsdGeom, Vt

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Cause, Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.motion.parameters import WrapParameters
from acceptance_pipeline.motion.proof.channels import Reader
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.bones import find_bone
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.converted_keys import CubicWrap, stated_wraps
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import (
    WRAP_DEG,
    WRAP_FRAMES,
    is_wrap,
    require_valid_ops,
    rotation_vectors_deg,
    rotations,
)

_STEP_DEG = 10.0
_MOST_STEPS = 720


@dataclass(frozen=True)
class Wrap:
    """Between the keys `first` and `last` the prim turns `turned_deg`, to end `apart_deg` away."""

    attribute: Usd.Attribute
    first: float
    last: float
    turned_deg: float
    apart_deg: float

    def fix(self, clock: Clock) -> str:
        return (
            f"Key {self.attribute.GetPath()} so that its angles run on {_frames(self, clock)}, and "
            "do not wrap: apply an Euler filter, or export quaternions."
        )


def wraps(context: CheckContext, parameters: WrapParameters) -> Outcome:
    scene, path = context.scene, parameters.path or "/"
    clock = scene.playback_clock()
    # A bone is keyed by quaternions, which OpenUSD always blends the short way.
    bone = None if scene.stage.GetPrimAtPath(path) else find_bone(scene, path)
    top = bone.skeleton if bone else scene.prim(path)
    prims = [top] if bone else list(Usd.PrimRange(top, Usd.TraverseInstanceProxies()))
    found: list[Wrap | CubicWrap] = [wrap for prim in prims for wrap in wraps_of(prim, clock)]
    if context.admission.conversion:
        found += [w for w in stated_wraps(scene.stage) if Sdf.Path(w.subject).HasPrefix(path)]
    found.sort(key=lambda wrap: -round(wrap.turned_deg))
    if not found:
        where = "in the scene" if path == "/" else f"at or beneath {path}"
        reason = f"No rotation {where} goes the long way round between two keys."
        return passed(reason, subjects=len(prims), measure=Measure(0, 0, "wraps"))
    faults = first_faults(_fault(scene, clock, wrap) for wrap in found)
    others = f" The scene has {counted(len(found), 'such wrap')}." if len(found) > 1 else ""
    worst = faults[0]
    return failed(
        "euler_wrap",
        worst.finding + others,
        subjects=len(prims),
        measure=Measure(len(found), 0, "wraps", at_s=worst.at_s, subject=worst.subject),
        faults=faults,
        prims=tuple(
            filter(scene.stage.GetPrimAtPath, dict.fromkeys(fault.subject for fault in faults))
        ),
    )


def wraps_of(prim: Usd.Prim, clock: Clock) -> Iterator[Wrap]:
    """Those of the prim's own ops, within the clock's range if that has any length."""
    attributes = euler_attributes(prim)
    seen = set()
    for place, attribute in enumerate(attributes):
        keys = np.array(attribute_key_codes(attribute))
        angles = [angles_at(each, keys) for each in attributes]
        changes = np.array([np.abs(np.diff(each, axis=0)).sum(axis=1) for each in angles])
        total = changes.sum(axis=0)
        # No prim turns further than all its angles change. The op that changes most is named.
        is_suspect = (total > WRAP_DEG) & (changes[place] == changes.max(axis=0))
        is_suspect &= np.isfinite(total) & (np.diff(keys) <= WRAP_FRAMES * clock.codes_per_frame)
        if clock.start_code < clock.end_code:
            is_suspect &= (keys[1:] > clock.start_code) & (keys[:-1] < clock.end_code)
        for index in np.flatnonzero(is_suspect):
            first, last = keys[index : index + 2].tolist()
            turned_deg, apart_deg = _turn_between(prim, first, last, total[index])
            if is_wrap(turned_deg, apart_deg) and first not in seen:
                seen.add(first)
                yield Wrap(attribute, first, last, turned_deg, apart_deg)


def euler_attributes(prim: Usd.Prim) -> list[Usd.Attribute]:
    """Those of its rotate ops that have keys."""
    order = prim.GetAttribute("xformOpOrder")
    names = dict.fromkeys(name.removeprefix("!invert!") for name in (order and order.Get()) or ())
    attributes = [prim.GetAttribute(name) for name in names if name.startswith("xformOp:rotate")]
    keyed = [each for each in attributes if each and each.ValueMightBeTimeVarying()]
    if not (keyed and prim.IsA(UsdGeom.Xformable)):
        return []
    require_valid_ops(UsdGeom.Xformable(prim))
    return [each for each in keyed if attribute_key_codes(each)]


def angles_at(attribute: Usd.Attribute, codes: Array) -> Array:
    """A row of one or three angles for each time code."""
    return Reader.of(attribute, np.zeros(1), CodeWindow(codes[0], codes[-1])).read(codes)


def unwrapped(attribute: Usd.Attribute, found: list[Wrap]) -> dict[float, Array]:
    """The attribute's keys, with the same poses, and the short way taken at each wrap."""
    keys = np.array(attribute.GetTimeSamples())
    angles, starts = angles_at(attribute, keys), {wrap.first for wrap in found}
    forms = [angles]
    if angles.shape[1] == 3:
        # The same pose has a second form, with the middle axis reflected.
        middle = "XYZ".index(attribute.GetName().split(":")[1][-2])
        forms.append(180 + angles * np.where(np.arange(3) == middle, -1, 1))
    form, offset, fixed = 0, np.zeros(angles.shape[1]), [angles[0]]
    for index in range(1, len(keys)):
        if keys[index - 1] in starts:
            misses = np.array([fixed[-1] - each[index] for each in forms])
            offsets = 360 * np.round(misses / 360)
            form = int(np.argmin(length(misses - offsets)))
            offset = offsets[form]
        fixed.append(forms[form][index] + offset)
    return dict(zip(keys.tolist(), fixed, strict=True))


def _turn_between(
    prim: Usd.Prim, first: float, last: float, most_deg: float
) -> tuple[float, float]:
    """How far the prim turns in its parent's axes on the way, and how far apart its ends are."""
    steps = min(math.ceil(most_deg / _STEP_DEG), _MOST_STEPS)
    local = UsdGeom.Xformable(prim).GetLocalTransformation
    matrices = Vt.Matrix4dArray(
        [local(code) for code in np.linspace(first, last, steps + 1).tolist()]
    )
    frames = rotations(np.array(matrices))
    turned_deg = length(rotation_vectors_deg(frames[:-1], frames[1:])).sum()
    return float(turned_deg), float(length(rotation_vectors_deg(frames[:1], frames[-1:]))[0])


def _frames(wrap: Wrap | CubicWrap, clock: Clock) -> str:
    first, last = (number(clock.frame(code), 9) for code in (wrap.first, wrap.last))
    return f"from frame {first} to frame {last}"


def _fault(scene: Scene, clock: Clock, wrap: Wrap | CubicWrap) -> Fault:
    frames = _frames(wrap, clock)
    if isinstance(wrap, Wrap):
        subject, name = str(wrap.attribute.GetPrimPath()), str(wrap.attribute.GetPath())
        fix, authored, cause = wrap.fix(clock), scene.authored(wrap.attribute), Cause.EULER_WRAP
    else:
        subject, name = wrap.subject, f"{wrap.subject}, keyed by the cubic of {wrap.where},"
        fix = f"Give the quaternions of {wrap.where} the same sign {frames}, or export it sampled."
        authored, cause = None, None
    turned, apart = (
        quantity(round(each, 1), "deg", 3) for each in (wrap.turned_deg, wrap.apart_deg)
    )
    return Fault(
        subject,
        f"{name} turns {turned} {frames}, whose poses are only {apart} apart.",
        fix,
        observed=wrap.turned_deg,
        limit=WRAP_DEG,
        unit="deg",
        at_s=clock.elapsed_s((wrap.first + wrap.last) / 2),
        frame=clock.frame(wrap.first),
        interval_s=(clock.elapsed_s(wrap.first), clock.elapsed_s(wrap.last)),
        authored=authored,
        cause=cause,
    )
