"""The prims that a selector's `select` stands for."""

from collections import defaultdict
from collections.abc import Iterable

from pxr import Usd, UsdPhysics, UsdShade

from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.scene.bones import all_bones
from acceptance_pipeline.scene.stage import Scene

Globs = str | Iterable[str]


def select(scene: Scene, kind: str, match: Globs = "*", exclude: Globs = ()) -> list[str]:
    """The paths of that kind that the globs let through. A bone answers to its joint's path too."""
    if kind == "bones":
        names = {bone.path: (bone.path, bone.joint) for bone in all_bones(scene)}
    else:
        prims = _topmost(scene, match, exclude) if kind == "prims" else _of_kind(scene, kind)
        names = {str(prim.GetPath()): (str(prim.GetPath()),) * 2 for prim in prims}
    return sorted(
        path
        for path, (whole, own) in names.items()
        if (matches(whole, match) or matches(own, match))
        and not (matches(whole, exclude) or matches(own, exclude))
    )


def _of_kind(scene: Scene, kind: str) -> list[Usd.Prim]:
    """Disabled bodies and joints are selected too: switching one off must not hide it."""
    if kind == "default_prim":
        return [prim for prim in [scene.stage.GetDefaultPrim()] if prim]
    if kind == "joints":
        # A fixed joint has no position to judge.
        return [joint for joint in _joints(scene) if not joint.IsA(UsdPhysics.FixedJoint)]
    if kind == "moving_bodies":
        return _moving_bodies(scene)
    return _bodies(scene) if kind == "rigid_bodies" else _root_bodies(scene)


def _topmost(scene: Scene, match: Globs, exclude: Globs) -> list[Usd.Prim]:
    """Materials and shaders are often named after their object, and are never what is meant."""
    found = []
    walk = iter(scene.stage.Traverse(Usd.TraverseInstanceProxies()))
    for prim in walk:
        path = str(prim.GetPath())
        if prim.IsA(UsdShade.NodeGraph) or prim.IsA(UsdShade.Shader) or matches(path, exclude):
            walk.PruneChildren()
        elif matches(path, match):
            found.append(prim)
            walk.PruneChildren()
    return found


def _moving_bodies(scene: Scene) -> list[Usd.Prim]:
    """The dynamic bodies that no chain of fixed joints ties to the world or to a static body."""
    dynamic = [body for body in _bodies(scene) if _is_dynamic(UsdPhysics.RigidBodyAPI(body))]
    welds: defaultdict[Usd.Prim | None, list[Usd.Prim | None]] = defaultdict(list)
    free = set(dynamic)
    for joint in map(UsdPhysics.FixedJoint, _joints(scene)):
        if joint and joint.GetJointEnabledAttr().Get():
            ends = _body_at(joint.GetBody0Rel()), _body_at(joint.GetBody1Rel())
            first, second = (body if body in free else None for body in ends)
            welds[first].append(second)
            welds[second].append(first)
    held: list[Usd.Prim | None] = [None]
    while held:
        reached = free.intersection(welds[held.pop()])
        free -= reached
        held += reached
    return list(free)


def _is_dynamic(body: UsdPhysics.RigidBodyAPI) -> bool:
    return bool(body.GetRigidBodyEnabledAttr().Get() and not body.GetKinematicEnabledAttr().Get())


def _bodies(scene: Scene) -> list[Usd.Prim]:
    return [prim for prim in scene.prims() if prim.HasAPI(UsdPhysics.RigidBodyAPI)]


def _joints(scene: Scene) -> list[Usd.Prim]:
    return [prim for prim in scene.prims() if prim.IsA(UsdPhysics.Joint)]


def _root_bodies(scene: Scene) -> list[Usd.Prim]:
    """One body of each jointed group, and each body that has no joint.

    It is the one jointed to the world, else the articulation root, else one that is no `body1`.
    """
    groups = {body: {body} for body in _bodies(scene)}
    anchored: set[Usd.Prim] = set()
    children: set[Usd.Prim] = set()
    for joint in map(UsdPhysics.Joint, _joints(scene)):
        if not joint.GetJointEnabledAttr().Get():
            continue
        parent, child = _body_at(joint.GetBody0Rel()), _body_at(joint.GetBody1Rel())
        if parent in groups and child in groups:
            children.add(child)
            merged = groups[parent] | groups[child]
            groups.update(dict.fromkeys(merged, merged))
        else:
            anchored.update((parent, child))

    def rank(body: Usd.Prim) -> tuple[bool, bool, bool, str]:
        is_articulation_root = body.HasAPI(UsdPhysics.ArticulationRootAPI)
        return body not in anchored, not is_articulation_root, body in children, str(body.GetPath())

    return list({min(group, key=rank) for group in groups.values()})


def _body_at(relationship: Usd.Relationship) -> Usd.Prim | None:
    """A joint may name a prim beneath its body."""
    targets = relationship.GetTargets()
    prim = relationship.GetStage().GetPrimAtPath(targets[0]) if targets else None
    while prim and not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        prim = prim.GetParent()
    return prim or None
