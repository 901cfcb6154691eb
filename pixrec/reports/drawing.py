"""Draws a sample: each image with its objects, and a panel more for each further map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image

from pixrec.codecs import images, jpeg
from pixrec.codecs.header import Size
from pixrec.datasets.classes import Classes
from pixrec.errors import InputError
from pixrec.reports import colours
from pixrec.reports.canvas import Canvas
from pixrec.reports.draw_maps import draw_depth, draw_labels, draw_matte
from pixrec.reports.draw_objects import draw_objects
from pixrec.values import Depth, Image, Instances, LabelMap, Matte, Panoptic

_ANNOTATIONS = (Instances, Panoptic, LabelMap, Matte, Depth)
_GAP = 2
_LEAST_HEIGHT, _GREATEST_HEIGHT, _WIDEST_ASPECT = 240, 720, 4
_BLOCKY_FROM = 4
_BLANK = (52, 58, 72)


def draw(
    sample: Mapping[str, Any], classes: Classes | None = None, *, height: int | None = None, rings: bool = False
) -> PIL.Image.Image:
    """The sample's images with their annotations, side by side. Values of other types are passed over.

    Args:
        sample: As a dataset yields it, or any mapping of names to values.
        classes: A dataset's `classes`, to name the ids in label maps.
        height: By default the image's own, within what is easy to look at.
        rings: Whether to circle objects that are too small to notice.

    Raises:
        InputError: There is nothing to draw, or pixels cannot be decoded.
    """
    panels = _panels(sample)
    if not panels:
        raise InputError(f"there is nothing to draw: none of {list(sample)} is an image or an annotation")
    names = {feature: {each.id: each.name for each in its} for feature, its in (classes or {}).items()}
    height = height or min(max(_size(sample, *panels[0])[0], _LEAST_HEIGHT), _GREATEST_HEIGHT)
    backdrops: dict[str, PIL.Image.Image] = {}
    canvases = []
    for image, feature in panels:
        if (key := image or feature) not in backdrops:
            backdrops[key] = _backdrop(sample.get(image), _fitted(_size(sample, image, feature), height))
        canvases.append(canvas := Canvas(backdrops[key].copy()))
        match value := sample.get(feature):
            case Instances():
                draw_objects(canvas, value, names.get(feature, {}), rings=rings)
            case LabelMap() | Panoptic():
                draw_labels(canvas, value, names.get(feature, {}))
            case Matte():
                draw_matte(canvas, value)
            case Depth():
                draw_depth(canvas, value)
        if len(panels) > 1 and not isinstance(sample.get(feature), Depth) and (feature or "/" in image):
            canvas.note(feature or image)
    if labels := _image_labels(sample, names):
        canvases[0].note(", ".join(labels))
    return side_by_side([canvas.picture for canvas in canvases])


def aspect(sample: Mapping[str, Any]) -> float:
    """The width over the height of what `draw` makes, without drawing it. It is 0 if there is nothing to draw."""
    sizes = [_size(sample, *panel) for panel in _panels(sample)]
    return sum(min(width / height, _WIDEST_ASPECT) for height, width in sizes)


def to_png(sample: Mapping[str, Any]) -> bytes | None:
    """What a notebook shows for a sample, or None if it has nothing to draw."""
    return images.encode(np.asarray(draw(sample)), "png") if _panels(sample) else None


def side_by_side(pictures: Sequence[PIL.Image.Image]) -> PIL.Image.Image:
    size = sum(each.width + _GAP for each in pictures) - _GAP, max(each.height for each in pictures)
    joined, left = PIL.Image.new("RGB", size, colours.BACKDROP), 0
    for picture in pictures:
        joined.paste(picture, (left, (joined.height - picture.height) // 2))
        left += picture.width + _GAP
    return joined


def _panels(sample: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The name of each panel's image and of its annotation. Either may be empty."""
    pictures = {name.rpartition("/")[0]: name for name, value in sample.items() if isinstance(value, Image)}
    lying_on: dict[str, list[str]] = {name: [] for name, value in sample.items() if isinstance(value, Image)}
    for kind in _ANNOTATIONS:
        for name, value in sample.items():
            # A depth mask shows little that its depth does not.
            if isinstance(value, kind) and not name.endswith("depth_mask"):
                image = pictures.get(name.rpartition("/")[0]) or pictures.get("") or next(iter(pictures.values()), "")
                lying_on.setdefault(image, []).append(name)
    panels = []
    for image, features in lying_on.items():
        # Depth hides the image, which then needs a panel of its own.
        if image and all(isinstance(sample[name], Depth) for name in features):
            panels.append((image, ""))
        panels += [(image, name) for name in features]
    return panels


def _size(sample: Mapping[str, Any], image: str, feature: str) -> Size:
    size: Size = sample[image or feature].size
    return size


def _fitted(size: Size, height: int) -> tuple[int, int]:
    """Pillow's (width, height). A panorama is drawn lower, so that it stays of a bounded width."""
    scale = min(height / size[0], _WIDEST_ASPECT * height / size[1])
    return max(1, round(size[1] * scale)), max(1, round(size[0] * scale))


def _backdrop(image: Image | None, size: tuple[int, int]) -> PIL.Image.Image:
    if image is None:
        return PIL.Image.new("RGB", size, _BLANK)
    pixels = None
    if (header := image.header) and header.format == "jpeg" and header.portable:
        pixels = jpeg.decode(image.data or b"", header.channels, at_least=(size[1], size[0]))
    pixels = images.to_rgb(image.array if pixels is None else pixels)
    picture = PIL.Image.fromarray(pixels if pixels.dtype == np.uint8 else _stretched(pixels))
    is_blocky = size[0] >= _BLOCKY_FROM * picture.width
    return picture.resize(size, PIL.Image.Resampling.NEAREST if is_blocky else PIL.Image.Resampling.HAMMING)


def _stretched(pixels: Any) -> Any:
    """Floats and wide integers have no fixed range, so their own is spread over 0 to 255."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    return ((values - values.min()) * (255 / max(float(np.ptp(values)), 1e-9))).astype(np.uint8)


def _image_labels(sample: Mapping[str, Any], names: Mapping[str, Mapping[int, str]]) -> list[str]:
    return [
        names.get(feature, {}).get(label, f"class {label}")
        for feature in ("label", "labels")
        if isinstance(sample.get(feature), (int, np.integer, list, np.ndarray))
        for label in np.ravel(sample[feature]).tolist()
    ]
