"""Which colliders pass through each other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from pxr import Sdf, Usd, UsdPhysics

from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.groups import Groups, Node
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage

Filter = tuple[frozenset[str], frozenset[str]]
"""No collider of the one set touches any of the other."""

_SELF_COLLISION = ("physxArticulation:enabledSelfCollisions", "newton:selfCollisionEnabled")
CONTACT_FLAG = "mjc:flag:contact"
_ALL_INVERTED = "physxScene:invertCollisionGroupFilter"


def read_filters(
    source: ParsedStage,
    colliders: Sequence[Collider],
    joints: Mapping[str, Joint],
    notes: WorldNotes,
) -> list[Filter]:
    members = _Members(source, colliders)
    filters = list(_group_filters(source, members.everything, notes))
    for prim in source.prims:
        if prim.HasAPI(UsdPhysics.FilteredPairsAPI):
            targets = UsdPhysics.FilteredPairsAPI(prim).GetFilteredPairsRel().GetTargets()
            own = members.named_by(str(prim.GetPath()))
            filters += [(own, members.named_by(str(target))) for target in targets]
    for path in members.articulations:
        if any(source.prim(path).GetAttribute(name).Get() is False for name in _SELF_COLLISION):
            filters.append((members.of_articulation(path),) * 2)
    for joint in joints.values():
        if not joint.bodies_collide:
            prim = source.prim(joint.prim)
            first = members.at_end(joint.body0, prim.GetRelationship("physics:body0"))
            second = members.at_end(joint.body1, prim.GetRelationship("physics:body1"))
            filters.append((first, second))
    filters += _converted_joint_filters(source, joints, members)
    if has_contacts_off(source):
        filters.append((members.everything, members.everything))
    return [pair for pair in filters if all(pair)]


def has_contacts_off(source: ParsedStage) -> bool:
    return not source.option(CONTACT_FLAG, True)


def _converted_joint_filters(
    source: ParsedStage, joints: Mapping[str, Joint], members: "_Members"
) -> Iterator[Filter]:
    """In the MuJoCo model that a joint came from, it also parts all that is welded to its ends."""
    welded = Groups()
    for joint in joints.values():
        if joint.kind == "fixed" and joint.body0 and joint.body1:
            welded.merge(joint.body0, joint.body1)
    carried: dict[Node, frozenset[str]] = defaultdict(frozenset)
    for body in source.body_paths:
        carried[welded.find(body)] |= members.named_by(body)
    for joint in joints.values():
        if joint.mujoco and not joint.bodies_collide:
            yield carried[welded.find(joint.body0)], carried[welded.find(joint.body1)]


class _Members:
    """The colliders that a path stands for."""

    def __init__(self, source: ParsedStage, colliders: Sequence[Collider]) -> None:
        self.everything = frozenset(collider.path for collider in colliders)
        self.articulations = source.described(UsdPhysics.ArticulationDesc)
        self._source = source
        self._by_body: dict[str | None, set[str]] = defaultdict(set)
        for collider in colliders:
            self._by_body[collider.body].add(collider.path)

    def named_by(self, path: str) -> frozenset[str]:
        if path in self._source.body_paths:
            return frozenset(self._by_body[path])
        if path in self.articulations:
            return self.of_articulation(path)
        return self._beneath(path, self.everything)

    def of_articulation(self, path: str) -> frozenset[str]:
        bodies = map(str, self.articulations[path].articulatedBodies)
        return frozenset(collider for body in bodies for collider in self._by_body[body])

    def at_end(self, body: str | None, relationship: Usd.Relationship) -> frozenset[str]:
        """A joint to the world frees its body of the static collider that it names, not of all."""
        if body is not None:
            return frozenset(self._by_body[body])
        for target in map(str, relationship.GetTargets()):
            if self._source.prim(target).HasAPI(UsdPhysics.RigidBodyAPI):
                return self._beneath(target, frozenset(self._by_body[None]))
            return self.everything & {target}
        return frozenset()

    @staticmethod
    def _beneath(path: str, colliders: frozenset[str]) -> frozenset[str]:
        return frozenset(found for found in colliders if f"{found}/".startswith(f"{path}/"))


def _group_filters(
    source: ParsedStage, colliders: frozenset[str], notes: WorldNotes
) -> Iterator[Filter]:
    """Groups with one `mergeGroup` are one. OpenUSD's own table loses their inversion."""
    merged: dict[str, list[UsdPhysics.CollisionGroup]] = defaultdict(list)
    for prim in source.prims:
        if prim.IsA(UsdPhysics.CollisionGroup):
            group = UsdPhysics.CollisionGroup(prim)
            merged[group.GetMergeGroupNameAttr().Get() or str(prim.GetPath())].append(group)
    members: dict[Sdf.Path, frozenset[str]] = {}
    for groups in merged.values():
        queries = [group.GetCollidersCollectionAPI().ComputeMembershipQuery() for group in groups]
        found = frozenset(
            path
            for path in colliders
            if any(query.IsPathIncluded(Sdf.Path(path)) for query in queries)
        )
        members.update({group.GetPath(): found for group in groups})
    grouped = frozenset[str]().union(*members.values())
    are_all_inverted = bool(merged and source.option(_ALL_INVERTED))
    for groups in merged.values():
        targets = (path for group in groups for path in group.GetFilteredGroupsRel().GetTargets())
        named = frozenset[str]().union(*(members.get(path, ()) for path in targets))
        is_inverted = any(group.GetInvertFilteredGroupsAttr().Get() for group in groups)
        own = members[groups[0].GetPath()]
        if not are_all_inverted:
            yield own, colliders - named if is_inverted else named
            continue
        yield own, grouped - named
        # PhysX's schema says nothing of a collider in no group, or of a group inverted twice.
        if is_inverted or grouped != colliders:
            scene = str(source.physics_scenes[0].GetPath())
            notes.untranslated(scene, f"has {_ALL_INVERTED}", _ALL_INVERTED, "PhysxSceneAPI")
