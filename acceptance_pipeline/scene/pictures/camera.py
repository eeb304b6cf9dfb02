"""An orthographic camera, so that one scale holds across a picture."""

from dataclasses import dataclass
from math import cos, radians, sin

import numpy as np

from acceptance_pipeline.scene.geometry import Array

_MARGIN = 1.16


def camera_axes(turn_deg: float, tilt_deg: float, up: int) -> Array:
    """Rows: the picture's right and up, and the way to the camera. No turn is the front."""
    turn, tilt = radians(turn_deg), radians(tilt_deg)
    right = cos(turn), sin(turn), 0
    back = sin(turn) * cos(tilt), -cos(turn) * cos(tilt), sin(tilt)
    upward = -sin(turn) * sin(tilt), cos(turn) * sin(tilt), cos(tilt)
    z_up = np.array([right, upward, back])
    return z_up if up == 2 else z_up[:, [0, 2, 1]] * (1, 1, -1)


@dataclass(frozen=True, eq=False)
class Camera:
    axes: Array
    centre_m: Array
    m_per_px: float
    size_px: tuple[int, int]

    @classmethod
    def framing(
        cls, points_m: Array, axes: Array, size_px: tuple[int, int], least_m: float = 0.0
    ) -> "Camera":
        """One that shows the points, and at least `least_m` from top to bottom."""
        seen = axes @ points_m.T
        low, high = seen.min(axis=1), seen.max(axis=1)
        m_per_px = max(*((high - low)[:2] * _MARGIN / size_px), least_m / size_px[1]) or 1e-3
        return cls(axes, (low + high) / 2 @ axes, float(m_per_px), size_px)

    def pixels(self, points_m: Array) -> Array:
        """A row of x and a row of y, from the top left."""
        across, up = self.axes[:2] @ (points_m - self.centre_m).T / self.m_per_px
        return np.stack([self.size_px[0] / 2 + across, self.size_px[1] / 2 - up])
