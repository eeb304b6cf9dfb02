"""A texture against the owner's reference: by its stored values, or by the colours they mean."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, DeliveryError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged
from acceptance_pipeline.contract.quantities import compared, counted
from acceptance_pipeline.rules.supplied.parameters import (
    Appearance,
    ColourSpace,
    ImageComparison,
    ImagePixels,
    Rectangle,
)
from acceptance_pipeline.rules.supplied.pixels import (
    CHANNELS,
    Bytes,
    Decoder,
    Pixels,
    require_same_size,
)
from acceptance_pipeline.rules.supplied.sources import (
    ReferenceImage,
    find_reference,
    unless_unvouched,
)
from acceptance_pipeline.scene.geometry import Array

Mask = NDArray[np.bool_]
Values = Callable[[slice], Array]
"""Gives some lines of an image, as the numbers that are compared."""

_PIXELS_AT_ONCE = 1_000_000
_SHARES = np.arange(256) / 255
_SRGB_TO_LINEAR = np.where(_SHARES <= 0.04045, _SHARES / 12.92, ((_SHARES + 0.055) / 1.055) ** 2.4)


@dataclass(frozen=True)
class PixelErrors:
    """Among the compared pixels. `over` marks those past the limit, and `means` is by channel."""

    largest: float
    place: str
    means: Array
    over: Mask
    pixels: int


def image_pixels(context: CheckContext, parameters: ImagePixels) -> Outcome:
    sources = [_reference(context, parameters)]
    if parameters.mask_image:
        pin = parameters.mask_sha256
        sources.append(find_reference(context, parameters.mask_image, pin, "mask_sha256"))
    decoder = Decoder(context, MissingEvidenceError)
    reference, *masks = map(decoder.reference, sources)
    chosen = _chosen(parameters, reference, masks)
    texture = decoder.texture(parameters.asset_attribute)
    require_same_size(texture, reference)
    limit = parameters.max_channel_error
    difference = _difference(_stored(texture), _stored(reference), chosen, limit)
    outcome = _judge(context, parameters, texture, difference, limit, "of 255")
    if parameters.max_mean_channel_error is not None and not difference.over.any():
        outcome = _judge_mean(outcome, texture, difference, parameters.max_mean_channel_error)
    return unless_unvouched(context, outcome, sources)


def appearance(context: CheckContext, parameters: Appearance) -> Outcome:
    source, follows_exif = _reference(context, parameters), parameters.orientation == "exif"
    texture = Decoder(context, DeliveryError, follows_exif).texture(parameters.asset_attribute)
    reference = Decoder(context, ContractError, follows_exif).reference(source)
    actual = _linear(texture, parameters.actual_space, "actual_space")
    expected = _linear(reference, parameters.reference_space, "reference_space")
    require_same_size(texture, reference)
    limit = parameters.max_linear_channel_error
    difference = _difference(actual, expected, np.ones(texture.rgba.shape[:2], bool), limit)
    outcome = _judge(context, parameters, texture, difference, limit, "in linear sRGB")
    outcome = replace(outcome, unchecked=_read_otherwise(context, parameters))
    return unless_unvouched(context, outcome, [source])


def _read_otherwise(context: CheckContext, parameters: Appearance) -> tuple[str, ...]:
    """A sentence on a shader that decodes the texture otherwise than the contract does."""
    shader = parameters.asset_attribute.partition(".")[0]
    stated = context.scene.prim(shader).GetAttribute("inputs:sourceColorSpace")
    other = "sRGB" if parameters.actual_space == "linear-rgb8" else "raw"
    if not stated or stated.Get() != other:
        return ()
    compared_as = f"it was compared as {parameters.actual_space}"
    return (f"{shader} reads its texture as {other}, and so draws other colours: {compared_as}.",)


def _reference(context: CheckContext, parameters: ImageComparison) -> ReferenceImage:
    name, sha256 = parameters.reference_image, parameters.reference_sha256
    return find_reference(context, name, sha256, "reference_sha256")


def _chosen(parameters: ImagePixels, reference: Pixels, masks: list[Pixels]) -> Mask:
    chosen = np.full(reference.rgba.shape[:2], parameters.regions is None)
    for rectangle in parameters.regions or ():
        chosen[_within(rectangle, reference)] = True
    for rectangle in parameters.excluded_regions or ():
        chosen[_within(rectangle, reference)] = False
    for mask in masks:
        if mask.rgba.shape != reference.rgba.shape:
            reason = f"{mask.name} has {mask.size}, and {reference.name} has {reference.size}."
            raise ContractError("mask_invalid", reason)
        is_white = (mask.rgba == 255).all(axis=2)
        if not (is_white | (mask.rgba == (0, 0, 0, 255)).all(axis=2)).all():
            reason = f"{mask.name} has pixels that are neither opaque black nor opaque white."
            raise ContractError("mask_invalid", reason)
        chosen &= is_white
    if not chosen.any():
        raise ContractError("no_pixels", "The regions and the mask leave no pixel to compare.")
    return chosen


def _within(rectangle: Rectangle, image: Pixels) -> tuple[slice, slice]:
    bottom, right = rectangle.y + rectangle.height, rectangle.x + rectangle.width
    if bottom > image.rgba.shape[0] or right > image.rgba.shape[1]:
        reason = f"The rectangle {rectangle} reaches outside {image.name}, which has {image.size}."
        raise ContractError("region_outside", reason)
    return slice(rectangle.y, bottom), slice(rectangle.x, right)


def _stored(image: Pixels) -> Values:
    return lambda lines: image.rgba[lines].astype(float)


def _linear(image: Pixels, space: ColourSpace, parameter: str) -> Values:
    if bool(image.profile) != (space == "embedded-icc"):
        has, fix = ("an", "without one") if image.profile else ("no", "with its profile")
        reason = f"{image.name} has {has} ICC profile, and {parameter} is {space}. Export it {fix}."
        raise MissingEvidenceError("colour_space_unclear", reason)
    rgb = _through_profile(image) if image.profile else image.rgba[..., :3]
    curve = _SHARES if space == "linear-rgb8" else _SRGB_TO_LINEAR
    return lambda lines: np.dstack([curve[rgb[lines]], _SHARES[image.rgba[lines, :, 3]]])


def _through_profile(image: Pixels) -> Bytes:
    """In sRGB, by the relative colorimetric intent."""
    try:
        converted = ImageCms.profileToProfile(
            Image.fromarray(image.rgba[..., :3]),
            ImageCms.ImageCmsProfile(io.BytesIO(image.profile or b"")),
            ImageCms.createProfile("sRGB"),
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
        )
    except (ImageCms.PyCMSError, OSError) as error:
        reason = f"The ICC profile of {image.name} is no usable RGB profile. Embed one that is."
        raise MissingEvidenceError("colour_space_unclear", reason) from error
    return np.asarray(converted)


def _difference(actual: Values, expected: Values, chosen: Mask, limit: float) -> PixelErrors:
    largest, place, sums = -1.0, "", np.zeros(len(CHANNELS))
    over = np.zeros_like(chosen)
    for lines in _bands(chosen):
        errors = np.abs(actual(lines) - expected(lines)) * chosen[lines, :, None]
        sums += errors.sum(axis=(0, 1))
        over[lines] = (errors > limit).any(axis=2)
        y, x, channel = np.unravel_index(errors.argmax(), errors.shape)
        if errors[y, x, channel] > largest:
            largest = float(errors[y, x, channel])
            place = f"in {CHANNELS[channel]} at x {x}, y {lines.start + y}"
    pixels = int(chosen.sum())
    return PixelErrors(largest, place, sums / pixels, over, pixels)


def _bands(image: Mask) -> Iterator[slice]:
    """A few lines at a time, since a large texture as floats would fill the memory."""
    height, width = image.shape
    step = max(_PIXELS_AT_ONCE // width, 1)
    return (slice(top, top + step) for top in range(0, height, step))


def _judge(
    context: CheckContext,
    parameters: ImageComparison,
    texture: Pixels,
    difference: PixelErrors,
    limit: float,
    scale: str,
) -> Outcome:
    name, reference = texture.name, parameters.reference_image
    largest, allowed = compared(difference.largest, limit, "")
    among = f"{counted(difference.pixels, 'pixel')} compared"
    reason = f"{name} differs from {reference} by at most {largest} {scale} in the {among}"
    faults: tuple[Fault, ...] = ()
    if count := int(difference.over.sum()):
        reason = f"{name} differs from {reference} by {largest} {scale}, {difference.place}"
        xs, ys = (np.flatnonzero(difference.over.any(axis=axis)) for axis in (0, 1))
        finding = f"{reason}. Of the {among}, {count:,} differ by more than {allowed}."
        fix = f"Make {name} match {reference} from x {xs[0]}, y {ys[0]} to x {xs[-1]}, y {ys[-1]}."
        authored = context.scene.authored(
            context.scene.stage.GetAttributeAtPath(parameters.asset_attribute)
        )
        faults = (
            Fault(name, finding, fix, observed=difference.largest, limit=limit, authored=authored),
        )
    return judged(
        not count,
        "pixels_differ",
        f"{reason}; the limit is {allowed}.",
        measure=Measure(difference.largest, limit, "", subject=name),
        faults=faults,
        observations={"pixels": difference.pixels, "mean_errors": difference.means},
    )


def _judge_mean(so_far: Outcome, texture: Pixels, difference: PixelErrors, limit: float) -> Outcome:
    mean, channel = float(difference.means.max()), CHANNELS[int(difference.means.argmax())]
    shown, allowed = compared(mean, limit, "")
    if mean <= limit:
        more = f"No channel's mean error is over {shown}; the limit is {allowed}."
        return replace(so_far, reason=f"{so_far.reason} {more}")
    reason = f"The mean error of {texture.name} is {shown} in {channel}; the limit is {allowed}."
    fix = f"Take the {channel} cast out of {texture.name}, or compress it less."
    return failed(
        "pixels_differ",
        reason,
        measure=Measure(mean, limit, "", subject=texture.name),
        faults=(Fault(texture.name, reason, fix, observed=mean, limit=limit),),
        observations=so_far.observations,
    )
