"""A draft as commented YAML."""

import textwrap
from collections.abc import Mapping, Sequence

from acceptance_pipeline.authoring.contract_text import as_yaml, inline
from acceptance_pipeline.authoring.draft.clauses import Clause
from acceptance_pipeline.report.phrases import legible, shortened

_WIDTH = 100
_CHOICES = {
    "tolerance_s": "CHOOSE: how much longer or shorter it may be",
    "tolerance_m": "CHOOSE: how far off it may be",
    "tolerance_deg": "CHOOSE: how far it may be turned",
    "target_lufs": "CHOOSE: this is the delivery's own level",
    "tolerance_lu": "CHOOSE: how much louder or quieter it may be",
    "max_true_peak_dbtp": "CHOOSE: the highest true peak",
}


def contract_text(
    name: str,
    candidate: str | None,
    profile: str | None,
    advisory: Mapping[str, str],
    clauses: Sequence[Clause],
) -> str:
    """`advisory` maps the ids of the profile's checks that the delivery fails to the reasons."""
    lines = _comment(
        f"Drafted from {name}. It asks for what that delivery does, which is right only if the "
        "delivery is. Values marked CHOOSE are starting points: set them from the intended use."
    )
    lines += ["", f"intended_use: {inline(f'Behaves as {name} does.')}  # CHOOSE: say what for"]
    if candidate:
        lines.append(f"candidate: {inline(candidate)}")
    if profile:
        lines.append(f"include: [{profile}]")
    if advisory:
        lines += ["", *_comment("The delivery does not pass these, so they do not gate.")]
        lines.append("advisory:")
    for check_id, reason in advisory.items():
        lines += [*_comment(shortened(reason, 280), "  "), f"  - {check_id}"]
    lines += ["", "checks:" if any(clause.entry for clause in clauses) else "checks: []"]
    for clause in clauses:
        lines += _comment(clause.comment, "  ")
        if clause.entry:
            lines.append(textwrap.indent(as_yaml(clause.entry, _CHOICES), "  "))
        lines.append("")
    return "\n".join(lines).rstrip() + "\n"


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
