"""The example of the first release's manual, unchanged but for the name of its pack."""

from acceptance_pipeline import Check, Measure, Outcome, Pack, Parameters, Stage, Status


class Budget(Parameters):
    max_prims: int


def count_prims(context, parameters):
    count = sum(1 for _ in context.scene.prims())
    return Outcome(
        Status.PASS if count <= parameters.max_prims else Status.FAIL,
        f"The scene has {count} prims; the limit is {parameters.max_prims}.",
        subjects=count,
        measure=Measure(count, parameters.max_prims, "prims"),
    )


PRIMS = Check(
    name="prims",
    stage=Stage.RULES,
    parameters=Budget,
    proves="The scene has no more prims than the budget.",
    does_not_prove="That it draws quickly.",
    run=count_prims,
)
PACK = Pack("example.released", versions=("1.0.0",), checks=(PRIMS,))
