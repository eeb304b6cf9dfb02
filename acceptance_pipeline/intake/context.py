"""All that a running check may read, and the places where it leaves tables and files."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from acceptance_pipeline.contract.declaration import Check
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError, MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.contract.result import ContractSource
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.tables import TABLES
from acceptance_pipeline.contract.waypoints import PathParameters, Waypoint, read_waypoints
from acceptance_pipeline.intake.admission import Admission

if TYPE_CHECKING:
    from acceptance_pipeline.scene.stage import Scene

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class Call:
    """One check with valid parameters. A selector gives one call per match."""

    id: str
    pack: str
    check: Check
    parameters: Parameters


@dataclass(frozen=True)
class Rows:
    """Rows for one table. Of several with the same `key`, the stage keeps the first."""

    table: str
    key: str
    columns: Mapping[str, Any]


@dataclass
class CheckContext:
    """One stage's view of one delivery, inside the worker process.

    `calls` lists all of the stage's checks, so that the first to need a simulation or a decode
    can do it for all of them. `check_id` is that of the check now running.
    """

    folder: Path
    admission: Admission
    contract_folder: Path
    contract_files: frozenset[str]
    contract_source: ContractSource
    limits: Limits
    open_scene: Callable[[], "Scene"]
    calls: tuple[Call, ...] = ()
    check_id: str = ""
    rows: list[Rows] = field(default_factory=list)
    attachments: dict[str, bytes] = field(default_factory=dict)
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def scene(self) -> "Scene":
        return self.open_scene()

    def delivered_file(self, name: str) -> Path:
        """A file of the delivery, by its relative path."""
        if name not in self.admission.files:
            hint = suggestion(name, self.admission.files)
            raise MissingEvidenceError("file_absent", f"{name} is not in the delivery.{hint}")
        return self.folder / name

    def owner_file(self, name: str) -> Path:
        """A file beside the contract, which the parameters list in `owner_files`."""
        if name not in self.contract_files:
            raise ContractError("file_absent", f"{name} is not beside the contract.")
        return self.contract_folder / name

    def waypoints(self, parameters: PathParameters) -> tuple[Waypoint, ...]:
        if parameters.waypoints_file is None:
            return parameters.waypoints or ()
        path = self.owner_file(parameters.waypoints_file)
        return self.shared(path, lambda: read_waypoints(path, self.limits.max_table_bytes))

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Compute once for all the checks of this stage. A refusal is remembered too."""
        if key not in self._shared:
            try:
                self._shared[key] = compute()
            except AcceptanceError as error:
                self._shared[key] = error
        value: Shared = self._shared[key]
        if isinstance(value, AcceptanceError):
            raise value
        return value

    def record(self, table: str, key: str = "", **columns: Any) -> None:
        """Add rows to a table of `contract.tables`.

        A column is a list, an array, or one value for every row; `check` is filled in. Give a
        `key` to rows that checks share, such as a simulation run, so that they are stored once.
        """
        expected = TABLES[table].columns
        if "check" in expected:
            columns.setdefault("check", self.check_id)
        if set(columns) != set(expected):
            raise ValueError(f"{table} has the columns {list(expected)}, not {list(columns)}")
        self.rows.append(Rows(table, key, columns))

    def attach(self, path: str, content: bytes) -> None:
        """Add a file to the evidence, such as `images/contact-sheet.png`."""
        self.attachments[path] = content
