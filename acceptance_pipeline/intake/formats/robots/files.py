"""Which delivered files a description names. A path that leaves the delivery is refused here."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from acceptance_pipeline.contract.errors import AcceptanceError, DeliveryError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.intake.admission import Dependency
from acceptance_pipeline.intake.formats.robots.markup import MOST_DEPTH, Element, read_markup
from acceptance_pipeline.intake.formats.workspace import Workspace

_PACKAGE_PATH = re.compile(r"(?:package|model):///?(?P<package>[^/]+)/+(?P<rest>.*)", re.DOTALL)
_ROOTED = re.compile(r"[/\\~]|[A-Za-z][A-Za-z0-9+.-]*:")


class MjcfFiles:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._models_read = 0

    def model(self, path: str) -> Element:
        """One model, with each include replaced by what it holds."""
        workspace = self.workspace
        self._models_read += 1
        if self._models_read > workspace.limits.max_dependency_files:
            reason = f"{workspace.root} attaches more models than max_dependency_files."
            raise DeliveryError("limit_exceeded", reason)
        top = read_markup(workspace.folder, path, workspace.limits)
        if top.tag != "mujoco":
            raise top.malformed("is not <mujoco>, so this is no MJCF.")
        included, waiting = {path}, [(top, 0)]
        while waiting:
            element, depth = waiting.pop()
            if depth > MOST_DEPTH:
                raise DeliveryError("limit_exceeded", f"{path} nests over {MOST_DEPTH} elements.")
            while element.all("include"):
                element.children = [
                    part
                    for child in element.children
                    for part in self._parts(child, path, included)
                ]
            waiting += [(child, depth + 1) for child in element.children]
        return top

    def named_by(self, top: Element) -> Iterator[tuple[Element, Dependency]]:
        """The meshes, textures and other models of one model."""
        compiler: dict[str, str] = {}
        for element in top.all("compiler"):
            if (both := element.attributes.get("assetdir")) is not None:
                compiler.update(meshdir=both, texturedir=both)
            compiler.update(element.attributes)
        for element in top.walk():
            key = "texturedir" if element.tag == "texture" else "meshdir"
            folder = "" if element.tag == "model" else compiler.get(key, "")
            for written in [text for key, text in element.attributes.items() if key[:4] == "file"]:
                found = self._find(_in_folder(written, folder, compiler), element, top.file)
                if element.tag == "model":
                    self.workspace.require(found.authored, found.referrer)
                yield element, found

    def _parts(self, element: Element, model: str, included: set[str]) -> list[Element]:
        if element.tag != "include":
            return [element]
        found = self._find(element.attributes.get("file", ""), element, model)
        self.workspace.require(found.authored, found.referrer)
        if found.path in included:
            raise element.malformed(f"includes {found.path} a second time, which MuJoCo forbids.")
        included.add(found.path)
        return read_markup(self.workspace.folder, found.path, self.workspace.limits).children

    def _find(self, written: str, element: Element, model: str) -> Dependency:
        """MuJoCo looks from the model's folder, and then from that of the included file."""
        written = written.replace("\\", "/")
        for referrer in (model, element.file):
            if _joined(referrer, written) in self.workspace.files:
                return self.workspace.find(written, referrer)
        return self.workspace.find(written, model)


