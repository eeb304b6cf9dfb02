import copy
import random
from contextlib import suppress

import pytest

from acceptance_pipeline.contract.errors import AcceptanceError, DeliveryError
from acceptance_pipeline.fixtures.gltf_builder import GltfBuilder
from tests.intake.gltf.models import rigged, textured_box

ODD_VALUES = [None, -1, 0, 1, 2, 3, 5, 5121, 10**9, 2**70, 0.5, 1e38, True, [], [0], {}]
ODD_VALUES += ["", "a\n/.", "data:;base64,é", "VEC3", "STEP", "weights", [0, 0, 0], [0, 0, 0, 0]]


def everything():
    model = textured_box(rigged(0, "CUBICSPLINE")[0])
    lens = model.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 1})
    model.add("nodes", camera=lens, rotation=[0, 0, 0, 1])
    model.document["animations"][0]["channels"][:4] = model.document["animations"][0]["channels"][
        3:4
    ]
    return model


def places(value):
    """Each container in a document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            if key not in ("min", "max"):
                yield value, key
                yield from places(value[key])


def test_no_damage_to_the_document_ends_in_a_traceback(converted):
    model, rng, refused = everything(), random.Random(0), 0
    for _ in range(200):
        document = copy.deepcopy(model.completed())
        holder, key = rng.choice(list(places(document)))
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = rng.choice(ODD_VALUES)
        try:
            converted(model.glb(document))
        except AcceptanceError as error:
            refused += 1
            assert "a.glb" in error.reason
    assert 100 < refused < 200


def test_no_damage_to_the_bytes_ends_in_a_traceback(converted):
    model, rng = everything(), random.Random(0)
    whole = model.glb()
    for _ in range(60):
        damaged = bytearray(whole)
        start = rng.choice([rng.randrange(20), len(whole) - rng.randrange(4, len(model.binary))])
        damaged[start : start + 4] = rng.choice([rng.randbytes(4), b"\xff" * 4, bytes(4)])
        with suppress(AcceptanceError):
            assert converted(bytes(damaged)).stage.GetDefaultPrim()
    for length in (0, 3, 11, 19, 200, len(whole) - 1):
        with pytest.raises(DeliveryError, match="not valid glTF"):
            converted(whole[:length])


@pytest.mark.parametrize(
    ("kind", "changes", "named"),
    [
        ("accessors", {"count": 10**12}, r"accessors\[0\].count is 1,000,000,000,000"),
        ("accessors", {"count": 10**9, "bufferView": None}, "max_expansion_ratio"),
        ("accessors", {"count": 7}, r"primitives\[0\].indices holds 7"),
        ("accessors", {"componentType": 1}, r"accessors\[0\].componentType"),
        ("accessors", {"type": "VEC2"}, r"accessors\[0\].type is VEC2"),
        ("buffers", {"byteLength": 10**12}, r"buffers\[0\].byteLength"),
        ("bufferViews", {"byteLength": 10**12}, r"bufferViews\[0\].byteLength"),
        ("nodes", {"mesh": 3}, r"nodes\[0\].mesh is 3"),
        ("nodes", {"children": [0]}, r"nodes\[0\] lies in or beneath a loop"),
        ("nodes", {"scale": [1, 1]}, r"nodes\[0\].scale\[2\] is missing"),
    ],
)
def test_a_fault_is_named_by_its_field(converted, kind, changes, named):
    model = GltfBuilder()
    model.box("Crate", (0, 0, 0), (1, 1, 1))
    document = model.completed()
    document[kind][0].update(changes)
    with pytest.raises(DeliveryError, match=named):
        converted(model.glb(document))
