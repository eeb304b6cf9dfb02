"""An MJCF's tendons and actuators."""

from typing import Any

import mujoco
import numpy as np
from pxr import Sdf, Usd

from acceptance_pipeline.intake.formats.robots.prims import RobotPrims, author, softness

_ON_JOINTS = (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value)
_UNCONVERTED_OF_A_TENDON = (
    "tendon_stiffnesspoly",
    "tendon_dampingpoly",
    "tendon_springyield",
    "tendon_tensionref",
    "tendon_actfrclimited",
)
_UNCONVERTED_OF_AN_ACTUATOR = (
    "actuator_armature",
    "actuator_damping",
    "actuator_dampingpoly",
    "actuator_delay",
)


def write_transmissions(prims: RobotPrims) -> None:
    model = prims.model
    tendons = [_write_tendon(prims, index) for index in range(model.ntendon)]
    for index in range(model.nactuator):
        name = prims.name_of("ACTUATOR", index)
        prim = prims.define(prims.group("actuators"), "MjcActuator", "actuator", name)
        kind, target = model.actuator_trntype[index], model.actuator_trnid[index, 0]
        # One that acts on anything else has no target that a simulation takes.
        acted_on = prims.root
        if kind in _ON_JOINTS:
            acted_on = prims.joints.get(target, prims.root)
        elif kind == mujoco.mjtTrn.mjTRN_TENDON:
            acted_on = tendons[target]
        prim.CreateRelationship("mjc:target", custom=False).SetTargets([acted_on.GetPath()])
        author(prim, _actuator_values(model, index))
        prims.leave_those_set(prim, index, _UNCONVERTED_OF_AN_ACTUATOR)


def _actuator_values(model: Any, index: int) -> dict[str, Any]:
    control, output = model.actuator_ctrladr[index], model.actuator_outadr[index]
    values = {
        "mjc:gear": model.actuator_gear[output],
        "mjc:gainPrm": model.actuator_gainprm[index],
        "mjc:biasPrm": model.actuator_biasprm[index],
        "mjc:gainType": _token(mujoco.mjtGain(model.actuator_gaintype[index])),
        "mjc:biasType": _token(mujoco.mjtBias(model.actuator_biastype[index])),
    }
    if model.actuator_dyntype[index]:
        values["mjc:dynType"] = _token(mujoco.mjtDyn(model.actuator_dyntype[index]))
        values["mjc:dynPrm"] = model.actuator_dynprm[index]
        values["mjc:actEarly"] = bool(model.actuator_actearly[index])
        if model.actuator_actlimited[index]:
            values |= _range("actRange", model.actuator_actrange[index])
    if control >= 0 and model.actuator_ctrllimited[control]:
        values |= _range("ctrlRange", model.actuator_ctrlrange[control])
    if model.actuator_forcelimited[index]:
        values |= _range("forceRange", model.actuator_forcerange[index])
    return values


def _token(member: Any) -> str:
    return str(member.name).partition("_")[2].lower()


def _range(name: str, ends: Any) -> dict[str, float]:
    return {f"mjc:{name}:min": ends[0], f"mjc:{name}:max": ends[1]}


def _write_tendon(prims: RobotPrims, index: int) -> Usd.Prim:
    model = prims.model
    wraps = model.tendon_adr[index] + np.arange(model.tendon_num[index])
    is_fixed = (model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT.value).all()
    tag = "fixed" if is_fixed else "spatial"
    prim = prims.define(prims.group("tendons"), "MjcTendon", tag, prims.name_of("TENDON", index))
    values = {
        f"mjc:{name}": getattr(model, f"tendon_{name}")[index] or None
        for name in ("stiffness", "damping", "frictionloss", "armature")
    }
    if model.tendon_stiffness[index]:
        values["mjc:springlength"] = model.tendon_lengthspring[index]
    if model.tendon_limited[index]:
        values |= _range("range", model.tendon_range[index])
        values["mjc:margin"] = model.tendon_margin[index] or None
    # A spatial tendon that neither pulls nor stops anything is only a line that is drawn.
    if is_fixed or any(value is not None for value in values.values()):
        author(prim, {"mjc:type": tag, **values})
        for of in ("limit", "friction"):
            arrays = (getattr(model, f"tendon_{kind}_{of[:3]}") for kind in ("solref", "solimp"))
            solref, solimp = (array[index] for array in arrays)
            author(prim, softness(solref, solimp, of))
    prims.leave_those_set(prim, index, _UNCONVERTED_OF_A_TENDON)
    if is_fixed:
        coefficients: dict[Sdf.Path, float] = {}
        for wrap in wraps:
            joint = prims.joints[model.wrap_objid[wrap]].GetPath()
            coefficients[joint] = coefficients.get(joint, 0) + float(model.wrap_prm[wrap])
        prim.CreateRelationship("mjc:path", custom=False).SetTargets(list(coefficients))
        author(prim, {"mjc:path:coef": list(coefficients.values())})
    return prim
