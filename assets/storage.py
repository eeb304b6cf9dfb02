"""Dagster's local storage, fitted to bursts of small runs. `dagster.yaml` names these classes."""

import os
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import dagster as dg
from dagster._core.storage.compute_log_manager import CapturedLogContext
from dagster._core.storage.event_log.sqlite.sqlite_event_log import SqliteEventLogStorage
from dagster._core.storage.local_compute_log_manager import LocalComputeLogManager
from dagster._serdes import ConfigurableClassData
from sqlalchemy import Connection, Engine, StaticPool, create_engine

_BUSY_TIMEOUT_S = 60
_TICK_LOGS_KEPT_S = 2 * 24 * 3600


class EventLog(SqliteEventLogStorage):
    """Dagster's own files, over connections that stay open during a run.

    Dagster opens the database, compiles its statement and flushes to disk several times for each
    event, which takes longer than judging a small delivery does.
    """

    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._engines: dict[str, Engine] | None = None
        # Dagster asks the database for these at each event. A table or column that is there stays.
        self._in_schema: set[str] = set()
        self._newest: dict[dg.AssetKey | None, tuple[dg.EventLogEntry, int]] | None = None
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]
    ) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        engines: dict[str, Engine] = {}
        self._engines = engines
        try:
            yield
        finally:
            with self._db_lock:
                self._engines = None
                for engine in engines.values():
                    engine.dispose()

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """For events that no run has planned. Each asset's "latest" is written once, at the end."""
        self._newest = {}
        try:
            yield
        finally:
            newest, self._newest = self._newest, None
            for event, event_id in newest.values():
                self.store_asset_event(event, event_id)

    def store_event(self, event: dg.EventLogEntry) -> None:
        super().store_event(event)
        if self._engines:
            # The UI follows a run by watching this file, and the event went into the one beside it.
            with suppress(OSError):
                os.utime(self.path_for_shard(event.run_id))

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._in_schema and super().has_table(table_name):
            self._in_schema.add(table_name)
        return table_name in self._in_schema

    def _store_asset_event(self, conn: Connection, event: dg.EventLogEntry, event_id: int) -> None:
        if self._newest is None:
            super()._store_asset_event(conn, event, event_id)
        else:
            self._newest[event.get_dagster_event().asset_key] = event, event_id

    def _update_asset_check_evaluation(self, event: dg.EventLogEntry, event_id: int | None) -> None:
        if self._newest is None:
            super()._update_asset_check_evaluation(event, event_id)
        else:
            # No planned row waits to be updated.
            self._store_runless_asset_check_evaluation(event, event_id)

    def _has_asset_key_col_on_connection(self, conn: Connection, column_name: str) -> bool:
        name = f"asset_keys.{column_name}"
        if name not in self._in_schema and super()._has_asset_key_col_on_connection(
            conn, column_name
        ):
            self._in_schema.add(name)
        return name in self._in_schema

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        engines = self._engines
        if engines is None or shard not in self._initialized_dbs:
            with super()._connect(shard) as connection:
                yield connection
            return
        with self._db_lock:
            if shard not in engines:
                engines[shard] = self._lasting_engine(shard)
            with engines[shard].begin() as connection:
                yield connection

    def _lasting_engine(self, shard: str) -> Engine:
        engine = create_engine(
            self.conn_string_for_shard(shard),
            poolclass=StaticPool,
            connect_args={"timeout": _BUSY_TIMEOUT_S, "check_same_thread": False},
        )
        with engine.connect() as connection:
            # A power cut may then cost the last events, which are not the record.
            connection.exec_driver_sql("PRAGMA synchronous=NORMAL")
        return engine


def open_connections(instance: dg.DagsterInstance) -> AbstractContextManager[None]:
    storage = instance.event_log_storage
    return storage.kept_open() if isinstance(storage, EventLog) else nullcontext()


def events_in_bulk(instance: dg.DagsterInstance) -> AbstractContextManager[None]:
    storage = instance.event_log_storage
    return storage.in_bulk() if isinstance(storage, EventLog) else nullcontext()


class TickLogs(LocalComputeLogManager):
    """Keeps what sensors and schedules log, for two days.

    What steps print is not captured: that costs two processes a run, and ours print nothing.
    """

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]
    ) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def capture_logs(self, log_key: Sequence[str]) -> Generator[CapturedLogContext, None, None]:
        yield CapturedLogContext(log_key)

    def is_capture_complete(self, log_key: Sequence[str]) -> bool:
        return True

    def sweep(self) -> None:
        for path in Path(self._base_dir).glob("*/*/*.err"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _TICK_LOGS_KEPT_S:
                    path.unlink()
