"""Probes of what a scene's attributes say: states over time, and connections."""

from itertools import pairwise

from trust.probe import Question, key_times_s, probe, random_box
from trust.world import DURATION_S, Note, World

_LAMP = {"observed_attribute": "/World/Lamp.shown", "start_s": 0, "end_s": DURATION_S}


def _lamp(random, faulty):
    """What is due, and a lamp that shows it. A faulty one flickers between two frames."""
    due = {float(time_s): f"state{row}" for row, time_s in enumerate(key_times_s(random))}
    shown = dict(due)
    if faulty:
        start_s = (random.integers(48) + random.uniform(0.1, 0.5)) / 24
        shown[start_s] = "off"
        shown[start_s + 0.01] = due[max(time_s for time_s in due if time_s < start_s)]
    notes = Note("/World/Lamp.shown", shown), Note("/World/Lamp.due", due)
    return due, World([random_box(random)], notes=notes)


@probe("behavior.state/agreement", never=["gltf"])
def state_agreement(random, faulty):
    _, world = _lamp(random, faulty)
    return Question(world, lambda say: _LAMP | {"expected_attribute": "/World/Lamp.due"})


@probe("behavior.state/timeline", never=["gltf"])
def state_timeline(random, faulty):
    due, world = _lamp(random, faulty)
    rows = [{"time_s": time_s, "value": value} for time_s, value in due.items()]
    return Question(world, lambda say: _LAMP | {"expected_timeline": rows})


@probe("process.connections/match", never=["gltf"])
def process_line(random, faulty):
    """Tanks in a row. A faulty one has a wrong label, or a pipe that is absent, extra or astray."""
    tanks = [f"/World/Tank{row}" for row in range(random.integers(2, 6))]
    assets, values = [], {}
    for tank in tanks:
        ports = [{"path": f"{tank}/{way}", "name": way, "direction": way} for way in ("in", "out")]
        assets.append({"path": tank, "tag": tank[-5:], "ports": ports})
        values[f"{tank}.tag"] = tank[-5:]
        for way in ("in", "out"):
            values |= {f"{tank}/{way}.port": way, f"{tank}/{way}.flow": way}
    edges = [{"from": f"{one}/out", "to": f"{other}/in"} for one, other in pairwise(tanks)]
    values |= {f"{edge['from']}.feeds": [edge["to"]] for edge in edges}
    if faulty:
        path, back = random.choice(list(values)), [f"{tanks[0]}/in"]
        value = values[path]
        values[path] = (
            "x" if isinstance(value, str) else ([], back, value + back)[random.integers(3)]
        )
    asked = {
        "assets": assets,
        "connections": edges,
        "tag_attribute": "tag",
        "port_name_attribute": "port",
        "direction_attribute": "flow",
        "connection_relationship": "feeds",
        "allow_extra_connections": False,
    }
    notes = tuple(Note(*each) for each in values.items())
    return Question(World([random_box(random)], notes=notes), lambda say: asked)
