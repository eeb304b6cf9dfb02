"""All of a file's animations, played together on one clock."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.intake.formats.gltf.accessors import read_finite
from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.gltf.curves import KeyedCurve
from acceptance_pipeline.intake.formats.gltf.document import GltfKeys, GltfTarget
from acceptance_pipeline.scene.converted_keys import CubicWrap
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import WRAP_FRAMES, is_wrap

TRANSFORM_PATHS = ("translation", "rotation", "scale")
_OUTPUT_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}
_NODE_POINTER = re.compile(r"/nodes/([0-9]{1,9})/(translation|rotation|scale|weights)")
_POINTED_AT = {"/nodes/": Facet.MOTION, "/meshes/": Facet.MOTION, "/cameras/": Facet.FRAMING}
_FRAME_RATES = (24, 25, 30, 48, 50, 60, 120, 24_000 / 1001, 30_000 / 1001, 60_000 / 1001)
_FLOAT32_EPSILON = 2.0**-23


@dataclass(frozen=True)
class NodeChannel:
    """One property of one node. `where` is its channel, or the node's field if it has none."""

    where: str
    curve: KeyedCurve


@dataclass(frozen=True)
class _Keyed:
    animation: int
    node: int
    path: str
    where: str
    keys: GltfKeys
    times_s: Array


