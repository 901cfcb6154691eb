"""Conversions between xyxy, the one box format in memory, and the others."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np

from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError
from pixrec.values.arrays import as_numbers

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yxyx"]
"""xywh starts at the top left corner, as in COCO; cxcywh at the centre, as in YOLO."""


def check_format(box_format: str | None) -> None:
    if box_format not in get_args(BoxFormat):
        raise InputError(
            f"box_format is {box_format!r}. Name the order of the four numbers: {', '.join(get_args(BoxFormat))}."
        )


def as_boxes(boxes: Any) -> Array:
    array = as_numbers(boxes, np.float64)
    if array.ndim == 2 and array.shape[1] == 4:
        return array
    if array.shape == (0,):
        return array.reshape(0, 4)
    raise InputError(f"boxes have shape (objects, 4), but found shape {array.shape}")


def to_xyxy(boxes: Any, box_format: BoxFormat) -> Array:
    """A new float64 array of shape (objects, 4)."""
    xyxy = as_boxes(boxes).copy()
    if box_format == "xywh":
        xyxy[:, 2:] += xyxy[:, :2]
    elif box_format == "cxcywh":
        half = xyxy[:, 2:] / 2
        xyxy = np.concatenate([xyxy[:, :2] - half, xyxy[:, :2] + half], axis=1)
    elif box_format == "yxyx":
        xyxy = xyxy[:, [1, 0, 3, 2]]
    else:
        check_format(box_format)
    return xyxy


def from_xyxy(xyxy: Array, box_format: BoxFormat) -> Array:
    """A new array of shape (..., 4)."""
    check_format(box_format)
    low, high = xyxy[..., :2], xyxy[..., 2:]
    if box_format == "xywh":
        low, high = low, high - low
    elif box_format == "cxcywh":
        low, high = (low + high) / 2, high - low
    elif box_format == "yxyx":
        low, high = low[..., ::-1], high[..., ::-1]
    return np.concatenate([low, high], axis=-1)


def extent(size: Size) -> Array:
    """(width, height, width, height): what xyxy is divided by to normalise it."""
    return np.array((size[1], size[0], size[1], size[0]), np.float64)


def areas(xyxy: Array) -> Array:
    sides = xyxy[..., 2:] - xyxy[..., :2]
    products: Array = sides[..., 0] * sides[..., 1]
    return products


def iou(first: Array, second: Array) -> Array:
    """Intersection over union of xyxy boxes, broadcast against each other. One of each pair must have an area."""
    sides = np.maximum(np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    ratios: Array = shared / (areas(first) + areas(second) - shared)
    return ratios


def disagree(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two xyxy boxes differ by more than labelling by eye explains: on some side, a quarter and 3 pixels."""
    slack_x = 3 + (first[2] - first[0]) / 4
    slack_y = 3 + (first[3] - first[1]) / 4
    return (
        abs(first[0] - second[0]) > slack_x
        or abs(first[1] - second[1]) > slack_y
        or abs(first[2] - second[2]) > slack_x
        or abs(first[3] - second[3]) > slack_y
    )
