"""The declarations of this package's checks."""

from acceptance_pipeline.contract.declaration import Check, Pack, Stage
from acceptance_pipeline.rules import parameters
from acceptance_pipeline.rules.logic import parameters as logic
from acceptance_pipeline.rules.supplied import parameters as supplied

_HERE = "acceptance_pipeline.rules"
_NOT_THE_BRIEF = (
    "It does not show that the scene matches its brief. The rules read no motion or trajectory, "
    "and compose one selection of variants at a time."
)
_NOT_THE_RENDER = (
    "It does not show that any surface is drawn with the texture, how it is mapped, or how a "
    "shader changes it."
)
_NOT_RERUN = (
    "Nothing was run again here, so it does not show that the run took place, or with which "
    "variants."
)

_VALIDATORS = Check(
    name="validators",
    stage=Stage.RULES,
    parameters=parameters.Validators,
    proves="The named OpenUSD validators report no error.",
    does_not_prove=_NOT_THE_BRIEF,
    run=f"{_HERE}.openusd:validators",
    is_rule=True,
)
_NVIDIA_RULES = Check(
    name="rules",
    stage=Stage.RULES,
    parameters=parameters.NvidiaRules,
    proves="The named NVIDIA asset rules report no failure.",
    does_not_prove=_NOT_THE_BRIEF,
    run=f"{_HERE}.nvidia:rules",
    is_rule=True,
)
_MATERIALS = Check(
    name="delivery",
    stage=Stage.RULES,
    parameters=parameters.MaterialDelivery,
    proves="Each named prim has the required material, and that material's files are delivered.",
    does_not_prove="It does not show that the files decode, or how it renders. Another material "
    "that is drawn beneath a prim is named, and does not fail.",
    run=f"{_HERE}.materials:delivery",
)
_WIRING = Check(
    name="wiring",
    stage=Stage.RULES,
    parameters=parameters.MaterialWiring,
    proves="Each material that is drawn has a surface, each of its connections leads to an output "
    "that exists, and each mesh has the primvars that its material reads.",
    does_not_prove="It does not show that every mesh has a material, that the textures decode, or "
    "how it renders.",
    run=f"{_HERE}.wiring:wiring",
    is_rule=True,
)
_IMAGE = Check(
    name="image",
    stage=Stage.RULES,
    parameters=parameters.TextureImage,
    proves="The texture's file is a PNG or JPEG whose pixels all decode.",
    does_not_prove="It does not show that the picture is right, or is mapped onto any surface.",
    run=f"{_HERE}.textures:decode_image",
)
_AUDITS = (
    Check(
        name="files",
        stage=Stage.RULES,
        parameters=parameters.Files,
        proves="Every asset file that the scene names, in any variant, is in the delivery.",
        does_not_prove="It does not show that the files hold what they should, or that no UDIM "
        "tile is left out.",
        run=f"{_HERE}.asset_files:audit_files",
        is_rule=True,
    ),
    Check(
        name="textures",
        stage=Stage.RULES,
        parameters=parameters.TextureAudit,
        proves="Every image that the scene names, in any variant, is there and decodes.",
        does_not_prove="It does not show that the pictures are right, or read any other file.",
        run=f"{_HERE}.textures:audit_textures",
        is_rule=True,
    ),
    Check(
        name="authored_motion",
        stage=Stage.RULES,
        parameters=parameters.AuthoredMotion,
        proves="Transforms are finite at every key, both ends of the range and each midpoint.",
        does_not_prove="It does not show that anything moves as it should. Skinning and moving "
        "points are not read.",
        run=f"{_HERE}.authored_motion:audit_motion",
        is_rule=True,
    ),
)
_MEASUREMENTS = (
    Check(
        name="bounds",
        stage=Stage.RULES,
        parameters=parameters.Bounds,
        proves="The shape's world box has the required size and place at that time code.",
        does_not_prove="It does not show its form within the box, its size once subdivided, or any "
        "other time.",
        run=f"{_HERE}.boxes:bounds",
    ),
    Check(
        name="axis_gap",
        stage=Stage.RULES,
        parameters=parameters.AxisGap,
        proves="The two shapes' world boxes are at least that far apart along the axis.",
        does_not_prove="It does not show the gap at any other time, or to any other shape.",
        run=f"{_HERE}.boxes:axis_gap",
    ),
    Check(
        name="children",
        stage=Stage.RULES,
        parameters=parameters.Children,
        proves="The prim has that many active, direct children of exactly that type.",
        does_not_prove="It does not show that they are visible, distinct or in the right places.",
        run=f"{_HERE}.authored_values:children",
    ),
    Check(
        name="metadata",
        stage=Stage.RULES,
        parameters=parameters.Metadata,
        proves="The root layer authors the required units, up axis or clock.",
        does_not_prove="It does not show that the geometry, the keys or other layers agree.",
        run=f"{_HERE}.authored_values:metadata",
    ),
    Check(
        name="attribute_value",
        stage=Stage.RULES,
        parameters=parameters.AttributeValue,
        proves="The attribute has the required value at that time code.",
        does_not_prove="It does not show its value at any other time.",
        run=f"{_HERE}.authored_values:attribute_value",
    ),
    Check(
        name="image_pixels",
        stage=Stage.RULES,
        parameters=supplied.ImagePixels,
        proves="The texture's stored values are that near to the reference's, where compared.",
        does_not_prove=_NOT_THE_RENDER,
        run=f"{_HERE}.supplied.likeness:image_pixels",
    ),
)
_APPEARANCE = Check(
    name="compare",
    stage=Stage.RULES,
    parameters=supplied.Appearance,
    proves="The texture's colours are that near to the reference's, in linear sRGB.",
    does_not_prove=f"{_NOT_THE_RENDER} Colours outside sRGB are clipped before they are compared.",
    run=f"{_HERE}.supplied.likeness:appearance",
)
_LAYERS = (
    Check(
        name="metadata",
        stage=Stage.RULES,
        parameters=parameters.LayerMetadata,
        proves="Every layer, in any variant, authors the required units and up axis itself.",
        does_not_prove="It does not show that a layer's geometry is in the units that it states.",
        run=f"{_HERE}.layers:metadata",
    ),
    Check(
        name="dependencies",
        stage=Stage.RULES,
        parameters=parameters.LayerDependencies,
        proves="OpenUSD's own walk finds exactly the files that were admitted, and resolves all.",
        does_not_prove="It does not show that the files hold what they should, or that another "
        "resolver finds the same.",
        run=f"{_HERE}.layers:dependencies",
    ),
)
_STATES = (
    Check(
        name="agreement",
        stage=Stage.RULES,
        parameters=logic.StateAgreement,
        proves="The two attributes are equal at every active moment of the interval.",
        does_not_prove="It does not show that either is right, or that what is drawn follows them. "
        "The producer authors both, and the attribute that says when they are active.",
        run=f"{_HERE}.logic.states:agreement",
    ),
    Check(
        name="timeline",
        stage=Stage.RULES,
        parameters=logic.StateTimeline,
        proves="The attribute has the scheduled value at every active moment of the interval.",
        does_not_prove="It does not show that what is drawn follows the attribute.",
        run=f"{_HERE}.logic.states:timeline",
    ),
)
_CONNECTIONS = Check(
    name="match",
    stage=Stage.RULES,
    parameters=logic.ProcessConnections,
    proves="The listed assets and ports are there, labelled and connected as the diagram says.",
    does_not_prove="It does not show that any pipe is drawn between them, or that the process "
    "would work. Equipment that the diagram does not list is not judged.",
    run=f"{_HERE}.logic.connections:match",
)
_RECEIPTS = (
    Check(
        name="viewer_performance",
        stage=Stage.RULES,
        parameters=supplied.ViewerPerformance,
        proves="A pinned receipt shows the viewer drawing these bytes that quickly.",
        does_not_prove=f"{_NOT_RERUN} It shows nothing of other machines or camera paths.",
        run=f"{_HERE}.supplied.viewer_performance:viewer_performance",
    ),
    Check(
        name="engine_tests",
        stage=Stage.RULES,
        parameters=supplied.EngineTests,
        proves="A receipt that the contract pins, and the engine's own report, show each required "
        "test passing on these bytes.",
        does_not_prove=f"{_NOT_RERUN} It does not show that the tests ask for what matters.",
        run=f"{_HERE}.supplied.engine_tests:engine_tests",
    ),
)

PACKS: tuple[Pack, ...] = (
    Pack("openusd", ("1.0.0", "1.1.0"), (_VALIDATORS,)),
    Pack("nvidia.asset-validator", ("1.0.0", "1.1.0"), (_NVIDIA_RULES,)),
    Pack("materials", ("1.0.0", "1.1.0", "1.2.0"), (_MATERIALS, _WIRING)),
    Pack("textures.decode", ("0.1.0", "0.2.0", "0.3.0"), (_IMAGE,)),
    Pack("scene.audit", ("1.0.0", "1.1.0", "1.2.0"), _AUDITS),
    Pack("brief.measurements", ("1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0"), _MEASUREMENTS),
    Pack("textures.appearance", ("1.0.0",), (_APPEARANCE,)),
    Pack("usd.layers", ("1.0.0",), _LAYERS),
    Pack("behavior.state", ("1.0.0", "1.1.0"), _STATES),
    Pack("process.connections", ("1.0.0", "1.1.0"), (_CONNECTIONS,)),
    Pack("external.evidence", ("1.0.0", "1.1.0"), _RECEIPTS),
)