class GltfTimeline:
    """glTF has seconds and no frames. Time codes are frames at a rate that the keys lie on.

    `wraps` has those of each node. They name no subject, since a node may become a prim or a bone.
    """

    def __init__(self, file: GltfFile) -> None:
        self._file = file
        keyed = self._keyed_properties()
        times_s = np.unique(np.concatenate([np.empty(0), *(each.times_s for each in keyed)]))
        self.codes_per_s = _frame_rate(times_s)
        self.range_codes: tuple[float, float] | None = None
        self.wraps: dict[int, list[CubicWrap]] = defaultdict(list)
        self._channels: dict[tuple[int, str], NodeChannel] = {}
        clips: dict[tuple[int, bool], set[int]] = defaultdict(set)
        for each in keyed:
            curve = self._curve(each)
            first, last = self.range_codes or (np.inf, -np.inf)
            self.range_codes = min(first, curve.codes[0]), max(last, curve.codes[-1])
            # Exporters key every joint in every clip, also those that the clip leaves at rest.
            if not self._is_at_rest(curve, each):
                self._note_wraps(curve, each)
                self._channels[each.node, each.path] = NodeChannel(each.where, curve)
                clips[each.node, each.path == "weights"].add(each.animation)
        for (node, _), animations in clips.items():
            if len(animations) > 1:
                self._give_up(node, sorted(animations))
                break

    def channel(self, node: int, path: str) -> NodeChannel:
        found = self._channels.get((node, path))
        return found or NodeChannel(f"nodes[{node}].{path}", self._rest(node, path))

    def moves(self, node: int) -> bool:
        return any(self.channel(node, path).curve.changes for path in TRANSFORM_PATHS)

    def is_keyed(self, node: int) -> bool:
        return any((node, path) in self._channels for path in TRANSFORM_PATHS)

    def _rest(self, index: int, path: str) -> KeyedCurve:
        file, node = self._file, self._file.document.nodes[index]
        if path != "weights":
            if path == "rotation" and not any(node.rotation):
                raise file.malformed(f"nodes[{index}].rotation", "is not a unit quaternion")
            return KeyedCurve.still(getattr(node, path), path == "rotation")
        if node.mesh is None:
            return KeyedCurve.still([])
        mesh = file.item(file.document.meshes, node.mesh, f"nodes[{index}].mesh")
        count = len(mesh.primitives[0].targets) if mesh.primitives else 0
        weights = node.weights or mesh.weights or [0.0] * count
        if count and len(weights) != count:
            where = f"nodes[{index}]" if node.weights else f"meshes[{node.mesh}]"
            raise file.malformed(f"{where}.weights", f"must have {count:,}, one for each target")
        return KeyedCurve.still(weights[:count])

    def _keyed_properties(self) -> list[_Keyed]:
        file = self._file
        found: dict[tuple[int, int, str], _Keyed] = {}
        for clip, animation in enumerate(file.document.animations):
            for index, channel in enumerate(animation.channels):
                where = f"animations[{clip}].channels[{index}]"
                if (target := self._target(channel.target, where)) is None:
                    continue
                file.item(file.document.nodes, target[0], f"{where}.target.node")
                if (clip, *target) in found:
                    raise file.malformed(f"{where}.target", "repeats that of another channel")
                keys = file.item(animation.samplers, channel.sampler, f"{where}.sampler")
                here = f"animations[{clip}].samplers[{channel.sampler}]"
                times_s = read_finite(file, keys.input, f"{here}.input", "SCALAR")[:, 0]
                if (np.diff(times_s) <= 0).any():
                    raise file.malformed(f"{here}.input", "has times that do not rise")
                found[clip, *target] = _Keyed(clip, *target, here, keys, times_s)
        return list(found.values())

    def _target(self, target: GltfTarget, where: str) -> tuple[int, str] | None:
        if target.path != "pointer":
            return None if target.node is None else (target.node, target.path)
        pointer = str(target.extensions.get("KHR_animation_pointer", {}).get("pointer"))
        if match := _NODE_POINTER.fullmatch(pointer):
            return int(match[1]), match[2]
        facets = [facet for start, facet in _POINTED_AT.items() if pointer.startswith(start)]
        text = f"{self._file.name} animates {pointer:.100} in {where}, which is not played."
        self._file.workspace.lose(f"{text} Send it as OpenUSD to have that judged.", *facets)
        return None

    def _curve(self, keyed: _Keyed) -> KeyedCurve:
        file, keys, where = self._file, keyed.keys, f"{keyed.where}.output"
        width = self._rest(keyed.node, keyed.path).values.shape[1]
        if not width:
            raise file.malformed(where, f"keys the weights of nodes[{keyed.node}], which has none")
        rows = read_finite(file, keys.output, where, _OUTPUT_TYPES[keyed.path])
        is_cubic, is_rotation = keys.interpolation == "CUBICSPLINE", keyed.path == "rotation"
        shape = len(keyed.times_s), 3 if is_cubic else 1, width
        if rows.size != np.prod(shape):
            problem = f"has {rows.size:,} numbers, and its keys need {np.prod(shape):,}"
            raise file.malformed(where, problem)
        rows = rows.reshape(shape)
        values = rows[:, int(is_cubic)]
        if is_rotation and not values.any(axis=1).all():
            raise file.malformed(where, "holds a rotation that is not a unit quaternion")
        curve = KeyedCurve(self._codes(keyed.times_s), values, is_rotation)
        if is_cubic:
            return replace(
                curve, tangents=(rows[:, 0] / self.codes_per_s, rows[:, 2] / self.codes_per_s)
            )
        return replace(curve, is_step=keys.interpolation == "STEP")

    def _codes(self, times_s: Array) -> Array:
        """A key that is on a frame, but for the rounding of its time to single precision, is so."""
        codes = times_s * self.codes_per_s
        frames = np.round(codes)
        snapped = np.where(abs(codes - frames) <= _FLOAT32_EPSILON * abs(codes), frames, codes)
        return snapped if (np.diff(snapped) > 0).all() else codes

    def _is_at_rest(self, curve: KeyedCurve, keyed: _Keyed) -> bool:
        rest = self._rest(keyed.node, keyed.path).values[0]
        signs = (1, -1) if curve.is_rotation else (1,)
        is_near = (np.allclose(curve.values[0], sign * rest, 1e-6, 1e-6) for sign in signs)
        return not curve.changes and any(is_near)

    def _note_wraps(self, curve: KeyedCurve, keyed: _Keyed) -> None:
        """A cubic from q to nearly -q goes the long way round, where a straight key would not."""
        if not (curve.is_rotation and curve.tangents):
            return
        pieces = np.flatnonzero(np.diff(curve.codes) <= WRAP_FRAMES)
        turned_deg, apart_deg = curve.turns_deg(pieces)
        for row in np.flatnonzero(is_wrap(turned_deg, apart_deg)):
            first, last = curve.codes[pieces[row] : pieces[row] + 2].tolist()
            angles_deg = float(turned_deg[row]), float(apart_deg[row])
            self.wraps[keyed.node].append(CubicWrap("", keyed.where, first, last, *angles_deg))

    def _give_up(self, node: int, animations: list[int]) -> None:
        """Clips that are alternatives cannot play together, so the scene stays at rest."""
        document = self._file.document
        names = [f"{document.animations[n].name or f'animations[{n}]':.60}" for n in animations]
        subject = document.nodes[node].name or f"nodes[{node}]"
        self._file.workspace.lose(
            f"In {self._file.name}, the animations {listed(names)} each move {subject:.60}, so "
            "they cannot play together. Send one animation in each file.",
            Facet.MOTION,
        )
        self._channels.clear()


def _frame_rate(times_s: Array) -> float:
    for rate in _FRAME_RATES:
        frames = times_s * rate
        if (abs(frames - np.round(frames)) < 0.005).all():
            return rate
    return _FRAME_RATES[0]
