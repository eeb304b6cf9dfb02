"""The XML of a robot description, with the file and line of each element."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.contract.limits import Limits

MOST_DEPTH = 400
_PADDING = re.compile(rb"(?<=[^\0]{2})\0+\Z")


@dataclass(eq=False)
class Element:
    """Neither format has any text between its tags. Namespace prefixes stay as they are written."""

    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    file: str = ""
    line: int = 0
    children: list["Element"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    @property
    def where(self) -> str:
        named = f' "{self.name}"' if self.name else ""
        return f"{self.tag}{named}, line {self.line}"

    def all(self, *tags: str) -> list["Element"]:
        """The elements that these tags lead to, one level for each."""
        found = [self]
        for tag in tags:
            found = [child for each in found for child in each.children if child.tag == tag]
        return found

    def first(self, *tags: str) -> dict[str, str]:
        """The attributes of the first such element, or none."""
        return next((found.attributes for found in self.all(*tags)), {})

    def walk(self) -> Iterator["Element"]:
        waiting = [self]
        while waiting:
            element = waiting.pop()
            yield element
            waiting += reversed(element.children)

    def drop(self, *tags: str) -> None:
        self.children = [child for child in self.children if child.tag not in tags]

    def malformed(self, problem: str) -> DeliveryError:
        return DeliveryError("model_malformed", f"{self.file}: {self.where}, {problem}")


def read_markup(folder: Path, file: str, limits: Limits) -> Element:
    path = folder / file
    if path.stat().st_size > limits.max_table_bytes:
        reason = f"{file} is larger than max_table_bytes, which is {limits.max_table_bytes:,}."
        raise DeliveryError("limit_exceeded", reason)
    # MuJoCo and ROS both let blank lines come before the declaration, and padding after the end.
    content = _PADDING.sub(b"", path.read_bytes())
    text = content.lstrip()
    blank_lines = content.count(b"\n", 0, len(content) - len(text))
    parser, opened = expat.ParserCreate(), [Element("")]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(opened) > MOST_DEPTH:
            raise DeliveryError("limit_exceeded", f"{file} nests over {MOST_DEPTH} elements.")
        element = Element(tag, attributes, file, parser.CurrentLineNumber + blank_lines)
        opened[-1].children.append(element)
        opened.append(element)

    def refuse_entity(name: str, *_: Any) -> None:
        reason = f"{file} declares the XML entity {name}. Write its value out in place."
        raise DeliveryError("model_malformed", reason)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: opened.pop()
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        where = f"line {error.lineno + blank_lines}: {expat.ErrorString(error.code)}"
        raise DeliveryError("model_malformed", f"{file} is not XML, at {where}.") from error
    except (LookupError, ValueError) as error:
        raise DeliveryError("model_malformed", f"{file}: {error}. Save it as UTF-8.") from error
    return opened[0].children[0]


def lines_of(element: Element) -> Iterator[tuple[str, Element]]:
    """Its XML again, a tag to a line, so that a line number leads back to an element."""
    attributes = "".join(f" {key}={quoteattr(text)}" for key, text in element.attributes.items())
    yield f"<{element.tag}{attributes}>", element
    for child in element.children:
        yield from lines_of(child)
    yield f"</{element.tag}>", element


def mjcf_roots(folder: Path, paths: Collection[str]) -> list[str]:
    """The MJCF files that no other one includes or attaches."""
    models, named = [], set()
    for path in paths:
        with (folder / path).open("rb") as file:
            if b"<mujoco" not in file.read(2**16):
                continue
        is_model = True
        # A damaged one is still a root, so that its conversion can say what is wrong with it.
        with suppress(DeliveryError):
            top = read_markup(folder, path, Limits())
            is_model = top.tag == "mujoco"
            parts = (each for each in top.walk() if each.tag in ("include", "model"))
            named |= {(path, Path(each.attributes.get("file", "")).name) for each in parts}
        if is_model:
            models.append(path)
    parts_of_others = {
        path for path in models for user, name in named if user != path and name == Path(path).name
    }
    return [path for path in models if path not in parts_of_others] or models
