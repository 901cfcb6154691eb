"""Draws label maps, panoptic maps, mattes and depth."""

from collections.abc import Mapping

import numpy as np
import PIL.Image

from pixrec.codecs.header import Array
from pixrec.reports import colours
from pixrec.reports.canvas import Canvas
from pixrec.values import Depth, LabelMap, Matte, Panoptic

_OPACITY, _BORDER_OPACITY = 135, 190
_COARSENESS = 4
_MOST_NAMES, _SMALLEST_NAMED = 24, 0.004
_INSTANCE_BITS = 32
_UNTINTED_NAMES = ("background", "bg", "unlabeled", "unlabelled", "void")


def draw_labels(canvas: Canvas, value: LabelMap | Panoptic, names: Mapping[int, str]) -> None:
    """Tints each segment, outlines it and names it. Ignored pixels and the background stay as they are."""
    categories = value.category if isinstance(value, Panoptic) else value
    ids = _resampled(categories.array, canvas).astype(np.int64) << _INSTANCE_BITS
    if isinstance(value, Panoptic):
        ids |= _resampled(value.instance.array, canvas).astype(np.uint32)
    present, segments, areas = np.unique(ids, return_inverse=True, return_counts=True)
    segments = segments.reshape(ids.shape)
    found = [divmod(each, 1 << _INSTANCE_BITS) for each in present.tolist()]
    is_tinted = [label != categories.ignore and not is_background(label, names) for label, _ in found]
    # Stuff recedes, so that things stand out.
    paints = [
        colours.muted(colours.of_class(label))
        if isinstance(value, Panoptic) and not instance
        else colours.of_instance(label, instance)
        for label, instance in found
    ]

    palette = np.column_stack([paints, np.multiply(is_tinted, _OPACITY)]).astype(np.uint8)
    overlay = np.asarray(palette.take(segments, axis=0))
    overlay[_borders(segments)] = (*colours.WHITE, _BORDER_OPACITY)
    layer = PIL.Image.fromarray(overlay)
    canvas.picture.paste(layer, mask=layer)

    coarse = segments[::_COARSENESS, ::_COARSENESS]
    depths = _distances_from_borders(coarse)
    for segment in np.argsort(-areas, kind="stable")[:_MOST_NAMES].tolist():
        if is_tinted[segment] and areas[segment] >= _SMALLEST_NAMED * ids.size:
            y, x = divmod(int(np.argmax((coarse == segment) * depths)), coarse.shape[1])
            label = found[segment][0]
            place = x * _COARSENESS, y * _COARSENESS
            canvas.tag(names.get(label, str(label)), paints[segment], [place], (0.5, 0.5))


def is_background(label: int, names: Mapping[int, str]) -> bool:
    return label == 0 and names.get(0, "background").strip("_").lower() in _UNTINTED_NAMES


def draw_matte(canvas: Canvas, matte: Matte) -> None:
    """Dims the background, and outlines the foreground."""
    dimming = (_resampled(1 - matte.probability, canvas) * _OPACITY).astype(np.uint8)
    canvas.picture.paste(colours.BACKDROP, mask=PIL.Image.fromarray(dimming))
    canvas.picture.paste(colours.WHITE, mask=PIL.Image.fromarray(_borders(_resampled(matte.above(0.5), canvas))))


def draw_depth(canvas: Canvas, depth: Depth) -> None:
    """Near is bright and far is dark. Where the depth is not known, the backdrop shows."""
    metres = _resampled(depth.metres, canvas)
    is_known = metres > 0
    canvas.picture.paste(colours.BACKDROP, (0, 0, *canvas.picture.size))
    if not is_known.any():
        canvas.note("no valid depth")
        return
    # A few stray pixels would otherwise use up the range.
    near, far = np.percentile(metres[is_known], (1, 99))
    # By inverse depth, or a distant wall would leave one colour for everything in front of it.
    ramp = colours.of_depth((1 / near - 1 / metres.clip(near, far)) / max(1 / near - 1 / far, 1e-9))
    canvas.picture.paste(PIL.Image.fromarray(ramp), mask=PIL.Image.fromarray(is_known))
    canvas.note(f"depth {near:.3g} (bright) to {far:.3g} m")


def _resampled(pixels: Array, canvas: Canvas) -> Array:
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(canvas.picture.size[::-1], pixels.shape, strict=True)
    )
    resampled: Array = pixels.take(rows, axis=0).take(columns, axis=1)
    return resampled


def _borders(segments: Array) -> Array:
    borders = np.zeros(segments.shape, bool)
    borders[1:] = segments[1:] != segments[:-1]
    borders[:, 1:] |= segments[:, 1:] != segments[:, :-1]
    return borders


def _distances_from_borders(segments: Array) -> Array:
    """A segment's centroid may lie outside it; the point farthest from its borders cannot."""
    inside, distances = np.pad(~_borders(segments), 1), np.ones(segments.shape, np.int32)
    while inside.any():
        inside[1:-1, 1:-1] &= inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:]
        distances += inside[1:-1, 1:-1]
    return distances
