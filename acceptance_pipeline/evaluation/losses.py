"""Which checks cannot be judged, because the scene that they read has lost something."""

from collections.abc import Iterable

from acceptance_pipeline.catalogue.registry import BUILT_IN
from acceptance_pipeline.checking.context import Call
from acceptance_pipeline.contract.conversion import Facet, Loss
from acceptance_pipeline.contract.fault import Fault, finding_and_fix
from acceptance_pipeline.contract.outcome import Outcome, unknown

_POSED = (Facet.SHAPE, Facet.MOTION)
# By "pack/check", or else by pack. Any other check, a third party's too, depends on everything.
_DEPENDS_ON: dict[str, tuple[Facet, ...]] = {
    # Library rules and audits judge what is authored, and are no worse for what is not.
    "openusd": (),
    "nvidia.asset-validator": (),
    "scene.audit": (),
    "materials": (Facet.LOOKS,),
    "textures.decode": (Facet.LOOKS,),
    "textures.appearance": (Facet.LOOKS,),
    "usd.layers": (),
    "external.evidence": (),
    "mechanical.relationships": _POSED,
    "brief.measurements/image_pixels": (Facet.LOOKS,),
    "brief.measurements/relative_motion": _POSED,
    "brief.measurements/metadata": (),
    "brief.measurements/children": (Facet.SHAPE,),
    "brief.measurements/bounds": _POSED,
    "brief.measurements/axis_gap": _POSED,
    "geometry.asset/meshes": (Facet.SHAPE,),
    "geometry.asset/budget": (Facet.SHAPE,),
    "geometry.asset/size": (Facet.SHAPE,),
    "geometry.asset/grounded": (Facet.SHAPE,),
    "geometry.asset/connected": (Facet.SHAPE,),
    "motion.keys/wraps": (),
    "physics.simulation/rests": (Facet.PHYSICS, Facet.SHAPE),
    "geometry": _POSED,
    "motion": _POSED,
    "camera": (*_POSED, Facet.FRAMING),
    "physics.model/mass": (),
    "physics.model/drives": (),
    "physics": (Facet.PHYSICS,),
}
# What a check reads only if it is given that parameter.
_READ_WITH = {"max_texture_px": Facet.LOOKS, "max_materials": Facet.LOOKS, "time_s": Facet.MOTION}


def undecidable(call: Call, losses: Iterable[Loss], root: str) -> Outcome | None:
    """The outcome of a check that depends on something lost. It names all of that."""
    facets = _facets_of(call)
    texts = [loss.text for loss in losses if facets.intersection(loss.facets)]
    if not texts:
        return None
    usual_fix = "Send the scene as OpenUSD."
    faults = tuple(Fault(root, *finding_and_fix(text, usual_fix)) for text in texts)
    return unknown("not_read", " ".join(texts[:3]), subjects=0, faults=faults)


def _facets_of(call: Call) -> set[Facet]:
    if not call.check.reads_scene:
        return set()
    keys = (f"{call.pack}/{call.check.name}", call.pack, call.pack.partition(".")[0])
    known = (_DEPENDS_ON[key] for key in keys if key in _DEPENDS_ON and call.pack in BUILT_IN)
    facets = set(next(known, Facet))
    given = (name for name in _READ_WITH if getattr(call.parameters, name, None))
    return facets | {_READ_WITH[name] for name in given}
