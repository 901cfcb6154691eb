"""Short cuts from pictures to a model's input, and from objects to image-level labels."""

import os
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from pixrec.codecs import images
from pixrec.codecs.header import Array
from pixrec.errors import InputError
from pixrec.transforms.base import PerChannel, SizeLike
from pixrec.transforms.batching import Collate, Layout
from pixrec.transforms.compose import Compose
from pixrec.transforms.padding import Letterbox
from pixrec.transforms.photometric import IMAGENET_MEAN, IMAGENET_STD, Normalize
from pixrec.transforms.resizing import InterpolationChoice, Resize
from pixrec.values import Image, Sample
from pixrec.values.arrays import full_scale, rounded

_CHANNEL_COUNTS = (1, 2, 3, 4)
# Resampling and colour changes overshoot a little. Pixels far out of range are in other units.
_OVERSHOOT = 0.5


def load_batch(
    source: Any,
    size: SizeLike,
    *,
    keep_ratio: bool = False,
    interpolation: InterpolationChoice = "linear",
    mean: PerChannel = IMAGENET_MEAN,
    std: PerChannel = IMAGENET_STD,
    layout: Layout = "chw",
    input_layout: Layout | None = None,
    max_value: float | None = None,
) -> Array:
    """Pictures as a normalised float32 batch of RGB. Files are turned upright, and alpha is dropped.

    Args:
        source: A path, encoded bytes, a PIL image, an array or a tensor; or a list or a batch of them.
        size: The (height, width) to resize to.
        keep_ratio: Letterbox rather than stretch.
        interpolation: As in `Resize`.
        mean: As in `Normalize`.
        std: As in `Normalize`.
        layout: That of the result.
        input_layout: That of arrays and tensors. By default the axis of up to four is the channels; if both
            ends could be, NumPy's arrays are "hwc" and other tensors "chw".
        max_value: The value of white in arrays and tensors. By default 255 for uint8, 65535 for uint16, else 1.
    """
    if input_layout not in (None, *get_args(Layout)):
        raise InputError(f"input_layout is {input_layout!r}, but must be one of {', '.join(get_args(Layout))}.")
    fit = Letterbox if keep_ratio else Resize
    steps = Compose([fit(size, interpolation=interpolation), Normalize(mean, std)])
    samples = [steps(Sample(image=image)) for image in _pictures(source, input_layout, max_value)]
    batch: Array = Collate(layout=layout)(samples)["image"]
    return batch


def _pictures(source: Any, layout: Layout | None, max_value: float | None) -> Iterator[Image]:
    if isinstance(source, list | tuple):
        for each in source:
            yield from _pictures(each, layout, max_value)
    elif isinstance(source, str | bytes | os.PathLike):
        yield Image(source, rgb=True).upright()
    elif isinstance(source, Image) or hasattr(source, "getexif"):
        yield _as_rgb((source if isinstance(source, Image) else Image(source)).upright().array, max_value)
    else:
        tensor = source.float() if str(getattr(source, "dtype", "")) == "torch.bfloat16" else source  # NumPy lacks it.
        array = np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)
        if array.ndim not in (2, 3, 4) or array.dtype.kind not in "biuf":
            raise InputError(
                f"expected a path, a PIL image, or pixels, but found {type(source).__name__} {array.shape}"
            )
        for pixels in array if array.ndim == 4 else [array]:
            is_first = pixels.ndim == 3 and _has_channels_first(pixels, layout, isinstance(source, np.ndarray))
            yield _as_rgb(pixels.transpose(1, 2, 0) if is_first else np.atleast_3d(pixels), max_value)


def _has_channels_first(pixels: Array, layout: Layout | None, is_numpy: bool) -> bool:
    if layout is not None:
        return layout == "chw"
    first, last = pixels.shape[0] in _CHANNEL_COUNTS, pixels.shape[2] in _CHANNEL_COUNTS
    return first if first != last else not is_numpy


def _as_rgb(pixels: Array, max_value: float | None) -> Image:
    if pixels.shape[2] not in _CHANNEL_COUNTS:
        raise InputError(f"a picture has 1 to 4 channels, but found {pixels.shape[2]}. Check input_layout.")
    if pixels.dtype != np.uint8 or max_value is not None:
        shares = pixels / (max_value or (full_scale(pixels.dtype) if pixels.dtype.kind == "u" else 1))
        if not (shares.min() >= -_OVERSHOOT and shares.max() <= 1 + _OVERSHOOT):
            raise InputError(
                f"the pixels are {pixels.dtype} from {pixels.min():g} to {pixels.max():g}. They must run from 0 "
                "to max_value, the value of white, and not be normalised already."
            )
        pixels = rounded(shares * 255, np.dtype(np.uint8))
    return Image(images.to_rgb(pixels))


def class_presence(dataset: Any, category: int | str, *, crowds: bool = False, name: str = "objects") -> Array:
    """For each sample of an open dataset, whether it has an object of one class. No image is decoded.

    Args:
        dataset: From `pixrec.open`.
        category: The class's name, or its id in the records.
        crowds: Whether a crowd counts.
        name: The feature that holds the objects.
    """
    known = dataset.classes.get(name, ())
    ids = [each.id for each in known if category in (each.id, each.name)]
    if not ids:
        listed = ", ".join(f"{each.id} {each.name}" for each in known[:20]) + ", ..." * (len(known) > 20)
        raise InputError(f"{name!r} has no class {category!r}. It has: {listed or 'none'}.")

    def has_class(objects: Any) -> bool:
        if objects is None or not len(objects):
            return False
        matches = np.isin(objects.labels, ids)
        return bool((matches if crowds or objects.is_crowd is None else matches & ~objects.is_crowd).any())

    return np.array([has_class(sample.get(name)) for sample in dataset], bool)
