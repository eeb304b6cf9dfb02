"""Pairs a scene's links and joints with its source's, and poses the scene as the source stands."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from acceptance_pipeline.intake.formats.robots.description import UNNAMED_BODY
from acceptance_pipeline.intake.formats.workspace import ORIGIN_KEY
from acceptance_pipeline.physics.inspection.flaws import Flaw, flaw
from acceptance_pipeline.physics.inspection.welds import welded_groups
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose, rotation_of

UNPAIRED = "name_unpaired"
# What single precision leaves of a value.
ROUNDING = 2e-6


def difference(subject: str, finding: str, fix: str, **fields: Any) -> Flaw:
    return flaw("source_differs", subject, finding, fix, **fields)


def unpaired(subject: str, finding: str, fix: str) -> Flaw:
    return flaw(UNPAIRED, subject, finding, fix)


@dataclass(frozen=True)
class JointPair:
    """`sense` is -1 where the scene lists the two bodies the other way round."""

    source: Joint
    scene: Joint
    sense: int

    def scene_motion(self, change: float) -> Pose:
        return screw(self.scene, self.sense * change)


@dataclass(frozen=True, eq=False)
class SourcePairing:
    """`links` and `joints` go by the source's paths, and `links` gives the scene's.

    `before` holds, for each of the source's links and joints, the motion that takes its
    counterpart from where it is delivered to where the source would have it.
    """

    source: World
    scene: World
    links: Mapping[str, str]
    joints: Mapping[str, JointPair]
    before: Mapping[Node, Pose]


def screw(joint: Joint, change: float) -> Pose:
    """What moving a joint does to its second body, in the world."""
    if joint.kind == "prismatic":
        return Pose(change * joint.axis)
    if joint.kind != "revolute":
        return Pose()
    rotation = rotation_of(np.append(np.cos(change / 2), np.sin(change / 2) * joint.axis))
    anchor_m = joint.frames[0].position_m
    return Pose(anchor_m - rotation @ anchor_m, rotation)


def own_name(world: World, path: str) -> str:
    """As the producer wrote it. Empty for an element that an MJCF left unnamed."""
    origin = world.source.prim(path).GetCustomDataByKey(ORIGIN_KEY)
    name = str(origin.get("name", "")) if isinstance(origin, dict) else ""
    return "" if name.startswith(UNNAMED_BODY) else name


def paired(source: World, scene: World) -> SourcePairing:
    links = _by_name(source, source.bodies, scene, scene.bodies)
    tree = tree_joints(source)
    moving = [joint for joint in tree if joint.kind != "fixed"]
    free = [joint for joint in scene.joints.values() if joint.kind != "fixed"]
    names = _by_name(source, [each.path for each in moving], scene, [each.path for each in free])
    _pair_unnamed_links(source, scene, links)
    welds = {path: group.path for group in welded_groups(scene) for path in group.paths}
    for joint in (each for each in moving if not own_name(source, each.path)):
        child = links.get(joint.body1 or "")
        left = (each for each in free if each.path not in names.values() and not each.is_excluded)
        if found := next((each for each in left if child and each.body1 == child), None):
            names[joint.path] = found.path
    joints = {}
    for path, counterpart in names.items():
        own, other = source.joints[path], scene.joints[counterpart]
        child = welds.get(links.get(own.body1 or "", ""))
        is_reversed = child is not None and welds.get(other.body0 or "") == child
        joints[path] = JointPair(own, other, -1 if is_reversed else 1)
    return SourcePairing(source, scene, links, joints, _motions(source, scene, links, joints))


def tree_joints(source: World) -> list[Joint]:
    """The reader writes parents first, and the joints that close loops apart."""
    return [joint for joint in source.joints.values() if not joint.is_excluded]


def _plain(name: str) -> str:
    """Importers put an underscore, or a letter, for what OpenUSD does not allow in a name."""
    return re.sub(r"^(?:a?_)?(?=\d)", "", re.sub(r"\W", "_", name))


def _by_name(
    source: World, wanted: Iterable[str], scene: World, offered: Iterable[str]
) -> dict[str, str]:
    """A name that two of the scene's prims share pairs with neither."""
    exact, plain = defaultdict(list), defaultdict(list)
    for path in offered:
        prim = scene.source.prim(path.partition(":")[0])
        name = own_name(scene, str(prim.GetPath())) or prim.GetDisplayName() or prim.GetName()
        exact[name].append(path)
        for each in {_plain(name), _plain(prim.GetName())}:
            plain[each].append(path)
    pairs: dict[str, str] = {}
    for path in wanted:
        name = own_name(source, path)
        found = (exact.get(name) or plain.get(_plain(name), [])) if name else []
        if len(found) == 1 and found[0] not in pairs.values():
            pairs[path] = found[0]
    return pairs


def _alignment(source: World, scene: World, links: Mapping[str, str]) -> tuple[str, Pose] | None:
    """The first link that pairs, and the motion that lays the scene's on the source's."""
    paths = (str(prim.GetPath()) for prim in source.source.prims)
    first = next((path for path in paths if path in links), None)
    if first is None:
        return None
    return first, source.bodies[first].pose @ scene.bodies[links[first]].pose.inverse()


def _pair_unnamed_links(source: World, scene: World, links: dict[str, str]) -> None:
    """By place, and then by mass."""
    _, motion = _alignment(source, scene, links) or ("", Pose())
    for path, body in source.bodies.items():
        left = [other for other in scene.bodies.values() if other.path not in links.values()]
        if left and not own_name(source, path):
            places_m: Array = np.array([motion.apply(other.pose.position_m) for other in left])
            gaps_m = np.linalg.norm(places_m - body.pose.position_m, axis=1).round(4)
            gaps_kg = [abs(other.mass.kg - body.mass.kg) for other in left]
            links[path] = left[np.lexsort([gaps_kg, gaps_m])[0]].path


def _motions(
    source: World, scene: World, links: Mapping[str, str], joints: Mapping[str, JointPair]
) -> dict[Node, Pose]:
    motions: dict[Node, Pose] = defaultdict(Pose)
    for joint in tree_joints(source):
        # The joints of a stack each move the same body in turn.
        motions[joint.path] = motions[joint.body1 if joint.body1 in motions else joint.body0]
        pair = joints.get(joint.path)
        undone = pair.scene_motion(joint.start - pair.scene.start) if pair else Pose()
        motions[joint.body1] = motions[joint.path] @ undone
    first, placed = _alignment(source, scene, links) or ("", Pose())
    placed @= motions[first].inverse()
    return {key: placed @ motions[key] for key in (None, *source.bodies, *source.joints)}
