"""Building blocks of the checks' parameter models."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

_PRIM_PATH = r"(/[^\W\d]\w*)+"


class Parameters(BaseModel):
    """The base of every parameter model, and of the rows nested in one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def owner_files(self) -> tuple[str, ...]:
        """Files to look for beside the contract. Those found are frozen with the evaluation."""
        return ()

    def files_named_in(self, contract_folder: Path) -> tuple[str, ...]:
        """Further files that the `owner_files` refer to, such as the meshes of a URDF."""
        return ()


def _prim_path(text: str) -> str:
    if not re.fullmatch(_PRIM_PATH, text):
        raise ValueError(f"{text!r} is not an absolute prim path, such as /World/Panel")
    return text


def _prim_path_or_root(text: str) -> str:
    return text if text == "/" else _prim_path(text)


def _attribute_path(text: str) -> str:
    if not re.fullmatch(_PRIM_PATH + r"\.[^\W\d]\w*(:\w+)*", text):
        raise ValueError(f"{text!r} is not an absolute attribute path, such as /World/Panel.size")
    return text


def _relative_file(text: str) -> str:
    parts = [part for part in text.replace("\\", "/").split("/") if part not in ("", ".")]
    leaves = text.startswith(("/", "\\")) or ".." in parts or re.match(r"[A-Za-z]+:", text)
    if leaves or not parts or "\0" in text:
        raise ValueError(f"{text!r} must be a relative path that stays inside its folder")
    return "/".join(parts)


def _rising(interval: tuple[float, float]) -> tuple[float, float]:
    if interval[0] >= interval[1]:
        raise ValueError("the start must come before the end")
    return interval


def _not_zero(vector: tuple[float, float, float]) -> tuple[float, float, float]:
    if not any(vector):
        raise ValueError("a direction cannot be zero")
    return vector


def distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"{name!r} is listed twice")
        seen.add(name)
    return names


Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Vec3 = tuple[float, float, float]
FreeVec3 = tuple[float | None, float | None, float | None]
Direction = Annotated[Vec3, AfterValidator(_not_zero)]
Interval = Annotated[tuple[NonNegative, NonNegative], AfterValidator(_rising)]
PrimPath = Annotated[str, AfterValidator(_prim_path)]
PrimOrStage = Annotated[str, AfterValidator(_prim_path_or_root)]
AttributePath = Annotated[str, AfterValidator(_attribute_path)]
PropertyName = Annotated[str, Field(pattern=r"^[^\W\d]\w*(:\w+)*$")]
RelativeFile = Annotated[str, AfterValidator(_relative_file)]
DistinctNames = Annotated[tuple[str, ...], AfterValidator(distinct)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
