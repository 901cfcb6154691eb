"""Transforms of colour. They change every image of a sample alike, and nothing else."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.random import Generator

from pixrec.codecs import opencv
from pixrec.codecs.header import Array
from pixrec.transforms.base import PerChannel, Probability, Transform, happens
from pixrec.values import Image, Sample
from pixrec.values.arrays import full_scale, rounded

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

_LUMA = np.array([0.299, 0.587, 0.114])
_TO_YIQ = np.array([_LUMA, [0.5959, -0.2746, -0.3213], [0.2115, -0.5227, 0.3112]])
_FROM_YIQ = np.linalg.inv(_TO_YIQ)

_Spread = Annotated[float, msgspec.Meta(ge=0, le=1)]
type _Recolour = Callable[[Array], Array]


def _each_image(sample: Sample, change: _Recolour) -> Sample:
    images = {name: value for name, value in sample.items() if isinstance(value, Image)}
    changed = {name: change(image.array) for name, image in images.items()}
    return sample.replace(
        {name: images[name].with_pixels(pixels) for name, pixels in changed.items() if pixels is not images[name].array}
    )


def _mixed(pixels: Array, matrix: Array, offset: float = 0.0) -> Array:
    """Each pixel's channels times a matrix, rounded and clipped. Channels beyond the matrix, such as alpha, stay."""
    channels = pixels.shape[2]
    affine = np.eye(channels, channels + 1)
    affine[: len(matrix), : len(matrix)], affine[: len(matrix), -1] = matrix, offset
    usable = pixels if pixels.dtype in (np.uint8, np.float32) else pixels.astype(np.float64)
    return rounded(opencv.load().transform(usable, affine).reshape(pixels.shape), pixels.dtype)


def _colours(pixels: Array) -> int:
    """How many channels are not alpha."""
    return {2: 1, 4: 3}.get(pixels.shape[2], int(pixels.shape[2]))


def _brightness(factor: float, pixels: Array) -> Array:
    return _mixed(pixels, np.eye(_colours(pixels)) * factor)


def _contrast(factor: float, pixels: Array) -> Array:
    means = pixels.mean(axis=0).mean(axis=0)[: _colours(pixels)]
    grey = means @ _LUMA if len(means) == 3 else means.mean()
    return _mixed(pixels, np.eye(len(means)) * factor, grey * (1 - factor))


def _saturation(factor: float, pixels: Array) -> Array:
    return _mixed(pixels, np.eye(3) * factor + _LUMA * (1 - factor)) if _colours(pixels) == 3 else pixels


def _hue(degrees: float, pixels: Array) -> Array:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    return _mixed(pixels, _FROM_YIQ @ turn @ _TO_YIQ) if _colours(pixels) == 3 else pixels


def _reordered(order: list[int], pixels: Array) -> Array:
    return _mixed(pixels, np.eye(3)[order]) if _colours(pixels) == 3 and order != sorted(order) else pixels


