"""Applies a Warp to an array of pixels."""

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
    corners = (np.array([[columns.start, rows.start], [columns.stop, rows.stop]]) - warp.offset) / warp.scale
    shown = np.sort(corners, axis=0).ravel()
    overhang = max(*-shown[:2], *shown[2:] - pixels.shape[1::-1])
    is_aligned = max(overhang, *np.abs(shown[:2] - shown[:2].round())) < TOLERANCE
    scale = np.abs(warp.scale).astype(np.float64)
    margin = 0 if is_aligned else math.ceil(_FILTER_REACH / min(1, *scale))
    left, top = (max(0, math.floor(edge + TOLERANCE) - margin) for edge in shown[:2])
    right, bottom = (math.ceil(edge - TOLERANCE) + margin for edge in shown[2:])
    pixels, corner = pixels[top:bottom, left:right], shown[:2] - (left, top)

    # OpenCV averages areas only on a grid that starts at a pixel's corner, and only where both axes shrink.
    method: Interpolation = warp.interpolation
    if method == "area" and not (is_aligned and scale.max() <= 1):
        method = "linear"
    if method != "area" and scale.min() < 1:
        pixels, factors = _low_passed(pixels, scale, is_sharp=warp.interpolation != "linear")
        scale, corner = scale * factors, corner / factors
    flag = getattr(cv2, _OPENCV_FLAGS[method])
    if not is_aligned:
        # OpenCV puts whole numbers at the centres of pixels, where we put them at the corners.
        x, y = corner + 0.5 / scale - 0.5
        matrix = np.array([[1 / scale[0], 0, x], [0, 1 / scale[1], y]])
        flags = flag | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(pixels, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    elif (scale != 1).any():
        pixels = cv2.resize(pixels, None, fx=scale[0], fy=scale[1], interpolation=flag)[:height, :width]
    if min(warp.scale) < 0:
        pixels = cv2.flip(pixels, int(warp.scale[0] < 0) if warp.mirrors else -1)
    return pixels


def _low_passed(pixels: Array, scale: Array, *, is_sharp: bool) -> tuple[Array, Array]:
    """Takes out the detail that would alias at `scale`. Returns too by how much (x, y) that shrank the pixels.

    Halving and a three-tap blur come close to a filter as wide as a new pixel, in a fraction of the time.
    """
    cv2 = opencv.load()
    factors = np.ones(2)
    while (halves := scale * factors <= 0.5).any():
        extra_x, extra_y = (int(half and side % 2) for half, side in zip(halves, pixels.shape[1::-1], strict=True))
        if extra_x or extra_y:
            pixels = cv2.copyMakeBorder(pixels, 0, extra_y, 0, extra_x, cv2.BORDER_REPLICATE)
        step = 1 + halves
        pixels = cv2.resize(pixels, None, fx=1 / step[0], fy=1 / step[1], interpolation=cv2.INTER_AREA)
        factors *= step
    # The variance that a triangle (or, if sharp, a box) gains by being widened from an old pixel to a new one.
    variances = ((scale * factors) ** -2 - 1) / (12 if is_sharp else 6)
    if variances.max() > TOLERANCE:
        sigma_x, sigma_y = (
            (-2 * math.log(each / 2 / (1 - each))) ** -0.5 for each in np.maximum(variances, TOLERANCE).tolist()
        )
        pixels = cv2.GaussianBlur(pixels, (3, 3), sigmaX=sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_REPLICATE)
    return pixels, factors


def _padded(content: Array, warp: Warp, fill: Fill, mode: PadMode) -> Array:
    if content.shape[:2] == warp.size:
        return np.require(content, requirements=["C", "O"])  # Its own memory, so that writing to it spares the input.
    rows, columns = warp.slices
    if mode != "constant" and content.size:
        widths = [(rows.start, warp.size[0] - rows.stop), (columns.start, warp.size[1] - columns.stop), (0, 0)]
        padded: Array = np.pad(content, widths[: content.ndim], _NUMPY_MODES[mode])
        return padded
    canvas = np.empty((*warp.size, *content.shape[2:]), content.dtype)
    blank_row = np.empty_like(canvas[0])  # NumPy copies a row far faster than it repeats a pixel.
    blank_row[:] = _colour(fill, content)
    canvas[: rows.start] = canvas[rows.stop :] = blank_row
    canvas[rows, : columns.start] = blank_row[: columns.start]
    canvas[rows, columns.stop :] = blank_row[columns.stop :]
    canvas[rows, columns] = content
    return canvas


def _colour(fill: Fill, pixels: Array) -> Array:
    colour = np.atleast_1d(fill)
    channels = math.prod(pixels.shape[2:])
    if len(colour) == 3 and channels in (1, 2, 4):  # An RGB colour on a dataset's odd grey or transparent file.
        colour = np.append(colour if channels == 4 else colour.mean(), [full_scale(pixels.dtype)] * (channels != 1))
    if len(colour) not in (1, channels):
        raise InputError(f"fill has {len(colour)} values, but the image has {channels} channels")
    return rounded(colour, pixels.dtype)
