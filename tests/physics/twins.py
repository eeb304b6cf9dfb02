"""Random articulated models, written once as MJCF and once as USD. It shares no product code."""

import math
from dataclasses import dataclass, field

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

OPTIONS = (
    '<compiler angle="radian"/>'
    '<option timestep="0.001" integrator="implicitfast" cone="elliptic" tolerance="1e-10" {}/>'
)
HARD = 'solreflimit="0.002 1" solimplimit="0.999 0.9999 0.001"'
HARD_FRICTION = 'solreffriction="0.002 1" solimpfriction="0.999 0.9999 0.001"'
SIX = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")


def spaced(values):
    return " ".join(repr(float(value)) for value in np.ravel(values))


def tupled(values):
    return f"({', '.join(repr(float(value)) for value in values)})"


def plain_mujoco(worldbody, duration_s, after="", options=""):
    """The place of each body by name, at every millisecond."""
    xml = f"<mujoco>{OPTIONS.format(options)}<worldbody>{worldbody}</worldbody>{after}</mujoco>"
    model = mujoco.MjModel.from_xml_string(xml)
    data, rows = mujoco.MjData(model), []
    for _ in range(round(duration_s * 1000) + 1):
        mujoco.mj_step(model, data)  # It leaves the places of before the step.
        rows.append(data.xpos.copy())
    rows = np.array(rows)
    return {model.body(index).name: rows[:, index] for index in range(1, model.nbody)}


@dataclass
class Axis:
    """In SI. `direction` is in the body's axes."""

    is_slide: bool
    direction: np.ndarray
    reach: float | None
    damping: float
    armature: float
    friction: float
    stiffness: float
    target: float
    effort: float


@dataclass
class Part:
    name: str
    parent: "Part | None"
    place: np.ndarray
    turn: Rotation
    mass: float
    centre: np.ndarray
    inertia: np.ndarray
    kind: str
    anchor: np.ndarray
    frame: Rotation
    free: tuple = ()
    axes: list = field(default_factory=list)


def random_parts(seed, kinds):
    random, parts = np.random.default_rng(seed), []
    for index in range(random.integers(3, 6)):
        parent = parts[random.integers(len(parts))] if parts else None
        turned = Rotation.random(random_state=random).as_matrix()
        mass = random.uniform(0.5, 3)
        part = Part(
            f"part{index}",
            parent,
            (parent.place if parent else 0) + random.uniform(-0.3, 0.3, 3),
            Rotation.random(random_state=random),
            mass,
            random.uniform(-0.1, 0.1, 3),
            turned @ np.diag(mass * random.uniform(0.004, 0.007, 3)) @ turned.T,
            kinds[index % len(kinds)],
            random.uniform(-0.1, 0.1, 3),
            Rotation.random(random_state=random),
        )
        if part.kind == "d6":
            chosen = sorted(random.choice(6, random.integers(1, 5), replace=False))
            part.free = tuple(SIX[number] for number in chosen)
            ways = [(number < 3, part.frame.apply(np.eye(3)[number % 3])) for number in chosen]
        elif part.kind == "stack":
            frames = part.frame.as_matrix().T[random.permutation(3)[: random.integers(2, 4)]]
            ways = [(random.random() < 0.3, way) for way in frames]
        else:
            ways = [(part.kind == "slide", part.frame.apply([1, 0, 0]))]
        part.axes = [] if part.kind in ("ball", "weld") else [_axis(random, *way) for way in ways]
        parts.append(part)
    return parts


def _axis(random, is_slide, direction):
    def perhaps(low, high):
        return random.uniform(low, high) if random.random() < 0.5 else 0.0

    scale = 0.2 if is_slide else 1
    return Axis(
        is_slide,
        direction,
        reach=random.uniform(0.3, 0.9) * scale,
        damping=perhaps(0.05, 0.5),
        armature=perhaps(0.001, 0.05),
        friction=perhaps(0.05, 0.5),
        stiffness=perhaps(2, 30),
        target=random.uniform(-0.5, 0.5) * scale,
        effort=random.uniform(1, 10),
    )


def as_mjcf(parts):
    """The body of `worldbody`, and the actuators."""
    motors = []

    def write(part):
        above, turn = (
            (part.parent.place, part.parent.turn) if part.parent else (0, Rotation.identity())
        )
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = part.inertia
        text = (
            f'<body name="{part.name}" pos="{spaced(turn.inv().apply(part.place - above))}" '
            f'quat="{spaced((turn.inv() * part.turn).as_quat(scalar_first=True))}">'
            f'<inertial mass="{part.mass}" pos="{spaced(part.centre)}" '
            f'fullinertia="{spaced([xx, yy, zz, xy, xz, yz])}"/>'
        )
        if part.kind == "ball":
            text += f'<joint type="ball" pos="{spaced(part.anchor)}"/>'
        for number, axis in enumerate(part.axes):
            name = f"{part.name}_{number}"
            softness = "" if part.kind == "stack" else f"{HARD} {HARD_FRICTION}"
            text += (
                f'<joint name="{name}" type="{"slide" if axis.is_slide else "hinge"}" {softness} '
                f'pos="{spaced(part.anchor)}" axis="{spaced(axis.direction)}" '
                f'range="{-axis.reach} {axis.reach}" damping="{axis.damping}" '
                f'armature="{axis.armature}" frictionloss="{axis.friction}"/>'
            )
            if axis.stiffness:
                motors.append(
                    f'<general joint="{name}" biastype="affine" '
                    f'biasprm="{axis.stiffness * axis.target} {-axis.stiffness} 0" '
                    f'forcerange="{-axis.effort} {axis.effort}"/>'
                )
        return text + "".join(write(child) for child in parts if child.parent is part) + "</body>"

    return write(parts[0]), f"<actuator>{''.join(motors)}</actuator>"


