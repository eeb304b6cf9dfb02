"""An agent that sees only `faults` mends a constructed door in one round."""

import json

from pxr import Gf, Sdf, Usd, UsdGeom

# Exported at 30 frames a second, opening too far, too short, and hinged into its jamb.
DOOR = """#usda 1.0
(
    metersPerUnit = 1
    upAxis = "Z"
    startTimeCode = 1
    endTimeCode = 49
    timeCodesPerSecond = 30
)
def Xform "World" {
    def Xform "Door" {
        double3 xformOp:translate = (0.008, 0, 0)
        double xformOp:rotateZ.timeSamples = {1: 0, 49: 100}
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ"]
        def Cube "Leaf" {
            double size = 1
            double3 xformOp:translate = (0.45, 0, 1.05)
            double3 xformOp:scale = (0.9, 0.04, 1.9)
            uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
        }
    }
    def Cube "Jamb" {
        double size = 1
        double3 xformOp:translate = (-0.05, 0, 1.1)
        double3 xformOp:scale = (0.1, 0.2, 2.2)
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
    }
}
"""
CHECKS = {
    "motion.timing/clock": {"duration_s": 2, "tolerance_s": 0.01},
    "motion.pose/turns": {
        "path": "/World/Door",
        "axis_world": "up",
        "turns": 0.25,
        "tolerance_deg": 0.5,
    },
    "geometry.asset/size": {"path": "/World/Door", "height_m": [2.05, 2.15]},
    "geometry.clearance/sweep": {
        "a": "/World/Door",
        "b": "/World/Jamb",
        "minimum_m": 0.003,
        "representation": "closed-solids",
    },
}
CONTRACT = {
    "checks": [
        dict(
            zip(("pack", "check"), name.split("/"), strict=True),
            id=name.split("/")[1],
            parameters=parameters,
        )
        for name, parameters in CHECKS.items()
    ]
}


def repair(stage, fault):
    """By the fault's data alone: it reads no sentence, and knows neither contract nor scene.

    It goes a little past each limit.
    """
    authored = Sdf.Path(fault.get("authored", {}).get("property", fault["subject"]))
    observed, limit = fault["observed"], fault["limit"]
    if fault.get("cause") == "clock_rate":
        stage.SetMetadata(authored.name, stage.GetMetadata(authored.name) * observed / limit)
    elif fault["unit"] == "turns":
        angle = stage.GetAttributeAtPath(authored)
        angle.Set(angle.Get(fault["frame"]) + 360 * (limit - observed), fault["frame"])
    elif "direction" in fault:
        pivot = stage.GetPrimAtPath(authored.GetPrimPath()).GetAttribute("xformOp:translate")
        pivot.Set(pivot.Get() + Gf.Vec3d(fault["direction"]) * 1.05 * (limit - observed))
    else:
        subject = UsdGeom.Xformable(stage.GetPrimAtPath(fault["subject"]))
        subject.AddScaleOp().Set((1, 1, 1.01 * limit / observed))


def test_a_door_with_four_faults_is_accepted_after_one_round(deliver, judge):
    delivery = deliver(DOOR)
    result = json.loads((judge(delivery, CONTRACT).folder / "result.json").read_text())
    faults = [fault for each in result["checks"] for fault in each["evidence"].get("faults", ())]
    assert (result["verdict"], len(faults)) == ("REJECT", 4)

    stage = Usd.Stage.Open(str(delivery / "scene.usda"))
    for fault in faults:
        repair(stage, fault)
    stage.Save()
    assert judge(delivery, CONTRACT).result.accepted
    hinge_m = stage.GetAttributeAtPath("/World/Door.xformOp:translate").Get()
    assert 0.023 <= hinge_m[0] < 0.03  # Half the leaf's thickness and the clearance: no wide gap.
