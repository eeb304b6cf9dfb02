"""Writes the two pages of the manual that come from the code. `make docs` runs it."""

from pathlib import Path

from acceptance_pipeline.catalogue.description import reference_page
from acceptance_pipeline.contract.limits import GIB, MIB, Limits
from acceptance_pipeline.store.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"
SETTINGS_PAGE = """# Settings and limits

`make docs` writes this page from the code.

A home folder reads `settings.yaml`, if it has one. `parallel_runs` and `cluster` take effect when
`acceptance up` starts, and the others at the sensor's next tick.

```yaml
# settings.yaml
settle_s: 30
limits: {{max_prims: 2000000}}
```

## Settings

| Setting | Default | Meaning |
|---|---|---|
{settings}

## Limits

`acceptance check` takes them as `--limit NAME=VALUE`, and `evaluate` as `limits=Limits(...)`. Sizes
are given in bytes. A refusal names the limit that was passed. JSON and YAML may nest 32 levels.

| Limit | Default | Of |
|---|---|---|
{limits}
"""


def shown(name, value):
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
