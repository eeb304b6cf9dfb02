"""Joints and point instances: each is a scale, a turn and a shift, from arrays of keys."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdSkel

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.motion.proof.chains import ChainLink, carry
from acceptance_pipeline.motion.proof.channels import (
    FLOAT_ROUNDOFF,
    UNIT_ROUNDOFF,
    LinearChannel,
    Reader,
)
from acceptance_pipeline.motion.proof.envelope import Envelope, length
from acceptance_pipeline.motion.proof.ops import (
    PROBE_POINT,
    SCALE_ENTRIES,
    TRANSLATION_ENTRIES,
    Animated,
    Entries,
    Fixed,
    Movement,
    Op,
    probe_codes,
)
from acceptance_pipeline.motion.proof.orient import QuaternionKeys
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.scene.converted_keys import CurveError
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.instancers import Instancer
from acceptance_pipeline.scene.transforms import placed

MOST_ELEMENT_KEYS = 3_000_000
_RESTING = {"scale": np.ones(3), "orient": np.eye(4)[3], "translate": np.zeros(3)}
# UsdSkel makes a joint's rotation matrix, and scales it, in floats.
_FLOAT_MATRIX = Fixed(np.eye(4), roundoff=16 * FLOAT_ROUNDOFF)


class _ArrayKeys:
    """One array attribute. All its elements are read at the same moments, and so only once."""

    def __init__(
        self,
        attribute: Usd.Attribute,
        kind: str,
        window: CodeWindow,
        get: Callable[[float], Any] | None = None,
        keys: Array | None = None,
    ) -> None:
        self._attribute, self._kind, self._window = attribute, kind, window
        self.keys = np.array(attribute.GetTimeSamples()) if keys is None else keys
        self.is_keyed = len(self.keys) > (1 if keys is None else 0)
        self._read_all = _remembered(get or attribute.Get, _RESTING[kind], attribute)
        elements = np.asarray(attribute.GetTypeName().type.pythonClass(1))
        self._roundoff = UNIT_ROUNDOFF.get(elements.dtype.name, FLOAT_ROUNDOFF)
        self._curve_error = CurveError.of(attribute)
        self._entries = SCALE_ENTRIES if kind == "scale" else TRANSLATION_ENTRIES

    def op(self, index: int) -> Op:
        def read(codes: Array) -> Array:
            return _column(self._read_all(codes), index, _RESTING[self._kind])

        if not self.is_keyed:
            return self._fixed(read(np.array([self._window.start]))[0])
        reader = Reader(read, self._roundoff, self._window)
        movement: Movement
        if self._kind == "orient":
            movement = QuaternionKeys(reader, self.keys, is_element=True)
        else:
            movement = Entries(LinearChannel(reader, self.keys), self._entries)
        pieces = movement.pieces
        first = read(np.array([self._window.start])) if movement.changes else pieces.first
        # A joint's scale can only be a half, so its steps are excused as a float's are.
        is_half = self._roundoff > FLOAT_ROUNDOFF and self._kind != "scale"
        trusted = np.ones(len(pieces.first), dtype=bool)
        at_start = self._fixed(first[0])
        return Animated(
            self._attribute,
            self._kind,
            False,
            movement,
            at_start,
            is_half,
            self._curve_error,
            trusted,
        )

    def _fixed(self, value: Array) -> Fixed:
        matrix = np.eye(4)
        if self._kind == "orient":
            matrix[:3, :3] = Gf.Matrix3d(Gf.Quatd(value[3], *value[:3]))
        else:
            matrix.flat[list(self._entries)] = value
        return Fixed(matrix)


class _ElementLinks:
    """`matrices` gives all the elements' own matrices, from OpenUSD, to check our reading by."""

    def __init__(
        self, arrays: Sequence[_ArrayKeys], matrices: Callable[[float], Array], window: CodeWindow
    ) -> None:
        self._arrays = arrays
        keys = np.unique(np.concatenate([[window.start, window.end], *(a.keys for a in arrays)]))
        codes = probe_codes(keys[(keys >= window.start) & (keys <= window.end)])
        # Beside a step, OpenUSD may answer for either side.
        self._codes = codes[np.abs(codes - keys[np.searchsorted(keys, codes)]) > 4 * window.nudge]
        self._probe = _remembered(
            lambda code: placed(matrices(code), PROBE_POINT[0]), np.full(3, np.nan), None
        )

    def link(self, index: int, own_index: int) -> ChainLink:
        """`index` is the element's place in the arrays, and `own_index` among the matrices."""
        with np.errstate(all="ignore"):
            scale, turn, shift = (array.op(index) for array in self._arrays)
        ops = scale, turn, _FLOAT_MATRIX, shift
        codes = self._codes
        expected = carry(ops, Envelope.around(PROBE_POINT, len(codes)), codes, codes)
        actual = _column(self._probe(codes), own_index, np.full(3, np.nan))
        if (length(actual - expected.centre) > expected.radius + 1e-12).any():
            return ChainLink(None, tuple(map(_distrusted, ops)))
        return ChainLink(None, ops)


