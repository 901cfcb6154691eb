"""A mask as the places where its foreground begins and ends, down each column in turn."""

from typing import NamedTuple

import numpy as np

from pixrec.codecs.header import Array, Size


class Runs(NamedTuple):
    edges: Array
    """The start and the end of each run, ascending, as column x height + row. No run is empty."""
    size: Size


def from_counts(counts: Array, size: Size) -> Runs:
    """From COCO's counts, as `rle.checked` gives them."""
    return Runs(counts[: len(counts) & ~1].cumsum(), size)


def from_window(pixels: Array, top: int, left: int, size: Size, at_most: int) -> Runs | None:
    """From the uint8 0 and 1 of a window of the mask. None if there would be more than `at_most` edges."""
    height, width = pixels.shape
    changes = np.zeros((height + 1, width), np.uint8)
    changes[:-1] = pixels
    changes[1:] ^= pixels
    if np.count_nonzero(changes) > at_most:
        return None
    rows, columns = np.divmod(changes.view(bool).ravel().nonzero()[0], width)
    return Runs(np.sort(columns * size[0] + rows + (left * size[0] + top)), size)


def to_window(runs: Runs) -> tuple[Array, int, int]:
    """The pixels within the mask's box, and the box's top and left. The rest is never drawn."""
    edges, (height, _) = runs
    if not len(edges):
        return np.zeros((0, 0), np.uint8), 0, 0
    left, right = edges.item(0) // height, -(-edges.item(-1) // height)
    bounds = np.concatenate([[left * height], edges, [right * height]])
    columns = (np.arange(len(edges) + 1, dtype=np.uint8) & 1).repeat(bounds[1:] - bounds[:-1]).reshape(-1, height)
    rows = np.bitwise_or.reduce(columns).nonzero()[0]
    return columns[:, rows[0] : rows[-1] + 1].T, int(rows[0]), left


def dense_box(mask: Array) -> tuple[int, int, int, int]:
    """xyxy around the non-zero integers or booleans; zeros if there are none."""
    rows = np.bitwise_or.reduce(mask, axis=1).nonzero()[0]
    if not len(rows):
        return 0, 0, 0, 0
    columns = np.bitwise_or.reduce(mask[rows[0] : rows[-1] + 1]).nonzero()[0]
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def counted_up(firsts: Array, counts: Array) -> tuple[Array, Array]:
    """range(first, first + count) for each pair, all in one array, and the index of the pair that each comes from."""
    owners = np.arange(len(counts)).repeat(counts)
    return np.arange(len(owners)) + (firsts + counts - counts.cumsum()).take(owners), owners
