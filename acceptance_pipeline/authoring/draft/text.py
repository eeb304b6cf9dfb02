"""A draft as commented YAML."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from acceptance_pipeline.authoring.contract_text import as_yaml, inline
from acceptance_pipeline.authoring.draft.clause import Clause
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import Result
from acceptance_pipeline.report.phrases import legible, shortened

_WIDTH = 100
_CHOICES = {
    "tolerance_s": "CHOOSE: how much longer or shorter it may be",
    "tolerance_m": "CHOOSE: how far off it may be",
    "tolerance_deg": "CHOOSE: how far it may be turned",
    "height_m": "CHOOSE: the least and the most",
    "longest_m": "CHOOSE: the least and the most",
    "range_deg": "CHOOSE: the least and the most",
    "max_triangles": "CHOOSE: this is half as many again as the sample has",
    "minimum_m": "CHOOSE: the narrowest gap",
    "max_depth_m": "CHOOSE: how far one may sink into the other",
    "max_slide_m": "CHOOSE: how far a planted point may slide",
    "max_gap_m": "CHOOSE: the widest gap between two pieces",
    "target_lufs": "CHOOSE: this is the delivery's own level",
    "tolerance_lu": "CHOOSE: how much louder or quieter it may be",
    "max_true_peak_dbtp": "CHOOSE: the highest true peak",
}


@dataclass
class Terms:
    """What a draft will say, as it is gathered.

    `advisory` maps the ids of the profiles' checks that the delivery does not pass to the reasons.
    `variant_fault` is why `variants: all` is not asked of a scene that `has_variants`.
    """

    name: str
    candidate: str | None
    profiles: list[str] = field(default_factory=list)
    advisory: dict[str, str] = field(default_factory=dict)
    clauses: Sequence[Clause] = ()
    has_variants: bool = False
    all_variants: bool = False
    variant_fault: str | None = None
    sentences: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)

    def add(self, clauses: Iterable[Clause]) -> None:
        self.clauses = [*self.clauses, *clauses]

    def include(self, profile: str, result: Result) -> None:
        """`result` is the delivery's under that profile."""
        self.profiles.append(profile)
        for record in result.checks:
            if record.stands_in_the_way and record.evidence.pack != "core":
                self.advisory[record.id] = record.reason
                if record.status is Status.FAIL:
                    self.warnings.append(f"{record.id}: {record.reason}")


def contract_text(terms: Terms) -> str:
    lines = _comment(
        f"Drafted from {terms.name}. It asks for what that delivery does, which is right only if "
        "the delivery is. Values marked CHOOSE are starting points: set them from the intended use."
    )
    intended_use = inline(f"Behaves as {terms.name} does.")
    lines += ["", f"intended_use: {intended_use}  # CHOOSE: say what for"]
    if terms.candidate:
        lines.append(f"candidate: {inline(terms.candidate)}")
    if terms.profiles:
        lines.append(f"include: {inline(terms.profiles)}")
    if terms.all_variants:
        lines.append("variants: all")
    elif terms.variant_fault:
        warning = (
            f"WARNING: {terms.variant_fault} If the options should be alike, repair it and add"
        )
        lines += ["", *_comment(warning), "# variants: all"]
    lines += _requirements(terms.sentences) + _advisory(terms.advisory)
    lines += ["", "checks:" if any(clause.entry for clause in terms.clauses) else "checks: []"]
    for clause in terms.clauses:
        lines += _comment(clause.comment, "  ")
        if clause.entry:
            lines.append(textwrap.indent(as_yaml(clause.entry, _CHOICES), "  "))
        lines.append("")
    return "\n".join(lines).rstrip() + "\n"


def _requirements(sentences: Sequence[str]) -> list[str]:
    if not sentences:
        return []
    lines = _comment(
        "The brief, a sentence at a time. Give each the ids of the checks that cover it, or "
        "`review: true` if a person must sign it, and delete what asks nothing. Until then no "
        "delivery is accepted. The checks below hold the sample's values, not the brief's."
    )
    lines = ["", *lines, "requirements:"]
    for number, text in enumerate(sentences, start=1):
        lines += [f"  - id: r{number}", f"    text: {inline(text)}", "    checks: []  # CHOOSE"]
    return lines


def _advisory(advisory: Mapping[str, str]) -> list[str]:
    if not advisory:
        return []
    warning = "WARNING: the sample does not pass these. Each gates once you take it off this list."
    lines = ["", *_comment(warning), "advisory:"]
    for check_id, reason in advisory.items():
        lines += [*_comment(shortened(reason, 280), "  "), f"  - {check_id}"]
    return lines


def _comment(text: str, margin: str = "") -> list[str]:
    """A producer's names are in it, and a line break in one must not end the comment."""
    prefix = f"{margin}# "
    return textwrap.wrap(
        legible(" ".join(text.split())),
        _WIDTH,
        initial_indent=prefix,
        subsequent_indent=prefix,
        break_long_words=False,
        break_on_hyphens=False,
    )
