"""Base-colour textures, reduced to what a picture can show."""

import io
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pxr import Ar, Sdf, Usd, UsdShade

from acceptance_pipeline.scene.geometry import Array, Indices

GAMMA = 2.2
_SIDE_PX = 512
_MOST_PIXELS = 8192**2
_MOST_BYTES = 256 * 2**20
_PIXELS_PER_SCENE = 2 * _MOST_PIXELS
_TEXTURES_PER_SCENE = 32
_FIRST_TILE = 1001
_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Texture:
    """`tiles` says how many units of u and v the image spans: more than one for UDIM tiles.

    `wraps` says what lies past its edges, along u and v: "clamp", "mirror", or else a repeat.
    """

    image: Image.Image
    tiles: tuple[int, int] = (1, 1)
    wraps: tuple[str, str] = ("repeat", "repeat")

    def colours_at(self, uvs: Array) -> NDArray[np.float32]:
        """Linear colours. The image's first row is the top."""
        places = np.floor(uvs * self.image.size).astype(np.int64).T
        across, up = map(_wrapped, places, self.image.size, self.wraps)
        colours: NDArray[np.float32] = _LINEAR[self._texels[-1 - up, across]]
        return colours

    @cached_property
    def _texels(self) -> NDArray[np.uint8]:
        return np.asarray(self.image)


def _wrapped(places: Indices, count: int, wrap: str) -> Indices:
    if wrap == "clamp":
        return places.clip(0, count - 1)
    if wrap == "mirror":
        return np.minimum(places % (2 * count), (-1 - places) % (2 * count))
    return places % count


class TextureShelf:
    """Reads each file of an admitted scene once. `skipped` names those that it could not."""

    def __init__(self) -> None:
        self.skipped: list[str] = []
        self._textures: dict[str, Texture | None] = {}
        self._pixels_left = _PIXELS_PER_SCENE

    def texture(self, attribute: Usd.Attribute) -> Texture | None:
        asset = attribute.Get(Usd.TimeCode.EarliestTime())
        if not isinstance(asset, Sdf.AssetPath) or not asset.path:
            return None
        key = asset.resolvedPath or asset.path
        if key not in self._textures:
            has_room = len(self._textures) < _TEXTURES_PER_SCENE
            self._textures[key] = self._read(attribute, asset) if has_room else None
            if self._textures[key] is None:
                self.skipped.append(PurePosixPath(asset.path).name)
        return self._textures[key]

    def _read(self, attribute: Usd.Attribute, asset: Sdf.AssetPath) -> Texture | None:
        if not UsdShade.UdimUtils.IsUdimIdentifier(asset.path):
            image = self._image(asset.resolvedPath)
            return Texture(image) if image else None
        layer = attribute.GetPropertyStack(Usd.TimeCode.EarliestTime())[0].layer
        tiles = {
            divmod(int(number) - _FIRST_TILE, 10): image
            for path, number in UsdShade.UdimUtils.ResolveUdimTilePaths(asset.path, layer)
            if (image := self._image(path))
        }
        if not tiles:
            return None
        rows, columns = (max(places) + 1 for places in zip(*tiles, strict=True))
        side_px = 2 * _SIDE_PX // max(rows, columns, 2)
        atlas = Image.new("RGB", (columns * side_px, rows * side_px), "gray")
        for (row, column), image in tiles.items():
            corner = column * side_px, (rows - 1 - row) * side_px
            atlas.paste(image.resize((side_px, side_px)), corner)
        return Texture(atlas, (columns, rows))

    def _image(self, resolved_path: str) -> Image.Image | None:
        asset = resolved_path and Ar.GetResolver().OpenAsset(Ar.ResolvedPath(resolved_path))
        if not asset or not 0 < asset.GetSize() <= _MOST_BYTES:
            return None
        with asset:
            content = bytes(asset.Read(asset.GetSize(), 0))
        suffix = PurePosixPath(resolved_path.rstrip("]")).suffix.lower()
        try:
            is_plain = suffix in (".png", ".jpg", ".jpeg", ".webp")
            image = self._plain(content) if is_plain else self._studio(content, suffix)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            return None
        if image:
            image.thumbnail((_SIDE_PX, _SIDE_PX), Image.Resampling.BOX)
        return image

    def _plain(self, content: bytes) -> Image.Image | None:
        image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "WEBP"))
        image.draft("RGB", (_SIDE_PX, _SIDE_PX))
        return image.convert("RGB") if self._spend(image.width * image.height) else None

    def _studio(self, content: bytes, suffix: str) -> Image.Image | None:
        import OpenImageIO

        with tempfile.NamedTemporaryFile(prefix="acceptance-", suffix=suffix) as file:
            file.write(content)
            file.flush()
            buffer = OpenImageIO.ImageBuf(file.name)
            if not (self._spend(buffer.spec().image_pixels()) and buffer.read(force=True)):
                buffer.geterror()  # One that is left unread is printed.
                return None
        every = max(1, buffer.spec().width // (2 * _SIDE_PX))
        pixels = np.asarray(buffer.get_pixels(OpenImageIO.HALF))[::every, ::every]
        rgb = np.nan_to_num(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]])
        shown = rgb.clip(0, 1) ** (1 / GAMMA if suffix in (".exr", ".hdr") else 1)
        return Image.fromarray((shown * 255).astype(np.uint8))

    def _spend(self, pixels: int) -> bool:
        if not 0 < pixels <= min(_MOST_PIXELS, self._pixels_left):
            return False
        self._pixels_left -= pixels
        return True
