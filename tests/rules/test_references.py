"""Textures against reference images, and whose word a reference is."""

import hashlib
import io
import json

import numpy as np
import OpenImageIO
import pytest
from PIL import Image, ImageCms

from acceptance_pipeline import evaluate
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.verdict import Circumstances
from acceptance_pipeline.fixtures.gltf_builder import GltfBuilder
from tests.intake.gltf.models import textured_box
from tests.rules.scenes import FILE_INPUT, painted, usdz

WOOD = np.random.default_rng(0).integers(20, 230, (8, 16, 3), dtype=np.uint8)
PIXELS = {"asset_attribute": FILE_INPUT, "reference_image": "ref.png", "max_channel_error": 2}
COLOURS = {
    "asset_attribute": FILE_INPUT,
    "reference_image": "ref.png",
    "actual_space": "srgb",
    "reference_space": "srgb",
    "orientation": "stored",
    "max_linear_channel_error": 0.01,
}


def png(pixels, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", **options)
    return buffer.getvalue()


def spotted(by):
    pixels = WOOD.copy()
    pixels[3, 12, 1] -= by
    return pixels


def answer(record):
    return record.status, record.evidence.code


def delivery(texture):
    return {"scene.usda": painted(), "maps/wood.png": texture}


@pytest.fixture
def pixels(run_check):
    def run(texture, beside=None, **parameters):
        beside = {"ref.png": png(WOOD), **(beside or {})}
        name = "brief.measurements/image_pixels"
        return run_check(delivery(texture), name, beside, **PIXELS | parameters)

    return run


@pytest.fixture
def colours(run_check):
    def run(texture, reference=WOOD, **parameters):
        name, beside = "textures.appearance/compare", {"ref.png": png(reference)}
        return run_check(delivery(texture), name, beside, **COLOURS | parameters)

    return run


def test_one_pixel_past_the_limit_fails_and_is_located(pixels):
    assert pixels(png(spotted(2))).status == "PASS"
    record = pixels(png(spotted(3)))
    assert answer(record) == ("FAIL", "pixels_differ")
    assert "by 3 of 255, in green at x 12, y 3" in record.reason


@pytest.mark.parametrize(
    ("parameters", "status"),
    [
        ({"regions": [{"x": 0, "y": 0, "width": 12, "height": 8}]}, "PASS"),
        ({"regions": [{"x": 0, "y": 0, "width": 13, "height": 4}]}, "FAIL"),
        ({"excluded_regions": [{"x": 12, "y": 3, "width": 1, "height": 1}]}, "PASS"),
        ({"mask_image": "left.png"}, "PASS"),
        ({"mask_image": "right.png"}, "FAIL"),
        ({"mask_image": "ref.png"}, "ERROR"),
        ({"regions": [{"x": 9, "y": 0, "width": 8, "height": 8}]}, "ERROR"),
        ({"excluded_regions": [{"x": 0, "y": 0, "width": 16, "height": 8}]}, "ERROR"),
    ],
)
def test_regions_and_masks(pixels, parameters, status):
    left = np.tile(np.arange(16) < 8, (8, 1))
    masks = {"left.png": png(left), "right.png": png(~left)}
    assert pixels(png(spotted(9)), masks, **parameters).status == status


def test_a_cast_in_one_channel_fails_the_mean(pixels):
    cast = png(WOOD + np.uint8([0, 0, 2]))
    assert pixels(cast, max_mean_channel_error=2).status == "PASS"
    assert "is 2 in blue" in pixels(cast, max_mean_channel_error=1).reason


def test_transparency_is_compared_too(pixels):
    opaque = np.dstack([WOOD, np.full((8, 16), 255, np.uint8)])
    assert pixels(png(opaque)).status == "PASS"
    keyed_out = png(WOOD, transparency=tuple(WOOD[0, 0].tolist()))
    assert "in alpha at x 0, y 0" in pixels(keyed_out).reason


def test_another_size_fails(pixels, colours):
    assert answer(pixels(png(WOOD[:4]))) == ("FAIL", "size_differs")
    assert answer(colours(png(WOOD[:4]))) == ("FAIL", "size_differs")


def test_an_image_that_cannot_be_compared(pixels, colours, run_check, tmp_path):
    assert answer(pixels(png(WOOD)[:200])) == ("UNKNOWN", "image_damaged")
    assert answer(colours(png(WOOD)[:200])) == ("ERROR", "image_damaged")
    OpenImageIO.ImageBuf(WOOD.astype(np.uint16) * 256 + 255).write(str(tmp_path / "deep.png"))
    assert answer(pixels((tmp_path / "deep.png").read_bytes())) == ("UNKNOWN", "image_unsupported")
    for files, beside in ((delivery(png(WOOD)), {}), (painted(), {"ref.png": png(WOOD)})):
        record = run_check(files, "textures.appearance/compare", beside, **COLOURS)
        assert answer(record) == ("UNKNOWN", "file_absent")


def test_the_texture_is_the_one_that_a_renderer_would_take(run_check):
    connected = (
        "asset inputs:file = @./right.png@\nasset inputs:file.connect = </World/Paint.inputs:map>"
    )
    layer = painted(connected, interface="asset inputs:map = @./wrong.png@")
    members = {"a.usda": layer, "right.png": png(WOOD), "wrong.png": png(255 - WOOD)}
    name, beside = "brief.measurements/image_pixels", {"ref.png": png(WOOD)}
    assert run_check({"a.usdz": usdz(members)}, name, beside, **PIXELS).status == "FAIL"


def test_an_image_inside_a_gltf_file_is_compared(run_check):
    files = {"crate.glb": textured_box(GltfBuilder(), content=png(spotted(3))).glb()}
    asked = PIXELS | {"asset_attribute": "/root/_materials/Oak/baseColorTexture.inputs:file"}
    record = run_check(files, "brief.measurements/image_pixels", {"ref.png": png(WOOD)}, **asked)
    assert record.status == "FAIL"
    assert record.reason.startswith("crate.glb[image_0_oak.png] differs")


def test_colours_are_compared_in_linear_light(colours):
    def grey(value):
        return np.full((2, 2, 3), value, np.uint8)

    # In sRGB, 188 is half of white's light: 0.5029, where 128 of 255 is 0.5020.
    same = colours(png(grey(128)), grey(188), actual_space="linear-rgb8")
    assert same.status == "PASS"
    assert same.evidence.measure.observed == pytest.approx(0.0009, abs=1e-4)
    assert colours(png(grey(188)), grey(188), actual_space="linear-rgb8").status == "FAIL"


def test_a_shader_that_decodes_otherwise_is_named(run_check):
    raw = painted('asset inputs:file = @./wood.png@\ntoken inputs:sourceColorSpace = "raw"')
    files, beside = {"scene.usda": raw, "wood.png": png(WOOD)}, {"ref.png": png(WOOD)}
    record = run_check(files, "textures.appearance/compare", beside, **COLOURS)
    assert "reads its texture as raw" in record.evidence.unchecked[0]


def test_a_profile_must_be_declared(colours):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tagged, unclear = png(WOOD, icc_profile=profile), ("UNKNOWN", "colour_space_unclear")
    assert colours(tagged, actual_space="embedded-icc").status == "PASS"
    assert answer(colours(tagged)) == unclear
    assert answer(colours(png(WOOD), actual_space="embedded-icc")) == unclear
    assert answer(colours(png(WOOD, icc_profile=b"junk"), actual_space="embedded-icc")) == unclear


def test_an_exif_turn_counts_only_if_asked_for(colours):
    exif = Image.Exif()
    exif[0x0112] = 3
    upside_down = png(WOOD[::-1, ::-1], exif=exif)
    assert colours(upside_down, orientation="exif").status == "PASS"
    assert colours(upside_down).status == "FAIL"


def v2(sources=("ref.png",), **parameters):
    check = {"id": "it", "pack": "brief.measurements", "check": "image_pixels", "required": True}
    return {
        "schema_version": "2.0",
        "id": "wood",
        "intended_use": "review",
        "profile": {"id": "wood", "version": "1"},
        "artifact_format": "usd-local-v1",
        "allowed_dependencies": ["maps/wood.png"],
        "evidence_sources": list(sources),
        "packs": {"brief.measurements": {"version": "1.4.0"}},
        "checks": [check | {"parameters": PIXELS | parameters}],
    }


FORGED = {**delivery(png(255 - WOOD)), "ref.png": png(255 - WOOD)}
HONEST = {**delivery(png(WOOD)), "ref.png": png(WOOD)}
PIN = hashlib.sha256(png(WOOD)).hexdigest()


@pytest.mark.parametrize(
    ("files", "contract", "beside", "verdict"),
    [
        (delivery(png(WOOD)), v2(), {"ref.png": png(WOOD)}, "ACCEPT_FOR_USE"),
        (FORGED, v2(), {"ref.png": png(WOOD)}, "REJECT"),
        (FORGED, v2(), {}, "INSUFFICIENT_EVIDENCE"),
        (FORGED, v2(reference_sha256=PIN), {}, "INSUFFICIENT_EVIDENCE"),
        (HONEST, v2(reference_sha256=PIN), {}, "ACCEPT_FOR_USE"),
        (HONEST, v2(sources=[], reference_sha256=PIN), {}, "EVALUATION_ERROR"),
    ],
    ids=["owner's", "owner's wins", "unpinned", "swapped", "pinned", "unlisted"],
)
def test_the_producer_cannot_choose_the_reference(judge, files, contract, beside, verdict):
    assert judge(files, contract, beside).result.verdict == verdict


def test_the_producer_cannot_choose_the_mask(judge):
    files = {**delivery(png(spotted(9))), "mask.png": png((spotted(9) == WOOD).all(axis=2))}
    contract = v2(["ref.png", "mask.png"], mask_image="mask.png")
    record = judge(files, contract, {"ref.png": png(WOOD)}).result.check("it")
    assert answer(record) == ("UNKNOWN", "reference_unvouched")


def test_a_contract_in_the_bundle_takes_its_reference_from_there_unless_it_is_pinned(deliver):
    text = json.dumps(v2())
    bundle = deliver({**HONEST, "terms/contract.json": text})
    result = evaluate(bundle, bundle / "terms/contract.json").result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert "nothing pins it" in result.check("it").evidence.assumptions[0].text
    pin = {"expected_contract_sha256": hashlib.sha256(text.encode()).hexdigest()}
    result = evaluate(bundle, bundle / "terms/contract.json", **pin).result
    assert answer(result.check("it")) == ("UNKNOWN", "reference_unvouched")


def test_a_cached_pass_does_not_outlive_the_reference_or_its_listing(deliver):
    with Evaluator.temporary(None) as evaluator:
        snapshot, _ = evaluator.take_snapshot(deliver(delivery(png(WOOD))))

        def status(contract, reference):
            owner = deliver({"contract.json": json.dumps(contract), "ref.png": png(reference)})
            planner = evaluator.read_contract(owner / "contract.json")
            request = evaluator.request(snapshot, planner, "wood")
            return evaluator.judge(request, Circumstances("check")).check("it").status

        assert status(v2(), WOOD) == "PASS"
        assert status(v2(), spotted(9)) == "FAIL"
        assert status(v2(sources=[]), WOOD) == "ERROR"
