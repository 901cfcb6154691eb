"""COCO's run lengths: alternating counts of background and foreground, down each column in turn."""

import itertools

import numpy as np

from pixrec.codecs.header import Array, Size, describe_size
from pixrec.errors import InputError

# A character is 48 + a digit of five bits, + 32 if more digits follow.
_FIRST_CHARACTER, _MORE = 48, 32
_LAST_DIGITS = np.array([*range(16), *range(-16, 0)], np.int64)
_MAX_DIGITS = 7


def from_string(string: bytes) -> Array:
    """Unpacks COCO's compressed counts."""
    characters = np.frombuffer(string, np.uint8) - _FIRST_CHARACTER
    if not string or characters[-1] >= _MORE or characters.max() >= 2 * _MORE:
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
    # From the fourth on, each number is a difference from the count two places before.
    np.add.accumulate(numbers[1::2], out=numbers[1::2])
    np.add.accumulate(numbers[2::2], out=numbers[2::2])
    return numbers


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
