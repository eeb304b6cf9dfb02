"""The formats that are converted. Nothing here imports a reader until it is needed."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

_HERE = "acceptance_pipeline.intake.formats"


@dataclass(frozen=True)
class Converter:
    """`convert(workspace)` writes the derived scene. It is given as "module:function".

    So is `roots(folder, paths)`, which picks from the delivered files with one of the `suffixes`
    those that could be the root: of this format, and included by no other. Without it, all could.
    Raise `version` when the same file would give another scene. `default_profile` judges a
    delivery that has no contract, in place of the baseline.
    """

    format: str
    version: str
    suffixes: tuple[str, ...]
    convert: str
    roots: str | None = None
    default_profile: str | None = None

    def takes(self, path: str) -> bool:
        return path.lower().endswith(self.suffixes)

    def roots_among(self, folder: Path, paths: Collection[str]) -> list[str]:
        taken = [path for path in paths if self.takes(path)]
        return list(resolve_name(self.roots)(folder, taken)) if taken and self.roots else taken


# The first with a root in the delivery is used, so a format comes before those of its meshes.
CONVERTERS: tuple[Converter, ...] = (
    Converter("URDF", "2", (".urdf",), f"{_HERE}.robots.urdf:convert"),
    Converter(
        "MJCF",
        "2",
        (".xml", ".mjcf"),
        f"{_HERE}.robots.mjcf:convert",
        f"{_HERE}.robots.markup:mjcf_roots",
    ),
    Converter("xacro", "1", (".xacro",), f"{_HERE}.robots.urdf:refuse_xacro"),
    Converter(
        "glTF",
        "1",
        (".gltf", ".glb"),
        f"{_HERE}.gltf.conversion:convert",
        default_profile="asset-health",
    ),
)


def converter_of(path: str) -> Converter | None:
    return next((converter for converter in CONVERTERS if converter.takes(path)), None)


def first_roots(folder: Path, paths: Collection[str]) -> list[str]:
    """The possible roots in the first format of which a delivery holds any."""
    found = (converter.roots_among(folder, paths) for converter in CONVERTERS)
    return next(filter(None, found), [])
