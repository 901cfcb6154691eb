"""Crops."""

import dataclasses
from typing import Annotated

import msgspec
import numpy as np
from numpy.random import Generator

from pixrec.codecs.header import Array, Size, describe_size
from pixrec.transforms.base import PerChannel, Positive, Probability, SizeLike, pair
from pixrec.transforms.geometric import Draft, Geometric
from pixrec.transforms.resizing import InterpolationChoice, resize
from pixrec.values import Warp, boxes
from pixrec.values.warp import Fill

_Share = Annotated[float, msgspec.Meta(gt=0, le=1)]


def crop(draft: Draft, left: int, top: int, right: int, bottom: int, fill: Fill = 0.0) -> None:
    draft.add(Warp.place(draft.size, (bottom - top, right - left), -left, -top, fill=fill))


@dataclasses.dataclass(frozen=True)
class Crop(Geometric):
    """Keeps `box`, which is xyxy in pixels. Where it reaches past the image, the result is padded with `fill`."""

    box: tuple[int, int, int, int]
    _: dataclasses.KW_ONLY
    fill: PerChannel = 0.0

    def check(self) -> None:
        if self.box[2] <= self.box[0] or self.box[3] <= self.box[1]:
            raise self.refuse(f"box is {list(self.box)}, which is empty. It is left, top, right, bottom")

    def plan(self, draft: Draft, rng: Generator) -> None:
        left, top, right, bottom = self.box
        if min(right, bottom) <= 0 or left >= draft.size[1] or top >= draft.size[0]:
            raise self.refuse(f"the box {list(self.box)} is outside the image, which is {describe_size(draft.size)}")
        crop(draft, *self.box, self.fill)


@dataclasses.dataclass(frozen=True)
class CenterCrop(Geometric):
    """Keeps the middle (height, width). A smaller image is padded with `fill`."""

    size: SizeLike = 224
    _: dataclasses.KW_ONLY
    fill: PerChannel = 0.0

    def plan(self, draft: Draft, rng: Generator) -> None:
        height, width = pair(self.size)
        left, top = int((draft.size[1] - width) / 2), int((draft.size[0] - height) / 2)
        crop(draft, left, top, left + width, top + height, self.fill)


@dataclasses.dataclass(frozen=True)
class RandomWindow(Geometric):
    """Keeps a window of exactly this (height, width), from anywhere. A smaller image is padded with `fill`."""

    size: SizeLike
    _: dataclasses.KW_ONLY
    fill: PerChannel = 0.0

    def plan(self, draft: Draft, rng: Generator) -> None:
        height, width = pair(self.size)
        spares = draft.size[1] - width, draft.size[0] - height
        left, top = (min(spare, 0) + int(rng.random() * (abs(spare) + 1)) for spare in spares)
        crop(draft, left, top, left + width, top + height, self.fill)


@dataclasses.dataclass(frozen=True)
class RandomCrop(Geometric):
    """SSD's crop. It keeps the objects whose centres it holds, of which there is always one, if there were any.

    The thresholds are tried in random order until a crop meets one. If none does, nothing is cropped.

    Attributes:
        size: The (height, width) to resize the result to, if any.
        scale: The range of the crop's side as a share of the image's.
        aspect: The range of the crop's width over height, relative to the image's own. With None, the two sides
            are drawn apart, and neither may be over twice the other.
        thresholds: IoUs, one of which the crop must reach with some box.
        cover_all_box: Whether it must reach it with every box.
        attempts: How many crops to try for each threshold.
        allow_no_crop: Whether leaving a sample with objects whole is as likely as each threshold.
    """

    size: SizeLike | None = None
    _: dataclasses.KW_ONLY
    scale: tuple[_Share, _Share] = (0.3, 1.0)
    aspect: tuple[Positive, Positive] | None = (0.5, 2.0)
    thresholds: Annotated[tuple[Probability, ...], msgspec.Meta(min_length=1)] = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)
    cover_all_box: bool = False
    attempts: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 50
    allow_no_crop: bool = True
    interpolation: InterpolationChoice = "linear"

    def check(self) -> None:
        for name, limits in (("scale", self.scale), ("aspect", self.aspect)):
            if limits and limits[0] > limits[1]:
                raise self.refuse(f"{name} is {list(limits)}, but the lower limit comes first")

    def plan(self, draft: Draft, rng: Generator) -> None:
        tables = draft.boxes()
        xyxy = np.concatenate([np.zeros((0, 4)), *tables.values()])
        if (window := self._window(draft.size, xyxy[boxes.areas(xyxy) > 0], rng)) is not None:
            for name, table in tables.items():
                draft.keep(name, _holds_centre(window, table))
            crop(draft, *window.tolist())
        if self.size is not None:
            resize(draft, pair(self.size), self.interpolation, rng)

    def _window(self, size: Size, xyxy: Array, rng: Generator) -> Array | None:
        if not len(xyxy):
            return next(iter(self._candidates(size, rng)), None)
        for choice in rng.permutation(len(self.thresholds) + self.allow_no_crop):
            if choice == len(self.thresholds):
                break
            windows = self._candidates(size, rng)[:, None]
            overlaps = boxes.iou(windows, xyxy)
            reached = overlaps.min(axis=1) if self.cover_all_box else overlaps.max(axis=1)
            is_good = (reached >= self.thresholds[choice]) & _holds_centre(windows, xyxy).any(axis=1)
            if is_good.any():
                found: Array = windows[is_good.argmax(), 0]
                return found
        return None

    def _candidates(self, size: Size, rng: Generator) -> Array:
        """Up to `attempts` windows within the image, as xyxy."""
        extent = np.array(size[::-1])
        if self.aspect is None:
            sides = rng.uniform(*self.scale, (self.attempts, 2)) * extent
            sides = sides[sides.max(axis=1) <= 2 * sides.min(axis=1)]
        else:
            scale = rng.uniform(*self.scale, self.attempts)
            low, high = np.maximum(self.aspect[0], scale**2), np.minimum(self.aspect[1], scale**-2)
            stretch = np.sqrt(low + rng.random(self.attempts) * (high - low))
            sides = (np.array([scale * stretch, scale / stretch]).T * extent)[low <= high]
        sides = np.maximum(sides.round().astype(np.int64), 1)
        corners = (rng.random(sides.shape) * (extent - sides + 1)).astype(np.int64)
        return np.concatenate([corners, corners + sides], axis=1)


def _holds_centre(window: Array, xyxy: Array) -> Array:
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    is_within = (window[..., :2] <= centres) & (centres < window[..., 2:])
    holds: Array = is_within[..., 0] & is_within[..., 1]
    return holds
