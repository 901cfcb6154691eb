"""The one geometric operation. Every resize, flip, crop and padding is a Warp, and so is any run of them."""

import dataclasses
import functools
import math
from typing import Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from pixrec.codecs.header import Array, Size, check_size

Interpolation = Literal["nearest", "linear", "cubic", "area", "lanczos"]
PadMode = Literal["constant", "reflect", "replicate", "circular"]
type Fill = float | tuple[float, ...]
type Window = tuple[float, float, float, float]
"""xyxy."""

TOLERANCE = 1e-6
"""In pixels. Anything less is an error of rounding."""


@dataclasses.dataclass(frozen=True)
class Warp:
    """Takes the point p of one canvas to `p * scale + offset` on another.

    Attributes:
        source: The (height, width) before.
        size: The (height, width) after.
        scale: (x, y). A negative scale is a flip.
        offset: (x, y).
        window: The part of the new canvas that shows the old one. The rest is padding.
        interpolation: For pictures. Masks, label maps and depth always take the nearest pixel.
        mode: How pictures and label maps are padded.
        fill: The colour of a picture's constant padding.
    """

    source: Size
    size: Size
    scale: tuple[float, float]
    offset: tuple[float, float]
    window: Window
    interpolation: Interpolation = "linear"
    mode: PadMode = "constant"
    fill: Fill = 0.0

    def __post_init__(self) -> None:
        check_size(self.size)

    @classmethod
    def identity(cls, size: Size) -> Self:
        return cls.resize(size, size)

    @classmethod
    def resize(cls, source: Size, size: Size, interpolation: Interpolation = "linear") -> Self:
        return cls(source, size, (size[1] / source[1], size[0] / source[0]), (0, 0), _whole(size), interpolation)

    @classmethod
    def flip(cls, size: Size, *, x: bool = False, y: bool = False) -> Self:
        return cls(size, size, (-1 if x else 1, -1 if y else 1), (size[1] * x, size[0] * y), _whole(size))

    @classmethod
    def place(cls, source: Size, size: Size, x: int, y: int, mode: PadMode = "constant", fill: Fill = 0.0) -> Self:
        """Puts the source's top left corner at (x, y) of a new canvas, which crops it, pads it or both."""
        window = _within((x, y, x + source[1], y + source[0]), _whole(size))
        return cls(source, size, (1, 1), (x, y), window, mode=mode, fill=fill)

    def then(self, other: Warp) -> Warp:
        """This warp and then `other`, as one. What either crops stays out."""
        (scale_x, scale_y), (x, y) = other.scale, other.offset
        padded = other if other.pads else self
        return Warp(
            self.source,
            other.size,
            (self.scale[0] * scale_x, self.scale[1] * scale_y),
            (self.offset[0] * scale_x + x, self.offset[1] * scale_y + y),
            _within(_moved(self.window, other.scale, other.offset), other.window),
            (other if other.rescales else self).interpolation,
            padded.mode,
            padded.fill,
        )

    def joins(self, other: Warp) -> bool:
        """Whether `then(other)` gives the picture that the two give in turn, and not only its geometry."""
        if self.rescales and other.rescales:
            return False
        if not self.pads:
            return True
        return self.mode == "constant" and (not other.pads or (other.mode, other.fill) == (self.mode, self.fill))

    def inverse(self) -> Warp:
        """The way back. What was cropped returns as padding."""
        scale = (1 / self.scale[0], 1 / self.scale[1])
        offset = (-self.offset[0] * scale[0], -self.offset[1] * scale[1])
        return Warp(self.size, self.source, scale, offset, self.source_window)

    def at(self, source: Size) -> Warp:
        """The same warp for a raster that covers the canvas at another resolution, which it keeps, axis by axis."""
        if source == self.source:
            return self
        height, width = (
            max(1, round(new * own / old)) for new, own, old in zip(self.size, source, self.source, strict=True)
        )
        scaled = Warp.resize(source, self.source).then(self).then(Warp.resize(self.size, (height, width)))
        return dataclasses.replace(scaled, interpolation=self.interpolation)

    def points(self, xy: ArrayLike) -> Array:
        """Moves points of shape (..., 2)."""
        moved: Array = np.asarray(xy, np.float64) * self.scale + self.offset
        return moved

    def boxes(self, xyxy: ArrayLike) -> Array:
        """Moves boxes of shape (..., 4), without clipping them."""
        moved = np.asarray(xyxy, np.float64) * (self.scale * 2) + self.offset * 2
        left, top = (2 if self.scale[0] < 0 else 0), (3 if self.scale[1] < 0 else 1)
        return moved.take((left, top, 2 - left, 4 - top), axis=-1)

    def clip(self, coordinates: Array) -> Array:
        """Boxes or points on the new canvas, brought within the window."""
        corners = coordinates.shape[-1] // 2
        clipped: Array = np.minimum(np.maximum(coordinates, self.window[:2] * corners), self.window[2:] * corners)
        return clipped

    def snap(self, coordinates: Array) -> Array:
        """Clips only what rounding put outside: trainers refuse a box that begins at -1e-14."""
        clipped = self.clip(coordinates)
        return np.where(np.abs(clipped - coordinates) < TOLERANCE, clipped, coordinates)

    @property
    def matrix(self) -> Array:
        """The 3 x 3 matrix that moves (x, y, 1)."""
        return np.array([[self.scale[0], 0, self.offset[0]], [0, self.scale[1], self.offset[1]], [0, 0, 1]], np.float64)

    @property
    def valid(self) -> Array:
        """Booleans of shape `size`: true on the picture and false on padding."""
        valid = np.zeros(self.size, bool)
        valid[self.slices] = True
        return valid

    @functools.cached_property
    def slices(self) -> tuple[slice, slice]:
        """The rows and the columns whose centres lie in the window."""
        left, top, right, bottom = (math.ceil(edge - 0.5) for edge in self.window)
        return slice(top, bottom), slice(left, right)

    @functools.cached_property
    def nearest(self) -> tuple[Array, Array]:
        """The source's row for each row of `slices`, and its column for each column."""

        def along(axis: int, pixels: slice) -> Array:
            centres = (np.arange(pixels.start, pixels.stop) + (0.5 - self.offset[axis])) / self.scale[axis]
            first, end = self.source_window[axis::2]
            first, last = math.floor(first + TOLERANCE), math.ceil(end - TOLERANCE) - 1
            return np.minimum(np.maximum((centres + TOLERANCE).astype(np.intp), first), last)

        return along(1, self.slices[0]), along(0, self.slices[1])

    @functools.cached_property
    def source_window(self) -> Window:
        """The part of the old canvas that the new one shows."""
        (scale_x, scale_y), (x, y) = self.scale, self.offset
        moved = _moved(self.window, (1 / scale_x, 1 / scale_y), (-x / scale_x, -y / scale_y))
        return _within(moved, _whole(self.source))

    @property
    def rescales(self) -> bool:
        return abs(self.scale[0]) != 1 or abs(self.scale[1]) != 1

    @property
    def mirrors(self) -> bool:
        """Whether left and right change places. Two flips are a half turn, in which they do not."""
        return self.scale[0] * self.scale[1] < 0

    @property
    def pads(self) -> bool:
        return not _is_whole(self.window, self.size)

    @property
    def crops(self) -> bool:
        return not _is_whole(self.source_window, self.source)

    @property
    def is_identity(self) -> bool:
        return self.size == self.source and self.scale == (1, 1) and self.offset == (0, 0) and not self.pads


class Warpable(Protocol):
    """All that a type needs in order to follow every geometric transform."""

    @property
    def size(self) -> Size:
        """That of the canvas that the value lies on."""

    def warp(self, warp: Warp) -> Self:
        """The value on the new canvas. `warp.source` is this value's `size`."""


def _whole(size: Size) -> Window:
    return 0, 0, size[1], size[0]


def _is_whole(window: Window, size: Size) -> bool:
    return max(window[0], window[1], size[1] - window[2], size[0] - window[3]) < TOLERANCE


def _moved(window: Window, scale: tuple[float, float], offset: tuple[float, float]) -> Window:
    left, right = sorted((window[0] * scale[0] + offset[0], window[2] * scale[0] + offset[0]))
    top, bottom = sorted((window[1] * scale[1] + offset[1], window[3] * scale[1] + offset[1]))
    return left, top, right, bottom


def _within(window: Window, bounds: Window) -> Window:
    left, top, right, bottom = bounds
    return (
        min(max(window[0], left), right),
        min(max(window[1], top), bottom),
        min(max(window[2], left), right),
        min(max(window[3], top), bottom),
    )
