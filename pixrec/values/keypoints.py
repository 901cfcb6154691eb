"""What keypoints mean, and how they follow a warp."""

import dataclasses
import functools
import re

import numpy as np

from pixrec.codecs.header import Array
from pixrec.errors import InputError
from pixrec.values.warp import TOLERANCE, Warp

# The nose, and then eight pairs from the eyes to the ankles.
_COCO_FLIP = (0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_A-Za-z]+")
_SIDE = re.compile(r"left|right|^[lr]$")
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}


@dataclasses.dataclass(frozen=True)
class Skeleton:
    """What the keypoints of an object mean. All indices count from 0."""

    names: tuple[str, ...] = ()
    edges: tuple[tuple[int, int], ...] = ()
    flip: tuple[int, ...] = ()
    """For each keypoint, its mirror image. Where this is empty, "left" and "right" in the names decide."""


def warp_keypoints(keypoints: Array, skeleton: Skeleton | None, warp: Warp) -> Array:
    """Points that are cropped away become unlabelled, and a mirror makes each left point the right one."""
    moved = keypoints.copy()
    is_labelled = keypoints[..., 2] > 0
    moved[is_labelled, :2] = warp.snap(warp.points(keypoints[is_labelled, :2]))
    if warp.crops:
        outside_by = np.maximum(warp.window[:2] - moved[..., :2], moved[..., :2] - warp.window[2:]).max(axis=-1)
        moved[is_labelled & (outside_by > TOLERANCE)] = 0
    if warp.mirrors and len(moved):
        moved = moved.take(_mirror_order(skeleton or Skeleton(), moved.shape[1]), axis=1)
    return moved


def _mirror_order(skeleton: Skeleton, count: int) -> tuple[int, ...]:
    unnamed = _COCO_FLIP if count == len(_COCO_FLIP) else tuple(range(count))
    order = tuple(skeleton.flip) or _by_name(tuple(skeleton.names)) or unnamed
    if sorted(order) != list(range(count)):
        raise InputError(f"the skeleton flips its keypoints to {list(order)}, but must list 0 to {count - 1} once each")
    return order


@functools.lru_cache(maxsize=64)
def _by_name(names: tuple[str, ...]) -> tuple[int, ...]:
    """Pairs left_eye with right_eye, LShoulder with RShoulder and paw.l with paw.r."""
    keys = [tuple(word.lower() for word in _WORD.findall(name)) for name in names]
    order = list(range(len(names)))
    for index, key in enumerate(keys):
        other = tuple(_SIDE.sub(lambda side: _OTHER_SIDE[side[0]], word) for word in key)
        if other != key and keys.count(other) == keys.count(key) == 1:
            order[index] = keys.index(other)
    return tuple(order)
