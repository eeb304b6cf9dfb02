"""Constructed glTF models, and the specification's formulas written out apart from the reader."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from acceptance_pipeline.fixtures.gltf_builder import BOX_TRIANGLES, GltfBuilder, box_corners
from tests.rules.scenes import image

UNIT_BOX = box_corners((0, 0, 0), (1, 1, 1))


def single(values):
    return np.asarray(values, dtype="f4").astype(float)


def interpolated(path, times, values, kind, time):
    """Appendix C of the glTF 2.0 specification."""
    keys = values[:, 1] if kind == "CUBICSPLINE" else values
    if not times[0] < time < times[-1]:
        return keys[0 if time <= times[0] else -1]
    k = np.searchsorted(times, time, side="right") - 1
    td = times[k + 1] - times[k]
    t = (time - times[k]) / td
    if kind == "STEP":
        return keys[k]
    if kind == "CUBICSPLINE":
        return (
            (2 * t**3 - 3 * t**2 + 1) * keys[k]
            + td * (t**3 - 2 * t**2 + t) * values[k, 2]
            + (-2 * t**3 + 3 * t**2) * keys[k + 1]
            + td * (t**3 - t**2) * values[k + 1, 0]
        )
    if path != "rotation":
        return (1 - t) * keys[k] + t * keys[k + 1]
    first, last = (key / np.linalg.norm(key) for key in keys[k : k + 2])
    a, s = np.arccos(min(abs(first @ last), 1)), np.sign(first @ last)
    return (np.sin(a * (1 - t)) * first + s * np.sin(a * t) * last) / np.sin(a) if a else first


@dataclass
class KeyedModel:
    """A builder that remembers its keys, and poses its nodes by the specification."""

    builder: GltfBuilder = field(default_factory=GltfBuilder)
    keys: dict = field(default_factory=dict)

    def animate(self, node, path, times, values, kind):
        self.builder.animate(node, path, times, values, kind)
        self.keys[node, path] = single(times), single(values), kind

    def animate_randomly(self, rng, node, path, kind):
        times = np.sort(rng.choice(49, 4, replace=False)) / 24
        values = {
            "translation": rng.uniform(-1, 1, (4, 3)),
            "rotation": Rotation.from_rotvec(rng.uniform(-0.8, 0.8, (4, 3))).as_quat(),
            "scale": rng.integers(48, 80, (4, 3)) / 64,
            "weights": rng.uniform(-0.2, 1.2, (4, 2)),
        }[path]
        if kind == "CUBICSPLINE":
            incoming, outgoing = rng.uniform(-0.3, 0.3, (2, *values.shape))
            values = np.stack([incoming, values, outgoing], axis=1)
        elif path == "rotation":
            values = values * rng.choice([-1, 1], (4, 1))
        self.animate(node, path, times, values, kind)

    def value(self, node, path, time, default=None):
        if (node, path) in self.keys:
            return interpolated(path, *self.keys[node, path], time)
        return np.array(self.builder.document["nodes"][node].get(path, default), dtype=float)

    def world(self, node, time):
        """For column vectors, as the specification has them."""
        nodes = self.builder.document["nodes"]
        local = np.eye(4)
        turn = Rotation.from_quat(self.value(node, "rotation", time, (0, 0, 0, 1))).as_matrix()
        local[:3, :3] = turn @ np.diag(self.value(node, "scale", time, (1, 1, 1)))
        local[:3, 3] = self.value(node, "translation", time, (0, 0, 0))
        if "matrix" in nodes[node]:
            local = np.reshape(nodes[node]["matrix"], (4, 4), order="F")
        parents = [n for n, each in enumerate(nodes) if node in each.get("children", ())]
        return self.world(parents[0], time) @ local if parents else local


def placed(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def textured_box(model, has_uvs=True, content=None, uri=None):
    """A box of two primitives, of which the second has a colour map and a normal map."""
    source = {"uri": uri} if uri else {"bufferView": model.view(content or image())}
    use = {"index": model.add("textures", source=model.add("images", name="oak", **source))}
    maps = {"pbrMetallicRoughness": {"baseColorTexture": use}, "normalTexture": use}
    uvs = {"TEXCOORD_0": model.accessor(UNIT_BOX[:, :2])} if has_uvs else {}
    primitives = [
        {**model.primitive(UNIT_BOX, BOX_TRIANGLES[:4]), "material": model.add("materials")},
        {
            **model.primitive(UNIT_BOX, BOX_TRIANGLES[4:], **uvs),
            "material": model.add("materials", name="Oak", **maps),
        },
    ]
    model.add("nodes", name="Crate.001", mesh=model.add("meshes", primitives=primitives))
    return model


def rigged(seed, kind):
    """Three joints, with a plain node between two, that bend a box which also has morph targets."""
    rng, model = np.random.default_rng(seed), KeyedModel()
    builder = model.builder
    sword = builder.box("Sword", (0, 0, 0), (1, 1, 1), translation=[0.1, 0.2, 0.3])
    hand = builder.add("nodes", name="hand", children=[sword])
    tilt = np.eye(4)
    tilt[:3, :3], tilt[:3, 3] = Rotation.random(rng=rng).as_matrix(), (0.3, 0, 0.1)
    between = builder.add("nodes", children=[hand], matrix=tilt.ravel(order="F").tolist())
    tail = builder.add("nodes", name="rig:tail", translation=[0, -0.5, 0])
    hips = builder.add("nodes", name="hips", children=[between, tail])
    hero = builder.add("nodes", name="Hero", children=[hips], scale=[0.5, 0.6, 0.7])
    joints = [hand, hips, tail]
    inverse_binds = single([np.linalg.inv(model.world(joint, 0)) for joint in joints])
    influences, shares = rng.integers(0, 3, (8, 8)), single(rng.dirichlet(np.ones(8), 8))
    offsets = single(rng.uniform(-0.2, 0.2, (2, 8, 3)) * rng.integers(0, 2, (2, 8, 1)))
    sets = {f"JOINTS_{n}": builder.accessor(influences[:, 4 * n :][:, :4], "u1") for n in (0, 1)}
    sets |= {f"WEIGHTS_{n}": builder.accessor(shares[:, 4 * n :][:, :4]) for n in (0, 1)}
    primitive = builder.primitive(UNIT_BOX, BOX_TRIANGLES, **sets)
    primitive["targets"] = [{"POSITION": builder.accessor(each)} for each in offsets]
    columns = builder.accessor(inverse_binds.transpose(0, 2, 1))
    body = builder.add(
        "nodes",
        name="Body",
        mesh=builder.add("meshes", primitives=[primitive]),
        skin=builder.add("skins", joints=joints, inverseBindMatrices=columns),
        translation=[9, 9, 9],  # A skinned mesh's own transform is ignored.
    )
    keyed = [(hero, "translation"), (hips, "rotation"), (hips, "translation"), (body, "weights")]
    for node, path in keyed:
        model.animate_randomly(rng, node, path, kind)
    model.animate_randomly(rng, hand, "rotation", "LINEAR")
    model.animate_randomly(rng, hand, "scale", "STEP")

    def drawn_at(time):
        morphed = UNIT_BOX + np.tensordot(model.value(body, "weights", time), offsets, 1)
        skinning = np.array([model.world(joint, time) for joint in joints]) @ inverse_binds
        matrices = np.einsum("pk,pkij->pij", shares, skinning[influences])
        skinned = [placed(matrix, point) for matrix, point in zip(matrices, morphed, strict=True)]
        return {"Body": np.array(skinned), "Sword": placed(model.world(sword, time), UNIT_BOX)}

    return builder, drawn_at
