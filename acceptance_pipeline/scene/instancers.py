"""Point instancers: where each instance is, and which prototype it draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.polygons import integers
from acceptance_pipeline.scene.transforms import varies

_CHANNELS = ("positions", "orientations", "orientationsf", "scales", "protoIndices", "ids")
_RATES = ("velocities", "accelerations", "angularVelocities")


class Instancer:
    """Keeps its instances at the last time asked for, since all its surfaces want them."""

    def __init__(self, prim: Usd.Prim) -> None:
        self.prim, self._schema = prim, UsdGeom.PointInstancer(prim)
        self._last: tuple[float, tuple[Array, Indices]] | None = None

    @cached_property
    def animated(self) -> list[Usd.Attribute]:
        """The attributes that move, show or hide instances. A keyed velocity moves them too."""
        names = *_CHANNELS, "invisibleIds", *_RATES
        attributes = map(self.prim.GetAttribute, names)
        return [
            attribute
            for attribute in attributes
            if attribute.GetNumTimeSamples()
            and (attribute.GetName() in _RATES or varies(attribute))
        ]

    def prototypes(self) -> list[tuple[int, Usd.Prim, Indices]]:
        """Each prototype in use: its number, its prim, and the instances that ever draw it."""
        attribute = self._schema.GetProtoIndicesAttr()
        targets = self._schema.GetPrototypesRel().GetForwardedTargets()
        users: dict[int, Indices] = {}
        for code in attribute.GetTimeSamples() or [0.0]:
            chosen = integers(attribute, code)
            for number in np.unique(chosen).tolist():
                now = np.flatnonzero(chosen == number)
                users[number] = np.union1d(users.get(number, now), now)
        stage = self.prim.GetStage()
        if not all(0 <= n < len(targets) and stage.GetPrimAtPath(targets[n]) for n in users):
            raise self.refusal("names a prototype that is not in the scene")
        return [(n, stage.GetPrimAtPath(targets[n]), users[n]) for n in sorted(users)]

    def instances(self, code: float) -> tuple[Array, Indices]:
        """Each one's matrix in the instancer's axes, and its prototype, or -1 if it is masked."""
        if self._last is None or (self._last[0] != code and self.animated):
            self._last = code, self._read(code)
        return self._last[1]

    def ids(self, code: float) -> Indices:
        """Empty unless authored. With them, an index may pass from one particle to another."""
        return integers(self._schema.GetIdsAttr(), code)

    def refusal(self, cause: str) -> MissingEvidenceError:
        return MissingEvidenceError(
            "instancer_invalid",
            f"The point instancer {self.prim.GetPath()} {cause}, so what it draws is not known. "
            "Export it again.",
        )

    def _read(self, code: float) -> tuple[Array, Indices]:
        schema = self._schema
        chosen = integers(schema.GetProtoIndicesAttr(), code)
        if not len(chosen):
            return np.empty((0, 4, 4)), chosen
        matrices = schema.ComputeInstanceTransformsAtTime(
            code, code, schema.ExcludeProtoXform, schema.IgnoreMask
        )
        mask = np.array(schema.ComputeMaskAtTime(code) or [True] * len(chosen))
        if not len(matrices) == len(mask) == len(chosen):
            raise self.refusal("has arrays of different lengths")
        return np.array(matrices), np.where(mask, chosen, -1)


@dataclass(frozen=True, eq=False)
class Instancing:
    """The instances, by their `indices`, that draw the instancer's prototype `number`."""

    instancer: Instancer
    number: int
    prototype: Usd.Prim
    indices: Indices

    def exists(self, code: float) -> NDArray[np.bool_]:
        chosen = np.append(self.instancer.instances(code)[1], -1)
        exists: NDArray[np.bool_] = chosen.take(self.indices, mode="clip") == self.number
        return exists

    def matrices(self, code: float) -> Array:
        """An instance that does not exist at that time has the identity."""
        exists = self.exists(code)
        matrices = np.tile(np.eye(4), (len(self.indices), 1, 1))
        matrices[exists] = self.instancer.instances(code)[0][self.indices[exists]]
        return matrices
