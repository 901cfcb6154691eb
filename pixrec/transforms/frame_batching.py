"""How the values of 3D frames are batched."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixrec.codecs.header import Array
from pixrec.transforms.batching import NO_LABEL, Collate, on_one_grid, padded_stack, stack
from pixrec.values import Camera, Frame, Matte, PointCloud

_NO_BOX = (math.nan,) * 4
# What stands for an absent number, which also sets the dtype.
_FRAME_NUMBERS = {
    "number": NO_LABEL,
    "timestamp": math.nan,
    "camera_quality": math.nan,
    "point_cloud_quality": math.nan,
    "is_withheld": False,
    "is_empty": False,
    "box": _NO_BOX,
    "crop_box": _NO_BOX,
    "original_size": (0, 0),
}


@stack.register
def _mattes(example: Matte, values: Sequence[Any], options: Collate) -> Array:
    return padded_stack([each and each.probability for each in on_one_grid(values)])


@stack.register
def _cameras(example: Camera, values: Sequence[Any], options: Collate) -> dict[str, Array]:
    cameras = on_one_grid(values)
    return {name: padded_stack([each and getattr(each, name) for each in cameras], math.nan) for name in "KRt"}


@stack.register
def _frames(example: Frame, values: Sequence[Any], options: Collate) -> dict[str, Any]:
    batch: dict[str, Any] = {
        name: [getattr(each, name, None) for each in values] for name in ("sequence", "category", "type", "meta")
    }
    for name, absent in _FRAME_NUMBERS.items():
        column = [getattr(each, name, None) for each in values]
        batch[name] = np.array([absent if each is None else each for each in column], np.asarray(absent).dtype)
    return batch


@stack.register
def _clouds(example: PointCloud, values: Sequence[Any], options: Collate) -> dict[str, Array]:
    """Each distinct cloud once. Sample i has the one at `index[i]`, whose first `count` rows are points."""
    clouds: list[PointCloud] = []
    index = []
    for cloud in values:
        if cloud is not None and cloud not in clouds:
            clouds.append(cloud)
        index.append(NO_LABEL if cloud is None else clouds.index(cloud))
    colours = [np.zeros((len(each), 3), np.uint8) if each.colours is None else each.colours for each in clouds]
    return {
        "points": padded_stack([each.points for each in clouds]),
        "colours": padded_stack(colours),
        "count": np.array([len(each) for each in clouds]),
        "index": np.array(index),
    }
