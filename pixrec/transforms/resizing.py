"""Resizes and flips."""

import dataclasses
from typing import Annotated, Literal, get_args

import msgspec
from numpy.random import Generator

from pixrec.codecs.header import Size
from pixrec.transforms.base import Probability, Side, SizeLike, happens, pair
from pixrec.transforms.geometric import Draft, Geometric
from pixrec.values.warp import Interpolation, Warp

InterpolationChoice = Literal[Interpolation, "random"]


def resize(draft: Draft, size: Size, interpolation: InterpolationChoice, rng: Generator) -> None:
    methods = get_args(Interpolation)
    method = methods[rng.integers(len(methods))] if interpolation == "random" else interpolation
    draft.add(Warp.resize(draft.size, size, method))


def fitted(size: Size, bounds: Size) -> Size:
    """The largest size of the same shape within `bounds`."""
    is_height_tighter = bounds[0] * size[1] <= bounds[1] * size[0]
    return _scaled(size, bounds[0], size[0]) if is_height_tighter else _scaled(size, bounds[1], size[1])


def _by_sides(size: Size, short_side: int | None, max_side: int | None) -> Size:
    new = _scaled(size, short_side, min(size)) if short_side else size
    return _scaled(size, max_side, max(size)) if max_side and max(new) > max_side else new


def _scaled(size: Size, numerator: int, denominator: int) -> Size:
    """Rounds in whole numbers: in floating point, 97 * (800 / 97) falls short of 800."""
    height, width = (max(1, (2 * side * numerator + denominator) // (2 * denominator)) for side in size)
    return height, width


@dataclasses.dataclass(frozen=True)
class Resize(Geometric):
    """Resizes to a size, or by one side. Shrinking antialiases, except with "nearest".

    Attributes:
        size: The new (height, width).
        keep_ratio: Keep the shape, and fit within `size`.
        short_side: Keep the shape, and bring the shorter side to this.
        max_side: Keep the shape, and never let the longer side pass this. On its own it only shrinks.
        interpolation: For pictures. "random" draws one of the others for each sample.
    """

    size: SizeLike | None = None
    _: dataclasses.KW_ONLY
    keep_ratio: bool = False
    short_side: Side | None = None
    max_side: Side | None = None
    interpolation: InterpolationChoice = "linear"

    def check(self) -> None:
        if (self.size is None) == (self.short_side is None and self.max_side is None):
            raise self.refuse("give either size, or one or both of short_side and max_side")

    def plan(self, draft: Draft, rng: Generator) -> None:
        if self.size is None:
            size = _by_sides(draft.size, self.short_side, self.max_side)
        else:
            size = fitted(draft.size, pair(self.size)) if self.keep_ratio else pair(self.size)
        resize(draft, size, self.interpolation, rng)


@dataclasses.dataclass(frozen=True)
class RandomResize(Geometric):
    """`Resize` to one of `sizes`, or by one of `short_sides`, drawn for each sample."""

    sizes: Annotated[tuple[SizeLike, ...], msgspec.Meta(min_length=1)] | None = None
    _: dataclasses.KW_ONLY
    keep_ratio: bool = False
    short_sides: Annotated[tuple[Side, ...], msgspec.Meta(min_length=1)] | None = None
    max_side: Side | None = None
    interpolation: InterpolationChoice = "linear"

    def check(self) -> None:
        if (self.sizes is None) == (self.short_sides is None) or (self.sizes and self.max_side):
            raise self.refuse("give either sizes, or short_sides with an optional max_side")

    def plan(self, draft: Draft, rng: Generator) -> None:
        if self.sizes:
            size = pair(self.sizes[rng.integers(len(self.sizes))])
            size = fitted(draft.size, size) if self.keep_ratio else size
        else:
            assert self.short_sides
            size = _by_sides(draft.size, self.short_sides[rng.integers(len(self.short_sides))], self.max_side)
        resize(draft, size, self.interpolation, rng)


@dataclasses.dataclass(frozen=True)
class HorizontalFlip(Geometric):
    """Mirrors left and right with probability `p`. Left and right keypoints change places."""

    p: Probability = 1.0

    def plan(self, draft: Draft, rng: Generator) -> None:
        draft.add(Warp.flip(draft.size, x=happens(self.p, rng)))


@dataclasses.dataclass(frozen=True)
class VerticalFlip(Geometric):
    """Mirrors top and bottom with probability `p`. As in any mirror, left and right keypoints change places."""

    p: Probability = 1.0

    def plan(self, draft: Draft, rng: Generator) -> None:
        draft.add(Warp.flip(draft.size, y=happens(self.p, rng)))


@dataclasses.dataclass(frozen=True)
class RandomHorizontalFlip(HorizontalFlip):
    """`HorizontalFlip` for half of the samples."""

    p: Probability = 0.5


@dataclasses.dataclass(frozen=True)
class RandomVerticalFlip(VerticalFlip):
    """`VerticalFlip` for half of the samples."""

    p: Probability = 0.5
