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
        window = (-_MARGIN, -_MARGIN, size[1] + _MARGIN, size[0] + _MARGIN)
        shapes = [[near for part in shape if len(near := clipped(part, window)) >= 6] for shape in shapes]

    strings = [_draw(shape, size) for shape in shapes if shape]
    drawn = iter(rle.from_strings(strings) if strings else ())
    return [next(drawn) if shape else np.array([size[0] * size[1]]) for shape in shapes]


def _draw(parts: Sequence[Array], size: Size) -> bytes:
    runs = pycocotools.mask.frPyObjects(list(parts), *size)
    counts: bytes = (runs[0] if len(runs) == 1 else pycocotools.mask.merge(runs))["counts"]
    return counts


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
