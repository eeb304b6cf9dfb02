"""Whether every transform is finite. No library rule looks at one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pxr import Gf, Sdf, Usd, UsdGeom

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import counted, number
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.parameters import AuthoredMotion
from acceptance_pipeline.rules.subjects import all_prims
from acceptance_pipeline.rules.time_queries import require_time_queries_end
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.clock import Clock

_RULE = "authored_motion"
_ZERO = Gf.Matrix4d(0)


@dataclass(frozen=True)
class TransformKeys:
    """The keys of each animated prim's own transform, and the faults of the still ones."""

    keys: dict[Sdf.Path, list[float]]
    findings: list[RuleFinding]


def audit_motion(context: CheckContext, parameters: AuthoredMotion) -> Outcome:
    require_time_queries_end(context.scene)
    survey = _survey(all_prims(context))
    findings = list(survey.findings)
    if not survey.keys:
        return conclude(context, findings, 0, "Nothing to assess: no transform is animated.")
    try:
        clock = context.scene.clock()
    except MissingEvidenceError as error:
        clock = None
        findings.append(RuleFinding.of_error(_RULE, error))

    samples = 0
    for path in survey.keys:
        time_codes = _time_codes(path, survey, clock)
        if refusal := _over_budget(len(time_codes), samples, parameters, context):
            message = f"{path} was not sampled at its {len(time_codes):,} times: {refusal}."
            findings.append(
                RuleFinding(_RULE, Severity.UNKNOWN, "limit_exceeded", message, str(path))
            )
            continue
        samples += len(time_codes)
        findings += _first_not_finite(context.scene.stage.GetPrimAtPath(path), time_codes, clock)
    animated = counted(len(survey.keys), "animated prim")
    all_well = f"All {samples:,} sampled transforms of {animated} are finite."
    return conclude(context, findings, len(survey.keys), all_well, samples=samples)


def _survey(prims: Sequence[Usd.Prim]) -> TransformKeys:
    survey = TransformKeys({}, [])
    for prim in prims:
        xformable = UsdGeom.Xformable(prim)
        order = xformable.GetXformOpOrderAttr().Get() if xformable else None
        if not order:
            continue
        ops = xformable.GetOrderedXformOps()
        if len(ops) != len(order):
            survey.findings.extend(_absent_ops(prim, order))
        if keys := [key for op in ops for key in attribute_key_codes(op.GetAttr())]:
            survey.keys[prim.GetPath()] = keys
        elif not _is_finite(xformable.GetLocalTransformation(ops, Usd.TimeCode.Default())):
            survey.findings.append(_not_finite(prim, ""))
    return survey


def _absent_ops(prim: Usd.Prim, order: Sequence[str]) -> Iterator[RuleFinding]:
    for op in order:
        name = op.removeprefix("!invert!")
        if op != UsdGeom.XformOpTypes.resetXformStack and not prim.HasAttribute(name):
            message = f"xformOpOrder names {name}, which is absent, so OpenUSD skips it."
            yield RuleFinding(_RULE, Severity.WARNING, "op_absent", message, str(prim.GetPath()))


def _time_codes(path: Sdf.Path, survey: TransformKeys, clock: Clock | None) -> list[float]:
    """Its own and its ancestors' keys, the range's ends, and the midpoints within the range."""
    codes = {key for prefix in path.GetPrefixes() for key in survey.keys.get(prefix, ())}
    if clock:
        codes |= {clock.start_code, clock.end_code}
        within = sorted(code for code in codes if clock.start_code <= code <= clock.end_code)
        codes |= {(before + after) / 2 for before, after in pairwise(within)}
    return sorted(codes)


def _over_budget(
    needed: int, spent: int, parameters: AuthoredMotion, context: CheckContext
) -> str | None:
    if parameters.max_samples_per_prim and needed > parameters.max_samples_per_prim:
        return f"max_samples_per_prim is {parameters.max_samples_per_prim:,}"
    total = parameters.max_total_samples or context.limits.max_audit_samples
    name = "max_total_samples" if parameters.max_total_samples else "the limit max_audit_samples"
    return f"{name} is {total:,}" if spent + needed > total else None


def _first_not_finite(
    prim: Usd.Prim, time_codes: Sequence[float], clock: Clock | None
) -> Iterator[RuleFinding]:
    cache = UsdGeom.XformCache()
    for time_code in time_codes:
        cache.SetTime(time_code)
        if not _is_finite(cache.GetLocalToWorldTransform(prim)):
            finding = _not_finite(prim, f" at time code {number(time_code)}")
            yield replace(finding, at_s=clock.elapsed_s(time_code) if clock else None)
            return


def _is_finite(matrix: Gf.Matrix4d) -> bool:
    """Zero times an infinity or a NaN is a NaN."""
    return bool(matrix * 0.0 == _ZERO)


def _not_finite(prim: Usd.Prim, when: str) -> RuleFinding:
    message = f"The transform of {prim.GetPath()} is not finite{when}."
    return RuleFinding(
        _RULE, Severity.FAILURE, "transform_not_finite", message, str(prim.GetPath())
    )
