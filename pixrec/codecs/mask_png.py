"""Writes and reads a mask's PNG at a cost set by the object, not by the image."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from pixrec.codecs import images, png, sparse_zlib
from pixrec.codecs.header import Array, Header
from pixrec.codecs.runs import Runs, counted_up, dense_box
from pixrec.grouping import batches

# Enough to share NumPy's cost per call, and few enough for the arrays to stay in the processor's cache.
_BATCH_WEIGHT = 130_000
_STEP_UP, _STEP_DOWN = 1, 255
_IDAT_AT = 37
_END_BYTES = 16
_NOTHING = np.zeros((0, 0), np.uint8), 0, 0


class EncodedMask(NamedTuple):
    png: bytes
    """8-bit grey, 0 and 1."""
    area: int
    box: tuple[int, int, int, int]
    """xyxy around the foreground; zeros for an empty mask."""


def from_runs(masks: Iterable[Runs]) -> list[EncodedMask]:
    """Encodes masks without drawing them.

    Runs go down columns, so they begin and end exactly where a pixel differs from the one above it. Those
    differences are what a PNG row with the Up filter stores, and the rest of the image is zeros.
    """
    return [encoded for batch in batches(masks, _weight, _BATCH_WEIGHT) for encoded in _encoded(batch)]


def _weight(mask: Runs) -> int:
    """Even one run may touch every row and column."""
    return len(mask.edges) + sum(mask.size)


def _encoded(masks: Sequence[Runs]) -> list[EncodedMask]:
    heights, widths = np.array([mask.size for mask in masks]).T
    owners, columns, tops, bottoms = _column_runs(masks, heights)
    bounds = owners.searchsorted(np.arange(len(masks) + 1))
    has_runs = bounds[:-1] < bounds[1:]
    firsts, lasts = bounds[:-1][has_runs], bounds[1:][has_runs] - 1
    areas, boxes = np.zeros(len(masks), np.int64), np.zeros((4, len(masks)), np.int64)
    areas[has_runs] = np.add.reduceat(bottoms - tops, firsts)
    highest, lowest = np.minimum.reduceat(tops, firsts), np.maximum.reduceat(bottoms, firsts)
    boxes[:, has_runs] = columns[firsts], highest, columns[lasts] + 1, lowest

    # Each row begins with the byte that names its filter. Rows above and below the object have none.
    strides = widths + 1
    ends = (heights * strides).cumsum()
    starts = ends - heights * strides
    rows, row_owners = counted_up(boxes[1], np.minimum(boxes[3] + has_runs, heights) - boxes[1])
    in_first_row, run_strides = (starts + 1).take(owners) + columns, strides.take(owners)
    offsets = {
        png.UP_FILTER: starts.take(row_owners) + rows * strides.take(row_owners),
        _STEP_UP: in_first_row + tops * run_strides,
        _STEP_DOWN: (in_first_row + bottoms * run_strides)[bottoms < heights.take(owners)],
    }
    files = map(png.assemble, sparse_zlib.compress(ends, offsets), (mask.size for mask in masks), strict=True)
    return list(map(EncodedMask, files, areas.tolist(), zip(*boxes.tolist(), strict=True), strict=True))


def _column_runs(masks: Sequence[Runs], heights: Array) -> tuple[Array, Array, Array, Array]:
    """The mask, column, top and bottom of each run, with those that go on into the next column cut up."""
    edges = np.concatenate([mask.edges for mask in masks])
    owners = np.arange(len(masks)).repeat([len(mask.edges) // 2 for mask in masks])
    heights = heights.take(owners)
    columns = edges[::2] // heights
    column_starts = columns * heights
    tops, bottoms = edges[::2] - column_starts, edges[1::2] - column_starts
    if (bottoms <= heights).all():
        return owners, columns, tops, bottoms
    further, runs = counted_up(np.zeros_like(columns), -(-bottoms // heights))
    heights = heights.take(runs)
    tops, bottoms = tops.take(runs) - further * heights, bottoms.take(runs) - further * heights
    return owners.take(runs), columns.take(runs) + further, np.maximum(tops, 0), np.minimum(bottoms, heights)


def is_grey(header: Header) -> bool:
    return (header.format, header.channels, header.bit_depth) == ("png", 1, 8)


def to_window(data: bytes, header: Header) -> tuple[Array, int, int]:
    """The values of an 8-bit grey PNG within the box around those that are not 0, and the box's top and left."""
    pixels, top, left = _summed_band(data, header) or (images.decode_samples(data), 0, 0)
    x0, y0, x1, y1 = dense_box(pixels) if pixels.size else (0, 0, 0, 0)
    return (pixels[y0:y1, x0:x1], top + y0, left + x0) if x1 else _NOTHING


def _summed_band(data: bytes, header: Header) -> tuple[Array, int, int] | None:
    """None unless the file is blank but for one band of rows with the Up filter, whose sum is then the picture."""
    height, width = header.size
    length = int.from_bytes(data[_IDAT_AT - 4 : _IDAT_AT])
    is_interlaced = data[28]
    if is_interlaced or data[_IDAT_AT : _IDAT_AT + 4] != b"IDAT" or _IDAT_AT + 4 + length + _END_BYTES != len(data):
        return None
    inflater, size = isal_zlib.decompressobj(), height * (width + 1)
    try:
        inflated = inflater.decompress(data[_IDAT_AT + 4 : -_END_BYTES], size + 1)
    except isal_zlib.error:  # type: ignore[misc]
        return None
    if len(inflated) != size or not inflater.eof:
        return None
    rows = np.frombuffer(inflated, np.uint8).reshape(height, width + 1)
    filtered = rows[:, 0].nonzero()[0]
    top, bottom = (int(filtered[0]), int(filtered[-1]) + 1) if len(filtered) else (0, 0)
    if (rows[top:bottom, 0] != png.UP_FILTER).any() or rows[:top].max(initial=0) or rows[bottom:].max(initial=0):
        return None
    if not len(columns := rows[top:bottom, 1:].max(axis=0, initial=0).nonzero()[0]):
        return _NOTHING
    return np.add.accumulate(rows[top:bottom, 1 + columns[0] : 2 + columns[-1]], dtype=np.uint8), top, int(columns[0])