@dataclasses.dataclass(frozen=True, kw_only=True)
class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue at random. An amount of 0 turns that one off.

    Attributes:
        brightness: Pixels are multiplied by a factor within this of 1.
        contrast: The same for their distance from the image's mean grey.
        saturation: The same for their distance from their own grey.
        hue: Colours turn by up to this many degrees either way.
        p: The probability of each change, or one for each of the four.
        order: "ssd" is brightness, saturation and hue, with contrast either second or last.
        count: Only the first so many of the order are considered.
        shuffle_channels: Whether to end with `ShuffleChannels`.
    """

    brightness: _Spread = 0.5
    contrast: _Spread = 0.5
    saturation: _Spread = 0.5
    hue: Annotated[float, msgspec.Meta(ge=0, le=180)] = 18.0
    p: Probability | Annotated[tuple[Probability, ...], msgspec.Meta(min_length=4, max_length=4)] = 0.5
    order: Literal["random", "ssd"] = "random"
    count: Annotated[int, msgspec.Meta(ge=0, le=4)] = 4
    shuffle_channels: bool = False

    def run(self, sample: Sample, rng: Generator) -> Sample:
        changes = (
            (_brightness, 1, self.brightness),
            (_contrast, 1, self.contrast),
            (_saturation, 1, self.saturation),
            (_hue, 0, self.hue),
        )
        ssd_orders = ([0, 1, 2, 3], [0, 2, 3, 1])
        order = rng.permutation(4).tolist() if self.order == "random" else ssd_orders[rng.integers(2)]
        for index in [index for index in order if changes[index][2]][: self.count]:
            change, neutral, spread = changes[index]
            if happens(self.p[index] if isinstance(self.p, tuple) else self.p, rng):
                sample = _each_image(sample, functools.partial(change, neutral + rng.uniform(-spread, spread)))
        return ShuffleChannels().run(sample, rng) if self.shuffle_channels else sample


@dataclasses.dataclass(frozen=True)
class ShuffleChannels(Transform):
    """With probability `p`, puts red, green and blue in random order."""

    p: Probability = 0.5

    def run(self, sample: Sample, rng: Generator) -> Sample:
        if not happens(self.p, rng):
            return sample
        return _each_image(sample, functools.partial(_reordered, rng.permutation(3).tolist()))


@dataclasses.dataclass(frozen=True)
class SwapRedBlue(Transform):
    """Turns RGB, in which images are always decoded, into BGR, or BGR into RGB."""

    def run(self, sample: Sample, rng: Generator) -> Sample:
        return _each_image(sample, functools.partial(_reordered, [2, 1, 0]))


@dataclasses.dataclass(frozen=True)
class Normalize(Transform):
    """Brings pixels to 0..1, subtracts `mean` and divides by `std`, in float32. The defaults are ImageNet's.

    Each option is one number, or one for each channel. `Normalize(0, 1)` is the first step alone.

    Attributes:
        min_value: The value that becomes 0.
        max_value: The value that becomes 1. By default 255 for uint8, 65535 for uint16 and 1 for floats.
        rescale: Whether to take that first step. If not, `mean` and `std` are in the pixels' own units.
    """

    mean: PerChannel = IMAGENET_MEAN
    std: PerChannel = IMAGENET_STD
    _: dataclasses.KW_ONLY
    min_value: PerChannel = 0.0
    max_value: PerChannel | None = None
    rescale: bool = True

    def check(self) -> None:
        if not np.all(self.std):
            raise self.refuse(f"std is {self.std}, but cannot be 0")
        if len({np.size(each) for each in self._numbers(1)} - {1}) > 1:
            raise self.refuse("mean, std, min_value and max_value are for different numbers of channels")
        if self.max_value is not None and not np.subtract(self.max_value, self.min_value).all():
            raise self.refuse("min_value and max_value are the same")

    def run(self, sample: Sample, rng: Generator) -> Sample:
        return _each_image(sample, self._normalized)

    def _numbers(self, white: float) -> list[Array]:
        highest = white if self.max_value is None else self.max_value
        return [np.atleast_1d(each) for each in (self.mean, self.std, self.min_value, highest)]

    def _normalized(self, pixels: Array) -> Array:
        mean, std, low, high = numbers = self._numbers(full_scale(pixels.dtype))
        height, width, channels = pixels.shape
        if (given := max(map(len, numbers))) not in (1, channels):
            raise self.refuse(f"the options are for {given} channels, but the image has {channels}")
        if self.rescale:
            if self.max_value is None and pixels.dtype.kind != "u" and pixels.max() > 2:
                raise self.refuse(f"the pixels are {pixels.dtype} up to {pixels.max():g}. Give their max_value")
            mean, std = low + mean * (high - low), std * (high - low)
        # Whole rows, since NumPy is slow along an axis of three.
        shift, gain = (np.tile(np.broadcast_to(each, channels).astype(np.float32), width) for each in (mean, 1 / std))
        rows: Array = np.subtract(pixels.reshape(height, -1), shift, dtype=np.float32)
        rows *= gain
        return rows.reshape(pixels.shape)
