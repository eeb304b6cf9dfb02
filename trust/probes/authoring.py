"""Probes of how a scene is written: its materials, files, metadata and values."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from trust.dialect import BAKED
from trust.probe import Question, error_for, most_allowed, probe, random_box, random_motion
from trust.usd_scene import paint
from trust.world import World

_USD_ONLY = ["gltf"]
_MATERIAL = "/World/Cart/Geometry/Paint"


def _painted(random, faulty, flaws, parameters=lambda say: {}):
    box = random_box(random, motion=random_motion(random))
    box.material = "Paint"
    box.flaws = (random.choice(flaws),) if faulty else ()
    return Question(World([box]), parameters)


@probe("materials/wiring", never=_USD_ONLY)
def wiring(random, faulty):
    return _painted(random, faulty, ["no_uvs", "no_surface"])


@probe("materials/delivery", never=_USD_ONLY)
def delivery(random, faulty):
    def parameters(say):
        shading = {"purpose": "", "render_context": "", "surface_shader_id": "UsdPreviewSurface"}
        return {"bindings": {say.shape("Cart"): _MATERIAL}, **shading}

    return _painted(random, faulty, ["no_surface", "texture_absent"], parameters)


@probe("textures.decode/image", never=_USD_ONLY)
def image(random, faulty):
    asked = {"asset_attribute": f"{_MATERIAL}/Texture.inputs:file"}
    return _painted(random, faulty, ["texture_cut", "texture_absent"], lambda say: asked)


def _with_a_reference(random, change, **asked):
    """The reference is the texture, but for one value, to which `change` gives another."""
    pixels, place = paint(), tuple(random.integers((32, 32, 3)))
    pixels[place], limit = change(int(pixels[place]))
    Image.fromarray(pixels).save(reference := io.BytesIO(), "PNG")
    asked |= {"asset_attribute": f"{_MATERIAL}/Texture.inputs:file", "reference_image": "ref.png"}
    question = _painted(random, False, [], lambda say: asked | limit)
    return replace(question, beside={"ref.png": reference.getvalue()})


@probe("brief.measurements/image_pixels", never=_USD_ONLY)
def image_pixels(random, faulty):
    def change(value):
        step = int(random.integers(1, 100))
        return value + (step if value < 128 else -step), {"max_channel_error": step - faulty}

    return _with_a_reference(random, change)


@probe("textures.appearance/compare", never=_USD_ONLY)
def appearance(random, faulty):
    def light(value):
        share = value / 255
        return share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4

    def change(value):
        other = value + int(random.integers(20, 100)) * (1 if value < 128 else -1)
        limit = most_allowed(random, abs(light(other) - light(value)), faulty, 0)
        return other, {"max_linear_channel_error": min(limit, 1)}

    spaces = {"actual_space": "srgb", "reference_space": "srgb", "orientation": "stored"}
    return _with_a_reference(random, change, **spaces)


@probe("usd.layers/metadata", never=[*_USD_ONLY, "layered"])
def layer_metadata(random, faulty):
    """The sublayer of `layered` states no units, so no such scene is sound."""
    is_in_units = bool(random.integers(2))

    def parameters(say):
        return {
            "meters_per_unit": say.meters_per_unit * (1.03 if faulty and is_in_units else 1),
            "up_axis": "YZ".replace(say.up, "") if faulty and not is_in_units else say.up,
            "require_authored_on_every_layer": True,
        }

    return Question(World([random_box(random)]), parameters)


@probe("usd.layers/dependencies", never=_USD_ONLY)
def layer_dependencies(random, faulty):
    return _painted(random, faulty, ["texture_absent"])


@probe("scene.audit/textures", never=_USD_ONLY)
def textures(random, faulty):
    return _painted(random, faulty, ["texture_cut", "texture_absent"])


@probe("scene.audit/files", never=_USD_ONLY)
def files(random, faulty):
    return _painted(random, faulty, ["texture_absent"])


@probe("scene.audit/authored_motion", never=["gltf", *BAKED])
def authored_motion(random, faulty):
    box = random_box(random, motion=random_motion(random))
    if faulty:
        box.motion.shifts_m[1, random.integers(3)] = np.nan
    return Question(World([box]), lambda say: {})


@probe("openusd/validators", never=_USD_ONLY)
def validators(random, faulty):
    world = World([random_box(random)], flaws=("no_default_prim",) if faulty else ())
    return Question(world, lambda say: {"validators": ["usdValidation:StageMetadataChecker"]})


@probe("nvidia.asset-validator/rules", never=_USD_ONLY)
def nvidia_rules(random, faulty):
    box = random_box(random)
    box.flaws = ("bad_index",) if faulty else ()
    return Question(World([box]), lambda say: {"rules": ["ValidateTopologyChecker"]})


@probe("brief.measurements/children", never=_USD_ONLY)
def children(random, faulty):
    boxes = [random_box(random, f"Cart{row}") for row in range(random.integers(2, 6))]
    count = len(boxes) + (int(random.choice((-1, 1))) if faulty else 0)
    return Question(World(boxes), lambda say: {"parent": "/World", "type": "Xform", "count": count})


@probe("brief.measurements/metadata", never=_USD_ONLY)
def metadata(random, faulty):
    def parameters(say):
        return {"values": {"metersPerUnit": say.meters_per_unit * (1 + faulty)}, "tolerance": 0}

    return Question(World([random_box(random)]), parameters)


@probe("brief.measurements/attribute_value", never=["gltf", "carrier", "up"])
def attribute_value(random, faulty):
    box, time_s = random_box(random, motion=random_motion(random)), random.uniform(0, 2)
    angles_deg = np.eye(3)[box.motion.axis] * (
        box.motion.angle_deg(time_s) + error_for(random, 1, faulty)
    )
    asked = {"attribute": "/World/Cart.xformOp:rotateXYZ", "expected": angles_deg.tolist()}
    return Question(
        World([box]), lambda say: {**asked, "time_code": say.code(time_s), "tolerance": 1}
    )
