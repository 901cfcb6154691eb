"""A depth map."""

import math

import numpy as np

from pixrec.codecs import depth_files
from pixrec.codecs.header import Array, Header
from pixrec.errors import InputError, about
from pixrec.values import resampling
from pixrec.values.arrays import as_numbers
from pixrec.values.raster import Raster, RasterSource
from pixrec.values.warp import Warp


class MissingScaleError(InputError):
    """Integers say nothing about distance until their unit is given."""


class Depth(Raster):
    """Distance along the camera's axis. `array` holds the stored numbers, and `metres` the distance.

    Args:
        source: A path or the bytes of a PNG, TIFF, PGM, PFM, NPY or EXR file, an array or a PIL image.
        scale: Stored units per metre, such as 1000 for millimetres. Integer depth must have one.
        half: Whether 16-bit integers are the bit patterns of half floats, as in CO3D's PNGs.
    """

    def __init__(self, source: RasterSource, *, scale: float | None = None, half: bool = False) -> None:
        if scale is not None and not 0 < scale < math.inf:
            raise InputError(f"the depth scale is {scale}, but stored units per metre must be above 0")
        self._scale, self.half = scale, half
        super().__init__(source)

    @property
    def header(self) -> Header | None:
        """None too for a file that is not a picture."""
        return None if (self.data or b"").startswith(depth_files.SIGNATURES) else super().header

    @property
    def array(self) -> Array:
        if self._array is None and self.header is None:
            with about(self.path):
                self._array = self._checked(depth_files.decode(self.data or b""))
        return super().array

    @property
    def scale(self) -> float:
        if self._scale is None and not self.half:
            _ = self.array  # Refuses integer depth.
        return self._scale or 1.0

    @property
    def metres(self) -> Array:
        """float32 of shape (height, width), with 0 where the depth is not known."""
        with np.errstate(invalid="ignore", over="ignore"):
            metres: Array = self.array.astype(np.float32, copy=False) / np.float32(self.scale)
        metres[~((metres > 0) & (metres < np.inf))] = 0
        return metres

    @property
    def valid(self) -> Array:
        return self.metres > 0

    def masked(self, keep: Array) -> Depth:
        """Invalid wherever these booleans are false, and unchanged elsewhere."""
        return Depth(np.where(keep, self.array, self.array.dtype.type(0)), scale=self._scale, half=self.half)

    def warp(self, warp: Warp) -> Depth:
        """Distances are never blended or scaled, and padding is invalid in every mode."""
        return Depth(resampling.nearest(self.array, warp, fill=0), scale=self._scale, half=self.half)

    def _checked(self, pixels: Array) -> Array:
        pixels = super()._checked(pixels)
        if self.half and pixels.dtype.kind in "iu":
            if pixels.itemsize == 1:
                raise InputError("the depth has 8 bits for each pixel, but half floats have 16")
            return as_numbers(pixels, np.uint16).view(np.float16)
        if self.half and pixels.dtype == np.float16:
            return pixels
        if pixels.dtype.kind == "f":
            return as_numbers(pixels, np.float32)
        if self._scale is None:
            raise MissingScaleError(
                "integer depth needs a scale, in stored units per metre. "
                "The usual ones are 1000 (millimetres), 256 (KITTI) and 5000 (TUM)."
            )
        return as_numbers(pixels, np.uint16)
