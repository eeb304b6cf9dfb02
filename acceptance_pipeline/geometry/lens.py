"""A camera at one time, and how far outside its picture a point lies."""

from dataclasses import dataclass

import numpy as np
from pxr import Gf, Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import key_codes, varies

# A clipped point has no place in the picture. It counts as a whole frame outside it.
_CLIPPED = 1.0


@dataclass(frozen=True)
class PictureEdge:
    """`inwards` is in the camera's axes, and `attribute` is the one that sets the edge."""

    name: str
    inwards: tuple[float, float, float]
    attribute: str = "focalLength"

    @property
    def is_clipping(self) -> bool:
        return self.attribute.startswith("clipping")


EDGES = (
    PictureEdge("left", (1, 0, 0)),
    PictureEdge("right", (-1, 0, 0)),
    PictureEdge("bottom", (0, 1, 0)),
    PictureEdge("top", (0, -1, 0)),
    PictureEdge("near clipping plane", (0, 0, -1), "clippingRange"),
    PictureEdge("far clipping plane", (0, 0, 1), "clippingRange"),
    PictureEdge("clipping planes", (0, 0, 0), "clippingPlanes"),
)


@dataclass(frozen=True, eq=False)
class Lens:
    """In stage units. `view` takes the world to the camera's axes, in which it looks along -Z.

    `window` has the lowest and highest x and y of the picture: at a depth of 1, if in perspective.
    """

    view: Array
    window: Array
    near: float
    far: float
    planes: Array
    is_perspective: bool
    margin: float

    @classmethod
    def of(cls, prim: Usd.Prim, code: float, margin: float) -> "Lens":
        camera = UsdGeom.Camera(prim).GetCamera(code)
        frustum, transform = camera.frustum, np.array(camera.transform)
        window = np.array([frustum.window.min, frustum.window.max])
        near, far = frustum.nearFar.min, frustum.nearFar.max
        is_perspective = camera.projection == Gf.Camera.Perspective
        is_placed = np.isfinite(transform).all() and np.linalg.det(transform) != 0
        is_open = np.isfinite(window).all() and (window[0] < window[1]).all() and near < far
        if not (is_placed and is_open and (camera.focalLength > 0 or not is_perspective)):
            raise MissingEvidenceError(
                "camera_invalid",
                f"{prim.GetPath()} has no usable picture. Author a finite transform, a positive "
                "focal length and aperture, and a rising clippingRange.",
            )
        planes = np.array(camera.clippingPlanes, dtype=float).reshape(-1, 4)
        near = max(near, 1e-12) if is_perspective else near
        view = np.array(frustum.ComputeViewMatrix())
        return cls(view, window, near, far, planes, is_perspective, margin)

    def furthest(self, seen: Array) -> tuple[float, int, int]:
        """From rows of x, y and z in the camera's axes: the share, the edge and the column."""
        depths = -seen[2]
        if depths[nearest := int(depths.argmin())] < self.near:
            return _CLIPPED, 4, nearest
        places = seen[:2] / depths if self.is_perspective else seen[:2]
        found = []
        for axis, (low, high) in enumerate(self.window.T):
            first, last = int(places[axis].argmin()), int(places[axis].argmax())
            found.append(
                ((low - places[axis, first]) / (high - low) + self.margin, 2 * axis, first)
            )
            found.append(
                ((places[axis, last] - high) / (high - low) + self.margin, 2 * axis + 1, last)
            )
        if depths[deepest := int(depths.argmax())] > self.far:
            found.append((_CLIPPED, 5, deepest))
        for plane in self.planes:
            if (sides := plane[:3] @ seen + plane[3]).min() < 0:
                found.append((_CLIPPED, 6, int(sides.argmin())))
        share, edge, column = max(found)
        return float(share), edge, column

    def depth_of(self, world: Array) -> float:
        return -float(world @ self.view[:3, 2] + self.view[3, 2])

    def share_of(self, length: float, world: Array) -> float:
        """The most of the frame by which a point near its edge moves, if it moves that far."""
        if self.is_perspective:
            slant = np.hypot(1, np.abs(self.window).max())
            length *= slant / max(self.depth_of(world), self.near, length)
        return min(float(length / np.ptp(self.window, axis=0).min()), _CLIPPED / 2)

    def inwards(self, edge: PictureEdge) -> Array | None:
        """In the world's axes."""
        return self.view[:3, :3] @ edge.inwards if any(edge.inwards) else None


def lens_key_codes(prim: Usd.Prim) -> Array:
    """The keys of the camera's place and of its settings."""
    settings = map(prim.GetAttribute, UsdGeom.Camera.GetSchemaAttributeNames(False))
    keys = [attribute_key_codes(attribute) for attribute in settings if varies(attribute)]
    return np.concatenate([key_codes(prim), *keys])
