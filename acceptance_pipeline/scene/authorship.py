"""Where in the delivery a value is written, so that a fault can point the producer to it."""

from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Authored
from acceptance_pipeline.scene.stage import Scene


def authored_on_stage(scene: Scene, key: str) -> Authored:
    """A setting such as `metersPerUnit`, which only the root layer can give."""
    return Authored(scene.root_layer, key)


def authored_op(scene: Scene, prim: Usd.Prim, kind: str) -> Authored | None:
    """The prim's own transform op of one kind, such as `translate`, or else its matrix."""
    ops = UsdGeom.Xformable(prim).GetOrderedXformOps() if prim.IsA(UsdGeom.Xformable) else []
    names = {op.SplitName()[1]: op.GetAttr() for op in reversed(ops)}
    return scene.authored(names.get(kind) or names.get("transform"))


def up_axis(scene: Scene) -> int:
    """1 for Y, and 2 for Z."""
    if not scene.stage.HasAuthoredMetadata(UsdGeom.Tokens.upAxis):
        reason = f"{scene.root_layer} does not say which way is up. Author upAxis."
        raise MissingEvidenceError("up_axis_absent", reason)
    return shown_up_axis(scene.stage)


def shown_up_axis(stage: Usd.Stage) -> int:
    """As `up_axis`, but Y where none is authored, as a viewer would show it. It is no evidence."""
    return 2 if UsdGeom.GetStageUpAxis(stage) == UsdGeom.Tokens.z else 1
