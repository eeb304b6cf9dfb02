"""The prims that a selector's `select` stands for."""

from pxr import Usd, UsdPhysics

from acceptance_pipeline.scene.stage import Scene


def select(scene: Scene, kind: str) -> list[str]:
    """Disabled bodies and joints are selected too: switching one off must not hide it."""
    if kind == "default_prim":
        prims = [prim for prim in [scene.stage.GetDefaultPrim()] if prim]
    elif kind == "joints":
        # A fixed joint has no position to judge.
        prims = [joint for joint in _joints(scene) if not joint.IsA(UsdPhysics.FixedJoint)]
    elif kind == "rigid_bodies":
        prims = _bodies(scene)
    else:
        prims = _root_bodies(scene)
    return sorted(str(prim.GetPath()) for prim in prims)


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
