"""All that moves in one scene over one window. Each key is read once."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel

from acceptance_pipeline.motion.proof.chains import Chain, ChainLink, Keyed, Mover, read_link
from acceptance_pipeline.motion.proof.elements import InstanceLinks, JointLinks
from acceptance_pipeline.motion.proof.timeline import CodeWindow, Spans, cut
from acceptance_pipeline.scene.bones import Bone
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.transforms import transform_chain, world_matrices


class Kinematics:
    def __init__(self, window: CodeWindow) -> None:
        self.window = window
        self._links: dict[Usd.Prim, ChainLink] = {}
        self._joints: dict[Usd.Prim, JointLinks] = {}
        self._instances: dict[Usd.Prim, InstanceLinks] = {}

    def spans(self, things: Iterable[Keyed], more_keys: Iterable[Array] = ()) -> Spans:
        things = list(things)
        keys = [*(each.keys for each in things), *more_keys]
        return cut(self.window, keys, [each.jumps for each in things])

    def chain(self, prim: Usd.Prim) -> Chain:
        return Chain(tuple(map(self._link, transform_chain(prim))))

    def joints(self, query: UsdSkel.SkeletonQuery) -> JointLinks:
        if query.GetPrim() not in self._joints:
            self._joints[query.GetPrim()] = JointLinks(query, self.window)
        return self._joints[query.GetPrim()]

    def of_prim(self, prim: Usd.Prim) -> Mover:
        cache = UsdGeom.XformCache()

        def matrices(codes: Array) -> Array:
            return world_matrices([prim], codes, cache)[:, 0]

        return Mover(str(prim.GetPath()), prim, self.chain(prim), matrices)

    def of_bone(self, bone: Bone) -> Mover:
        def matrices(codes: Array) -> Array:
            return np.array([bone.matrix(code) for code in codes.tolist()]).reshape(-1, 4, 4)

        matrices(np.array([self.window.start]))  # A skeleton that cannot be posed is refused.
        links = *self.joints(bone.query).links(bone.index), *self.chain(bone.skeleton).links
        return Mover(bone.path, bone.skeleton, Chain(links), matrices)

    def of_copy(self, surface: Surface, copy: int) -> Mover:
        """What places one copy of a surface's shape: for a skin, that is its skeleton."""
        if not surface.instancing:
            return replace(self.of_prim(surface.carrier), path=surface.path)
        chosen = surface.one_copy(copy)
        links: list[ChainLink] = []
        prim = surface.carrier
        for each in reversed(chosen.instancing):
            links += self.within(prim, each.prototype).links
            prim = each.instancer.prim
            if prim not in self._instances:
                self._instances[prim] = InstanceLinks(each.instancer, self.window)
            links.append(self._instances[prim].link(int(each.indices[0])))

        def matrices(codes: Array) -> Array:
            return np.array([chosen.matrices(code)[0] for code in codes.tolist()]).reshape(-1, 4, 4)

        chain = Chain((*links, *self.chain(prim).links))
        return Mover(surface.copy_name(copy), prim, chain, matrices)

    def within(self, prim: Usd.Prim, prototype: Usd.Prim) -> Chain:
        """The links from a prim up to the root of the prototype that holds it."""
        root = prototype.GetPath()
        inside = [link for link in transform_chain(prim) if link.GetPath().HasPrefix(root)]
        return Chain(tuple(map(self._link, inside)))

    def _link(self, xformable: UsdGeom.Xformable) -> ChainLink:
        prim = xformable.GetPrim()
        if prim not in self._links:
            self._links[prim] = read_link(xformable, self.window)
        return self._links[prim]
