"""A picture."""

from typing import Any

import numpy as np

from pixrec.codecs import exif, images, jpeg
from pixrec.codecs.header import Array, Header
from pixrec.errors import InputError
from pixrec.values.raster import Raster, RasterSource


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

    def with_pixels(self, pixels: Array) -> "Image":
        """A new image that is encoded the way this one is."""
        return Image(pixels, format=self.format)

    def upright(self) -> "Image":
        """The picture as a viewer shows it, with its EXIF orientation applied to the pixels."""
        return self if self.orientation == 1 else self.with_pixels(exif.upright(self.array, self.orientation))

    def as_stored(self) -> "Image":
        """The same pixels with no orientation, so that every reader sees them in this frame."""
        if self.orientation == 1:
            return self
        if self.data is None or not self.data.startswith(jpeg.SIGNATURE):
            return self.with_pixels(self.array)
        image = Image(jpeg.without_orientation(self.data), rgb=self._rgb, format=self._format)
        image.path = self.path
        return image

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
