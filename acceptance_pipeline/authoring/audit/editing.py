"""What the alterations share: making a prim editable, and adding a transform op to it."""

from collections.abc import Sequence

from pxr import Gf, Sdf, Usd, UsdGeom


def editable(stage: Usd.Stage, path: str) -> Usd.Prim:
    """The prim of a path, once no ancestor is an instance. Other instances stay as they are."""
    prim_path = Sdf.Path(path).GetPrimPath()
    for ancestor in prim_path.GetParentPath().GetPrefixes():
        if stage.GetPrimAtPath(ancestor).IsInstance():
            stage.GetPrimAtPath(ancestor).SetInstanceable(False)
    return stage.GetPrimAtPath(prim_path)


def free_suffix(xformable: UsdGeom.Xformable) -> str:
    """The scene may itself be a copy from an earlier audit."""
    return f"audit{len(xformable.GetOrderedXformOps())}"


def shift_in_world(
    prim: Usd.Prim, offset_m: Sequence[float], code: float
) -> tuple[UsdGeom.XformOp, Gf.Vec3d]:
    """A new outermost translation, and the value that moves the prim by `offset_m` at `code`."""
    xformable = UsdGeom.Xformable(prim)
    ops, resets = xformable.GetOrderedXformOps(), xformable.GetResetXformStack()
    offset = Gf.Vec3d(*offset_m) / UsdGeom.GetStageMetersPerUnit(prim.GetStage())
    parent = xformable.ComputeParentToWorldTransform(code)
    if not resets and parent.GetDeterminant():
        offset = parent.GetInverse().TransformDir(offset)
    shift = xformable.AddTranslateOp(opSuffix=free_suffix(xformable))
    xformable.SetXformOpOrder([shift, *ops], resets)
    return shift, offset
