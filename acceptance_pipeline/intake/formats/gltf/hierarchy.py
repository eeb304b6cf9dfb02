"""The tree of nodes, and the prim of each."""

from collections.abc import Iterator

from pxr import Sdf

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.workspace import prim_name

# As in Blender's OpenUSD export, so that one contract fits both.
ROOT = Sdf.Path("/root")


class NodeTree:
    """`paths` holds the scene's nodes, parents first. A joint is among them only if it carries
    something that is not a joint; otherwise it is a bone alone.
    """

    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self._nodes = file.document.nodes
        self._taken: dict[Sdf.Path, set[str]] = {}
        self.parents = self._parents()
        tops = [index for index in range(len(self._nodes)) if index not in self.parents]
        if unreached := set(range(len(self._nodes))) - set(self._walk(tops)):
            raise file.malformed(f"nodes[{min(unreached)}]", "lies in or beneath a loop of nodes")
        in_scene = list(self._walk(self._scene_roots(tops)))
        bones = self._bones_alone(in_scene)
        self.paths: dict[int, Sdf.Path] = {}
        for index in in_scene:
            if index not in bones:
                parent = self.paths[self.parents[index]] if index in self.parents else ROOT
                self.paths[index] = self.new_path(parent, self.name_of(index))

    def name_of(self, node: int) -> str:
        return self._nodes[node].name or f"node_{node}"

    def new_path(self, parent: Sdf.Path, name: str) -> Sdf.Path:
        """The nodes have had first choice of the names."""
        return parent.AppendChild(prim_name(name, self._taken.setdefault(parent, set())))

    def lineage(self, node: int) -> list[int]:
        """From the top of its tree down to the node."""
        nodes = [node]
        while nodes[-1] in self.parents:
            nodes.append(self.parents[nodes[-1]])
        return nodes[::-1]

    def _parents(self) -> dict[int, int]:
        parents: dict[int, int] = {}
        for index, node in enumerate(self._nodes):
            for place, child in enumerate(node.children):
                where = f"nodes[{index}].children[{place}]"
                self._file.item(self._nodes, child, where)
                if child in parents:
                    problem = f"is {child}, which is a child of nodes[{parents[child]}] already"
                    raise self._file.malformed(where, problem)
                parents[child] = index
        return parents

    def _scene_roots(self, tops: list[int]) -> list[int]:
        file, document = self._file, self._file.document
        if not document.scenes:
            return tops
        roots = file.item(document.scenes, document.scene, "scene").nodes
        for place, root in enumerate(roots):
            where = f"scenes[{document.scene}].nodes[{place}]"
            file.item(self._nodes, root, where)
            if root in self.parents:
                raise file.malformed(where, f"is {root}, a child of nodes[{self.parents[root]}]")
        if others := len(document.scenes) - 1:
            scenes = counted(others, "other scene")
            file.workspace.lose(f"Only the default scene of {file.name} is read, not its {scenes}.")
        return list(dict.fromkeys(roots))

    def _walk(self, roots: list[int]) -> Iterator[int]:
        limits = self._file.workspace.limits
        pending = [(root, 1) for root in reversed(roots)]
        while pending:
            index, depth = pending.pop()
            if depth > limits.max_prim_depth or index >= limits.max_prims:
                name = "max_prim_depth" if depth > limits.max_prim_depth else "max_prims"
                raise MissingEvidenceError(
                    "limit_exceeded",
                    f"nodes[{index}] of {self._file.name} is past the limit {name}, "
                    f"which is {getattr(limits, name):,}.",
                )
            yield index
            pending += [(child, depth + 1) for child in reversed(self._nodes[index].children)]

    def _bones_alone(self, in_scene: list[int]) -> set[int]:
        used = {
            self._nodes[index].skin for index in in_scene if self._nodes[index].mesh is not None
        }
        skins = (skin for index, skin in enumerate(self._file.document.skins) if index in used)
        joints = {joint for skin in skins for joint in skin.joints}
        alone: set[int] = set()
        for index in reversed(in_scene):
            node = self._nodes[index]
            is_bare = node.mesh is None and node.camera is None and alone.issuperset(node.children)
            if index in joints and is_bare:
                alone.add(index)
        return alone
