"""Whether what stands on the ground stays where it was put down, at every frame."""

from collections.abc import Sequence

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import compared, counted, quantity
from acceptance_pipeline.geometry.bodies import SurfacePlayback
from acceptance_pipeline.geometry.ground import DrawnGround
from acceptance_pipeline.geometry.parameters import PlantedParameters
from acceptance_pipeline.geometry.slides import Slide, SlideTracker
from acceptance_pipeline.geometry.subjects import (
    CURVED_M,
    Frames,
    apart,
    at_least_touching,
    placing,
    title,
    vector,
)
from acceptance_pipeline.scene.authorship import up_axis
from acceptance_pipeline.scene.bones import bones_of
from acceptance_pipeline.scene.converted_keys import SurfaceDoubt
from acceptance_pipeline.scene.geometry import unit
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.transforms import varies

MOST_INSTANCED_POINTS = 10_000_000


def planted(context: CheckContext, parameters: PlantedParameters) -> Outcome:
    walkers, floors = apart(context, parameters.path, parameters.ground)
    _require_lasting_vertices([*walkers, *floors])
    _require_few_instances([*walkers, *floors])
    frames = Frames.of(context, [*walkers, *floors], parameters.interval_s)
    up = up_axis(context.scene)
    contact_m, limit_m = at_least_touching(parameters.contact_m), parameters.max_slide_m
    allowed_m = at_least_touching(limit_m)
    ground = DrawnGround(SurfacePlayback(floors, contact_m / 2), frames.codes[0], up)
    trackers = [SlideTracker(surface, ground, contact_m, up, allowed_m) for surface in walkers]
    lengths_m = []
    for code in frames.codes:
        moved_m = ground.advance(code)
        lengths_m.append(np.fmax.reduce([tracker.step(code, moved_m) for tracker in trackers]))
    slides = sorted(
        (slide for each in trackers for slide in each.slides), key=lambda slide: -slide.length_m
    )
    if not slides:
        reason = (
            f"{title(parameters.path)} never comes within {quantity(contact_m, 'm', 3)} of "
            f"{parameters.ground}{frames.during}, so no contact was judged. Put it on the ground."
        )
        return unknown("no_contact", reason)
    frames.record(context, "slide", np.nan_to_num(lengths_m), "m")
    worst = _fault(context, slides[0], limit_m, frames)
    measure = Measure(slides[0].length_m, limit_m, "m", at_s=worst.at_s, subject=worst.subject)
    fields = {"measure": measure, "subjects": len(walkers), "prims": (slides[0].surface.path,)}
    doubt_m = _doubt(walkers, floors, frames) * context.scene.meters_per_unit()
    if not (long := [slide for slide in slides if slide.length_m - doubt_m > allowed_m]):
        longest, limit = compared(round(measure.observed, 6), limit_m, "m")
        found = f"{title(parameters.path)} slides {longest} at most on {parameters.ground}"
        reason = f"{found}; the limit is {limit}."
        if measure.observed + doubt_m - CURVED_M > allowed_m:
            reason += " Its cubic keys are followed too loosely to decide. Export it sampled."
            return unknown("within_margin", reason, **fields)
        return passed(reason, **fields)
    faults = first_faults(_fault(context, slide, limit_m, frames) for slide in long)
    more = f" That is the longest of {counted(len(long), 'slide')}." if long[1:] else ""
    return failed("slides", worst.finding + more, faults=faults, **fields)


def _doubt(walkers: Sequence[Surface], floors: Sequence[Surface], frames: Frames) -> float:
    """Converted keys may misplace a vertex and the ground, both as they touch and later."""

    def most(surfaces: Sequence[Surface]) -> float:
        doubts = (SurfaceDoubt(each) for each in surfaces if each.changes)
        return max((doubt.most(frames.codes) for doubt in doubts), default=0.0)

    return 2 * (most(walkers) + most(floors))


def _require_lasting_vertices(surfaces: Sequence[Surface]) -> None:
    for surface in surfaces:
        ids = (each.instancer.prim.GetAttribute("ids") for each in surface.instancing)
        if surface.shape.changes_topology or any(map(varies, ids)):
            raise MissingEvidenceError(
                "geometry_deforms",
                f"{surface.path} changes its faces or its instances' ids, so a vertex cannot be "
                "followed from one frame to the next. Supply it with the same ones throughout.",
            )


def _require_few_instances(surfaces: Sequence[Surface]) -> None:
    """Every copy's vertices are held at once, however small the file that describes them."""
    instanced = (each for each in surfaces if each.instancing)
    count = sum(each.copies * len(each.shape.points(0.0, np.inf)) for each in instanced)
    if count > MOST_INSTANCED_POINTS:
        raise MissingEvidenceError(
            "limit_exceeded",
            f"Point instancers draw over {MOST_INSTANCED_POINTS:,} of these vertices. Name a "
            "ground or a walker without them.",
        )


def _fault(context: CheckContext, slide: Slide, limit_m: float, frames: Frames) -> Fault:
    (copy, joint), skin = slide.part, slide.surface.shape.skin
    mesh = subject = slide.surface.copy_name(copy)
    where = ""
    if skin and joint >= 0:
        bone = bones_of(skin.skeleton)[joint]
        subject, where = bone.path, f", at the bone {bone.joint.rpartition('/')[2]},"
    length, limit = compared(slide.length_m, limit_m, "m")
    first, last = (frames.clock.frame(code) for code in (slide.first, slide.last))
    return Fault(
        subject,
        f"{mesh}{where} has slid {length} along {slide.ground}{frames.when(slide.code)}; the limit "
        f"is {limit}.",
        f"Hold {subject} still on {slide.ground} from frame {first} to frame {last}, or lift it "
        "clear.",
        other=slide.ground,
        observed=slide.length_m,
        limit=limit_m,
        unit="m",
        at_s=frames.at_s(slide.code),
        interval_s=(frames.clock.elapsed_s(slide.first), frames.clock.elapsed_s(slide.last)),
        world_m=vector(slide.world_m),
        direction=vector(-unit(slide.offset_m)),
        authored=placing(context.scene, slide.surface),
    )
