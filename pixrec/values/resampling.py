"""Applies a Warp to an array of pixels."""

import functools
import math
from typing import Any

import numpy as np

from pixrec.codecs import opencv
from pixrec.codecs.header import Array
from pixrec.errors import InputError
from pixrec.values.arrays import full_scale, rounded
from pixrec.values.warp import TOLERANCE, Fill, Interpolation, PadMode, Warp

_OPENCV_DTYPES = frozenset(map(np.dtype, ("uint8", "uint16", "int16", "float32", "float64")))
_OPENCV_CHANNELS = 4
_OPENCV_FLAGS = {"linear": "INTER_LINEAR", "cubic": "INTER_CUBIC", "area": "INTER_AREA", "lanczos": "INTER_LANCZOS4"}
_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}
_FILTER_REACH = 4


def nearest(pixels: Array, warp: Warp, fill: Fill, mode: PadMode = "constant") -> Array:
    """Each new pixel is the old one under its centre, so no new value appears but `fill`."""
    rows, columns = warp.nearest
    if warp.rescales or not (len(rows) and len(columns)):
        content = pixels.take(rows, axis=0).take(columns, axis=1)
    else:
        content = pixels[rows[0] :: int(warp.scale[1]), columns[0] :: int(warp.scale[0])][: len(rows), : len(columns)]
    return _padded(content, warp, fill, mode)


def smooth(pixels: Array, warp: Warp) -> Array:
    """Interpolates a picture of shape (height, width, channels), with antialiasing where it shrinks."""
    rows, columns = warp.slices
    if warp.interpolation == "nearest" or rows.start == rows.stop or columns.start == columns.stop:
        return nearest(pixels, warp, warp.fill, warp.mode)
    if warp.scale == (1, 1) and not any(offset % 1 for offset in warp.offset):
        return nearest(pixels, warp, warp.fill, warp.mode)
    usable = pixels if pixels.dtype in _OPENCV_DTYPES else pixels.astype(np.float64)
    groups = [
        np.atleast_3d(_interpolated(usable[..., first : first + _OPENCV_CHANNELS], warp))
        for first in range(0, pixels.shape[2], _OPENCV_CHANNELS)
    ]
    content = groups[0] if len(groups) == 1 else np.concatenate(groups, axis=2)
    return _padded(rounded(content, pixels.dtype), warp, warp.fill, warp.mode)


