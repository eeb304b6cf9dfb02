"""Writes a world of bodies and hinges as URDF or as MJCF. Both are in metres, with Z up."""

import math
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np


def write_urdf(world, dialect, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "robot.urdf").write_text(urdf_text(world))


def write_mjcf(world, dialect, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "robot.xml").write_text(mjcf_text(world))


def urdf_text(world):
    """The first box is the root link, so the world is moved to put its pivot at the origin."""
    robot, base = Element("robot", name="robot"), world.boxes[0]
    for box in world.boxes:
        link = SubElement(robot, "link", name=box.name)
        for kind, share in (("visual", 1), ("collision", box.body.collider_share)):
            shape = SubElement(link, kind)
            SubElement(shape, "origin", xyz=_words(box.centre_m))
            SubElement(SubElement(shape, "geometry"), "box", size=_words(box.size_m * share))
        if box.body.mass_kg:
            inertial = SubElement(link, "inertial")
            SubElement(inertial, "origin", xyz=_words(box.centre_m))
            SubElement(inertial, "mass", value=_words(box.body.mass_kg))
            moments = dict(zip(("ixx", "iyy", "izz"), map(_words, _inertia(box)), strict=True))
            SubElement(inertial, "inertia", moments, ixy="0", ixz="0", iyz="0")
        if box.hinge:
            _add_urdf_joint(robot, box, base)
    return tostring(robot, encoding="unicode")


def _add_urdf_joint(robot, box, base):
    joint = SubElement(robot, "joint", name=f"{box.name}Hinge", type="revolute")
    SubElement(joint, "parent", link=base.name)
    SubElement(joint, "child", link=box.name)
    SubElement(joint, "origin", xyz=_words(box.pivot_m - base.pivot_m))
    SubElement(joint, "axis", xyz=_words(np.eye(3)[box.hinge.axis]))
    lower, upper = (_words(math.radians(end)) for end in box.hinge.limits_deg)
    effort = _words(box.hinge.max_torque or 0)
    SubElement(joint, "limit", lower=lower, upper=upper, effort=effort, velocity="100")


def mjcf_text(world):
    model = Element("mujoco")
    everything, motors = SubElement(model, "worldbody"), SubElement(model, "actuator")
    for box in world.boxes:
        if box.body.mass_kg is None:
            body, centre_m = everything, box.pivot_m + box.centre_m
        else:
            body = SubElement(everything, "body", name=box.name, pos=_words(box.pivot_m))
            centre_m = box.centre_m
        shape = {"type": "box", "pos": _words(centre_m)}
        seen = {"contype": "0", "conaffinity": "0", "group": "2"}
        SubElement(body, "geom", shape | seen, size=_words(box.size_m / 2))
        felt = {"group": "3", "friction": _words(box.body.friction)}
        SubElement(
            body, "geom", shape | felt, size=_words(box.size_m / 2 * box.body.collider_share)
        )
        if box.body.mass_kg is None:
            continue
        mass = {"mass": _words(box.body.mass_kg), "diaginertia": _words(_inertia(box))}
        SubElement(body, "inertial", mass, pos=_words(box.centre_m))
        if box.hinge:
            _add_mjcf_joint(body, motors, box)
        else:
            SubElement(body, "freejoint")
    return tostring(model, encoding="unicode")


def _add_mjcf_joint(body, motors, box):
    hinge, name = box.hinge, f"{box.name}Hinge"
    axis = _words(np.eye(3)[hinge.axis])
    SubElement(body, "joint", name=name, axis=axis, range=_words(hinge.limits_deg))
    if hinge.stiffness:
        gains = {"kp": _words(hinge.stiffness), "kv": _words(hinge.damping)}
        motor = SubElement(motors, "position", gains, name=f"{box.name}Motor", joint=name)
        if hinge.max_torque:
            motor.set("forcerange", _words((-hinge.max_torque, hinge.max_torque)))


def _inertia(box):
    return box.inertia_kg_m2() * (box.body.inertia_share or 1)


def _words(numbers):
    return " ".join(map(repr, np.atleast_1d(numbers).astype(float).tolist()))
