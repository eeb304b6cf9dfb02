"""Whether textures decode: the one that a contract names, or all that a scene does."""

from dataclasses import replace

from pxr import Sdf, Usd, UsdShade

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError, DefectError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.intake.admission import IMAGE_SUFFIXES
from acceptance_pipeline.rules.asset_files import (
    absence_finding,
    files_named_by,
    referenced_assets,
    suffix_of,
)
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.images import decode, decode_png_or_jpeg
from acceptance_pipeline.rules.parameters import TextureAudit, TextureImage
from acceptance_pipeline.rules.time_queries import require_time_queries_end


def audit_textures(context: CheckContext, parameters: TextureAudit) -> Outcome:
    assets = referenced_assets(context)
    if parameters.skip_absent:
        assets = [file for file in assets if not file.is_lacking]
    images = [file for file in assets if f".{suffix_of(file.path)}" in IMAGE_SUFFIXES]
    findings = [absence_finding("textures", file) for file in images if not file.present]
    for path in (file.path for file in images if file.present):
        try:
            decode(context, path, parameters)
        except AcceptanceError as error:
            findings.append(RuleFinding.of_error("textures", error, file=path))
    all_well = f"{counted(len(images), 'image')} decoded in full."
    nothing = "Nothing to assess: the scene names no images."
    return conclude(context, findings, len(images), all_well if images else nothing)


def decode_image(context: CheckContext, parameters: TextureImage) -> Outcome:
    name = parameters.asset_attribute
    files = files_named_by(context, value_source(_file_input(context, name), context))
    if not files:
        raise DefectError("asset_empty", f"{name} names no file.")
    findings, decoded = [], []
    for file in files:
        if not file.present:
            absence = absence_finding("image", file, mdl_is_required=True, prim=name)
            findings.append(replace(absence, severity=Severity.UNKNOWN))
            continue
        try:
            width, height = decode_png_or_jpeg(context, file.path, parameters)
            decoded.append({"file": file.path, "width_px": width, "height_px": height})
        except AcceptanceError as error:
            findings.append(RuleFinding.of_error("image", error, name, file=file.path))
    all_well = f"All {len(files):,} tiles of {name} decode."
    if len(decoded) == 1:
        all_well = "{file} decodes to {width_px} × {height_px} pixels.".format(**decoded[0])
    return conclude(context, findings, len(files), all_well, decoded=decoded)


def _file_input(context: CheckContext, name: str) -> Usd.Attribute:
    path = Sdf.Path(name)
    prim = context.scene.prim(str(path.GetPrimPath()))
    attribute = prim.GetAttribute(path.name)
    if not attribute:
        raise DefectError("attribute_absent", f"{name} is not in the scene.")
    if attribute.GetTypeName() != Sdf.ValueTypeNames.Asset:
        raise DefectError("attribute_mistyped", f"{name} is {attribute.GetTypeName()}, not asset.")
    if not prim.IsA(UsdShade.Shader) or UsdShade.Shader(prim).GetShaderId() != "UsdUVTexture":
        reason = f"{prim.GetPath()} is not a UsdUVTexture. Supply the image through one."
        raise MissingEvidenceError("texture_unsupported", reason)
    return attribute


def value_source(attribute: Usd.Attribute, context: CheckContext) -> Usd.Attribute:
    """The attribute whose value a renderer takes, which may be a material's interface input."""
    name = attribute.GetPath()

    def untraceable(why: str) -> MissingEvidenceError:
        return MissingEvidenceError("texture_untraceable", f"{name} {why}. Author one fixed file.")

    chain = [attribute]
    while targets := chain[-1].GetConnections():
        source = attribute.GetStage().GetAttributeAtPath(targets[0])
        if source in chain:
            raise untraceable("is connected in a cycle")
        if len(targets) > 1 or not source:
            raise untraceable("is connected to several sources, or to an absent one")
        if source.GetPrim().IsA(UsdShade.Shader):
            raise untraceable(f"is computed by {source.GetPrimPath()}")
        chain.append(source)
    source = next((link for link in reversed(chain) if link.HasAuthoredValue()), attribute)
    require_time_queries_end(context.scene)
    if source.GetNumTimeSamples():
        raise untraceable("is animated")
    return source
