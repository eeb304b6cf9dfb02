"""All that a running check may read, and the places where it leaves tables and files."""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from acceptance_pipeline.checking.rows import ROWS_PER_GROUP, Rows
from acceptance_pipeline.contract.declaration import Check
from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError, MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.outcome import Picture
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.contract.plan import EvidenceTerms
from acceptance_pipeline.contract.result import ContractSource
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.tables import TABLES
from acceptance_pipeline.contract.variants import Variant
from acceptance_pipeline.contract.waypoints import PathParameters, Waypoint, read_waypoints
from acceptance_pipeline.intake.admission import Admission, as_delivered

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from acceptance_pipeline.scene.drawn import DrawnScene
    from acceptance_pipeline.scene.stage import Scene

Shared = TypeVar("Shared")
Need = TypeVar("Need")


@dataclass(frozen=True)
class Call:
    """One check with valid parameters. A selector gives one call per match."""

    id: str
    pack: str
    check: Check
    parameters: Parameters


@dataclass
class CheckContext:
    """One stage's view of one delivery, inside the worker process.

    `calls` lists all of the stage's checks, and `check_id` is that of the one now running.
    `variant` is what `variants: all` has selected in the scene. `set_aside` moves recorded rows
    from memory to files.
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
    variant: Variant = ()
    evidence_terms: EvidenceTerms = field(default_factory=EvidenceTerms)
    exact_times: bool = False
    set_aside: Callable[[list[Rows]], list[Rows]] = list
    _rows_in_memory: int = 0
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def scene(self) -> "Scene":
        return self.open_scene()

    @property
    def drawn(self) -> "DrawnScene":
        """The scene's surfaces: what a renderer shows at any time."""
        return self.scene.drawn

    def delivered_file(self, name: str) -> Path:
        """A file of the delivery, by its relative path."""
        if (delivered := as_delivered(name, self.admission.files)) is None:
            hint = suggestion(name, self.admission.files)
            raise MissingEvidenceError("file_absent", f"{name} is not in the delivery.{hint}")
        return self.folder / delivered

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

    def needs(self, kind: type[Need]) -> list[Need]:
        """All needs of one type that the stage's checks declare, in the contract's order.

        The first check to want a simulation or a decode does it for all of these, in `shared`.
        """
        found: list[Need] = []
        for place, call in enumerate(self.calls):
            # A check that cannot state its needs says why when its own turn comes.
            with suppress(AcceptanceError):
                state = partial(call.check.needs_of, self, call.parameters)
                needs = self.shared((Call, place), state)
                found += [need for need in needs if isinstance(need, kind)]
        return found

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
        if not self.rows:
            self._rows_in_memory = 0
        self.rows.append(Rows(table, key, columns))
        self._rows_in_memory += len(self.rows[-1])
        if self._rows_in_memory > ROWS_PER_GROUP:
            self.rows, self._rows_in_memory = self.set_aside(self.rows), 0

    def record_curve(self, name: str, times_s: "ArrayLike", values: "ArrayLike", unit: str) -> None:
        """The quantity that the check judged, for the report to plot. Thinning keeps its spikes."""
        from acceptance_pipeline.checking.thinning import thinned_curve

        times_s, values = thinned_curve(times_s, values)
        self.record("curves", curve=name, time_s=times_s, value=values, unit=unit)

    def record_path(
        self, name: str, times_s: "ArrayLike", points_m: "ArrayLike", keep: int = 0
    ) -> None:
        """Where a point went. Thinning keeps its furthest places, and its row `keep`."""
        from acceptance_pipeline.checking.thinning import thinned_path

        times_s, points_m = thinned_path(times_s, points_m, keep)
        x_m, y_m, z_m = points_m.T
        key = f"{self.check_id} {name}"
        self.record("paths", key, curve=name, time_s=times_s, x_m=x_m, y_m=y_m, z_m=z_m)

    def attach_picture(self, png: bytes, caption: str, label: str = "") -> Picture:
        """Add a picture, for the outcome's `images`. `label` tells a check's pictures apart."""
        wanted = f"{self.check_id}-{label}" if label else self.check_id
        name = re.sub(r"[^a-z0-9_.-]+", "-", wanted.lower()).strip(".-")[:80]
        if name != wanted:
            name = f"{name or 'check'}-{digest_of_bytes(wanted.encode())[:6]}"
        picture = Picture(f"images/{name}.png", caption)
        self.attach(picture.path, png)
        return picture

    def attach(self, path: str, content: bytes) -> None:
        """Add a file to the evidence, such as `images/contact-sheet.png`."""
        self.attachments[path] = content
