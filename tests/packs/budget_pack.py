"""A constructed third-party pack, as small as one can be."""

from acceptance_pipeline import Action, Check, Measure, Pack, Parameters, Stage, failed, passed


class Budget(Parameters):
    max_prims: int


def count_prims(context, parameters):
    count = sum(1 for _ in context.scene.prims())
    reason = f"The scene has {count} prims; the limit is {parameters.max_prims}."
    measure = Measure(count, parameters.max_prims, "prims")
    if count <= parameters.max_prims:
        return passed(reason, subjects=count, measure=measure)
    return failed(
        code="too_many_prims", reason=reason, action=Action.REPAIR, subjects=count, measure=measure
    )


PRIMS = Check(
    name="prims",
    stage=Stage.RULES,
    parameters=Budget,
    proves="The scene has no more prims than the budget.",
    does_not_prove="That it draws quickly.",
    run=count_prims,
)
PACK = Pack("example.budget", versions=("1.0.0",), checks=(PRIMS,))
