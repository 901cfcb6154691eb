"""Polygons to run lengths. pycocotools draws them, so that masks match COCO's evaluation pixel for pixel."""

from collections.abc import Sequence

import numpy as np
import pycocotools.mask

from pixrec.codecs import rle
from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError

# pycocotools allocates memory in proportion to an outline's length, on the image or not.
_MARGIN = 4096


def to_counts(shapes: Sequence[Sequence[Array]], size: Size) -> list[Array]:
    """The run lengths of each shape, which is the union of its parts: flat arrays x0, y0, x1, y1, ..."""
    parts = [part for shape in shapes for part in shape]
    reach = float(np.abs(np.concatenate(parts)).max()) if parts else 0.0
    if not reach < 1e18:
        raise InputError("a polygon has a coordinate that is not a finite number")
    if reach > max(size) + _MARGIN:
        shapes = [[near for part in shape if len(near := _clipped(part, size)) >= 6] for shape in shapes]

    strings = [_draw(shape, size) for shape in shapes if shape]
    drawn = iter(rle.from_strings(strings) if strings else ())
    return [next(drawn) if shape else np.array([size[0] * size[1]]) for shape in shapes]


def _draw(parts: Sequence[Array], size: Size) -> bytes:
    runs = pycocotools.mask.frPyObjects(list(parts), *size)
    counts: bytes = (runs[0] if len(runs) == 1 else pycocotools.mask.merge(runs))["counts"]
    return counts


def _clipped(part: Array, size: Size) -> Array:
    """The polygon cut down to the image and its margin, one side at a time (Sutherland and Hodgman)."""
    points = part.reshape(-1, 2)
    for axis, sign, bound in ((0, -1, 0), (1, -1, 0), (0, 1, size[1]), (1, 1, size[0])):
        outside_by = sign * points[:, axis] - bound - _MARGIN
        next_outside_by = np.roll(outside_by, -1)
        crosses = (outside_by > 0) != (next_outside_by > 0)
        share = outside_by / np.where(crosses, outside_by - next_outside_by, np.inf)
        crossings = points + share[:, None] * (np.roll(points, -1, axis=0) - points)
        points = np.stack([points, crossings], axis=1)[np.stack([outside_by <= 0, crosses], axis=1)]
    return points.ravel()
