"""What a worker adds to the faults of any scene check: frames, renamed prims and slips."""

import difflib
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from pxr import Sdf, Tf, Usd, UsdGeom

from acceptance_pipeline.catalogue.selectors import places_of_prims, with_values
from acceptance_pipeline.checking.context import Call, CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.outcome import Outcome, Status
from acceptance_pipeline.scene.bones import find_bone
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import require_valid_ops

_MOST_PRIMS_SEARCHED = 5_000
_MOST_CANDIDATES = 3
_LEAST_LIKENESS = 0.8


@contextmanager
def naming_invalid_ops(context: CheckContext) -> Iterator[None]:
    """OpenUSD throws on a transform op of the wrong type. That is the producer's slip, not ours."""
    try:
        yield
    except Tf.ErrorException:
        for prim in context.scene.prims():
            if prim.IsA(UsdGeom.Xformable):
                require_valid_ops(UsdGeom.Xformable(prim))
        raise


def with_frames(faults: tuple[Fault, ...], scene: Scene) -> tuple[Fault, ...]:
    """Number each moment as the producer's timeline does. Between frames, it has a fraction."""
    if all(fault.at_s is None for fault in faults):
        return faults
    try:
        clock = scene.clock()
    except MissingEvidenceError:
        return faults
    numbered = []
    for fault in faults:
        if fault.frame is None and fault.at_s is not None and math.isfinite(fault.at_s):
            frame = round(float(clock.frame(clock.unchecked_code(fault.at_s))), 2)
            fault = replace(fault, frame=int(frame) if frame % 1 == 0 else frame)
        numbered.append(fault)
    return tuple(numbered)


def absent_prim_faults(call: Call, scene: Scene, attempt: Callable[[Call], Outcome]) -> list[Fault]:
    """A fault for each absent prim. It was renamed if the check passes on its near miss."""
    values = call.parameters.model_dump(exclude_unset=True)
    absent = {
        place: path
        for place, path in places_of_prims(values).items()
        if isinstance(path, str) and not (scene.stage.GetPrimAtPath(path) or find_bone(scene, path))
    }
    near = {path: _near_misses(scene, path) for path in absent.values()}
    confirmed: dict[str, str] = {}
    for rank in range(max(map(len, near.values()), default=0)):
        guesses = {path: found[min(rank, len(found) - 1)] for path, found in near.items() if found}
        guessed = {place: guesses.get(path, path) for place, path in absent.items()}
        try:
            parameters = call.check.parameters.model_validate(with_values(values, guessed))
        except ValueError:
            continue
        if attempt(replace(call, parameters=parameters)).status is Status.PASS:
            confirmed = guesses
            break
    return [_absent(path, confirmed.get(path), found) for path, found in near.items()]


def _absent(path: str, renamed: str | None, near: list[str]) -> Fault:
    finding = f"{path} is not in the scene."
    if renamed:
        finding += f" {renamed} is, and passes this check."
        fix = f"Export {renamed} as {path}."
        return Fault(path, finding, fix, other=renamed, cause=Cause.RENAMED)
    hint = f" The nearest name is {near[0]}." if near else ""
    return Fault(path, finding + hint, f"Deliver a prim at exactly {path}.")


def _stem(name: str) -> str:
    return re.sub(r"_\d+$", "", name).casefold()


def _near_misses(scene: Scene, path: str) -> list[str]:
    """Prims of that name but for case and numbering, and siblings with much the same name.

    Those with the most similar path come first.
    """
    wanted = Sdf.Path(path)

    def likeness(prim: Usd.Prim) -> float:
        return difflib.SequenceMatcher(None, path, str(prim.GetPath())).ratio()

    def is_near(prim: Usd.Prim) -> bool:
        name, other = _stem(wanted.name), _stem(prim.GetName())
        if prim.GetParent().GetPath() != wanted.GetParentPath():
            return name == other
        return difflib.SequenceMatcher(None, name, other).ratio() >= _LEAST_LIKENESS

    near = filter(is_near, islice(scene.prims(), _MOST_PRIMS_SEARCHED))
    ranked = sorted(near, key=likeness, reverse=True)
    return [str(prim.GetPath()) for prim in ranked[:_MOST_CANDIDATES]]
