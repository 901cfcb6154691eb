"""COCO's run lengths: alternating counts of background and foreground, down each column in turn."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pixrec.codecs import png, zero_runs
from pixrec.codecs.header import Array, Size, describe_size
from pixrec.errors import InputError

# A character is 48 + a digit of five bits, + 32 if more digits follow.
_FIRST_CHARACTER, _MORE = 48, 32
_LAST_DIGITS = np.array([*range(16), *range(-16, 0)], np.int64)
_MAX_DIGITS = 7
_NO_RUNS = np.zeros(2, np.int64)
_STEPS = np.array([1, 255], np.uint8)


class EncodedMask(NamedTuple):
    png: bytes
    """8-bit grey, 0 and 1."""
    area: int
    box: tuple[int, int, int, int]
    """xyxy around the foreground; zeros for an empty mask."""


def from_strings(strings: Sequence[bytes]) -> list[Array]:
    """Unpacks COCO's compressed counts. Doing an image's masks together shares NumPy's cost per call."""
    characters = np.frombuffer(b"".join(strings), np.uint8) - _FIRST_CHARACTER
    if not all(string and string[-1] - _FIRST_CHARACTER < _MORE for string in strings) or characters.max() >= 2 * _MORE:
        raise InputError("the RLE counts are not a COCO run-length string")
    # A number's digits run from the least significant to the last, which is signed. Few have more than two.
    ends = (characters < _MORE).nonzero()[0]
    numbers = _LAST_DIGITS.take(characters.take(ends))
    longer = (characters.take(ends - 1) >= _MORE).nonzero()[0]
    for place in itertools.count(1):
        if not len(longer):
            break
        if place == _MAX_DIGITS:
            raise InputError("the RLE counts hold a run longer than any image")
        positions = ends[longer] - place
        numbers[longer] = numbers[longer] * _MORE + (characters.take(positions) - _MORE)
        longer = longer[characters.take(positions - 1) >= _MORE]

    string_ends = list(itertools.accumulate(map(len, strings)))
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
    merged: Array = np.diff(edges[(repeats % 2 == 1) & (edges < pixels)], prepend=0, append=pixels)
    return merged


def to_window(counts: Array, size: Size) -> tuple[Array, int, int]:
    """The pixels within the mask's box, and the box's top and left. The rest is never drawn."""
    height = size[0]
    if len(counts) == 1:
        return np.zeros((0, 0), np.uint8), 0, 0
    # Blank columns go from the first gap, and from the last if the counts end with one.
    runs = counts.copy()
    left, runs[0] = divmod(runs.item(0), height)
    if len(runs) % 2:
        runs[-1] %= height
    columns = (np.arange(len(runs), dtype=np.uint8) & 1).repeat(runs).reshape(-1, height)
    rows = np.bitwise_or.reduce(columns).nonzero()[0]
    return columns[:, rows[0] : rows[-1] + 1].T, int(rows[0]), left


def to_pngs(masks: Sequence[Array], size: Size) -> list[EncodedMask]:
    """Encodes the checked counts of an image's masks without drawing them.

    Runs go down columns, so they begin and end exactly where a pixel differs from the one above it. Those
    differences are what a PNG row with the Up filter stores, and the rest of the image is zeros.
    """
    if not masks:
        return []
    height, width = size
    stride = width + 1
    # Pairs of a gap and a run. An empty mask has one pair of zeros, since reduceat takes no empty group.
    paired = [counts[: len(counts) & ~1] if len(counts) > 1 else _NO_RUNS for counts in masks]
    bounds = list(itertools.accumulate(map(len, paired), initial=0))
    starts = np.array(bounds[:-1])
    counts = np.concatenate(paired)
    areas = np.add.reduceat(counts[1::2], starts >> 1)
    counts[starts[1:]] -= np.add.reduceat(counts, starts)[:-1]  # So that the sum starts again for each mask.
    edges, is_end = counts.cumsum(), np.arange(len(counts)) & 1
    columns = (edges - is_end) // height  # A run that reaches the bottom ends in its own column, below the last row.
    rows = edges - columns * height
    offsets, steps = rows * stride + columns + 1, _STEPS.take(is_end)
    wrapping = np.logical_or.reduceat(columns[::2] < columns[1::2], starts >> 1)
    tops, bottoms = np.minimum.reduceat(rows, starts), np.maximum.reduceat(rows, starts)

    encoded = []
    facts = (areas.tolist(), wrapping.tolist(), tops.tolist(), bottoms.tolist())
    for (start, end), area, wraps, top, bottom in zip(itertools.pairwise(bounds), *facts, strict=True):
        if wraps or not area:
            top, bottom = 0, height * wraps
        band, before = _blank_band(size, top, bottom)
        if area:
            band[offsets[start:end] - before] = steps[start:end]
        if wraps:
            # A run that goes on from the column before has no edge in the first row, which is stored as it is.
            band[1:stride] = edges[start:end].searchsorted(np.arange(width) * height, "right") & 1
        box = (columns.item(start), top, columns.item(end - 1) + 1, bottom) if area else (0, 0, 0, 0)
        encoded.append(EncodedMask(png.encode_mostly_blank(size, band[:-stride], before), area, box))
    return encoded


def window_to_png(pixels: Array, box: tuple[int, int, int, int], size: Size) -> EncodedMask:
    """Encodes a mask from its uint8 0 and 1 within `box`, which is xyxy around the foreground."""
    left, top, right, bottom = box
    stride = size[1] + 1
    band, before = _blank_band(size, top, bottom)
    rows = band[top * stride - before : (bottom + 1) * stride - before].reshape(-1, stride)[:, 1 + left : 1 + right]
    rows[:-1] = pixels
    rows[1:] -= pixels
    return EncodedMask(png.encode_mostly_blank(size, band[:-stride], before), int(np.count_nonzero(pixels)), box)


def _blank_band(size: Size, top: int, bottom: int) -> tuple[Array, int]:
    """The part of a PNG's filtered rows that an object between these rows can touch, and its offset in them.

    A spare row at the end takes the lower edge of an object that reaches the bottom of the image.
    """
    stride = size[1] + 1
    first, last = top * stride, min(bottom + 1, size[0]) * stride
    before = first - first % zero_runs.UNIT
    band = np.zeros(last - before + (size[0] * stride - last) % zero_runs.UNIT + stride, np.uint8)
    band[first - before : last - before : stride] = png.UP_FILTER
    return band, before


def dense_box(mask: Array) -> tuple[int, int, int, int]:
    """xyxy around the non-zero integers or booleans; zeros if there are none."""
    rows = np.bitwise_or.reduce(mask, axis=1).nonzero()[0]
    if not len(rows):
        return 0, 0, 0, 0
    columns = np.bitwise_or.reduce(mask[rows[0] : rows[-1] + 1]).nonzero()[0]
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
