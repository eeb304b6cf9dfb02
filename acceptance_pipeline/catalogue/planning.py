"""From an owner's contract to the plan for one delivery."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from acceptance_pipeline.catalogue.expansion import Expanded, expand
from acceptance_pipeline.catalogue.profile import check_ids, profile
from acceptance_pipeline.catalogue.registry import BUILT_IN, Catalogue
from acceptance_pipeline.catalogue.selectors import parameters_of
from acceptance_pipeline.catalogue.values_table import ValuesTable, fill_columns, reads_columns
from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.contract.documents import parse_document, read_bytes
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError, UsageError
from acceptance_pipeline.contract.globs import each_glob, matches
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.model import Contract, contract_from
from acceptance_pipeline.contract.plan import Plan, PlannedCheck, PlannedRequirement, Refusal
from acceptance_pipeline.contract.result import ContractSource
from acceptance_pipeline.contract.roots import beneath_roots
from acceptance_pipeline.contract.typed_table import name_key


class Planner:
    """One contract, read once, which can then be planned for any number of deliveries.

    A fault never raises: it becomes the refusal of one check, or of the whole plan.
    """

    def __init__(
        self,
        path: Path | None,
        source: ContractSource,
        limits: Limits,
        allowed_packs: Iterable[str] = (),
        roots: Sequence[Path] = (),
    ) -> None:
        self.source = source
        self.sha256: str | None = None
        self.contract = Contract()
        self.table: ValuesTable | None = None
        self.refusal: Refusal | None = None
        self.file_contents: dict[str, bytes] = {}
        self._folder = path.parent if path else None
        self._limits = limits
        self._roots = roots
        self._catalogue = Catalogue(tuple(allowed_packs))
        self._checks: tuple[Expanded, ...] = ()
        if path is not None:
            try:
                self._read(path)
            except AcceptanceError as error:
                self.refusal = Refusal.of(error)

    @staticmethod
    @cache
    def of_profile(name: str, advisory: str | None = None) -> "Planner":
        """The checks that only the profile `advisory` has are run too, and do not gate."""
        planner = Planner(None, "baseline", Limits())
        built_in = profile(name)
        further = set(check_ids(advisory)) - set(check_ids(name)) if advisory else set()
        planner.contract = Contract(
            id=built_in.id,
            intended_use=built_in.intended_use,
            include=(name, advisory) if advisory else (name,),
            advisory=tuple(sorted(further)),
        )
        planner._checks = expand(planner.contract, planner._catalogue)
        return planner

    def plan(self, name: str) -> Plan:
        """The plan for the delivery of this name."""
        depends_on_name = self.table or any(check.entry.when for check in self._checks)
        return self._plan(name) if depends_on_name else self._common_plan

    def _read(self, path: Path) -> None:
        content = read_bytes(path, self._limits.max_contract_bytes, limit="max_contract_bytes")
        self.sha256 = digest_of_bytes(content)
        self.contract = contract_from(parse_document(content, path.name), path.name)
        if self.contract.use_delivered_contract:
            return
        self._checks = expand(self.contract, self._catalogue)
        if self.contract.table:
            table_path = self._beside(self.contract.table)
            self.table = ValuesTable(table_path, self._limits.max_table_bytes)

    @cached_property
    def _common_plan(self) -> Plan:
        return self._plan("")

    def _plan(self, name: str) -> Plan:
        contract = self.contract
        refusal = self.refusal
        if contract.use_delivered_contract:
            reason = "use_delivered_contract is for the owner's contract; a delivery lists checks."
            refusal = Refusal.of(ContractError("contract_invalid", reason))
        if refusal:
            return Plan(source=self.source, sha256=self.sha256, refusal=refusal)
        applying, skipped = [], []
        for check in self._checks:
            when = check.entry.when
            if when is None or matches_name(name, when.name):
                applying.append(self._planned(check, name))
            else:
                skipped.append(check.entry.check_id)
        third_party = {check.pack for check in applying if check.stage} - set(BUILT_IN)
        context = contract.report_context
        return Plan(
            source=self.source,
            sha256=self.sha256,
            contract_id=contract.id,
            intended_use=contract.intended_use,
            schema_version=contract.schema_version,
            profile=contract.profile.model_dump() if contract.profile else None,
            report_context=context.model_dump(exclude_none=True) if context else None,
            candidate=contract.candidate,
            allowed_dependencies=contract.allowed_dependencies,
            evidence_sources=contract.evidence_sources,
            allowed_packs=tuple(sorted(third_party)),
            checks=tuple(applying),
            skipped=tuple(skipped),
            all_variants=contract.variants == "all",
            requirements=tuple(
                PlannedRequirement(**each.model_dump()) for each in contract.requirements
            ),
            warnings=self._warnings,
        )

    @cached_property
    def _warnings(self) -> tuple[str, ...]:
        warnings = [
            f"{check.entry.check_id} is marked required, but it only reports."
            for check in self._checks
            if check.report_only and check.entry.required
        ]
        if self.table and not any(reads_columns(each.entry.parameters) for each in self._checks):
            warnings.append(
                f"No check reads a column of {self.contract.table}. "
                "Write {column: NAME} in place of a parameter's value."
            )
        return tuple(warnings)

    def _planned(self, expanded: Expanded, name: str) -> PlannedCheck:
        entry = expanded.entry
        origin = entry.specification_source
        planned = PlannedCheck(
            id=entry.check_id,
            pack=entry.pack,
            check=entry.check,
            required=expanded.required,
            parameters=entry.parameters or {},
            after=entry.after,
            profile=expanded.profile,
            specification_source=origin.model_dump() if origin else None,
        )
        try:
            self._require_matching_pin(entry.pack)
            check = self._catalogue.check(entry.pack, entry.check)
            values = fill_columns(planned.parameters, self.table, name)
            where = planned.id
            if self.table and values != planned.parameters:
                where += f", with the values of {self.table.place(name)}"
            parameters = parameters_of(check, values, where)
            files = self._freeze(parameters.owner_files())
            files |= self._freeze(parameters.files_named_in(self._folder) if self._folder else ())
        except AcceptanceError as error:
            return planned.model_copy(update={"refusal": Refusal.of(error)})
        return planned.model_copy(
            update={"parameters": values, "stage": check.stage, "files": files}
        )

    def _require_matching_pin(self, pack_name: str) -> None:
        pack = self._catalogue.pack(pack_name)
        pin = (self.contract.packs or {}).get(pack_name)
        if pin and pin.sha256 is not None:
            raise ContractError(
                "pack_pinned",
                f"packs.{pack_name}.sha256 pins check-3d's own source files. Remove it.",
            )
        if pin and pin.version not in pack.versions:
            raise ContractError(
                "pack_version",
                f"packs.{pack_name}.version is {pin.version}; "
                f"the known versions are {', '.join(pack.versions)}.",
            )

    def _beside(self, name: str) -> Path:
        assert self._folder
        try:
            return beneath_roots(self._folder / name, self._roots)
        except UsageError as error:
            raise ContractError(error.code, error.reason) from error

    def _freeze(self, names: Iterable[str]) -> dict[str, str]:
        """Hash the named files that are there, and keep the very bytes that were hashed."""
        hashes = {}
        for name in names:
            if name not in self.file_contents and self._folder:
                path = self._beside(name)
                if path.is_file():
                    most = self._limits.max_owner_file_bytes
                    self.file_contents[name] = read_bytes(path, most, limit="max_owner_file_bytes")
                else:
                    _require_no_near_miss(path, name)
            if name in self.file_contents:
                hashes[name] = digest_of_bytes(self.file_contents[name])
        return hashes


def _require_no_near_miss(path: Path, name: str) -> None:
    """A slip in the name of the owner's timeline must not leave the producer's to count."""
    if path.is_symlink():
        raise ContractError("file_absent", f"{name}, beside the contract, is a link to no file.")
    wanted = name_key(path.name)
    slips = (wanted, wanted + ".txt", wanted + name_key(path.suffix))
    for other in sorted(path.parent.glob("*")):
        if name_key(other.name) in slips and other.is_file():
            reason = f"{name} is not beside the contract, but {other.name} is. Rename it."
            raise ContractError("file_absent", reason)


def matches_name(name: str, globs: str | Iterable[str]) -> bool:
    """A delivery's name is matched as tables match it, through `name_key`."""
    key, wanted = name_key(name), [name_key(glob) for glob in each_glob(globs)]
    # As a glob, "door [v2]" would not match the delivery of that very name.
    return key in wanted or matches(key, wanted)
