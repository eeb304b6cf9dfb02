"""MuJoCo's own reader, given text and bytes and never a path, with its errors put in our terms."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mujoco

from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.intake.formats.robots.markup import Element, lines_of

_STAND_IN = re.compile(r"delivered-\d+-(?:\.\w+)?")
_LINE = re.compile(r",? ?(?:Element '[^']*', )?line (\d+)")
# Of an element, what MuJoCo would take for the name of a file to open.
_FILE_ATTRIBUTE = "file"


def silence_mujoco() -> None:
    """It would print its warnings, and write MUJOCO_LOG.TXT into the working folder."""
    config = mujoco.MjLogConfig.get()
    config.logto_console = config.logto_file = False
    config.set()


class ModelReader:
    """Each file gets a stand-in name, and its content is handed over in memory."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._contents: dict[str, bytes] = {}
        self._delivered: dict[str, str] = {}
        self._lines: list[Element] = []

    def add_file(self, delivered: str, content: bytes, suffix: str) -> str:
        """Returns the name by which the XML is to call it."""
        stem = f"delivered-{len(self._contents)}-"
        self._contents[stem + suffix] = content
        self._delivered[stem] = delivered
        return stem + suffix

    def add_model(self, top: Element) -> str:
        return self.add_file(top.file, self._text(top).encode(), ".xml")

    def parse(self, top: Element) -> Any:
        silence_mujoco()
        models = {name: held for name, held in self._contents.items() if name.endswith(".xml")}
        meshes = {name: held for name, held in self._contents.items() if name not in models}
        with self._refusals():
            spec = mujoco.MjSpec.from_string(self._text(top), include=models, assets=meshes)
        spec.compiler.usethread = False
        return spec

    def compile(self, spec: Any) -> Any:
        with self._refusals():
            return spec.compile()

    def _text(self, top: Element) -> str:
        """Each document starts at the line where the last one ended, so no number is shared."""
        for element in top.walk():
            for key, name in element.attributes.items():
                if key.startswith(_FILE_ATTRIBUTE) and name not in self._contents:
                    raise element.malformed(f"names the file {name}, which is not read.")
        lines = list(lines_of(top))
        padding = "\n" * len(self._lines)
        self._lines += [element for _, element in lines]
        return padding + "\n".join(text for text, _ in lines)

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (ValueError, mujoco.FatalError) as error:
            raise DeliveryError("model_malformed", self._reworded(str(error))) from error

    def _reworded(self, message: str) -> str:
        place = self._root
        found = _LINE.search(message)
        if found and 0 < int(found[1]) <= len(self._lines):
            element = self._lines[int(found[1]) - 1]
            place = f"{element.file}, at {element.where}"
        message = re.sub(r"(XML )?Error: |, id -?\d+", "", _LINE.sub("", message))
        message = re.sub(r"\s+Element name ('[^']*')", r", in \1", message).replace(", in ''", "")
        message = _STAND_IN.sub(
            lambda name: self._delivered.get(name[0].partition(".")[0], name[0]), message
        )
        return f"MuJoCo cannot read {place}: {' '.join(message.split()).rstrip('.'):.400}."
