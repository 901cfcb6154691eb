"""Draws boxes, instance masks, keypoints and class names."""

from collections.abc import Mapping

import numpy as np
import PIL.Image
import PIL.ImageDraw

from pixrec.codecs.header import Array
from pixrec.reports import colours
from pixrec.reports.canvas import Canvas
from pixrec.reports.colours import Colour
from pixrec.values import Instances, boxes
from pixrec.values.masks import Patch

_MASK_OPACITY = 105
_OVERSAMPLING = 2
_SMALLEST_NAMED = 14
_RING_RADIUS = 16


def draw_objects(canvas: Canvas, objects: Instances, names: Mapping[int, str], *, rings: bool = False) -> None:
    """With `rings`, objects that are too small to notice are circled, and named all the same."""
    scale = np.tile(canvas.picture.size, 2) / boxes.extent(objects.size)
    labels = list(range(1, len(objects) + 1)) if objects.labels is None else objects.labels.tolist()
    paints = [colours.of_class(label) for label in labels]
    around = np.zeros((len(objects), 4))
    for row, mask in enumerate(objects.masks.patches() if objects.masks else ()):
        around[row] = _draw_mask(canvas, mask, paints[row])
    if objects.boxes is not None:
        # Records from elsewhere may hold any number.
        around = np.nan_to_num(objects.boxes * scale).clip(-1, np.tile(canvas.picture.size, 2) + 1)
        around = np.sort(around.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    pen = PIL.ImageDraw.Draw(canvas.picture)
    largest_first = np.argsort(-boxes.areas(around), kind="stable").tolist()
    tags = []
    for row in largest_first:
        left, top, right, bottom = around[row].round().tolist()
        is_small = max(right - left, bottom - top) < _SMALLEST_NAMED
        if objects.boxes is not None:
            is_crowd = objects.is_crowd is not None and objects.is_crowd[row]
            width = 1 if is_small or is_crowd else canvas.line_width
            pen.rectangle((left, top, max(left, right - 1), max(top, bottom - 1)), outline=paints[row], width=width)
        if rings and is_small:
            pen.circle(((left + right) / 2, (top + bottom) / 2), _RING_RADIUS, outline=colours.WHITE, width=2)
            top, bottom = top - _RING_RADIUS, bottom + _RING_RADIUS
        if (rings or not is_small) and (text := _caption(objects, row, names)):
            tags.append((text, paints[row], [(left, top + 1), (left, bottom)]))
    if objects.keypoints is not None and len(objects):
        edges = objects.skeleton.edges if objects.skeleton else ()
        _draw_keypoints(canvas, objects.keypoints * (*scale[:2], 1), edges)
    for text, paint, places in tags:
        canvas.tag(text, paint, places, (0, 1))


def _caption(objects: Instances, row: int, names: Mapping[int, str]) -> str:
    words = []
    if objects.texts is not None and (text := objects.texts[row]):
        words.append(text.decode(errors="replace") if isinstance(text, bytes) else text)
    elif objects.labels is not None:
        words.append(names.get(int(objects.labels[row]), str(objects.labels[row])))
    if objects.is_crowd is not None and objects.is_crowd[row]:
        words.append("(crowd)")
    if objects.scores is not None:
        words.append(f"{objects.scores[row]:.2f}")
    return " ".join(words)


def _draw_mask(canvas: Canvas, mask: Patch, colour: Colour) -> Array:
    """Tints the mask and outlines it, touching only the window around it. Returns that window."""
    box = mask.box
    scale = np.tile(canvas.picture.size, 2) / boxes.extent(mask.size)
    window: Array = (box * scale).round().astype(int)
    left, top, right, bottom = window.tolist()
    if box[2]:
        cropped = PIL.Image.fromarray(
            mask.pixels[box[1] - mask.top : box[3] - mask.top, box[0] - mask.left : box[2] - mask.left] * np.uint8(255)
        )
        size = max(1, right - left), max(1, bottom - top)
        cover = np.zeros((size[1] + 2, size[0] + 2), np.uint8)
        cover[1:-1, 1:-1] = cropped.resize(size, PIL.Image.Resampling.BILINEAR)
        inside = np.minimum.reduce([cover[:-2, 1:-1], cover[2:, 1:-1], cover[1:-1, :-2], cover[1:-1, 2:]])
        opacity = cover[1:-1, 1:-1] * (1 - inside * np.float32((255 - _MASK_OPACITY) / 255**2))
        canvas.picture.paste(colour, (left, top), PIL.Image.fromarray(opacity.astype(np.uint8)))
    return window


def _draw_keypoints(canvas: Canvas, keypoints: Array, edges: tuple[tuple[int, int], ...]) -> None:
    """Hidden points are hollow. Pillow's lines are jagged, so they are drawn large and shrunk."""
    count = keypoints.shape[1]
    layer = PIL.Image.new("RGBA", (canvas.picture.width * _OVERSAMPLING, canvas.picture.height * _OVERSAMPLING))
    pen, width = PIL.ImageDraw.Draw(layer), canvas.line_width * _OVERSAMPLING
    for points in (keypoints.clip(-1e4, 1e4) * (_OVERSAMPLING, _OVERSAMPLING, 1)).tolist():
        for first, second in edges:
            if max(first, second) < count and points[first][2] > 0 and points[second][2] > 0:
                pen.line([*points[first][:2], *points[second][:2]], colours.of_hue(second / count), width)
        for number, (x, y, visibility) in enumerate(points):
            if visibility > 0:
                fill = colours.of_hue(number / count) if visibility > 1 else colours.BACKDROP
                pen.circle((x, y), 1.3 * width, fill, colours.WHITE, width // 3)
    layer = layer.reduce(_OVERSAMPLING)
    canvas.picture.paste(layer, mask=layer)
