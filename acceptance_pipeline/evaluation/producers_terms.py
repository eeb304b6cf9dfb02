"""Puts what a check said of a derived scene in terms of the file that the producer delivered."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pxr import Sdf, Usd

from acceptance_pipeline.contract.fault import Authored, Fault
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.intake.formats.workspace import ORIGIN_KEY

_PRIM_PATH = re.compile(r"(?<![\w.\]])(?:/\w+)+")
_MOST_NAMES = 3


def in_producers_terms(outcome: Outcome, admission: Admission, stage: Usd.Stage) -> Outcome:
    root = admission.root_layer or ""
    say = admission.in_delivered_terms
    if outcome.code == "range_absent":
        # The producer's format has no time range to author.
        finding, fix = f"{root} has no animation.", "Export it with its keys."
        return replace(outcome, reason=f"{finding} {fix}", faults=(Fault(root, finding, fix),))

    def translated(fault: Fault) -> Fault:
        where = fault.authored.property if fault.authored else fault.subject
        return replace(
            fault,
            subject=say(fault.subject),
            finding=say(fault.finding),
            fix=say(fault.fix),
            authored=_origin(stage, where, root),
        )

    reason = say(outcome.reason)
    if names := list(dict.fromkeys(_renamed(reason, stage)))[:_MOST_NAMES]:
        reason += f" In {root}, {', '.join(names)}."
    return replace(
        outcome,
        reason=reason,
        faults=tuple(map(translated, outcome.faults)),
        unchecked=tuple(map(say, outcome.unchecked)),
    )


def _origin(stage: Usd.Stage, path: str, root: str) -> Authored | None:
    """That of the property or prim, or of the nearest prim above it that has one."""
    if not (path.startswith("/") and Sdf.Path.IsValidPathString(path)):
        return None
    for place in reversed(Sdf.Path(path).GetPrefixes()):
        made = stage.GetObjectAtPath(place)
        if made and (origin := made.GetCustomDataByKey(ORIGIN_KEY)):
            return Authored(origin["file"] or root, origin["where"])
    return None


def _renamed(text: str, stage: Usd.Stage) -> Iterator[str]:
    """The prims in a text whose names OpenUSD would not take as the producer wrote them."""
    for path in filter(Sdf.Path.IsValidPathString, _PRIM_PATH.findall(text)):
        for prim in map(stage.GetPrimAtPath, reversed(Sdf.Path(path).GetPrefixes())):
            origin = prim.GetCustomDataByKey(ORIGIN_KEY) if prim else None
            if origin and origin["name"] not in ("", prim.GetName()):
                yield f'{prim.GetName()} is "{origin["name"]:.100}"'
