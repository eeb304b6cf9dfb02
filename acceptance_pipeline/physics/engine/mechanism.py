"""The joints as MuJoCo needs them: a tree, and the joints that close loops in it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from acceptance_pipeline.physics.world.groups import Groups, Node
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.world import World


@dataclass(frozen=True)
class TreeLink:
    """A body's place in the tree. With no joint it is free, or kinematic."""

    body: str
    parent: Node
    joint: Joint | None


@dataclass(frozen=True)
class Mechanism:
    """`links` lists parents first. `movable` names the joints that are not held rigid.

    `rigid` groups the bodies that cannot move relative to each other; kinematic bodies count as
    part of the world. `assemblies` groups those that are jointed, other than through the world.
    One joint of each of the `stacks` stands for it in `links` or `loops`. `tethers` are the
    distance joints, which are in neither.
    """

    links: Mapping[str, TreeLink]
    loops: tuple[Joint, ...]
    movable: frozenset[str]
    rigid: Groups
    assemblies: Groups
    stacks: Mapping[str, tuple[Joint, ...]]
    tethers: tuple[Joint, ...]

    def freedoms(self, joint: Joint) -> tuple[Joint, ...]:
        """The joints that a link's or a loop's joint stands for, from `body0` outwards."""
        return () if joint.is_rigid else self.stacks.get(joint.stack or "", (joint,))

    def is_anchored(self, body: Node) -> bool:
        return self.rigid.together(body, None)

    def assembly_of(self, body: str) -> list[str]:
        return [other for other in self.links if self.assemblies.together(body, other)]

    def loop_members(self, closing: Joint) -> set[str]:
        """The joints around the loop that this one closes."""
        unshared = set(self.joints_above(closing.body0)) ^ set(self.joints_above(closing.body1))
        return {*(joint.path for joint in self.freedoms(closing)), *unshared}

    def joints_above(self, body: Node) -> Iterator[str]:
        while body is not None:
            link = self.links[body]
            if link.joint:
                yield from (joint.path for joint in self.freedoms(link.joint))
            body = link.parent


def floating_roots(world: World, joints: Sequence[Joint]) -> list[str]:
    """One body of each jointed group that nothing ties to the world."""
    groups = _with_kinematic_bodies_in_the_world(world)
    for joint in joints:
        groups.merge(joint.body0, joint.body1)
    children = {joint.body1 for joint in joints}

    def rank(path: str) -> tuple[bool, bool, str]:
        return not world.bodies[path].is_articulation_root, path in children, path

    roots: dict[Node, str] = {}
    for path in sorted(world.bodies, key=rank):
        if not groups.together(path, None):
            roots.setdefault(groups.find(path), path)
    return list(roots.values())


def mechanism_of(world: World, every_joint: Sequence[Joint]) -> Mechanism:
    stacks: dict[str, tuple[Joint, ...]] = defaultdict(tuple)
    for joint in every_joint:
        if joint.stack and not joint.is_rigid:
            stacks[joint.stack] += (joint,)
    tethers = tuple(joint for joint in every_joint if joint.kind == "distance")
    joints = [joint for joint in every_joint if joint.kind != "distance"]
    joints = [
        joint for joint in joints if joint.stack not in stacks or joint is stacks[joint.stack][0]
    ]
    rigid, assemblies = _with_kinematic_bodies_in_the_world(world), Groups()
    for joint in (*joints, *tethers):
        if joint.is_rigid:
            rigid.merge(joint.body0, joint.body1)
        if joint.body0 and joint.body1:
            assemblies.merge(joint.body0, joint.body1)
    movable = {
        joint.path
        for joint in every_joint
        if not (joint.is_rigid or rigid.together(joint.body0, joint.body1))
    }

    connected = _with_kinematic_bodies_in_the_world(world)
    branches: dict[Node, list[Joint]] = defaultdict(list)
    loops = []
    for joint in sorted(joints, key=_claim_to_the_tree):
        if not connected.together(joint.body0, joint.body1):
            connected.merge(joint.body0, joint.body1)
            branches[joint.body0].append(joint)
            branches[joint.body1].append(joint)
        elif joint.path in movable:
            loops.append(joint)
    roots = [path for path, body in world.bodies.items() if body.is_kinematic]
    links = _grow([*roots, *floating_roots(world, joints)], branches)
    return Mechanism(
        links, tuple(loops), frozenset(movable), rigid, assemblies, dict(stacks), tethers
    )


def coupled_to(world: World, mechanism: Mechanism, path: str) -> set[str]:
    """The joint, and the joints and actuators that loops, mimics and tendons tie to it."""
    ties = [mechanism.loop_members(closing) for closing in mechanism.loops]
    ties += [{mimic.follower, mimic.leader} for mimic in world.mimics if mimic.ratio]
    ties += [
        {actuator.path, *(joint for joint, gear in actuator.gears.items() if gear)}
        for actuator in world.actuators
    ]
    ties += [
        {joint for joint in tendon.gears if tendon.ties(world.joints[joint])}
        for tendon in world.tendons
    ]
    coupled = {path}
    while wider := set[str]().union(*(tie for tie in ties if tie & coupled)) - coupled:
        coupled |= wider
    return coupled


def _with_kinematic_bodies_in_the_world(world: World) -> Groups:
    groups = Groups()
    for path, body in world.bodies.items():
        if body.is_kinematic:
            groups.merge(path, None)
    return groups


def _claim_to_the_tree(joint: Joint) -> tuple[bool, ...]:
    """Tree joints are exact and loop joints only stiff, so welds and drives come first."""
    return not joint.is_rigid, joint.is_excluded, joint.drive is None, joint.kind == "spherical"


def _grow(roots: Sequence[str], branches: Mapping[Node, list[Joint]]) -> dict[str, TreeLink]:
    links = {root: TreeLink(root, None, None) for root in roots}
    waiting: deque[Node] = deque([None, *roots])
    while waiting:
        parent = waiting.popleft()
        for joint in branches.get(parent, ()):
            child = joint.body1 if joint.body0 == parent else joint.body0
            if child is not None and child not in links:
                links[child] = TreeLink(child, parent, joint)
                waiting.append(child)
    return links
