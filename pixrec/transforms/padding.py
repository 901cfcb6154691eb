"""Transforms that put the sample on a larger canvas."""

import dataclasses
from typing import Annotated, Literal

import msgspec
from numpy.random import Generator

from pixrec.codecs.header import Size, describe_size
from pixrec.errors import InputError
from pixrec.transforms.base import PerChannel, Position, Probability, Side, SizeLike, happens, pair
from pixrec.transforms.geometric import Draft, Geometric
from pixrec.transforms.resizing import InterpolationChoice, fitted, resize
from pixrec.values.warp import PadMode, Warp

Anchor = Literal["top_left", "top_right", "bottom_left", "bottom_right", "center"]
# How many halves of the spare room go to the left of the picture, and how many above it.
_HALVES = {"top_left": (0, 0), "top_right": (2, 0), "bottom_left": (0, 2), "bottom_right": (2, 2), "center": (1, 1)}


def canvas_size(content: Size, size: SizeLike | None, stride: int, square: bool) -> Size:
    """`size` or else the content's, made square if asked, and then rounded up to the stride."""
    height, width = content if size is None else pair(size)
    if height < content[0] or width < content[1]:
        raise InputError(
            f"cannot pad {describe_size(content)} to {describe_size((height, width))}, which is smaller. "
            "Resize or crop first, or use Letterbox."
        )
    if square:
        height = width = max(height, width)
    return -(-height // stride) * stride, -(-width // stride) * stride


def _corner(content: Size, canvas: Size, anchor: Anchor) -> tuple[int, int]:
    across, down = _HALVES[anchor]
    return (canvas[1] - content[1]) * across // 2, (canvas[0] - content[0]) * down // 2


@dataclasses.dataclass(frozen=True)
class Pad(Geometric):
    """Pads to a size, a square or a stride. Label maps get their ignore label, and depth is invalid there.

    Attributes:
        size: The new (height, width). A larger image is an error.
        stride: Both sides are rounded up to a multiple of this, after `size` and `square`.
        square: Pad the shorter side to the longer.
        anchor: Where the picture goes.
        offset: The (x, y) of the picture's top left corner, instead of an anchor.
        mode: The other modes repeat the picture and its label maps, but never its objects or depth.
        fill: The colour of constant padding: one number, or one for each channel.
    """

    size: SizeLike | None = None
    _: dataclasses.KW_ONLY
    stride: Side = 1
    square: bool = False
    anchor: Anchor = "top_left"
    offset: tuple[Position, Position] | None = None
    mode: PadMode = "constant"
    fill: PerChannel = 0.0

    def check(self) -> None:
        if self.size is None and self.stride == 1 and not self.square and self.offset is None:
            raise self.refuse("give size, stride or square")
        if self.offset is not None and self.anchor != "top_left":
            raise self.refuse("give either anchor or offset")

    def plan(self, draft: Draft, rng: Generator) -> None:
        x, y = self.offset or (0, 0)
        canvas = canvas_size((draft.size[0] + y, draft.size[1] + x), self.size, self.stride, self.square)
        x, y = self.offset or _corner(draft.size, canvas, self.anchor)
        draft.add(Warp.place(draft.size, canvas, x, y, self.mode, self.fill))


@dataclasses.dataclass(frozen=True)
class Letterbox(Geometric):
    """Resizes to fit within `size`, keeping the shape, and pads the rest. Without `enlarge` it only shrinks."""

    size: SizeLike
    _: dataclasses.KW_ONLY
    anchor: Anchor = "center"
    enlarge: bool = True
    fill: PerChannel = 0.0
    interpolation: InterpolationChoice = "linear"

    def plan(self, draft: Draft, rng: Generator) -> None:
        canvas = pair(self.size)
        if self.enlarge or draft.size[0] > canvas[0] or draft.size[1] > canvas[1]:
            resize(draft, fitted(draft.size, canvas), self.interpolation, rng)
        draft.add(Warp.place(draft.size, canvas, *_corner(draft.size, canvas, self.anchor), fill=self.fill))


@dataclasses.dataclass(frozen=True)
class RandomExpand(Geometric):
    """With probability `p`, puts the picture anywhere on a canvas up to `max_ratio` times as high and wide."""

    max_ratio: Annotated[float, msgspec.Meta(ge=1, le=100)] = 4.0
    _: dataclasses.KW_ONLY
    p: Probability = 0.5
    fill: PerChannel = 0.0

    def plan(self, draft: Draft, rng: Generator) -> None:
        if not happens(self.p, rng):
            return
        (height, width), ratio = draft.size, rng.uniform(1, self.max_ratio)
        canvas = round(height * ratio), round(width * ratio)
        x, y = rng.integers((canvas[1] - width, canvas[0] - height), endpoint=True).tolist()
        draft.add(Warp.place(draft.size, canvas, x, y, fill=self.fill))