class JointLinks:
    """The joints of one skeleton, in its own axes."""

    def __init__(self, query: UsdSkel.SkeletonQuery, window: CodeWindow) -> None:
        self._query, self._window = query, window
        self._parents = list(query.GetTopology().GetParentIndices())
        self._link = cache(self._read_link)

    def links(self, joint: int) -> tuple[ChainLink, ...]:
        """From the joint up to the skeleton."""
        links = []
        while joint >= 0:
            links.append(self._link(joint))
            joint = self._parents[joint]
        return tuple(links)

    @cached_property
    def _animated(self) -> tuple[_ElementLinks, dict[str, int]] | None:
        source = self._query.GetAnimQuery()
        if not source:
            return None
        animation = UsdSkel.Animation(source.GetPrim())
        arrays = [
            _ArrayKeys(animation.GetScalesAttr(), "scale", self._window),
            _ArrayKeys(animation.GetRotationsAttr(), "orient", self._window),
            _ArrayKeys(animation.GetTranslationsAttr(), "translate", self._window),
        ]
        # An animation that lacks one of its arrays is ignored, and the skeleton stays at rest.
        keys = [code for array in arrays if array.is_keyed for code in array.keys.tolist()]
        if not any(map(source.ComputeJointLocalTransforms, keys)):
            return None
        places = {name: place for place, name in enumerate(source.GetJointOrder())}
        return _ElementLinks(arrays, self._local_matrices, self._window), places

    def _local_matrices(self, code: float) -> Array:
        return np.array(self._query.ComputeJointLocalTransforms(code) or ()).reshape(-1, 4, 4)

    def _read_link(self, joint: int) -> ChainLink:
        name = self._query.GetJointOrder()[joint]
        if self._animated and name in self._animated[1]:
            elements, places = self._animated
            return elements.link(places[name], joint)
        return ChainLink(None, (Fixed(self._local_matrices(self._window.start)[joint]),))


class InstanceLinks:
    """The instances of one point instancer, in its own axes."""

    def __init__(self, instancer: Instancer, window: CodeWindow) -> None:
        self._instancer, self._window = instancer, window
        self.link = cache(self._read_link)

    @cached_property
    def _elements(self) -> _ElementLinks:
        get, window = self._instancer.prim.GetAttribute, self._window
        turns = get("orientationsf" if get("orientationsf").HasAuthoredValue() else "orientations")
        keys = np.unique(np.concatenate([a.GetTimeSamples() for a in self._instancer.animated]))
        arrays = [
            _ArrayKeys(get("scales"), "scale", window),
            _ArrayKeys(turns, "orient", window),
            # Where there are velocities, an instance leaves each key along a line of its own.
            _ArrayKeys(get("positions"), "translate", window, self._positions, keys),
        ]
        return _ElementLinks(arrays, self._matrices, window)

    def _matrices(self, code: float) -> Array:
        return self._instancer.instances(code)[0]

    def _positions(self, code: float) -> Array:
        return self._matrices(code)[:, 3, :3].copy()

    def _read_link(self, index: int) -> ChainLink:
        if self._instancer.animated:
            return self._elements.link(index, index)
        return ChainLink(None, (Fixed(self._matrices(self._window.start)[index]),))


def _remembered(
    get: Callable[[float], Any], filler: Array, attribute: Usd.Attribute | None
) -> Callable[[Array], Array]:
    """Reads arrays as (moments, elements, width). `filler` stands for an element that is absent."""
    known: dict[bytes, Array] = {}

    def read(codes: Array) -> Array:
        if codes.tobytes() not in known:
            arrays = []
            for code in codes.tolist():
                value = get(code)
                arrays.append(np.reshape(() if value is None else value, (-1, len(filler))))
                if attribute and len(arrays[-1]) * len(codes) > MOST_ELEMENT_KEYS:
                    raise MissingEvidenceError(
                        "limit_exceeded",
                        f"{attribute.GetPath()} has more than {MOST_ELEMENT_KEYS:,} keyed values "
                        "in the interval. Ask for a shorter one.",
                    )
            rows = np.tile(filler, (len(codes), max(map(len, arrays), default=0), 1))
            for row, array in zip(rows, arrays, strict=True):
                row[: len(array)] = array
            known[codes.tobytes()] = rows
        return known[codes.tobytes()]

    return read


def _column(rows: Array, index: int, filler: Array) -> Array:
    return rows[:, index] if index < rows.shape[1] else np.tile(filler, (len(rows), 1))


def _distrusted(op: Op) -> Op:
    return op if isinstance(op, Fixed) else replace(op, trusted=~op.trusted)
