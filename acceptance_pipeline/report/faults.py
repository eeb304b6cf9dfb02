"""A check's faults in words, for every page and for the terminal."""

from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report import phrases

_CAUSES: dict[str, str] = {
    Cause.EULER_WRAP: "An Euler angle wraps between two keys",
    Cause.CLOCK_RATE: "The clock runs at another rate",
    Cause.UNITS: "The scene is in other units",
    Cause.UP_AXIS: "The scene has another up axis",
    Cause.RENAMED: "A prim was renamed",
    Cause.CONSTANT_OFFSET: "A part is offset by a constant distance",
    Cause.RADIANS_FOR_DEGREES: "Radians were written for degrees",
    Cause.EFFORT_SATURATED: "A drive reaches its effort limit",
    Cause.BLOCKED: "Something blocks the movement",
}
# A unit vector with a component this large is called by that axis.
_ALONG_AN_AXIS = 0.995


def faults_to_show(record: CheckRecord) -> tuple[Fault, ...]:
    """A record that names none, as in format-1 evidence, has its reason for its one fault."""
    if record.status in (Status.PASS, Status.REPORT) or not record.was_run:
        return ()
    if record.evidence.faults:
        return record.evidence.faults
    measure = record.evidence.measure
    plain = Fault(
        subject=(measure.subject if measure else None) or record.id,
        finding=record.reason,
        fix=phrases.next_step(record) or "",
        at_s=measure.at_s if measure else None,
    )
    return (plain,)


def cause_words(name: str) -> str:
    """A confirmed cause, or else a check's code, as a heading."""
    return _CAUSES.get(name) or name.replace("_", " ").capitalize()


def whereabouts(fault: Fault, with_cause: bool = True) -> list[tuple[str, str]]:
    """All that is known of when, where and why, each with its label."""
    found = []
    if fault.variant:
        found.append(("With", fault.variant))
    if moment := _moment(fault):
        found.append(("At", moment))
    if fault.interval_s:
        start, end = (quantity(time_s, "s", 3) for time_s in fault.interval_s)
        found.append(("Lasts", f"{start} to {end}"))
    if fault.world_m:
        found.append(("Place", phrases.place(fault.world_m)))
    if fault.direction:
        found.append(("Move along", _direction(fault.direction)))
    if fault.authored:
        found.append(("Authored in", f"{fault.authored.file}, {fault.authored.property}"))
    if fault.cause and with_cause:
        found.append(("Cause", cause_words(fault.cause)))
    return found


def fault_lines(record: CheckRecord, most: int) -> list[list[str]]:
    """A few lines of plain text for each of the first faults, without what was said already."""
    faults = faults_to_show(record)
    blocks, last_fix = [], ""
    for fault in faults[:most]:
        is_said = len(faults) == 1 and fault.finding in record.reason
        lines = [] if is_said else [fault.finding]
        if facts := whereabouts(fault):
            lines.append(" ".join(f"{label}: {words}." for label, words in facts))
        if fault.fix and fault.fix != last_fix:
            lines.append(f"Fix: {fault.fix}")
        last_fix = fault.fix
        if lines:
            blocks.append(lines)
    if len(faults) > most:
        blocks.append([f"And {len(faults) - most} more, in the report and in result.json."])
    return blocks


def _moment(fault: Fault) -> str:
    frame = None if fault.frame is None else f"frame {number(fault.frame, 9)}"
    seconds = None if fault.at_s is None else quantity(fault.at_s, "s", 4)
    return ", ".join(filter(None, (frame, fault.timecode, seconds)))


def _direction(vector: tuple[float, ...]) -> str:
    for axis, share in zip("XYZ", vector, strict=False):
        if abs(share) > _ALONG_AN_AXIS:
            return f"{'+' if share > 0 else '−'}{axis}"
    return f"({', '.join(number(round(share, 2)) for share in vector)})"