def _interpolated(pixels: Array, warp: Warp) -> Array:
    """What the window shows. Only the part of the source that lands there is touched."""
    cv2 = opencv.load()
    rows, columns = warp.slices
    width, height = columns.stop - columns.start, rows.stop - rows.start
    (x0, x1), (y0, y1) = (
        sorted((edge - offset) / scale for edge in (span.start, span.stop))
        for span, offset, scale in zip((columns, rows), warp.offset, warp.scale, strict=True)
    )
    overhang = max(-x0, -y0, x1 - pixels.shape[1], y1 - pixels.shape[0])
    is_aligned = max(overhang, abs(x0 - round(x0)), abs(y0 - round(y0))) < TOLERANCE
    scale_x, scale_y = map(abs, warp.scale)
    margin = 0 if is_aligned else math.ceil(_FILTER_REACH / min(1, scale_x, scale_y))
    left, top = (max(0, math.floor(edge + TOLERANCE) - margin) for edge in (x0, y0))
    right, bottom = (math.ceil(edge - TOLERANCE) + margin for edge in (x1, y1))
    pixels = pixels[top:bottom, left:right]

    # OpenCV averages areas only on a grid that starts at a pixel's corner, and only where both axes shrink.
    method: Interpolation = warp.interpolation
    if method == "area" and not (is_aligned and max(scale_x, scale_y) <= 1):
        method = "linear"
    factor_x = factor_y = 1
    if method != "area" and min(scale_x, scale_y) < 1:
        pixels, factor_x, factor_y = _low_passed(pixels, scale_x, scale_y, is_sharp=warp.interpolation != "linear")
    scale_x, scale_y, flag = scale_x * factor_x, scale_y * factor_y, getattr(cv2, _OPENCV_FLAGS[method])
    if not is_aligned:
        # OpenCV puts whole numbers at the centres of pixels, where we put them at the corners.
        x, y = (x0 - left) / factor_x + 0.5 / scale_x - 0.5, (y0 - top) / factor_y + 0.5 / scale_y - 0.5
        matrix = np.array([[1 / scale_x, 0, x], [0, 1 / scale_y, y]])
        flags = flag | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(pixels, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    elif (scale_x, scale_y) != (1, 1):
        pixels = cv2.resize(pixels, None, fx=scale_x, fy=scale_y, interpolation=flag)[:height, :width]
    if min(warp.scale) < 0:
        pixels = cv2.flip(pixels, int(warp.scale[0] < 0) if warp.mirrors else -1)
    return pixels


def _low_passed(pixels: Array, scale_x: float, scale_y: float, *, is_sharp: bool) -> tuple[Array, int, int]:
    """Takes out the detail that would alias at this scale. Returns too by how much in x and y that shrank the pixels.

    Halving and a three-tap blur come close to a filter as wide as a new pixel, in a fraction of the time.
    """
    cv2 = opencv.load()
    factor_x = factor_y = 1
    while min(scale_x * factor_x, scale_y * factor_y) <= 0.5:
        step_x, step_y = 1 + (scale_x * factor_x <= 0.5), 1 + (scale_y * factor_y <= 0.5)
        extra_x, extra_y = pixels.shape[1] % step_x, pixels.shape[0] % step_y
        if extra_x or extra_y:
            pixels = cv2.copyMakeBorder(pixels, 0, extra_y, 0, extra_x, cv2.BORDER_REPLICATE)
        pixels = cv2.resize(pixels, None, fx=1 / step_x, fy=1 / step_y, interpolation=cv2.INTER_AREA)
        factor_x, factor_y = factor_x * step_x, factor_y * step_y
    # The variance that a triangle (or, if sharp, a box) gains by being widened from an old pixel to a new one.
    variances = [(left**-2 - 1) / (12 if is_sharp else 6) for left in (scale_x * factor_x, scale_y * factor_y)]
    if max(variances) > TOLERANCE:
        sigma_x, sigma_y = ((-2 * math.log(max(each, TOLERANCE) / 2 / (1 - each))) ** -0.5 for each in variances)
        pixels = cv2.GaussianBlur(pixels, (3, 3), sigmaX=sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_REPLICATE)
    return pixels, factor_x, factor_y


def _padded(content: Array, warp: Warp, fill: Fill, mode: PadMode) -> Array:
    if content.shape[:2] == warp.size:
        return np.require(content, requirements=["C", "O"])  # Its own memory, so that writing to it spares the input.
    rows, columns = warp.slices
    if mode != "constant" and content.size:
        widths = [(rows.start, warp.size[0] - rows.stop), (columns.start, warp.size[1] - columns.stop), (0, 0)]
        padded: Array = np.pad(content, widths[: content.ndim], _NUMPY_MODES[mode])
        return padded
    canvas = np.empty((*warp.size, *content.shape[2:]), content.dtype)
    blank_row = _blank_row(tuple(np.ravel(fill).tolist()), canvas.shape[1:], canvas.dtype)
    canvas[: rows.start] = canvas[rows.stop :] = blank_row
    canvas[rows, : columns.start] = blank_row[: columns.start]
    canvas[rows, columns.stop :] = blank_row[columns.stop :]
    canvas[rows, columns] = content
    return canvas


@functools.lru_cache(maxsize=16)
def _blank_row(fill: Fill, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """NumPy copies a row far faster than it repeats a pixel."""
    colour, channels = np.atleast_1d(fill), math.prod(shape[1:])
    if len(colour) == 3 and channels in (1, 2, 4):  # An RGB colour on a dataset's odd grey or transparent file.
        colour = np.append(colour if channels == 4 else colour.mean(), [full_scale(dtype)] * (channels != 1))
    if len(colour) not in (1, channels):
        raise InputError(f"fill has {len(colour)} values, but the image has {channels} channels")
    return np.full(shape, rounded(colour, dtype))
