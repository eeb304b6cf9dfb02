"""All that keeps a scene from being run, said at once."""

from collections.abc import Sequence

from pxr import UsdPhysics

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.physics.engine.mechanism import Mechanism
from acceptance_pipeline.physics.world.attributes import targets_of
from acceptance_pipeline.physics.world.groups import Groups, Node
from acceptance_pipeline.physics.world.notes import Obstacle, WorldNotes
from acceptance_pipeline.physics.world.world import World

_MOST_IN_A_REASON = 12


def note_unusable_bodies(world: World, mechanism: Mechanism, notes: WorldNotes) -> None:
    """A link may be massless, so long as it is fixed to one that is not, or leads to one."""
    weighty = (path for path, body in world.bodies.items() if not body.mass.is_massless)
    heavy = {mechanism.rigid.find(path) for path in weighty}
    between: set[Node] = set()
    for link in reversed(list(mechanism.links.values())):
        if mechanism.rigid.find(link.body) in heavy | between and link.parent:
            between.add(mechanism.rigid.find(link.parent))
    for path, body in world.bodies.items():
        is_anchored, group = mechanism.is_anchored(path), mechanism.rigid.find(path)
        if not is_anchored and group not in heavy:
            if group in between and mechanism.links[path].joint:
                notes.assume(f"{path} has no mass, and is given a trace of one.")
            elif body.mass.kg:
                notes.refuse(
                    "mass_invalid", path, "can move, but has no mass. Give it its real one."
                )
            else:
                notes.refuse("mass_invalid", path, "has no mass, and no collider to give it one.")
        if body.is_played or not is_anchored:
            for collider in world.colliders_of.get(path, ()):
                if collider.shape and collider.shape.kind == "plane":
                    notes.refuse("collider_invalid", collider.path, "is a plane that can move.")


def require_clear(obstacles: Sequence[Obstacle], ignore: Sequence[str], notes: WorldNotes) -> None:
    """Raises all the obstacles that the contract does not ignore, and lists those that it does."""
    ignored: dict[str, list[str]] = {}
    alike: dict[tuple[str, str], list[Obstacle]] = {}
    for obstacle in sorted(dict.fromkeys(obstacles), key=lambda obstacle: bool(obstacle.names)):
        if obstacle.is_ignored(ignore):
            ignored.setdefault(obstacle.names[0], []).append(obstacle.prim)
        else:
            kind = obstacle.names[0] if obstacle.names else obstacle.problem
            alike.setdefault((obstacle.code, kind), []).append(obstacle)
    if alike:
        raise _refusal(list(alike.values()))
    for name, prims in ignored.items():
        where = listed(list(dict.fromkeys(prims)), 2)
        notes.assume(f"The contract ignores what is not simulated of {name}, on {where}.")


def _refusal(kinds: list[list[Obstacle]]) -> MissingEvidenceError:
    firsts = [kind[0] for kind in kinds]
    if sum(map(len, kinds)) == 1:
        return firsts[0].error()
    sentences = []
    for first, *others in kinds[:_MOST_IN_A_REASON]:
        sentences.append(f"{first.prim} {first.problem}")
        if others:
            sentences.append(f"The same goes for {counted(len(others), 'more prim')}.")
    if left := len(kinds[_MOST_IN_A_REASON:]):
        sentences.append(f"The faults list {counted(left, 'more kind')}.")
    if names := list(dict.fromkeys(first.names[0] for first in firsts if first.names)):
        sentences.append(
            f"Remove what is not simulated, or list {', '.join(names)} in the contract's "
            "ignore_schemas."
        )
    # One of each kind comes first, since the evidence keeps only so many faults.
    ordered = [*firsts, *(other for kind in kinds for other in kind[1:])]
    faults = (obstacle.fault() for obstacle in ordered)
    return MissingEvidenceError(firsts[0].code, " ".join(sentences), faults)


def severed_bodies(world: World, obstacles: Sequence[Obstacle]) -> dict[str, str]:
    """The bodies on both sides of an ignored joint that alone joined them, with that joint."""
    source, jointed = world.source, Groups()
    ends_of = {}
    for path in {obstacle.prim for obstacle in obstacles} - {j.prim for j in world.joints.values()}:
        prim = source.prim(path)
        named = [targets_of(prim, f"physics:body{end}") for end in "01"] if prim else []
        if any(named) and prim.GetAttribute("physics:jointEnabled").Get() is not False:
            ends_of[path] = [source.owner(source.prim(end[0])) if end else None for end in named]
    assemblies = Groups()
    for joint in world.joints.values() if ends_of else ():
        jointed.merge(joint.body0, joint.body1)
        if joint.body0 and joint.body1:
            assemblies.merge(joint.body0, joint.body1)
    return {
        body: path
        for path, (first, second) in sorted(ends_of.items())
        if not jointed.together(first, second)
        for body in world.bodies
        if assemblies.together(body, first) or assemblies.together(body, second)
    }


def stray_roots(world: World, mechanism: Mechanism, pinned: Sequence[str]) -> list[str]:
    """Of the bodies that `fix_base` pins, those that have come off a larger mechanism."""
    source, strays = world.source, []
    wholes = [
        f"{prim.GetPath()}/" for prim in source.prims if prim.HasAPI(UsdPhysics.ArticulationRootAPI)
    ]
    unjoined = {
        source.owner(source.prim(end))
        for prim in source.prims
        if prim.IsA(UsdPhysics.Joint) and not UsdPhysics.Joint(prim).GetJointEnabledAttr().Get()
        if targets_of(prim, "physics:body0")
        for end in targets_of(prim, "physics:body1")
    }
    for root in pinned:
        own = set(mechanism.assembly_of(root))
        above = tuple(whole for whole in wholes if root.startswith(whole))
        others = [body for body in world.bodies if body not in own]
        shares_a_root = any(f"{body}/".startswith(above) for body in others)
        if others and (
            root in unjoined or (shares_a_root and not world.bodies[root].is_articulation_root)
        ):
            strays.append(root)
    return strays
