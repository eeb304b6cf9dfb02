"""`replay.bin`, which `report/templates/replay_data.js` reads.

It is one gzip stream: the length of a JSON header in four bytes, the header, then the arrays. An
array is whole multiples of a step for each column. Each number is stored as its difference from
the one a stride before, with the four bytes of all numbers in four planes, which gzip shrinks well.
"""

import base64
import gzip
import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from acceptance_pipeline.scene.geometry import Array, Box
from acceptance_pipeline.scene.pictures.parts import PaintedPart
from acceptance_pipeline.scene.pictures.takes import Take
from acceptance_pipeline.scene.pictures.textures import Texture

Json = dict[str, Any]
_STEPS_ACROSS = 2**13
_MOST_STEPS = 2**27


class _Packer:
    """Stores equal arrays once, such as the mesh that is both drawn and collided with."""

    def __init__(self) -> None:
        self.content = bytearray()
        self.textures: dict[Texture, int] = {}
        self._offsets: dict[bytes, int] = {}

    def array(self, values: Array, steps: ArrayLike, per_moment: bool = False) -> Json:
        values = _finite(values)
        width = values.shape[-1]
        finest = max(np.abs(values).max(initial=0) / _MOST_STEPS, 1e-30)
        column_steps = np.maximum(np.broadcast_to(steps, width), finest)
        numbers = (values / column_steps).round().astype(np.int32).ravel()
        strides = [values[0].size] * 2 if per_moment else []
        strides += [width] if width <= 3 or not per_moment else []
        for stride in filter(None, strides):
            numbers[stride:] -= numbers[:-stride].copy()
        folded = ((numbers << 1) ^ (numbers >> 31)).astype("<i4")
        planes = folded.view(np.uint8).reshape(-1, 4).T.tobytes()
        if planes not in self._offsets:
            self._offsets[planes] = len(self.content)
            self.content += planes
        return {
            "offset": self._offsets[planes],
            "count": len(numbers),
            "steps": column_steps.tolist(),
            "strides": strides,
        }

    def matrices(self, matrices: Array, step: float, per_moment: bool = False) -> Json:
        """Rows of twelve: three axes, then the origin."""
        rows = matrices[..., :3].reshape(*matrices.shape[:-2], 12)
        scales = np.abs(_finite(rows[..., :9])).max(axis=-1, initial=0)
        smallest = scales[scales > 0].min(initial=np.inf) if scales.any() else 1.0
        turn_step = max(smallest, scales.max(initial=0) / 1000) / (2 * _STEPS_ACROSS)
        return self.array(rows, [turn_step] * 9 + [step] * 3, per_moment)


def replay_file(
    parts: Sequence[PaintedPart], takes: Sequence[Take], step_m: float, header: Mapping[str, Any]
) -> bytes:
    """`step_m` is the least distance that matters. `header` is stored as it is."""
    packer = _Packer()
    splits = [_split(part) for part in parts]
    whole = {
        **header,
        "parts": [_part(packer, *pair) for pair in zip(parts, splits, strict=True)],
        "takes": [_take(packer, take, parts, splits, step_m) for take in takes],
        "textures": [{"src": _data_url(each), "wraps": each.wraps} for each in packer.textures],
    }
    text = json.dumps(whole, separators=(",", ":")).encode()
    return gzip.compress(len(text).to_bytes(4, "little") + text + packer.content, 4, mtime=0)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)


def _split(part: PaintedPart) -> tuple[Any, Any, Array | None]:
    """A point for each value that its corners have. Gives their sources, triangles and values."""
    triangles, corners = part.mesh.triangles, part.paint.corners
    if corners is None:
        return slice(None), triangles, None
    values = corners.reshape(-1, corners.shape[2])
    # Equal values give equal keys, and unequal ones at one point hardly ever do.
    mixed = (values @ (1e4, 1.7e5, 2.9e6)[: values.shape[1]]).astype(np.int64)
    keys = (triangles.ravel() << 32) | (mixed & 0xFFFFFFFF)
    _, firsts, renumbered = np.unique(keys, return_index=True, return_inverse=True)
    return triangles.ravel()[firsts], renumbered.reshape(-1, 3), values[firsts]


def _step(part: PaintedPart) -> float:
    return Box.around(part.mesh.points).longest_side / _STEPS_ACROSS


def _part(packer: _Packer, part: PaintedPart, split: tuple[Any, Any, Array | None]) -> Json:
    source, triangles, values = split
    packed = {
        "path": part.path,
        "collider": part.is_collider,
        "copies": len(part.copies),
        "colour": part.paint.colour.round(3).tolist(),
        "points": packer.array(part.mesh.points[source], _step(part)),
        "triangles": packer.array(triangles, 1),
    }
    if values is not None and (texture := part.paint.texture):
        packed["uvs"] = packer.array(values, 1 / 2048)
        packed["texture"] = packer.textures.setdefault(texture, len(packer.textures))
    elif values is not None:
        packed["colours"] = packer.array(values, 1 / 255)
    return packed


def _take(
    packer: _Packer, take: Take, parts: Sequence[PaintedPart], splits: Sequence[Any], step_m: float
) -> Json:
    bases = np.concatenate(list(take.bases.values()))
    scales = np.abs(_finite(take.carriers[..., :3, :3]))
    return {
        "run": take.run,
        "times": take.times_s.round(9).tolist(),
        "frames": take.frames,
        "parts": list(take.bases),
        # A carried part's base is in its carrier's units, which may be much larger than metres.
        "bases": packer.matrices(bases, step_m / scales.max(initial=1)),
        "carriers": packer.matrices(take.carriers, step_m, per_moment=True),
        "movers": take.movers,
        "tracks": {n: packer.matrices(each, step_m, True) for n, each in take.tracks.items()},
        "points": {
            n: packer.array(each[:, splits[n][0]], 2 * _step(parts[n]), per_moment=True)
            for n, each in take.points.items()
        },
    }


def _data_url(texture: Texture) -> str:
    buffer = io.BytesIO()
    texture.image.save(buffer, "WEBP", quality=70, method=1)
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"
