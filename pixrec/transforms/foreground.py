"""Transforms about a frame's foreground: its box, the crop around it, and masking by it."""

import dataclasses
from typing import Annotated

import msgspec
import numpy as np
from numpy.random import Generator

from pixrec.codecs.header import Size, describe_size
from pixrec.transforms.base import Number, Probability, SizeLike, Step, Transform
from pixrec.transforms.compose import Compose
from pixrec.transforms.cropping import crop
from pixrec.transforms.geometric import Draft, Geometric
from pixrec.transforms.padding import Letterbox
from pixrec.values import Matte, Sample, Warp
from pixrec.values.arrays import rounded
from pixrec.values.matte import DEFAULT_THRESHOLD
from pixrec.values.warp import Window

_Context = Annotated[float, msgspec.Meta(ge=0, le=1000)]
_LEAST_SIDE = 2


def _window(box: Window, context: float, size: Size) -> tuple[int, int, int, int] | None:
    """The box with its context, within the image and on whole pixels. None if nothing of it is inside."""
    # In float32 and with ties to even, so that the crop is the one that PyTorch3D makes.
    corner, sides = np.array([box[:2], (box[2] - box[0], box[3] - box[1])], np.float32)
    corner, sides = corner - sides * np.float32(context) / 2, sides + sides * np.float32(context)
    corners = np.array([corner, corner + np.maximum(sides, _LEAST_SIDE)])
    low, high = np.clip(corners, 0, size[::-1]).round().astype(int).tolist()
    return (low[0], low[1], high[0], high[1]) if low[0] < high[0] and low[1] < high[1] else None


def _box_on(size: Size, matte: Matte | None, threshold: float) -> Window | None:
    if matte is None or (box := matte.box(threshold)) is None:
        return None
    left, top, right, bottom = Warp.resize(matte.size, size).boxes(box).tolist()
    return left, top, right, bottom


def _matte_at(size: Size, matte: Matte) -> Matte:
    return matte if matte.size == size else matte.warp(Warp.resize(matte.size, size))


@dataclasses.dataclass(frozen=True)
class BoxFromMatte(Transform):
    """Gives a "frame" with no box the one around its "matte". The threshold falls until two pixels are above it."""

    threshold: Probability = DEFAULT_THRESHOLD

    def run(self, sample: Sample, rng: Generator) -> Sample:
        frame = sample.get("frame")
        if frame is None or frame.box is not None:
            return sample
        box = _box_on(frame.size, sample.get("matte"), self.threshold)
        return sample.replace(frame=dataclasses.replace(frame, box=box))


@dataclasses.dataclass(frozen=True)
class CropToBox(Geometric):
    """Keeps `box`, which is xyxy in pixels, with sides longer by the share `context`. It never pads."""

    box: tuple[Number, Number, Number, Number]
    _: dataclasses.KW_ONLY
    context: _Context = 0.0

    def check(self) -> None:
        if self.box[2] <= self.box[0] or self.box[3] <= self.box[1]:
            raise self.refuse(f"box is {list(self.box)}, which is empty. It is left, top, right, bottom")

    def plan(self, draft: Draft, rng: Generator) -> None:
        if (window := _window(self.box, self.context, draft.size)) is None:
            raise self.refuse(f"the box {list(self.box)} is outside the image, which is {describe_size(draft.size)}")
        crop(draft, *window)


@dataclasses.dataclass(frozen=True)
class CropToForeground(Geometric):
    """`CropToBox` with the box of the "frame", or else that of the "matte". A sample with neither stays whole."""

    context: _Context = 0.3
    _: dataclasses.KW_ONLY
    threshold: Probability = DEFAULT_THRESHOLD

    def plan(self, draft: Draft, rng: Generator) -> None:
        frame = draft.get("frame")
        box = (frame and frame.box) or _box_on(draft.size, draft.get("matte"), self.threshold)
        if box and (window := _window(box, self.context, draft.size)):
            crop(draft, *window)


@dataclasses.dataclass(frozen=True)
class MaskImage(Transform):
    """Multiplies the "image" by the "matte", so that the background is black."""

    def run(self, sample: Sample, rng: Generator) -> Sample:
        if (image := sample.get("image")) is None:
            return sample
        if "matte" not in sample:
            raise self.refuse("the sample has no matte to mask by")
        pixels = image.array * _matte_at(image.size, sample["matte"]).probability[..., None]
        return sample.replace(image=image.with_pixels(rounded(pixels, image.array.dtype)))


@dataclasses.dataclass(frozen=True)
class MaskDepth(Transform):
    """Makes the "depth" invalid where the matte `by` is not above `threshold`. Other depths keep their values."""

    threshold: Probability = 0.5
    _: dataclasses.KW_ONLY
    by: str = "matte"

    def run(self, sample: Sample, rng: Generator) -> Sample:
        if (depth := sample.get("depth")) is None:
            return sample
        if not isinstance(matte := sample.get(self.by), Matte):
            raise self.refuse(f"the sample has no matte {self.by!r} to mask by")
        masked = {"depth": depth.masked(_matte_at(depth.size, matte).above(self.threshold))}
        if (sure := sample.get("depth_mask")) is not None:
            masked["depth_mask"] = Matte(sure.array * _matte_at(sure.size, matte).above(self.threshold), exact=True)
        return sample.replace(masked)


@dataclasses.dataclass(frozen=True)
class FramePreset(Transform):
    """What PyTorch3D's FrameDataBuilder does, with its defaults: crop to the foreground, resize, and pad.

    Attributes:
        size: The (height, width) of the result, with the picture at its top left. None keeps the crop's own.
        crop: Whether to crop to the foreground.
        threshold: As in `BoxFromMatte`, and for `mask_depth`.
        context: As in `CropToBox`.
        mask_image: Whether to apply `MaskImage`.
        mask_depth: Whether to apply `MaskDepth`.
    """

    size: SizeLike | None = 800
    _: dataclasses.KW_ONLY
    crop: bool = True
    threshold: Probability = DEFAULT_THRESHOLD
    context: _Context = 0.3
    mask_image: bool = False
    mask_depth: bool = False

    def check(self) -> None:
        steps: list[Step | None] = [
            BoxFromMatte(self.threshold),
            MaskImage() if self.mask_image else None,
            MaskDepth(self.threshold) if self.mask_depth else None,
            CropToForeground(self.context, threshold=self.threshold) if self.crop else None,
            Letterbox(self.size, anchor="top_left") if self.size else None,
        ]
        object.__setattr__(self, "_steps", Compose([step for step in steps if step is not None]))

    def run(self, sample: Sample, rng: Generator) -> Sample:
        steps: Compose = vars(self)["_steps"]
        return steps.run(sample, rng)
