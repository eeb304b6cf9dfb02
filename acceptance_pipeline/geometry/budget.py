"""What an asset costs: its triangles, materials, texture sizes and bytes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, worst
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.geometry.appearance import bound_materials, longest_side_px, texture_files
from acceptance_pipeline.geometry.parameters import BudgetParameters
from acceptance_pipeline.geometry.subjects import drawn_beneath, title
from acceptance_pipeline.scene.surface import Surface


@dataclass(frozen=True)
class _Cost:
    """`count` gives each part's share. `is_each` judges every part alone, and not their sum."""

    parameter: str
    unit: str
    count: Callable[[CheckContext, Sequence[Surface]], Counter[str]]
    is_each: bool = False


def budget(context: CheckContext, parameters: BudgetParameters) -> Outcome:
    surfaces = drawn_beneath(context, parameters.path)
    outcomes = [
        _judge(context, surfaces, parameters.path, cost, limit)
        for cost in _COSTS
        if (limit := getattr(parameters, cost.parameter)) is not None
    ]
    faults = first_faults(fault for outcome in outcomes for fault in outcome.faults)
    return replace(worst(outcomes), faults=faults, subjects=len(surfaces))


def _judge(
    context: CheckContext, surfaces: Sequence[Surface], path: str, cost: _Cost, limit: int
) -> Outcome:
    try:
        shares = cost.count(context, surfaces)
    except MissingEvidenceError as error:
        return error.outcome()
    largest = shares.most_common()
    if cost.is_each:
        subject, count = largest[0] if largest else (path, 0)
        faults = [_oversized(file, side_px, limit) for file, side_px in largest if side_px > limit]
        reason = faults[0].finding if faults else f"No texture is over {limit:,} px a side."
    else:
        subject, count = path, shares.total()
        owner = "The delivery" if cost.unit == "bytes" else title(path)
        reason = f"{owner} has {counted(count, cost.unit[:-1])}; the limit is {limit:,}."
        names = [name if cost.unit == "materials" else f"{name} ({n:,})" for name, n in largest]
        fix = f"Save {counted(count - limit, cost.unit[:-1])} among {listed(names, 3)}."
        faults = [Fault(path, reason, fix, observed=count, limit=limit, unit=cost.unit)]
    measure = Measure(count, limit, cost.unit, subject=subject)
    if count <= limit:
        return passed(reason, measure=measure)
    return failed("over_budget", reason, measure=measure, faults=tuple(faults))


def _oversized(file: str, side_px: int, limit_px: int) -> Fault:
    finding = f"{file} is {side_px:,} px on its longest side; the limit is {limit_px:,} px."
    fix = f"Scale {file} down to {limit_px:,} px."
    return Fault(file, finding, fix, observed=side_px, limit=limit_px, unit="px")


def _triangles(context: CheckContext, surfaces: Sequence[Surface]) -> Counter[str]:
    """At the moment when most are drawn."""

    def count(some: Sequence[Surface], code: float) -> Counter[str]:
        counts: Counter[str] = Counter()
        for surface in some:
            if copies := int(surface.drawn(code).sum()):
                counts[surface.path] += copies * surface.shape.triangle_count(code)
        return counts

    varying = [surface for surface in surfaces if surface.comes_and_goes]
    steady = count([surface for surface in surfaces if not surface.comes_and_goes], 0.0)
    codes = np.unique(np.concatenate([[], *(surface.key_codes() for surface in varying)]))
    moments = (count(varying, code) for code in codes.tolist())
    return steady + max(moments, key=Counter.total, default=Counter[str]())


def _materials(context: CheckContext, surfaces: Sequence[Surface]) -> Counter[str]:
    return Counter(str(material.GetPath()) for material in bound_materials(surfaces))


def _textures(context: CheckContext, surfaces: Sequence[Surface]) -> Counter[str]:
    files = texture_files(context, surfaces)
    return Counter({file: longest_side_px(context, file) for file in files})


def _bytes(context: CheckContext, surfaces: Sequence[Surface]) -> Counter[str]:
    files = context.admission.files
    return Counter({name: context.delivered_file(name).stat().st_size for name in files})


_COSTS = (
    _Cost("max_triangles", "triangles", _triangles),
    _Cost("max_materials", "materials", _materials),
    _Cost("max_texture_px", "px", _textures, is_each=True),
    _Cost("max_bytes", "bytes", _bytes),
)
