"""Ways of saying the same thing: place, units, up axis, clock, layers, and what carries motion."""

from dataclasses import dataclass, fields

import numpy as np

CHOICES = {
    "offset_m": (500_000.0,),
    "meters_per_unit": (0.01, 0.001, 0.0254),
    "up": ("Y",),
    "codes_per_s": (1.0, 48.0, 600.0),
    "first_frame": (1, 1001, -30),
    "structure": ("instanced", "referenced", "layered", "gltf"),
    "carrier": ("quaternion", "skin", "cache", "instancer"),
}
ROBOT_FORMATS = ("urdf", "mjcf")
BAKED = ("skin", "cache", "instancer")
_Z_TO_Y = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True)
class Dialect:
    """The defaults are the plain one. Its methods give a contract's values for such a scene."""

    offset_m: float = 0.0
    meters_per_unit: float = 1.0
    up: str = "Z"
    codes_per_s: float = 24.0
    first_frame: int = 0
    structure: str = "plain"
    carrier: str = "euler"

    def __str__(self):
        changed = (each for each in fields(self) if getattr(self, each.name) != each.default)
        return ", ".join(f"{each.name}={getattr(self, each.name)}" for each in changed) or "plain"

    @property
    def axes(self):
        """From the world's axes to the stage's."""
        return _Z_TO_Y if self.up == "Y" else np.eye(3)

    def direction(self, vector):
        return (np.asarray(vector, dtype=float) @ self.axes.T).tolist()

    def point_m(self, point_m):
        return self.direction(np.add(point_m, (self.offset_m, 0.6 * self.offset_m, 0)))

    def sizes_m(self, size_m):
        return np.abs(self.direction(size_m)).tolist()

    def axis(self, index):
        """The stage's name for one of the world's axes, and -1 if it points the other way."""
        image = self.axes[:, index]
        row = int(np.abs(image).argmax())
        return "XYZ"[row], float(image[row])

    def code(self, time_s):
        return (self.first_frame / 24 + time_s) * self.codes_per_s

    def path(self, name):
        if self.structure in ("gltf", *ROBOT_FORMATS):
            return {"select": "prims", "match": f"*/{name}"}
        return f"/World/{name}"

    def shape(self, name):
        return f"/World/{name}/Geometry/Shape"


def random_dialect(random, never=(), formats=()):
    """One to three things are said otherwise, or the scene is written in one of `formats`.

    `never` holds fields or values to leave out.
    """
    if formats and random.random() < 0.25:
        return Dialect(structure=str(random.choice(formats)))
    options = {
        name: [value for value in values if value not in never]
        for name, values in CHOICES.items()
        if name not in never
    }
    names = [name for name, values in options.items() if values]
    # There are more ways to lay out layers and to carry motion, so those are drawn more often.
    weights = np.array([2.0 if name in ("structure", "carrier") else 1.0 for name in names])
    count = min(random.integers(1, 4), len(names))
    chosen = random.choice(names, count, replace=False, p=weights / weights.sum())
    values = {str(name): options[name][random.integers(len(options[name]))] for name in chosen}
    if values.get("structure") == "gltf":
        # The format fixes the units, the up axis and the clock, and has single precision only.
        return Dialect(up="Y", structure="gltf", carrier="quaternion")
    return Dialect(**values)
