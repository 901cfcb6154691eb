"""COCO's run lengths: alternating counts of background and foreground, down each column in turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pixrec.codecs import png
from pixrec.codecs.header import Array, Size, describe_size
from pixrec.errors import InputError

_FIRST_CHARACTER, _MORE, _SIGN, _DIGIT, _DIGIT_BITS = 48, 0x20, 0x10, 0x1F, 5
_MAX_DIGITS = 7


class EncodedMask(NamedTuple):
    png: bytes
    """8-bit grey, 0 and 1."""
    area: int
    box: tuple[int, int, int, int]
    """xyxy around the foreground; zeros for an empty mask."""


def from_strings(strings: Sequence[bytes]) -> list[Array]:
    """Unpacks COCO's compressed counts. Doing an image's masks together shares NumPy's cost per call."""
    characters = np.frombuffer(b"".join(strings), np.uint8).astype(np.int64) - _FIRST_CHARACTER
    ends = (characters < _MORE).nonzero()[0]
    string_ends = np.cumsum([len(string) for string in strings])
    if not all(strings) or (characters >> 6).any() or (characters[string_ends - 1] >= _MORE).any():
        raise InputError("the RLE counts are not a COCO run-length string")
    starts = np.concatenate(([0], ends[:-1] + 1))
    places = np.arange(len(characters)) - starts.repeat(ends + 1 - starts)
    if places.max() >= _MAX_DIGITS:
        raise InputError("the RLE counts hold a run longer than any image")
    digits = characters & _DIGIT
    digits[ends] -= (characters[ends] & _SIGN) << 1
    numbers = np.add.reduceat(digits << (places * _DIGIT_BITS), starts)

    unpacked, first = [], 0
    for last in ends.searchsorted(string_ends).tolist():
        counts, first = numbers[first:last], last
        # From the fourth on, each number is a difference from the count two places before.
        np.add.accumulate(counts[1::2], out=counts[1::2])
        np.add.accumulate(counts[2::2], out=counts[2::2])
        unpacked.append(counts)
    return unpacked


def checked(counts: Array, size: Size) -> Array:
    """Counts that cover `size` exactly, with no empty run but the first."""
    pixels = size[0] * size[1]
    if counts.ndim != 1 or (counts < 0).any() or (counts > pixels).any() or counts.sum() != pixels:
        raise InputError(
            f"the RLE counts sum to {counts.sum()}, but the mask is {describe_size(size)} = {pixels}"
            + (", and some are negative" if (counts < 0).any() else "")
        )
    if counts[1:].all():
        return counts
    edges, repeats = np.unique(counts.cumsum()[:-1], return_counts=True)
    return np.diff(edges[(repeats % 2 == 1) & (edges < pixels)], prepend=0, append=pixels)


def to_dense(counts: Array, size: Size) -> Array:
    """The mask as uint8 0 and 1."""
    values = np.arange(len(counts), dtype=np.uint8) & 1
    return np.ascontiguousarray(values.repeat(counts).reshape(size[1], size[0]).T)


def to_png(counts: Array, size: Size) -> EncodedMask:
    """Encodes checked counts without drawing the mask.

    Runs go down columns, so they begin and end exactly where a pixel differs from the one above it. Those
    differences are what a PNG row with the Up filter stores, and the rest of the image is zeros.
    """
    height, width = size
    stride = width + 1
    edges = counts.cumsum()[: len(counts) & ~1]
    columns = edges // height
    rows = edges - columns * height
    area = int(np.add.reduce(counts[1::2]))
    wraps = bool(np.count_nonzero(columns[::2] != columns[1::2]))

    if wraps:
        top, last = 0, height - 1
    else:
        top, last = (int(rows[rows.argmin()]), int(rows[rows.argmax()])) if area else (0, 0)
    before = top * stride // png.BLANK_UNIT * png.BLANK_UNIT
    after = (height - 1 - last) * stride // png.BLANK_UNIT * png.BLANK_UNIT
    band = np.zeros(height * stride - before - after + 1, np.uint8)
    band[top * stride - before : (last + 1) * stride - before : stride] = png.UP_FILTER
    offsets = rows * stride + columns + (1 - before)
    band[offsets[::2]] = 1
    band[offsets[1::2]] = 255
    if wraps:
        # A run that goes on from the column before has no edge in the first row, which is stored as it is.
        band[1:stride] = edges.searchsorted(np.arange(width) * height, "right") & 1
        band[stride] = png.UP_FILTER  # The end of the very last column was written here.
        top, last = (0 if band[1:stride].any() else int(rows[::2].min())), height

    box = (int(columns[0]), top, (int(edges[-1]) - 1) // height + 1, last) if area else (0, 0, 0, 0)
    return EncodedMask(png.encode_mostly_blank(size, band[:-1], before), area, box)


def dense_to_png(mask: Array) -> EncodedMask:
    """Encodes a (height, width) mask of uint8 0 and 1."""
    return EncodedMask(png.encode(mask), int(np.count_nonzero(mask)), dense_box(mask))


def dense_box(mask: Array) -> tuple[int, int, int, int]:
    """xyxy around the non-zero pixels; zeros if there are none."""
    rows = mask.max(axis=1).nonzero()[0]
    if not len(rows):
        return 0, 0, 0, 0
    columns = mask[rows[0] : rows[-1] + 1].max(axis=0).nonzero()[0]
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
