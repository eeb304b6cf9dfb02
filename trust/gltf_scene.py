"""Writes a world's boxes, their motion and its camera as glTF."""

import base64
import json
import math

import numpy as np

from trust.usd_motion import baked_times_s, quaternion
from trust.world import QUADS, STILL

ROOT = "scene.gltf"
_FLOAT, _UNSIGNED_INT = 5126, 5125


def write_gltf(world, dialect, folder):
    folder.mkdir(parents=True, exist_ok=True)
    arrays = _Arrays()
    nodes, meshes, samplers, channels = [], [], [], []
    for row, box in enumerate(world.boxes):
        nodes.append({"name": box.name, "mesh": row, "translation": dialect.point_m(box.pivot_m)})
        meshes.append({"primitives": [_primitive(box, dialect, arrays)]})
        if box.motion is STILL:
            continue
        times_s = baked_times_s(box)
        turns = [np.roll(quaternion(box, time_s, dialect), -1) for time_s in times_s]
        tracks = {"translation": dialect.point_m(box.origins_m(times_s)), "rotation": turns}
        for path, values in tracks.items():
            channels.append({"sampler": len(samplers), "target": {"node": row, "path": path}})
            samplers.append({"input": arrays.add(times_s), "output": arrays.add(values)})
    document = {"asset": {"version": "2.0"}, "nodes": nodes, "meshes": meshes, **arrays.fields()}
    if world.camera:
        lens = {"yfov": 2 * math.atan(0.5 / world.camera.focal), "aspectRatio": 1, "znear": 0.1}
        document["cameras"] = [{"type": "perspective", "perspective": lens}]
        place = dialect.point_m(world.camera.place_m)
        nodes.append({"name": "Camera", "camera": 0, "translation": place})
    if channels:
        document["animations"] = [{"samplers": samplers, "channels": channels}]
    document |= {"scene": 0, "scenes": [{"nodes": list(range(len(nodes)))}]}
    (folder / ROOT).write_text(json.dumps(document))


def _primitive(box, dialect, arrays):
    quads = np.array(QUADS[1:] if "open" in box.flaws else QUADS)
    quads = quads[:, ::-1] if "inside_out" in box.flaws else quads
    indices = quads[:, [0, 1, 2, 0, 2, 3]].ravel()
    if "bad_index" in box.flaws:
        indices[-1] = 99
    return {
        "attributes": {"POSITION": arrays.add(dialect.direction(box.local_corners_m))},
        "indices": arrays.add(indices, _UNSIGNED_INT),
    }


class _Arrays:
    def __init__(self):
        self.content, self.views, self.accessors = b"", [], []

    def add(self, values, component=_FLOAT):
        array = np.asarray(values, "<f4" if component == _FLOAT else "<u4").reshape(len(values), -1)
        self.accessors.append(
            {
                "bufferView": len(self.views),
                "componentType": component,
                "count": len(array),
                "type": "SCALAR" if array.shape[1] == 1 else f"VEC{array.shape[1]}",
                "min": array.min(axis=0).tolist(),
                "max": array.max(axis=0).tolist(),
            }
        )
        self.views.append(
            {"buffer": 0, "byteOffset": len(self.content), "byteLength": array.nbytes}
        )
        self.content += array.tobytes()
        return len(self.accessors) - 1

    def fields(self):
        uri = f"data:application/octet-stream;base64,{base64.b64encode(self.content).decode()}"
        buffers = [{"uri": uri, "byteLength": len(self.content)}]
        return {"buffers": buffers, "bufferViews": self.views, "accessors": self.accessors}
