"""The derived scene while it is written: its prims by MuJoCo's ids, and their values."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from acceptance_pipeline.intake.formats.robots.description import Description
from acceptance_pipeline.intake.formats.workspace import Workspace, mark_origin, prim_name
from acceptance_pipeline.scene.pose import Pose, rotation_of

_TYPES = Sdf.ValueTypeNames
_GROUPS = ("joints", "actuators", "tendons", "surfaces", "collision_groups", "contact_pairs")


class RobotPrims:
    """Links lie side by side beneath the root, in the pose in which the model is built.

    `links[0]`, MuJoCo's world, is the root itself.
    """

    def __init__(self, stage: Usd.Stage, workspace: Workspace, robot: Description) -> None:
        self.stage, self.workspace, self.robot, self.model = stage, workspace, robot, robot.model
        self._taken: dict[Sdf.Path, set[str]] = defaultdict(set)
        self.root = self.define(stage.GetPseudoRoot(), "Xform", "robot", "", robot.name)
        # With no name, or each reason would end by saying how the robot's was spelt.
        mark_origin(self.root, f'robot "{robot.name}"')
        self._taken[self.root.GetPath()].update(_GROUPS)
        self.scene = self.define(stage.GetPseudoRoot(), "PhysicsScene", "option", "physics")
        self.links = [self.root]
        self.joints: dict[int, Usd.Prim] = {}
        self.poses = [Pose()]
        for body in range(1, self.model.nbody):
            local = Pose(self.model.body_pos[body], rotation_of(self.model.body_quat[body]))
            self.poses.append(self.poses[self.model.body_parentid[body]] @ local)

    def group(self, name: str) -> Usd.Prim:
        return self.stage.DefinePrim(self.root.GetPath().AppendChild(name), "Scope")

    def define(self, parent: Usd.Prim, kind: str, tag: str, name: str, label: str = "") -> Usd.Prim:
        """A prim for the producer's element of that tag and name. `label` names one with none."""
        identifier = prim_name(name or label or tag, self._taken[parent.GetPath()])
        prim = self.stage.DefinePrim(parent.GetPath().AppendChild(identifier), kind)
        if element := self.robot.elements.get((tag, name)):
            mark_origin(prim, element.where, name, element.file)
        elif name:
            mark_origin(prim, f'{tag} "{name}"', name)
        return prim

    def leave_unconverted(self, prim: Usd.Prim, feature: str, what: str) -> None:
        """An attribute that no reader knows, so that a simulation stops at it and names it."""
        name = f"mjc:unconverted:{feature}"
        author(prim, {name: True})
        self.workspace.lose(f"{what} is not converted. It is listed as {name}.")

    def leave_those_set(self, prim: Usd.Prim, index: int, arrays: tuple[str, ...]) -> None:
        """The same for each of these arrays of the model in which this row is not zero."""
        for array in arrays:
            if np.any(getattr(self.model, array)[index]):
                feature = array.partition("_")[2]
                self.leave_unconverted(prim, feature, f"The {feature} of {prim.GetName()}")

    def name_of(self, kind: str, index: int) -> str:
        return mujoco.mj_id2name(self.model, getattr(mujoco.mjtObj, f"mjOBJ_{kind}"), index) or ""


def author(prim: Usd.Prim, values: Mapping[str, Any], *schemas: str) -> None:
    """For the schemas that OpenUSD does not know. A value of None is left out."""
    for schema in schemas:
        prim.AddAppliedSchema(schema)
    for name, value in values.items():
        plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        if plain is not None:
            kinds = {
                bool: _TYPES.Bool,
                int: _TYPES.Int,
                str: _TYPES.Token,
                list: _TYPES.DoubleArray,
            }
            kind = kinds.get(type(plain), _TYPES.Double)
            prim.CreateAttribute(name, kind, custom=False).Set(plain)


def unless(default: Any, value: Any) -> Any:
    """None for a value that is the default."""
    return None if np.allclose(value, default, rtol=1e-9, atol=0) else value


def softness(solref: Any, solimp: Any, of: str = "") -> dict[str, Any]:
    """`of` is "limit" or "friction", for those of a joint or a tendon."""
    return {
        f"mjc:solref{of}": unless((0.02, 1), solref),
        f"mjc:solimp{of}": unless((0.9, 0.95, 0.001, 0.5, 2), solimp),
    }


def place(prim: Usd.Prim, pose: Pose, scale: Any = None) -> None:
    placed = UsdGeom.Xformable(prim)
    placed.AddTranslateOp().Set(Gf.Vec3d(*pose.position_m))
    placed.AddOrientOp(UsdGeom.XformOp.PrecisionDouble).Set(Gf.Quatd(*pose.quaternion()))
    if scale is not None:
        placed.AddScaleOp(UsdGeom.XformOp.PrecisionDouble).Set(Gf.Vec3d(*scale))
