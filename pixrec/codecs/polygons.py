"""Polygons to runs, pixel for pixel as COCO's evaluation draws them.

COCO rounds the corners to a grid five times as fine as the pixels, and steps along each side on its longer axis.
Wherever the steps pass the middle of a column of pixels, a run of that column begins or ends. Only those crossings
are worked out here, for many polygons at once, with the same floating-point operations wherever a tie could matter.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pixrec.codecs.header import Array, Size, check_size
from pixrec.codecs.runs import Runs, counted_up
from pixrec.errors import InputError
from pixrec.grouping import batches
from pixrec.limits import MAX_OUTLINE_CROSSINGS, MAX_PIXELS

_FINE = 5
_MIDDLE = 2
"""A pixel's middle lies between this step of the fine grid and the next."""
_FARTHEST = 1e17
# A crossing is a place on the image, with the number of its part or shape in the bits above.
_PLACE_BITS = MAX_PIXELS.bit_length()
# Enough to share NumPy's cost per call, and few enough for the arrays to stay in the processor's cache.
_BATCH_WEIGHT = 130_000


class Shape(NamedTuple):
    parts: Sequence[Array]
    """Flat arrays x0, y0, x1, y1, ... of three points or more. The shape is their union."""
    size: Size


def to_runs(shapes: Sequence[Shape]) -> list[Runs]:
    for size in {shape.size for shape in shapes}:
        check_size(size)
    return [runs for batch in batches(shapes, _weight, _BATCH_WEIGHT) for runs in _drawn(batch)]


def _weight(shape: Shape) -> int:
    """Even a few corners may cross every column."""
    return sum(map(len, shape.parts)) + len(shape.parts) * shape.size[1]


def _drawn(shapes: Sequence[Shape]) -> list[Runs]:
    parts = [part for shape in shapes for part in shape.parts]
    if not parts:
        return [Runs(np.zeros(0, np.int64), shape.size) for shape in shapes]
    shape_of_part = np.array([number for number, shape in enumerate(shapes) for _ in shape.parts])
    crossings = _crossings(parts, shape_of_part, np.array([shape.size for shape in shapes]))
    # A closed outline crosses each column an even number of times, so in order the crossings pair up into runs.
    crossings.sort()
    crossings += ((shape_of_part - np.arange(len(parts))) << _PLACE_BITS).take(crossings >> _PLACE_BITS)
    edges = _united(crossings[::2], crossings[1::2])
    bounds = edges.searchsorted(np.arange(len(shapes) + 1) << _PLACE_BITS).tolist()
    edges &= (1 << _PLACE_BITS) - 1
    return [
        Runs(edges[start:end], shape.size)
        for (start, end), shape in zip(itertools.pairwise(bounds), shapes, strict=True)
    ]


def _crossings(parts: Sequence[Array], shape_of_part: Array, sizes: Array) -> Array:
    coordinates = np.concatenate(parts)
    if not np.abs(coordinates).max() < _FARTHEST:
        raise InputError("a polygon has a coordinate that is not a finite number")
    x, y = np.trunc(coordinates * _FINE + 0.5).reshape(-1, 2).T
    corner_counts = np.array([len(part) // 2 for part in parts])
    part_ends = corner_counts.cumsum()
    following = np.arange(1, len(x) + 1)
    following[part_ends - 1] = part_ends - corner_counts
    part = np.arange(len(parts)).repeat(corner_counts)
    shape = shape_of_part.take(part)
    height, width = sizes.take(shape, axis=0).T

    # From here on, each entry is the side that goes from that corner to the following one.
    here = _pixel_after(x, width)
    there = here.take(following)
    first_column, column_count = np.minimum(here, there), np.abs(there - here)
    if np.bincount(shape, column_count).max() > MAX_OUTLINE_CROSSINGS:
        raise InputError(
            f"a polygon's sides cross columns of pixels more than {MAX_OUTLINE_CROSSINGS:,} times. Simplify it."
        )
    dx, dy = x.take(following) - x, y.take(following) - y
    is_steep = np.abs(dx) < np.abs(dy)
    # A side is stepped along from the end that is lower on its longer axis.
    is_reversed = np.where(is_steep, dy, dx) < 0
    x, y = x + dx * is_reversed, y + dy * is_reversed

    found = []
    for is_chosen, fine_rows, rise, run in ((is_steep, _steep_rows, dx, dy), (~is_steep, _shallow_rows, dy, dx)):
        columns, sides = counted_up(first_column, column_count * is_chosen)
        slopes = rise.take(sides) / run.take(sides)
        heights = height.take(sides)
        rows = _pixel_after(fine_rows(columns * float(_FINE) + _MIDDLE, x.take(sides), y.take(sides), slopes), heights)
        found.append((part << _PLACE_BITS).take(sides) + columns * heights + rows)
    return np.concatenate(found)


def _shallow_rows(before: Array, x: Array, y: Array, slopes: Array) -> Array:
    """The upper of the two steps between which a side from (x, y) goes from the fine column `before` to the next."""
    rows: Array = y + slopes * (before - x + (slopes < 0)) + 0.5
    return rows


def _steep_rows(before: Array, x: Array, y: Array, slopes: Array) -> Array:
    """The same for sides that are stepped down, with slopes of x over y. The nearest step is one of the two."""
    nearest = np.rint((before + 0.5 - x) / slopes)
    is_across = (x + slopes * nearest + 0.5 >= before + 1) == (slopes > 0)
    rows: Array = y + nearest - is_across
    return rows


def _pixel_after(fine: Array, limit: Array) -> Array:
    """The first pixel whose middle is past a place on the fine grid, from 0 to `limit`."""
    pixels: Array = np.minimum(np.maximum((fine.astype(np.int64) + _MIDDLE) // _FINE, 0), limit)
    return pixels


def _united(starts: Array, ends: Array) -> Array:
    """The edges of the union of runs, which may be empty, touch or overlap."""
    has_length = starts < ends
    edges = np.empty(2 * np.count_nonzero(has_length), np.int64)
    # The runs of each part are in order already, which only the stable sort gains from.
    edges[::2], edges[1::2] = np.sort(starts[has_length], stable=True), np.sort(ends[has_length], stable=True)
    is_kept = np.ones(len(edges), bool)
    is_kept[1:-1:2] = is_kept[2::2] = edges[1:-1:2] < edges[2::2]
    return edges[is_kept]


def clipped(part: Array, window: Sequence[float]) -> Array:
    """The polygon cut down to an xyxy window, one side at a time (Sutherland and Hodgman)."""
    points = part.reshape(-1, 2)
    overhangs = (*(window[:2] - points.min(axis=0)), *(points.max(axis=0) - window[2:]))
    for side, overhang in enumerate(overhangs):
        if overhang <= 0 or not len(points):
            continue
        closed = np.concatenate([points, points[:1]])
        outside_by = (closed[:, side % 2] - window[side]) * (-1 if side < 2 else 1)
        is_inside = outside_by <= 0
        edges = (is_inside[:-1] != is_inside[1:]).nonzero()[0]
        share = outside_by[edges] / (outside_by[edges] - outside_by[edges + 1])
        # Each point is followed by the place where its edge crosses the side, if it does.
        candidates, is_kept = points.repeat(2, axis=0), np.zeros(2 * len(points), bool)
        candidates[2 * edges + 1] += share[:, None] * (closed[edges + 1] - closed[edges])
        is_kept[::2], is_kept[2 * edges + 1] = is_inside[:-1], True
        points = candidates[is_kept]
    return points.ravel()
