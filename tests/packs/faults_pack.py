"""A constructed pack that misbehaves for real, as the delivery's `behave.txt` tells it to."""

import ctypes
import os
import time
from pathlib import Path

from acceptance_pipeline import Check, Outcome, Pack, Parameters, Stage, Status


class Behaviour(Parameters):
    act: str | None = None


def behave(context, parameters):
    act = parameters.act or context.delivered_file("behave.txt").read_text()
    verb, _, argument = act.partition(" ")
    if verb == "crash":
        ctypes.string_at(0)
    if verb == "hang":
        time.sleep(3600)
    if verb == "gorge":
        hoard = b"x" * 800_000_000
        time.sleep(3600 + len(hoard) % 2)
    if verb == "raise":
        raise KeyError(f"{context.folder}/oops")
    if verb == "append":
        with Path(argument or context.folder / "behave.txt").open("a") as file:
            file.write(" ")
    if verb == "wait":
        # Says that it has begun, and goes on once the test opens the gate.
        Path(f"{argument}.{os.getpid()}").touch()
        while not Path(argument).exists():
            time.sleep(0.05)
    status = Status.FAIL if verb == "fail" else Status.PASS
    return Outcome(status, f"It did {verb}.", subjects=0 if verb == "idle" else 1)


def _check(name, stage, **options):
    return Check(name, stage, Behaviour, "Little.", "Much.", behave, reads_scene=False, **options)


PACK = Pack(
    "example.faults",
    versions=("1.0.0",),
    checks=(
        _check("rule", Stage.RULES),
        _check("motion", Stage.MOTION),
        _check("simulation", Stage.SIMULATION),
        _check("note", Stage.MOTION, report_only=True),
    ),
)
