"""Constructed evidence: any records and tables, with no delivery behind them."""

from html.parser import HTMLParser

from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import CheckEvidence, CheckRecord, Result, verdict_of
from acceptance_pipeline.contract.tables import TABLES
from acceptance_pipeline.report.readable_files import write_reports
from acceptance_pipeline.store.evidence import REQUEST, RESULT, Evidence
from acceptance_pipeline.store.frames import empty_parquet, frame_of
from acceptance_pipeline.store.request import Request

_SHA256 = "0" * 64
_ACTIONS = {"FAIL": "repair", "UNKNOWN": "supply", "ERROR": "retry"}


def record(check_id, status="PASS", reason="It is so.", required=None, **evidence):
    fields = {
        "pack": "example",
        "check": "check",
        "proves": f"What {check_id} proves.",
        "does_not_prove": f"What {check_id} leaves open.",
        "subjects": 1,
        "action": _ACTIONS.get(status),
        **evidence,
    }
    return CheckRecord(
        id=check_id,
        required=status != "REPORT" if required is None else required,
        status=Status(status),
        reason=reason,
        evidence=CheckEvidence(**fields),
    )


def result_of(records, name="crate", source="owner", unchecked=(), skipped=(), files=(), **fields):
    identity = {
        **dict.fromkeys(("requested_candidate", "report_context", "candidate")),
        **dict.fromkeys(("checker_sha256", "contract_sha256", "delivery_sha256"), _SHA256),
        **{field: {} for field in ("contract_files", "runtime_dependencies", "packs")},
        "checker_version": "1",
        "contract_source": source,
        "input_files": dict.fromkeys(files, _SHA256),
        "missing_files": (),
    }
    coverage = {
        **dict.fromkeys(("contract_schema_version", "profile", "inventory")),
        **dict.fromkeys(("planned", "checked"), ()),
        "skipped": skipped,
        "unchecked": unchecked,
        "by_pack": {},
        "audit": {"rows": ()},
    }
    runtime = {
        **dict.fromkeys(("platform", "python", "usd", "execution_mode"), "test"),
        "origin": {"name": name, "evaluation": "crate-000000000000"},
        "admission_limits": {},
        "evaluated_at_utc": "2030-01-02T03:04:05+00:00",
        "elapsed_ms": 1,
        "approved_entry_points": (),
    }
    return Result(
        **{"contract_id": None, "intended_use": None, **fields},
        checker_version="1",
        verdict=verdict_of(records),
        complete=True,
        checks=records,
        identity=identity,
        coverage=coverage,
        runtime=runtime,
    )


def reported(folder, result, **tables):
    """Write the reports of a result. Each table is a list of groups of rows."""
    (folder / "tables").mkdir(exist_ok=True)
    request = Request(
        lane=None, name="crate", snapshot=_SHA256, contract_files=_SHA256, plan=Plan(source="owner")
    )
    (folder / REQUEST).write_text(request.model_dump_json())
    (folder / RESULT).write_text(result.model_dump_json(), encoding="utf-8")
    for table in TABLES.values():
        path = folder / "tables" / f"{table.name}.parquet"
        if table.name in tables:
            frame_of(table.name, tables[table.name]).write_parquet(path)
        elif table.stage:
            path.write_bytes(empty_parquet(table.name))
    evidence = Evidence(folder)
    write_reports(evidence)
    return evidence


class Html(HTMLParser):
    """A page's tags, and its words: all of them, and those of each section by its id."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.sections, self._open, self._words = [], {}, "", []
        self.feed(html if isinstance(html, str) else html.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._words).split())
        self.sections = {name: " ".join(text.split()) for name, text in self.sections.items()}

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "section":
            self._open = dict(attrs).get("id", "")
        if tag in ("dt", "dd", "td", "li"):
            self.handle_data(" ")

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self._words.append(data)
            self.sections[self._open] = self.sections.get(self._open, "") + data

    def attributes(self, tag, name):
        return [attrs[name] for found, attrs in self.tags if found == tag and name in attrs]
