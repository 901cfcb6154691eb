"""A soft mask."""

import math

import numpy as np

from pixrec.codecs import images, runs
from pixrec.codecs.header import Array, Header
from pixrec.errors import InputError
from pixrec.values import resampling
from pixrec.values.arrays import as_numbers, rounded
from pixrec.values.raster import Raster, RasterSource
from pixrec.values.warp import TOLERANCE, Warp, Window

DEFAULT_THRESHOLD = 0.4
_THRESHOLD_STEP = 0.05
_OPAQUE = 255


class Matte(Raster):
    """How likely each pixel is to be foreground. `array` holds 0 to 255, and `probability` 0 to 1.

    Args:
        source: A path, encoded bytes, an array or a PIL image. Floats run from 0 to 1. Of a cut-out, the alpha counts.
        exact: Take a 1 for 1/255 even where nothing is higher. Otherwise that is a binary mask.
    """

    def __init__(self, source: RasterSource, *, exact: bool = False) -> None:
        self._exact, self._is_stretched = exact, False
        super().__init__(source)

    @property
    def probability(self) -> Array:
        """float32 of shape (height, width)."""
        return self.array / np.float32(_OPAQUE)

    @property
    def verbatim(self) -> bytes | None:
        """The file, if it is a grey PNG that holds just the values of `array`."""
        header = self.header
        if not header or (header.format, header.channels, header.bit_depth) != ("png", 1, 8):
            return None
        if not self._exact:
            _ = self.array
        return None if self._is_stretched or (self.data or b"")[25] else self.data

    def above(self, threshold: float) -> Array:
        """Booleans: where the probability is strictly higher."""
        return self.array > math.floor(threshold * _OPAQUE + TOLERANCE)

    def box(self, threshold: float = DEFAULT_THRESHOLD) -> Window | None:
        """xyxy around the pixels above a threshold, which falls until there are two. None if the matte is empty."""
        while np.count_nonzero(foreground := self.above(max(threshold, 0))) < 2 and threshold > 0:
            threshold -= _THRESHOLD_STEP
        return runs.dense_box(foreground) if foreground.any() else None

    def warp(self, warp: Warp) -> Matte:
        """Padding is background in every mode."""
        return Matte(resampling.nearest(self.array, warp, fill=0), exact=True)

    def _from_memory(self, source: RasterSource) -> Array:
        return images.from_pillow(source) if hasattr(source, "getexif") else np.asarray(source)  # type: ignore[arg-type]

    def _decode(self, data: bytes, header: Header) -> Array:
        return images.decode(data, header)

    def _checked(self, pixels: Array) -> Array:
        if pixels.ndim == 3 and pixels.shape[2] in (2, 3, 4):
            pixels = _one_channel(pixels)
        pixels = super()._checked(pixels)
        if pixels.dtype.kind == "f":
            if not ((pixels >= 0) & (pixels <= 1 + TOLERANCE)).all():
                raise InputError(f"a matte's floats run from 0 to 1, but found {pixels.min():g} to {pixels.max():g}")
            return rounded(pixels * _OPAQUE, np.dtype(np.uint8))
        highest = 0 if self._exact and pixels.dtype == np.uint8 else pixels.max(initial=0)
        if highest == 1:
            self._is_stretched = True
            return as_numbers(pixels, np.uint8) * np.uint8(_OPAQUE)
        return (
            (pixels >> 8).astype(np.uint8)
            if pixels.dtype == np.uint16 and highest > _OPAQUE
            else as_numbers(pixels, np.uint8)
        )


def _one_channel(pixels: Array) -> Array:
    """The alpha if it shows anything, else the grey, else wherever there is a colour."""
    if pixels.shape[2] != 3:
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if alpha.min() < alpha.max() or not alpha.any():
            return alpha
    return pixels[..., 0] if (pixels == pixels[..., :1]).all() else np.asarray(pixels.any(axis=2))
