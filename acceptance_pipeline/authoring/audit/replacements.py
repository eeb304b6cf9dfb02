"""For a check that refuses an equivalent scene, one that asks the same in seconds."""

from acceptance_pipeline.authoring import proposals
from acceptance_pipeline.authoring.specimen import Entry
from acceptance_pipeline.contract.plan import PlannedCheck
from acceptance_pipeline.scene.clock import Clock

_TIME_METADATA = ("startTimeCode", "endTimeCode", "timeCodesPerSecond")


def replacement_for(check: PlannedCheck, clock: Clock | None) -> Entry | None:
    """It keeps the id, so that other checks' `after` still holds."""
    if clock is None:
        return None
    given, name = dict(check.parameters), f"{check.pack}/{check.check}"
    if name == "motion/positions":
        name = "motion.timing/positions"
        given["samples"] = [
            {
                "elapsed_s": clock.elapsed_s(sample["time_code"]),
                "world_origin_m": sample["world_origin_m"],
            }
            for sample in given["samples"]
        ]
    elif name == "motion.timing/clock":
        given.pop("time_codes_per_second", None)
    elif name == "brief.measurements/metadata":
        values = given["values"].items()
        given["values"] = {key: value for key, value in values if key not in _TIME_METADATA}
        if not given["values"]:
            name, given = "motion.timing/clock", proposals.duration(clock)["parameters"]
    else:
        return None
    entry = proposals.entry(check.id, name, **given)
    return {**entry, "after": list(check.after)} if check.after else entry
