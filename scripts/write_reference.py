"""Writes the two pages of the manual that come from the code. `make docs` runs it."""

from pathlib import Path

from acceptance_pipeline.catalogue.description import reference_page
from acceptance_pipeline.contract.limits import GIB, MIB, Limits
from acceptance_pipeline.store.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"
SETTINGS_PAGE = """# Settings and limits

Settings say how the [pipeline](operations.md) runs, and limits say how much one delivery may ask of
the machine. All have defaults, so you need none to begin with. To change one, write `settings.yaml`
in the home folder:

```yaml
# settings.yaml
settle_s: 30                      # the vendor's uploads are slow, and pause
require_contract: true            # never judge by the default rules alone
limits: {{max_prims: 2000000}}
```

A change takes effect within seconds, except that `parallel_runs` and `cluster` need a restart of
`acceptance up`. While the file is broken, nothing is judged, and the front page names the mistake.
`make docs` writes this page from the code.

## Settings

A *tick* is one look at the inbox, about every five seconds. A *run* is a process that judges one
delivery or a batch of them.

| Setting | Default | Meaning |
|---|---|---|
{settings}

## Limits

What goes past a limit is never accepted, and the reason names the limit. After you raise one,
`acceptance run --again` judges such deliveries again.

Outside a home folder, `acceptance check` takes a limit as `--limit NAME=VALUE`, and `evaluate` as
`limits=Limits(...)`. Write sizes in bytes. One limit is fixed: JSON and YAML may nest 32 levels.

| Limit | Default | Of |
|---|---|---|
{limits}
"""


def shown(name, value):
    if isinstance(value, bool):
        return str(value).lower()
    if name.endswith("_bytes"):
        return f"{value // GIB} GiB" if value >= GIB else f"{value // MIB} MiB"
    return f"{value:,}" if isinstance(value, int | float) else "none"


def rows(model):
    return "\n".join(
        f"| `{name}` | {shown(name, field.default)} | {field.description} |"
        for name, field in model.model_fields.items()
        if name != "limits"
    )


def pages():
    settings = SETTINGS_PAGE.format(settings=rows(Settings), limits=rows(Limits))
    return {DOCS / "checks.md": reference_page(), DOCS / "settings.md": settings}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
