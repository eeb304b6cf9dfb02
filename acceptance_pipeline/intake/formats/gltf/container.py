"""A `.gltf` or `.glb` file: its document, and the bytes that it holds or names."""

import base64
import codecs
import struct
from collections.abc import Sequence
from typing import TypeVar
from urllib.parse import unquote

from pydantic import ValidationError

from acceptance_pipeline.contract.errors import DeliveryError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Authored, Fault
from acceptance_pipeline.contract.limits import MIB
from acceptance_pipeline.intake.formats.gltf.document import GltfDocument, GltfObject
from acceptance_pipeline.intake.formats.workspace import Workspace

Item = TypeVar("Item")
Extension = TypeVar("Extension", bound=GltfObject)

_HEADER = struct.Struct("<4sII")
_CHUNK_HEADER = struct.Struct("<I4s")
_ALWAYS_ALLOWED_BYTES = 128 * MIB


class GltfFile:
    """`where` is a field's place in the document, such as `meshes[0].primitives[1].indices`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.name = workspace.root
        content = memoryview((workspace.folder / self.name).read_bytes())
        is_binary = bytes(content[:4]) == b"glTF"
        text, self._binary = self._chunks(content) if is_binary else (content, None)
        try:
            self.document = GltfDocument.model_validate_json(
                bytes(text).removeprefix(codecs.BOM_UTF8).rstrip(b"\0")
            )
        except ValidationError as error:
            raise self._invalid(error, "") from error
        self._buffers: dict[int, memoryview] = {}
        self._delivered_bytes = len(content)
        self._spent_bytes = 0

    def malformed(self, where: str, problem: str) -> DeliveryError:
        reason = f"{self.name} is not valid glTF: {where} {problem}."
        fix = f"Correct {where}, or export {self.name} again."
        fault = Fault(self.name, reason, fix, authored=Authored(self.name, where))
        return DeliveryError("gltf_malformed", reason, [fault])

    def item(self, items: Sequence[Item], index: int, where: str) -> Item:
        if index >= len(items):
            raise self.malformed(where, f"is {index}, but that list has {len(items):,} entries")
        return items[index]

    def parsed(self, kind: type[Extension], data: object, where: str) -> Extension:
        try:
            return kind.model_validate(data)
        except ValidationError as error:
            raise self._invalid(error, where) from error

    def extension(
        self, owner: GltfObject, name: str, kind: type[Extension], where: str
    ) -> Extension | None:
        data = owner.extensions.get(name)
        return None if data is None else self.parsed(kind, data, f"{where}.extensions.{name}")

    def spend(self, size: int, where: str) -> None:
        """Call before making an array, so that a small file cannot claim a huge one."""
        self._spent_bytes += size
        limits = self.workspace.limits
        in_proportion = limits.max_expansion_ratio * self._delivered_bytes
        if self._spent_bytes > max(_ALWAYS_ALLOWED_BYTES, in_proportion):
            limit = "max_expansion_ratio"
        elif self._spent_bytes > limits.max_converted_bytes:
            limit = "max_converted_bytes"
        else:
            return
        raise DeliveryError(
            "limit_exceeded",
            f"With {where}, {self.name} expands to {self._spent_bytes:,} bytes: "
            f"the limit {limit} is {getattr(limits, limit):,}.",
        )

    def find_buffers(self) -> None:
        """Admit each buffer's file, and name all that are absent at once."""
        absences = []
        for index, buffer in enumerate(self.document.buffers):
            if buffer.uri is None or is_data(buffer.uri):
                continue
            file = self.workspace.find(self.path_of(buffer.uri, f"buffers[{index}].uri"))
            if file.is_lacking:
                absences.append(Fault(file.path, file.describe_absence(), file.fix()))
            else:
                self._delivered_bytes += (self.workspace.folder / file.path).stat().st_size
        if absences:
            reason = " ".join(fault.finding for fault in absences[:3])
            raise MissingEvidenceError("file_absent", reason, absences)

    def view(self, index: int, where: str) -> memoryview:
        view = self.item(self.document.buffer_views, index, where)
        here = f"bufferViews[{index}]"
        buffer = self._buffer(view.buffer, f"{here}.buffer")
        end = view.byte_offset + view.byte_length
        if end > len(buffer):
            problem = f"reaches byte {end:,} of a buffer of {len(buffer):,}"
            raise self.malformed(f"{here}.byteLength", problem)
        return buffer[view.byte_offset : end]

    def path_of(self, uri: str, where: str) -> str:
        path = unquote(uri)
        if not path or any(ord(letter) < 0x20 or 0x7F <= ord(letter) < 0xA0 for letter in path):
            raise self.malformed(where, "is not the name of a file")
        return path

    def data_of(self, uri: str, where: str) -> bytes:
        header, _, payload = uri.partition(",")
        try:
            if header.endswith(";base64"):
                return base64.b64decode(payload + "==")
        except ValueError as error:
            raise self.malformed(where, "is not valid base64") from error
        raise self.malformed(where, "is a data URI that is not base64")

    def _buffer(self, index: int, where: str) -> memoryview:
        if index not in self._buffers:
            buffer, here = self.item(self.document.buffers, index, where), f"buffers[{index}]"
            content: bytes | memoryview
            if buffer.uri is None:
                if index or self._binary is None:
                    raise self.malformed(f"{here}.uri", "is missing, and no GLB chunk holds it")
                content = self._binary
            elif is_data(buffer.uri):
                content = self.data_of(buffer.uri, f"{here}.uri")
            else:
                path = self.workspace.require(self.path_of(buffer.uri, f"{here}.uri"))
                self.spend(path.stat().st_size, here)
                content = path.read_bytes()
            if len(content) < buffer.byte_length:
                problem = f"is {buffer.byte_length:,}, but only {len(content):,} bytes are there"
                raise self.malformed(f"{here}.byteLength", problem)
            self._buffers[index] = memoryview(content)[: buffer.byte_length]
        return self._buffers[index]

    def _chunks(self, content: memoryview) -> tuple[memoryview, memoryview | None]:
        """A GLB's JSON, and its binary chunk if it has one."""
        if len(content) < _HEADER.size:
            raise self.malformed("the GLB header", "is cut short")
        _, version, length = _HEADER.unpack_from(content)
        if version != 2:
            raise self.malformed("the GLB header's version", f"is {version}, not 2")
        if length > len(content):
            problem = f"is {length:,}, but the file has {len(content):,} bytes. It is cut short"
            raise self.malformed("the GLB header's length", problem)
        chunks: dict[bytes, memoryview] = {}
        start = _HEADER.size
        # Any further chunk is an extension's.
        for number in range(2):
            if start + _CHUNK_HEADER.size <= length:
                size, kind = _CHUNK_HEADER.unpack_from(content, start)
                start += _CHUNK_HEADER.size + size
                if start > length:
                    raise self.malformed(f"the length of chunk {number}", "runs past the end")
                chunks.setdefault(kind, content[start - size : start])
        if b"JSON" not in chunks:
            raise self.malformed("the JSON chunk", "is missing")
        return chunks[b"JSON"], chunks.get(b"BIN\0")

    def _invalid(self, error: ValidationError, where: str) -> DeliveryError:
        first = error.errors(include_url=False, include_input=False)[0]
        for step in first["loc"]:
            where += f"[{step}]" if isinstance(step, int) else f".{step:.60}"
        problem = "is missing" if first["type"] == "missing" else f"is wrong: {first['msg']:.200}"
        return self.malformed(where.lstrip(".") or "the JSON", problem)


def is_data(uri: str) -> bool:
    return uri[:5].lower() == "data:"
