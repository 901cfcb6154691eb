"""A picture."""

from typing import Any

import numpy as np

from pixrec.codecs import exif, images, jpeg
from pixrec.codecs.header import Array, Header, Size
from pixrec.errors import InputError, about
from pixrec.values import resampling
from pixrec.values.raster import Raster, RasterSource
from pixrec.values.warp import Warp

# Below this, two of libjpeg's scales can give the same size.
_LEAST_SIDE_TO_REDUCE = 32


class Image(Raster):
    """A picture, in the frame in which its pixels are stored. `array` has shape (height, width, channels).

    Args:
        source: A path, encoded bytes, an array or a PIL image.
        rgb: Decode a file to three channels of uint8 whatever it holds, as TensorFlow does.
        format: How to store the pixels if they have to be encoded: "jpeg" or "png". By default a JPEG
            stays a JPEG and everything else becomes a PNG.
    """

    def __init__(self, source: RasterSource, *, rgb: bool = False, format: images.Format | None = None) -> None:
        self._rgb = rgb
        self._format = format
        self._orientation = images.pillow_orientation(source) if hasattr(source, "getexif") else 1
        super().__init__(source)

    @property
    def format(self) -> images.Format:
        """The format in which these pixels, or any made from them, are encoded."""
        header = self.header
        return self._format or ("jpeg" if header and header.format == "jpeg" else "png")

    @property
    def orientation(self) -> int:
        """The EXIF orientation, 1 to 8."""
        if header := self.header:
            return header.orientation
        return self._orientation

    def with_pixels(self, pixels: Array) -> Image:
        """A new image that is encoded the way this one is."""
        return Image(pixels, format=self.format)

    def upright(self) -> Image:
        """The picture as a viewer shows it, with its EXIF orientation applied to the pixels."""
        return self if self.orientation == 1 else _Upright(self)

    def as_stored(self) -> Image:
        """The same pixels with no orientation, so that every reader sees them in this frame."""
        if self.orientation == 1:
            return self
        if self.data is None or not self.data.startswith(jpeg.SIGNATURE):
            return self.with_pixels(self.array)
        image = Image(jpeg.without_orientation(self.data), rgb=self._rgb, format=self._format)
        image.path = self.path
        return image

    def warp(self, warp: Warp) -> Image:
        """A JPEG that shrinks to half or less is decoded at a fraction of its size."""
        factor = next((each for each in (8, 4, 2) if each * max(map(abs, warp.scale)) <= 1), 1)
        if factor > 1 and warp.interpolation != "nearest" and (reduced := self._reduced(factor)):
            pixels, (x, y) = reduced
            whole = (0, 0, self.size[1], self.size[0])
            enlargement = Warp((pixels.shape[0], pixels.shape[1]), self.size, (factor, factor), (x, y), whole)
            return self.with_pixels(resampling.smooth(pixels, enlargement.then(warp)))
        return self.with_pixels(resampling.smooth(self.array, warp))

    def _reduced(self, factor: int) -> tuple[Array, tuple[int, int]] | None:
        """The pixels at 1 / `factor` if libjpeg can give them, and the (x, y) at which the first begins.

        It decodes even if `array` is at hand, so that a result never depends on what was looked at before.
        """
        data, header = self.data, self.header
        if not (data and header and header.format == "jpeg" and header.portable):
            return None
        if min(header.size) < _LEAST_SIDE_TO_REDUCE:
            return None
        with about(self.path):
            pixels = jpeg.decode(data, header.channels, (-(-header.size[0] // factor), -(-header.size[1] // factor)))
        return None if pixels is None else (images.to_rgb(pixels) if self._rgb else pixels, (0, 0))

    def _from_memory(self, source: Any) -> Array:
        return images.from_pillow(source) if hasattr(source, "getexif") else np.asarray(source)

    def _decode(self, data: bytes, header: Header) -> Array:
        pixels = images.decode(data, header)
        if pixels.dtype == np.int32 and pixels.min() >= 0 and pixels.max() < 1 << 16:
            pixels = pixels.astype(np.uint16)  # Pillow's mode for 16-bit PGM.
        return images.to_rgb(pixels) if self._rgb else pixels

    def _checked(self, pixels: Array) -> Array:
        if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "biuf":
            raise InputError(
                "an image is a path, encoded bytes, a PIL image or numbers of shape (height, width, channels), "
                f"but found {pixels.dtype} of shape {pixels.shape}"
            )
        return np.atleast_3d(pixels)


class _Upright(Image):
    """Turns its pixels only when they are needed, so that a phone's photo can still be decoded small."""

    def __init__(self, stored: Image) -> None:
        self._stored = stored
        self._rgb, self._format, self._orientation = False, stored.format, 1
        self.path, self._data, self._header, self._array = "", None, None, None

    @property
    def size(self) -> Size:
        return exif.upright_size(self._stored.size, self._stored.orientation)

    @property
    def array(self) -> Array:
        if self._array is None:
            self._array = exif.upright(self._stored.array, self._stored.orientation)
        return self._array

    def _reduced(self, factor: int) -> tuple[Array, tuple[int, int]] | None:
        if (reduced := self._stored._reduced(factor)) is None:
            return None
        # The last row and column reach past the picture, and the turn may bring them to the front.
        y, x = (
            -(-side % factor) if step < 0 else 0
            for side, step in zip(self.size, exif.steps(self._stored.orientation), strict=True)
        )
        return exif.upright(reduced[0], self._stored.orientation), (x, y)
