"""A take: where every part is at each of some moments. Nothing between them is made up."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pictures.moments import RunMotion
from acceptance_pipeline.scene.pictures.parts import PaintedPart, evenly
from acceptance_pipeline.scene.pictures.studio import UNDRAWABLE, Studio
from acceptance_pipeline.scene.transforms import own_key_codes, transform_chain, world_matrices

_FEWEST_MOMENTS, _MOST_MOMENTS = 24, 200
_SMOOTH_MOMENTS = 48
# Over all moments: points of what deforms, and matrices of what moves.
_MOST_POINTS, _MOST_MATRICES = 700_000, 60_000
_MOST_SWERVES, _MOMENTS_PER_SWERVE = 8, 12
_SWERVE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Take:
    """Parts are given by number. A copy is at its `bases` matrix, carried on by its `movers` one.

    `carriers` has the shape (moments, carriers, 4, 4). `tracks` replaces a part's bases at each
    moment, and `points` its points. A part with no bases is not in the take.
    """

    run: str | None
    times_s: Array
    frames: Sequence[float] | None
    bases: Mapping[int, Array]
    carriers: Array
    movers: Mapping[int, int]
    tracks: Mapping[int, Array] = field(default_factory=dict)
    points: Mapping[int, Array] = field(default_factory=dict)


def simulated_take(parts: Mapping[int, PaintedPart], code: float, motion: RunMotion) -> Take:
    bodies = {number: motion.body_of(part) for number, part in parts.items()}
    return Take(
        run=motion.run.name,
        times_s=motion.run.times_s,
        frames=None,
        bases={number: part.matrices_m(code) for number, part in parts.items()},
        carriers=motion.matrices_m,
        movers={number: body for number, body in bodies.items() if body >= 0},
    )


def authored_take(
    studio: Studio,
    parts: Mapping[int, PaintedPart],
    spans: Mapping[int, tuple[float, float]],
    telling_s: Sequence[float],
) -> Take:
    """The scene's own animation. It includes the moments `telling_s`.

    A part with a span of time codes in `spans` is shown only from its start up to its end.
    """
    clock = studio.clock
    changing = {n: part for n, part in parts.items() if part.surface and part.surface.changes}
    tracked = {n: part for n, part in changing.items() if n in spans or _needs_a_track(part)}
    carried = {
        n: prim for n, part in changing.items() if n not in tracked and (prim := _carrier(part))
    }
    carriers = {prim: place for place, prim in enumerate(dict.fromkeys(carried.values()))}
    deforming = {n: part for n, part in changing.items() if part.deforms}

    codes = np.array([clock.start_code])
    if changing and clock.end_code > clock.start_code:
        point_count = sum(len(part.mesh.points) for part in deforming.values())
        matrix_count = len(carriers) + sum(len(part.copies) for part in tracked.values())
        room = min(_MOST_POINTS // (point_count + 1), _MOST_MATRICES // (matrix_count + 1))
        most = int(np.clip(room, _FEWEST_MOMENTS, _MOST_MOMENTS))
        telling = [studio.code_at(time_s) for time_s in telling_s[: most // 2]]
        codes = _moments(studio, list(carriers), most, telling)

    bases = {number: part.matrices_m(clock.start_code) for number, part in parts.items()}
    cache = UsdGeom.XformCache(clock.start_code)
    for number, prim in carried.items():
        surface = parts[number].surface
        assert surface is not None
        bases[number] = np.array([cache.ComputeRelativeTransform(surface.carrier, prim)[0]])
    moves = world_matrices(list(carriers), codes)
    moves[..., :3] *= studio.meters_per_unit

    tracks, points = {}, {}
    for number, part in tracked.items():
        first, end = spans.get(number, (-np.inf, np.inf))
        absent = np.zeros((len(part.copies), 4, 4))
        with suppress(*UNDRAWABLE):
            shown = [part.matrices_m(code) if first <= code < end else absent for code in codes]
            tracks[number] = np.stack(shown)
    for number, part in deforming.items():
        try:
            points[number] = np.stack([part.points(code) for code in codes])
        except UNDRAWABLE:
            studio.note(f"{part.path} cannot be posed at every moment, and is shown still.")
    frames = [clock.frame(code) for code in codes]
    movers = {number: carriers[prim] for number, prim in carried.items()}
    return Take(None, clock.elapsed_s(codes), frames, bases, moves, movers, tracks, points)


def _needs_a_track(part: PaintedPart) -> bool:
    """Instances, and what comes and goes, do not simply ride a prim."""
    assert part.surface is not None
    blinks = any(each.ValueMightBeTimeVarying() for each in part.surface.visibility)
    return blinks or (bool(part.surface.instancing) and part.surface.moves)


def _carrier(part: PaintedPart) -> Usd.Prim | None:
    """The nearest prim whose transform is animated."""
    assert part.surface is not None
    links = [] if part.surface.instancing else transform_chain(part.surface.carrier)
    return next((link.GetPrim() for link in links if link.TransformMightBeTimeVarying()), None)


def _moments(studio: Studio, carriers: list[Usd.Prim], most: int, telling: list[float]) -> Array:
    clock = studio.clock
    frames = max(1, round((clock.end_code - clock.start_code) / clock.codes_per_frame))
    steps = min(frames * -(-_SMOOTH_MOMENTS // frames), _MOST_MATRICES)
    even = np.linspace(clock.start_code, clock.end_code, steps + 1)
    if len(even) > most and frames >= most:
        studio.note(f"The replay shows {most} of the {frames + 1:,} frames.")
    codes = np.concatenate([even[evenly(len(even), most)], telling, _swerves(carriers, even)])
    return np.unique(codes.round(9))


def _swerves(carriers: list[Usd.Prim], even: Array) -> Array:
    """Moments between neighbouring keys where a prim goes far out of its way.

    A wrapped Euler angle spins a part right round between two poses that are nearly the same.
    """
    if not carriers:
        return np.empty(0)
    keys = np.concatenate([own_key_codes(UsdGeom.Xformable(prim)) for prim in carriers])
    codes = np.union1d(even, keys[(keys > even[0]) & (keys < even[-1])])
    codes = codes[evenly(len(codes), max(2, _MOST_MATRICES // len(carriers)))]
    ends = world_matrices(carriers, codes)[..., :3, :3]
    middles = world_matrices(carriers, (codes[:-1] + codes[1:]) / 2)[..., :3, :3]
    sizes = np.maximum(np.linalg.norm(middles, axis=(2, 3)), 1e-300)
    detours = np.linalg.norm(middles - (ends[:-1] + ends[1:]) / 2, axis=(2, 3)) / sizes
    worst = np.nan_to_num(detours).max(axis=1)
    rows = np.argsort(-worst)[:_MOST_SWERVES]
    rows = rows[worst[rows] > _SWERVE_SHARE]
    return np.linspace(codes[rows], codes[rows + 1], _MOMENTS_PER_SWERVE + 1).ravel()
