"""The shapes, places and filters in a run's `model.xml`.

A readback of the first release has no `structure`. Its model shows the same things, to six
digits, so a failure of that age is compared with a later run model to model.
"""

from collections import defaultdict
from xml.etree import ElementTree

from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.physics.readback import Structure

_OF_A_GEOM = ("size", "pos", "quat")
_TIES = {
    "collision filter": "contact/exclude",
    "list of loops and mimics": "equality/*",
    "list of driven joints": "actuator/*",
    "list of tendons": "tendon/fixed",
}
_ENDS = ("body1", "body2", "joint1", "joint2", "joint")


def layout_of(model_xml: bytes) -> Structure:
    model = ElementTree.fromstring(model_xml)
    layout: Structure = defaultdict(dict)
    meshes = {mesh.get("name"): mesh.get("vertex", "") for mesh in model.iterfind("asset/mesh")}
    for body in (*model.iter("worldbody"), *model.iter("body")):
        holder = body.get("name", "the world")
        for child in body:
            name = child.get("name", "")
            # The owner's floor and gripper are no prims.
            if not name.startswith("/") or child.tag not in ("body", "joint", "geom"):
                continue
            facts = layout[name]
            facts[f"{child.tag} holder"] = holder
            facts[f"{child.tag} type"] = child.get("type", "usual")
            if child.tag == "geom":
                for key in _OF_A_GEOM:
                    facts[f"collider {key}"] = tuple(map(float, child.get(key, "").split()))
                vertices = meshes.get(child.get("mesh"), "")
                facts["collider mesh"] = digest_of_bytes(vertices.encode())[:16]
    for what, path in _TIES.items():
        ties = (
            " ".join(part.get(end, "") for part in tie.iter() for end in _ENDS).split()
            for tie in model.iterfind(path)
        )
        names = sorted({" and ".join(ends) for ends in ties})
        layout["the scene"][what] = "; ".join(names) or "none"
    return dict(layout)
