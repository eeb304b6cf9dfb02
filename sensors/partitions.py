"""Keeps one partition for each delivery: that of the evaluation which counts now."""

from collections.abc import Collection
from contextlib import suppress
from itertools import islice

import dagster as dg

from acceptance_pipeline.assets.stages import EVALUATIONS
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.lanes.queue import Tracked, WorkQueue
from acceptance_pipeline.store.home import Home

_MOST_DROPPED_AT_ONCE = 500


def add_partitions(instance: dg.DagsterInstance, keys: Collection[str]) -> None:
    if keys:
        instance.add_dynamic_partitions(EVALUATIONS.name or "", list(dict.fromkeys(keys)))


def drop_superseded(home: Home, instance: dg.DagsterInstance, in_use: Collection[str]) -> None:
    """Their runs and events stay, so a key that comes back has its past again."""
    lanes = WorkQueue(home).lanes()
    kept = {tracked.current for names in lanes.values() for tracked in names.values()}
    kept.update(in_use)
    others = instance.get_dynamic_partitions(EVALUATIONS.name or "")
    for key in islice((key for key in others if key not in kept), _MOST_DROPPED_AT_ONCE):
        with suppress(AcceptanceError):
            request = home.store.request(key)
            if lanes.get(request.lane or "", {}).get(request.name, Tracked()).current:
                instance.delete_dynamic_partition(EVALUATIONS.name or "", key)
