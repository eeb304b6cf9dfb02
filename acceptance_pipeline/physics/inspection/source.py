"""Whether a scene is still the robot that a URDF or an MJCF describes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.contract.errors import (
    AcceptanceError,
    ContractError,
    MissingEvidenceError,
)
from acceptance_pipeline.contract.outcome import Assumption, Measure, Outcome
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.intake.admission import derived_layer_of
from acceptance_pipeline.intake.formats.converters import converter_of
from acceptance_pipeline.intake.formats.workspace import Workspace
from acceptance_pipeline.physics.inspection.flaws import (
    Flaw,
    doubt,
    obstacle_flaw,
    outcome_of,
    unread_doubt,
)
from acceptance_pipeline.physics.inspection.joint_differences import joint_differences
from acceptance_pipeline.physics.inspection.link_differences import (
    fixture_differences,
    link_differences,
    states_no_centre,
    static_solids,
)
from acceptance_pipeline.physics.inspection.pairing import UNPAIRED, SourcePairing, paired
from acceptance_pipeline.physics.inspection.parameters import MatchesSource
from acceptance_pipeline.physics.inspection.welds import group_of
from acceptance_pipeline.physics.world.notes import UNTRANSLATED
from acceptance_pipeline.physics.world.world import World, read_world, world_of
from acceptance_pipeline.scene.stage import Scene

_FORMATS = ("URDF", "MJCF", "xacro")
# Obstacles that leave a compared value unknown.
_UNUSABLE = ("mass_invalid", "inertia_invalid", "collider_invalid", "body_invalid", "joint_")


def matches_source(context: CheckContext, parameters: MatchesSource) -> Outcome:
    scene, name = world_of(context), parameters.source
    is_owners = name in context.contract_files
    source = context.shared((MatchesSource, name), lambda: _source(context, name, is_owners))
    pairing = paired(source, scene)
    flaws = list(_unread(scene, source, name))
    if not any(found.is_doubt and found.code == UNTRANSLATED for found in flaws):
        flaws += joint_differences(pairing, parameters)
        flaws += link_differences(pairing, parameters)
        flaws += fixture_differences(pairing, parameters)
    # A part that is missing explains many of the other differences.
    flaws.sort(key=lambda found: found.code != UNPAIRED)
    compared = (
        f"{counted(len(pairing.links), 'link')} and {counted(len(pairing.joints), 'moving joint')}"
    )
    supplied = Assumption(f"{name} was delivered, so it is the producer's word for the source.")
    return outcome_of(
        flaws,
        f"The scene agrees with {name} in {compared}.",
        subjects=len(source.bodies) + len(pairing.joints),
        measure=Measure(sum(not found.is_doubt for found in flaws), 0, "differences"),
        assumptions=() if is_owners else (supplied,),
        unchecked=tuple(_not_compared(pairing, name)),
    )


def _not_compared(pairing: SourcePairing, name: str) -> Iterator[str]:
    if not static_solids(pairing.source) and (scenery := static_solids(pairing.scene)):
        added = listed([collider.path for collider in scenery])
        yield f"{name} has no static collider, so {added} is taken for scenery and not compared."
    paths = [
        found
        for path, found in pairing.links.items()
        if states_no_centre(group_of(pairing.source, [path]), group_of(pairing.scene, [found]))
    ]
    if paths:
        yield (
            f"Neither {name} nor the scene states the centre of mass of {listed(paths)}, so it is "
            "not compared. A URDF's default is the link's origin, and OpenUSD's is computed."
        )


def _source(context: CheckContext, name: str, is_owners: bool) -> World:
    converter = converter_of(name)
    if converter is None or converter.format not in _FORMATS:
        raise ContractError("source_unsupported", f"The source {name} is no .urdf or MJCF .xml.")
    if not (is_owners or name in context.admission.files):
        reason = f"The source {name} is neither beside the contract nor in the delivery."
        raise MissingEvidenceError("file_absent", reason)
    folder = context.contract_folder if is_owners else context.folder
    files = context.contract_files if is_owners else context.admission.files
    with TemporaryDirectory() as target:
        workspace = Workspace(folder, files, name, Path(target), context.limits)
        try:
            resolve_name(converter.convert)(workspace)
            if lost := [loss.text for loss in workspace.losses if Facet.PHYSICS in loss.facets]:
                raise MissingEvidenceError("source_unread", " ".join(lost[:3]))
        except AcceptanceError as error:
            if not is_owners:
                raise
            reason = error.reason.replace("in the delivery", "beside the contract")
            raise ContractError(error.code, f"The source cannot be read. {reason}") from error
        source = read_world(Scene(Path(target), derived_layer_of(name)))
    if not source.bodies:
        raise MissingEvidenceError("no_rigid_body", f"The source {name} has no link.")
    return source


def _unread(scene: World, source: World, name: str) -> Iterator[Flaw]:
    shapeless = {collider.path for collider in scene.colliders if collider.shape is None}
    read = {joint.prim for joint in scene.joints.values()}
    of_source = [found for found in source.obstacles if found.code.startswith(_UNUSABLE)]
    for obstacle in scene.obstacles:
        is_joint = scene.source.prim(obstacle.prim).GetTypeName().endswith("Joint")
        is_unread = obstacle.prim in shapeless or (is_joint and obstacle.prim not in read)
        if obstacle.code.startswith(_UNUSABLE):
            # A faithful conversion of a broken source is broken too.
            yield replace(obstacle_flaw(obstacle), is_doubt=bool(of_source))
        elif is_unread or "PointInstancer" in obstacle.names:
            yield unread_doubt(obstacle)
    for obstacle in of_source:
        finding = f"In {name}, {obstacle_flaw(obstacle).fault.finding}"
        yield doubt(obstacle.code, "/", finding, "Correct the source, so that it can be compared.")
