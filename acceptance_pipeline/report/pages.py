"""The Jinja environment of every page: the report, the server's pages and a study's report.

A page extends `base.html`, and may import the macros of `parts.html`. Every value is escaped.
"""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from acceptance_pipeline.contract.quantities import counted, listed, number, quantity
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.faults import faults_to_show, whereabouts
from acceptance_pipeline.report.overview import is_rule

TEMPLATES = Path(__file__).resolve().parent / "templates"


def render(template: str, folder: Path | None = None, /, **values: Any) -> str:
    """One page. `folder` holds another package's templates, which may extend ours."""
    return phrases.legible(environment(folder).get_template(template).render(values))


@cache
def environment(folder: Path | None = None) -> Environment:
    jinja = Environment(
        loader=FileSystemLoader([folder, TEMPLATES] if folder else TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants costs a cold start more than it ever saves.
    )
    jinja.filters.update(
        counted=counted,
        listed=listed,
        number=number,
        quantity=quantity,
        label=phrases.label,
        tone=phrases.tone,
        moment=phrases.moment,
        run_moment=phrases.run_moment,
        script_hash=script_hash,
        short_paths=phrases.short_paths,
        shortened=phrases.shortened,
        verdict_counts=phrases.verdict_counts,
    )
    jinja.tests.update(rule=is_rule)
    jinja.globals.update(inline=inline, faults_to_show=faults_to_show, whereabouts=whereabouts)
    return jinja


@cache
def inline(name: str) -> Markup:
    """One of our own stylesheets or scripts, less its indentation and comment lines."""
    text = (TEMPLATES / name).read_text(encoding="utf-8")
    return Markup(re.sub(r"\n(\s|//.*\n)+", "\n", text))


@cache
def script_hash(name: str) -> str:
    """What a page's content security policy calls this script. No other script may run."""
    digest = hashlib.sha256(inline(name).encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