class UrdfFiles:
    """`package://NAME/` is the delivered folder of that name."""

    def __init__(self, workspace: Workspace, top: Element) -> None:
        self._workspace = workspace
        self._compiler = top.first("mujoco", "compiler")
        self._written = [
            mesh.attributes.get("filename", "")
            for role in ("visual", "collision")
            for mesh in top.all("link", role, "geometry", "mesh")
        ]

    def find(self, written: str) -> Dependency:
        workspace = self._workspace
        folder = self._compiler.get("meshdir", self._compiler.get("assetdir", ""))
        path = _in_folder(written.strip(), folder, self._compiler)
        # Only MuJoCo reads that folder, and once took it for the whole of a URDF mesh's path.
        is_delivered = _joined(workspace.root, path) in workspace.files
        if not is_delivered and _joined(workspace.root, written.strip()) in workspace.files:
            path = written.strip()
        named = _PACKAGE_PATH.fullmatch(path)
        if named is None:
            # Bullet's models write "package://" before a bare file name, for one beside them.
            return workspace.find(re.sub(r"^(?:file://|package://(?=[^/]+$))", "", path))
        target = posixpath.normpath(posixpath.join(self._folder_of(named), named["rest"]))
        if target.partition("/")[0] == "..":
            reason = f"{workspace.root} refers to {written}, which is outside the delivery."
            raise DeliveryError("path_outside", f"{reason} Deliver the file in its package.")
        found = workspace.find("../" * workspace.root.count("/") + target)
        workspace.dependencies[found.path] = found.model_copy(update={"authored": written})
        return workspace.dependencies[found.path]

    def _folder_of(self, named: re.Match[str]) -> str:
        package, workspace = named["package"], self._workspace
        above = [str(folder) for folder in PurePosixPath(workspace.root).parents]
        if namesakes := self._folders.get(package):
            return min(namesakes, key=lambda folder: _steps_between(workspace.root, folder))
        # The delivery's own name is not kept, and downloads add "-main". It is one package at most.
        if self._absent_packages == {package}:
            for folder in above:
                if _joined(f"{folder}/", named["rest"]) in workspace.files:
                    where = "the delivery itself" if folder == "." else f"the folder {folder}"
                    workspace.lose(f"No folder is called {package}, so {where} is taken for it.")
                    return folder
        return package

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        folders = {found for path in self._workspace.files for found in PurePosixPath(path).parents}
        for folder in sorted(folders):
            by_name.setdefault(folder.name, []).append(str(folder))
        return by_name

    @cached_property
    def _absent_packages(self) -> set[str]:
        named = filter(None, (_PACKAGE_PATH.fullmatch(text.strip()) for text in self._written))
        return {found["package"] for found in named} - self._folders.keys()


def needed_for_physics(folder: Path, source: str) -> tuple[str, ...]:
    """The files in a folder that a description includes, or that its links collide with or weigh.

    Whatever is wrong with it is left for its conversion to say.
    """
    if not (folder / source).is_file():
        return ()
    workspace = Workspace(folder, _nearest_files(folder), source, folder, Limits())
    with suppress(AcceptanceError, OSError):
        if source.lower().endswith(".urdf"):
            top = read_markup(folder, source, workspace.limits)
            urdf = UrdfFiles(workspace, top)
            for mesh in top.all("link", "collision", "geometry", "mesh"):
                urdf.find(mesh.attributes.get("filename", ""))
        else:
            mjcf, waiting, seen = MjcfFiles(workspace), [source], {source}
            while waiting:
                named = mjcf.named_by(mjcf.model(waiting.pop()))
                attached = {found.path for element, found in named if element.tag == "model"}
                waiting += sorted(attached - seen)
                seen |= attached
    return tuple(path for path, found in workspace.dependencies.items() if found.present)


def _nearest_files(folder: Path) -> set[str]:
    """A contract can lie in a vast folder, so the listing stops at a delivery's limit."""
    files: set[str] = set()
    waiting, room = deque([folder]), Limits().max_files
    while waiting and room > 0:
        for path in waiting.popleft().glob("[!.]*"):
            room -= 1
            if path.is_dir():
                waiting.append(path)
            else:
                files.add(path.relative_to(folder).as_posix())
    return files


def _in_folder(written: str, folder: str, compiler: dict[str, str]) -> str:
    if compiler.get("strippath") == "true":
        written = re.split(r"[/\\]", written)[-1]
    return written if _ROOTED.match(written) else posixpath.join(folder, written)


def _steps_between(file: str, folder: str) -> tuple[int, int]:
    """How far up from a file, and then down, a folder lies."""
    steps = posixpath.relpath(f"/{folder}", f"/{posixpath.dirname(file)}").split("/")
    return steps.count(".."), len(steps)


def _joined(referrer: str, written: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(referrer), written))
