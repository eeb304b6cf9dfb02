"""What a program can rely on, a line for each thing. Run it at a release to print that release's.

A line that ends in `!` is something that the caller must give.
"""

import dataclasses
import inspect
import typing

import pydantic
import typer

import acceptance_pipeline
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.profile import profile_names
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.cli import check_3d, main
from acceptance_pipeline.contract.model import Contract
from acceptance_pipeline.contract.tables import TABLES
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.store.settings import Settings

INHERITED = {*dir(pydantic.BaseModel), *dir(str), *dir(Exception)}


def interface():
    return sorted({*python_names(), *commands(), *contracts()})


def python_names():
    exported = [getattr(acceptance_pipeline, name) for name in acceptance_pipeline.__all__]
    for value in (*exported, Scene):
        yield f"python {value.__name__}"
        if inspect.isfunction(value) or dataclasses.is_dataclass(value):
            yield from arguments(f"python {value.__name__}", value)
        if inspect.isclass(value):
            yield from members(value)


def members(kind):
    label = f"python {kind.__name__}"
    if issubclass(kind, pydantic.BaseModel):
        yield from fields(label, kind)
    for name in set(dir(kind)) - INHERITED:
        if not name.startswith("_"):
            yield f"{label}.{name}"
            if inspect.isfunction(method := inspect.getattr_static(kind, name)):
                yield from arguments(f"{label}.{name}", method)


def arguments(label, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self" and not each.name.startswith("_"):
            position = "keyword" if each.kind is each.KEYWORD_ONLY else place
            yield f"{label} ({position}: {each.name})"
            if each.default is each.empty:
                yield f"{label} ({each.name})!"


def fields(label, model, is_input=False):
    for name, field in model.model_fields.items():
        yield f"{label}.{name}"
        if is_input and field.is_required():
            yield f"{label}.{name}!"
        for nested in models_in(field.annotation):
            yield from fields(f"{label}.{name}", nested, is_input)


def models_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, pydantic.BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from models_in(argument)


def commands():
    programs = {**typer.main.get_command(main.app).commands}
    programs["check-3d"] = typer.main.get_command(check_3d.app)
    for name, command in programs.items():
        yield f"command {name}"
        for parameter in command.params:
            for flag in (each for each in parameter.opts if each.startswith("-")):
                yield f"command {name} {flag}"
                if parameter.required:
                    yield f"command {name} {flag}!"


def contracts():
    for label, model in (("file contract", Contract), ("file settings", Settings)):
        yield label
        yield from fields(label, model, is_input=True)
    for pack, check in Catalogue():
        yield from (f"pack {pack.name} {version}" for version in pack.versions)
        yield f"check {pack.name}/{check.name}"
        yield from fields(f"check {pack.name}/{check.name}", check.parameters, is_input=True)
    for name in profile_names():
        ids = (check.id for check in Planner.of_profile(name).plan("").checks if check.required)
        yield f"profile {name} gates on {' '.join(ids)}"
    for table in TABLES.values():
        yield f"table {table.name} has {' '.join(table.columns)}"


if __name__ == "__main__":
    print("\n".join(interface()))