def as_usd(parts, meters=1.0):
    prims = "\n".join(_body(part, meters) + "".join(_joints(part, meters)) for part in parts)
    header = f'#usda 1.0\n(\nmetersPerUnit = {meters}\nupAxis = "Z"\n)\n'
    return f'{header}def Xform "Robot"\n{{\n{prims}\n}}\n'


def _prim(kind, name, schemas, lines):
    applied = ", ".join(f'"{schema}"' for schema in schemas)
    return f'def {kind} "{name}" (apiSchemas = [{applied}])\n{{\n' + "\n".join(lines) + "\n}\n"


def _body(part, meters):
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = part.inertia / meters**2
    lines = [
        f"double3 xformOp:translate = {tupled(part.place / meters)}",
        f"quatd xformOp:orient = {tupled(part.turn.as_quat(scalar_first=True))}",
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient"]',
        f"float physics:mass = {part.mass}",
        f"point3f physics:centerOfMass = {tupled(part.centre / meters)}",
        f"double[] newton:inertia = [{tupled([xx, yy, zz, xy, xz, yz])[1:-1]}]",
    ]
    schemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI", "NewtonMassAPI"]
    return _prim("Xform", part.name, schemas, lines)


def _ends(part, frame, meters):
    above, turn = (part.parent.place, part.parent.turn) if part.parent else (0, Rotation.identity())
    anchor = turn.inv().apply(part.place + part.turn.apply(part.anchor) - above)
    turns = (turn.inv() * part.turn * frame, frame)
    return [
        f"rel physics:body0 = </Robot/{part.parent.name}>" if part.parent else "",
        f"rel physics:body1 = </Robot/{part.name}>",
        f"point3f physics:localPos0 = {tupled(anchor / meters)}",
        f"point3f physics:localPos1 = {tupled(part.anchor / meters)}",
        *(
            f"quatf physics:localRot{end} = {tupled(each.as_quat(scalar_first=True))}"
            for end, each in enumerate(turns)
        ),
    ]


def _settings(axis, name, meters, passives):
    """The lines of a drive and of the passive values, whose three names are given."""
    position = meters if axis.is_slide else math.pi / 180
    effort, inertia = (meters, 1) if axis.is_slide else (meters**2, meters**2)
    values = (axis.damping * position / effort, axis.armature / inertia, axis.friction / effort)
    lines = [f"float {each} = {value}" for each, value in zip(passives, values, strict=True)]
    lines += [
        f"float drive:{name}:physics:stiffness = {axis.stiffness * position / effort}",
        f"float drive:{name}:physics:targetPosition = {axis.target / position}",
        f"float drive:{name}:physics:maxForce = {axis.effort / effort}",
    ]
    return lines, axis.reach / position


def _joints(part, meters):
    if part.kind in ("ball", "weld"):
        kind = "PhysicsSphericalJoint" if part.kind == "ball" else "PhysicsFixedJoint"
        yield _prim(kind, f"{part.name}_joint", [], _ends(part, part.frame, meters))
    elif part.kind == "d6":
        lines = _ends(part, part.frame, meters)
        for name in SIX:
            low = 1
            if name in part.free:
                words = ("viscousFrictionCoefficient", "armature", "dynamicFrictionEffort")
                passives = [f"physxJointAxis:{name}:{word}" for word in words]
                own, reach = _settings(part.axes[part.free.index(name)], name, meters, passives)
                lines, low = lines + own, -reach
            lines += [f"float limit:{name}:physics:low = {low}"]
            lines += [f"float limit:{name}:physics:high = {-low}"]
        schemas = [f"PhysicsLimitAPI:{name}" for name in SIX]
        schemas += [
            f"{api}API:{name}" for name in part.free for api in ("PhysicsDrive", "PhysxJointAxis")
        ]
        yield _prim("PhysicsJoint", f"{part.name}_joint", schemas, lines)
    else:
        for number, axis in enumerate(part.axes):
            frame, _ = Rotation.align_vectors([axis.direction], [[1, 0, 0]])
            name, kind = ("linear", "Prismatic") if axis.is_slide else ("angular", "Revolute")
            passives = ("newton:damping", "newton:armature", "newton:friction")
            lines, reach = _settings(axis, name, meters, passives)
            lines += [f"float physics:lowerLimit = {-reach}", f"float physics:upperLimit = {reach}"]
            schemas = [f"PhysicsDriveAPI:{name}", *(["MjcJointAPI"] * (part.kind == "stack"))]
            lines += _ends(part, frame, meters)
            yield _prim(f"Physics{kind}Joint", f"{part.name}_{number}", schemas, lines)
