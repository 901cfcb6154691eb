"""Samples to a batch of dense arrays."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError, about
from pixrec.transforms.base import Options, PerChannel, Side, SizeLike, as_sample
from pixrec.transforms.padding import canvas_size
from pixrec.values import Depth, Frame, Image, Instances, LabelMap, Masks, Panoptic, Sample, Warp, boxes
from pixrec.values.warp import PadMode

Layout = Literal["hwc", "chw"]
NO_LABEL = -1
"""Pads labels, since 0 may be a class."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Collate(Options):
    """`collate` with its options fixed, for a data loader's `collate_fn`.

    Attributes:
        size: The (height, width) of every batch. By default, the largest of each in the batch.
        square: Pad the shorter side to the longer.
        stride: Both sides are rounded up to a multiple of this, after `size` and `square`.
        mode: As in `Pad`. Padding goes below and to the right.
        fill: As in `Pad`.
        layout: "chw" puts an image's channels first.
        box_format: The order of a box's numbers.
        normalized: Whether boxes and keypoints are fractions of the padded image.
        max_objects: The number of rows of objects. By default, the most in the batch.
        truncate: Whether a sample with more objects loses the last ones, rather than being an error.
    """

    size: SizeLike | None = None
    square: bool = False
    stride: Side = 1
    mode: PadMode = "constant"
    fill: PerChannel = 0.0
    layout: Layout = "hwc"
    box_format: boxes.BoxFormat = "xyxy"
    normalized: bool = False
    max_objects: Annotated[int, msgspec.Meta(ge=0)] | None = None
    truncate: bool = False

    def __call__(self, samples: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        given = [as_sample(sample) for sample in samples]
        if not given:
            raise self.refuse("there are no samples")
        batch: dict[str, Any] = {"key": [sample.key for sample in given]}
        if all(sample.placed() for sample in given):
            size = canvas_size(_largest(sample.size for sample in given), self.size, self.stride, self.square)
            given = [sample.warp(Warp.place(sample.size, size, 0, 0, self.mode, self.fill)) for sample in given]
            batch["geometry"] = [sample.geometry for sample in given]
            batch["valid_pixels"] = np.stack([_valid_pixels(sample) for sample in given])
        names = dict.fromkeys(name for sample in given for name in sample)
        batch["present"] = {name: np.array([name in sample for sample in given]) for name in names}
        for name in names:
            values = [sample.get(name) for sample in given]
            with about(name):
                if name in batch:
                    raise InputError("the batch needs this name for itself. Rename the value.")
                batch[name] = stack(next(value for value in values if value is not None), values, self)
        return batch


def collate(samples: Iterable[Mapping[str, Any]], **options: Any) -> dict[str, Any]:
    """Pads samples to one size and stacks their values by name. The options are the attributes of `Collate`.

    The batch also has "key", "geometry" (each sample's Warp from its original), "valid_pixels" (false on
    padding) and "present" (for each name, which samples have it).
    """
    return Collate(**options)(samples)


@functools.singledispatch
def stack(example: Any, values: Sequence[Any], options: Collate) -> Any:
    """Batches the values of one name, which are None where absent. A new type registers its own way."""
    if not isinstance(example, int | float | list | tuple | np.ndarray | np.generic):
        return list(values)
    try:
        arrays = [None if value is None else np.asarray(value) for value in values]
    except ValueError:
        return list(values)
    present = [array for array in arrays if array is not None]
    is_regular = all(array.dtype.kind in "biuf" and array.shape == present[0].shape for array in present)
    return padded_stack(arrays) if is_regular else list(values)


def padded_stack(arrays: Sequence[Array | None], fill: Any = 0, rows: int | None = None, dtype: Any = None) -> Array:
    """Stacks arrays, padding the end of each axis to the longest, or that of the first axis to `rows`."""
    present = [array for array in arrays if array is not None]
    shape = [max(lengths) for lengths in zip(*(array.shape for array in present), strict=True)]
    if rows is not None:
        shape[0] = rows
    stacked = np.empty((len(arrays), *shape), dtype or np.result_type(*{array.dtype for array in present}))
    for index, array in enumerate(arrays):
        if array is None or array.shape != stacked.shape[1:]:
            stacked[index] = fill
        if array is not None:
            stacked[index, ...][tuple(slice(length) for length in array.shape)] = array
    return stacked


def _valid_pixels(sample: Sample) -> Array:
    """A frame also knows of the padding that was added before it was written."""
    frame = sample.get("frame")
    return frame.valid if isinstance(frame, Frame) and frame.size == sample.size else sample.geometry.valid


def _largest(sizes: Iterable[Size]) -> Size:
    heights, widths = zip(*sizes, strict=True)
    return max(heights), max(widths)


def on_one_grid(values: Sequence[Any]) -> list[Any]:
    """Values that cover the same canvas at resolutions of their own, all at the finest."""
    size = _largest(value.size for value in values if value is not None)
    return [
        value if value is None or value.size == size else value.warp(Warp.resize(value.size, size)) for value in values
    ]


@stack.register
def _images(example: Image, values: Sequence[Any], options: Collate) -> Array:
    arrays = [image and image.array for image in on_one_grid(values)]
    if len(kinds := {f"{each.shape[2]} channels of {each.dtype}" for each in arrays if each is not None}) > 1:
        raise InputError(f"the images differ: {' and '.join(sorted(kinds))}. Open them with Image(..., rgb=True).")
    if options.layout == "chw":
        arrays = [None if each is None else each.transpose(2, 0, 1) for each in arrays]
    return padded_stack(arrays)


@stack.register
def _label_maps(example: LabelMap, values: Sequence[Any], options: Collate) -> Array:
    return padded_stack([each and each.array for each in on_one_grid(values)], example.ignore, dtype=np.int64)


@stack.register
def _panoptic(example: Panoptic, values: Sequence[Any], options: Collate) -> dict[str, Array]:
    return {
        name: stack(getattr(example, name), [each and getattr(each, name) for each in values], options)
        for name in ("category", "instance")
    }


@stack.register
def _depth(example: Depth, values: Sequence[Any], options: Collate) -> Array:
    return padded_stack([each and each.metres for each in on_one_grid(values)])


@stack.register
def _masks(example: Masks, values: Sequence[Any], options: Collate) -> Array:
    tables = [None if each is None else Instances(size=each.size, masks=each) for each in values]
    dense: Array = stack(Instances(size=example.size), tables, options)["masks"]
    return dense


@stack.register
def _objects(example: Instances, values: Sequence[Any], options: Collate) -> dict[str, Any]:
    counts = np.array([0 if each is None else len(each) for each in values])
    rows = int(counts.max()) if options.max_objects is None else options.max_objects
    if counts.max() > rows and not options.truncate:
        raise InputError(
            f"sample {counts.argmax()} of the batch has {counts.max()} objects, but max_objects is {rows}. "
            "Raise it, or pass truncate=True."
        )
    tables = on_one_grid([each[:rows] if count > rows else each for each, count in zip(values, counts, strict=True)])
    columns = [{} if table is None else _columns(table, options) for table in tables]
    batch: dict[str, Any] = {"valid": np.arange(rows) < counts[:, None], "count": counts}
    for name in dict.fromkeys(name for each in columns for name in each):
        column = [each.get(name) for each in columns]
        if any(each is None and count for each, count in zip(column, counts, strict=True)):
            raise InputError(f"only some of the samples' objects have {name}")
        example_column: Any = next(each for each in column if each is not None)
        if name == "masks":
            batch[name] = np.zeros((len(column), rows, *example_column.size), np.uint8)
            for canvases, masks in zip(batch[name], column, strict=True):
                if masks is not None:
                    masks.paste(canvases)
        else:
            fill = NO_LABEL if name == "labels" else "" if example_column.dtype == object else 0
            dtype = np.float32 if example_column.dtype.kind == "f" else None
            batch[name] = padded_stack(column, fill, rows, dtype)
    for name in [name for name in batch if name.startswith("attributes/")]:
        batch.setdefault("attributes", {})[name.partition("/")[2]] = batch.pop(name)
    return batch


def _columns(objects: Instances, options: Collate) -> dict[str, Any]:
    columns = objects.columns() | {f"attributes/{name}": column for name, column in objects.attributes.items()}
    columns.pop("ids", None)
    extent = boxes.extent(objects.size) if options.normalized else np.ones(4)
    if objects.boxes is not None:
        columns["boxes"] = boxes.from_xyxy(objects.boxes / extent, options.box_format)
    if objects.keypoints is not None:
        columns["keypoints"] = objects.keypoints / (*extent[:2], 1)
    return columns
