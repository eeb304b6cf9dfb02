"""Sets of bodies that are tied together."""

Node = str | None
"""A body's path, or None for the world."""


class Groups:
    """Bodies merged into sets, each of which is known by one of its members."""

    def __init__(self) -> None:
        self._parents: dict[Node, Node] = {}

    def find(self, node: Node) -> Node:
        while (parent := self._parents.get(node, node)) != node:
            self._parents[node] = self._parents.get(parent, parent)
            node = parent
        return node

    def together(self, first: Node, second: Node) -> bool:
        return self.find(first) == self.find(second)

    def merge(self, first: Node, second: Node) -> None:
        self._parents[self.find(first)] = self.find(second)
