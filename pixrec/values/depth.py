"""A depth map."""

import math

import numpy as np

from pixrec.codecs.header import Array
from pixrec.errors import InputError
from pixrec.values import resampling
from pixrec.values.arrays import as_numbers
from pixrec.values.raster import Raster, RasterSource
from pixrec.values.warp import Warp


class Depth(Raster):
    """Distance along the camera's axis. `array` holds the stored uint16 or float32, and `metres` the distance.

    Args:
        source: A path, encoded bytes, an array or a PIL image.
        scale: Stored units per metre, such as 1000 for millimetres. Integer depth must have one.
    """

    def __init__(self, source: RasterSource, *, scale: float | None = None) -> None:
        if scale is not None and not 0 < scale < math.inf:
            raise InputError(f"the depth scale is {scale}, but stored units per metre must be above 0")
        self._scale = scale
        super().__init__(source)

    @property
    def scale(self) -> float:
        if self._scale is None:
            _ = self.array  # Refuses integer depth.
        return self._scale or 1.0

    @property
    def metres(self) -> Array:
        """float32 of shape (height, width), with 0 where the depth is not known."""
        metres: Array = self.array / np.float32(self.scale)
        metres[~((metres > 0) & (metres < np.inf))] = 0
        return metres

    @property
    def valid(self) -> Array:
        return self.metres > 0

    def warp(self, warp: Warp) -> "Depth":
        """Distances are never blended or scaled, and padding is invalid in every mode."""
        return Depth(resampling.nearest(self.array, warp, fill=0), scale=self._scale)

    def _checked(self, pixels: Array) -> Array:
        pixels = super()._checked(pixels)
        if pixels.dtype.kind == "f":
            return as_numbers(pixels, np.float32)
        if self._scale is None:
            raise InputError(
                "integer depth needs a scale, in stored units per metre. "
                "The usual ones are 1000 (millimetres), 256 (KITTI) and 5000 (TUM)."
            )
        return as_numbers(pixels, np.uint16)
