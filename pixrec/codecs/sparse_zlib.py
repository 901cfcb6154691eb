"""Zlib streams (RFC 1950 and 1951) of bytes that are nearly all zero, at a cost set by the few that are not.

A stream is one block with a fixed choice of codes. A gap of zeros is four literal zeros and then copies of those.
The code of the longest copy is two zero bits, so writing any number of them is only a matter of leaving room.
Compressors copy from one byte back, so that each byte waits for the one before. From four back, they decode sooner.
"""

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pixrec.codecs.header import Array

VALUES = (1, 2, 255)
"""The bytes that have a code, besides 0."""

_ZLIB_HEADER, _ADLER_MODULUS = b"\x78\x01", 65521
_SHORTEST_COPY, _LONGEST_COPY, _DISTANCE, _LONG_COPY_BITS = 3, 258, 4, 2
_END_OF_BLOCK, _FIRST_LENGTH, _LONGEST_LENGTH, _MANY_ZEROS = 256, 257, 285, 18

# The number of bits of each symbol in the three Huffman codes. Each code must be complete.
_LITERAL_BITS = {0: 2, 1: 5, 2: 4, 255: 5}
_LENGTH_BITS = dict.fromkeys(range(257, 282), 8) | dict.fromkeys(range(282, 285), 7) | {_LONGEST_LENGTH: 1}
_SYMBOL_BITS = _LITERAL_BITS | {_END_OF_BLOCK: 8} | _LENGTH_BITS
_DISTANCE_BITS = {_DISTANCE - 1: 1, _DISTANCE: 1}  # A code needs a second symbol.
_HEADER_BITS = dict.fromkeys((0, 1, 2, 4, 5, 7, 8, _MANY_ZEROS), 3)
_HEADER_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1)

# A mark is an offset, with its kind in the low bits. Where streams meet, the end sorts first and the bytes last.
_END, _START, _FIRST_VALUE, _KIND_BITS = 0, 1, 2, 3
_VALUE_OF_KIND = np.array([0, 0, *VALUES])
_SHORT_GAPS = _DISTANCE + _LONGEST_COPY


class _Bits(NamedTuple):
    value: int
    length: int


class _Tables(NamedTuple):
    start: bytes
    """The whole bytes that every stream begins with."""
    values: Array
    """For each kind of mark and each short gap after it, their bits."""
    lengths: Array


def compress(ends: Array, offsets: Mapping[int, Array]) -> list[bytes]:
    """Compresses several byte strings, which are described as if they were joined into one.

    Args:
        ends: Where each string ends.
        offsets: For each of `VALUES`, where it stands, in any order. No offset may occur twice.
    """
    starts = np.concatenate([[0], ends[:-1]])
    by_kind = (ends, starts, *(offsets[value] for value in VALUES))
    marks = np.concatenate([(each << _KIND_BITS) + kind for kind, each in enumerate(by_kind)])
    marks.sort()
    firsts = marks.searchsorted((starts << _KIND_BITS) + _START)
    places, kinds = marks >> _KIND_BITS, marks & ((1 << _KIND_BITS) - 1)

    gaps = np.zeros_like(places)
    np.subtract(places[1:], places[:-1], out=gaps[:-1])
    gaps -= kinds >= _FIRST_VALUE
    long_copies = np.maximum(gaps - _DISTANCE, 0) // _LONGEST_COPY
    tokens, tables = kinds * _SHORT_GAPS + gaps - long_copies * _LONGEST_COPY, _tables()
    blocks = _packed(tables.values.take(tokens), tables.lengths.take(tokens) + long_copies * _LONG_COPY_BITS, firsts)

    values = _VALUE_OF_KIND.take(kinds)
    sums = np.add.reduceat(values, firsts)
    sums_of_sums = ends - starts + ends * sums - np.add.reduceat(values * places, firsts)
    checksums = (sums_of_sums % _ADLER_MODULUS << 16) + (sums + 1) % _ADLER_MODULUS
    return [tables.start + block + adler.to_bytes(4) for block, adler in zip(blocks, checksums.tolist(), strict=True)]


def _packed(values: Array, lengths: Array, firsts: Array) -> list[bytes]:
    """Strings values of at most 31 bits together, and begins a new byte string at each of `firsts`."""
    totals = np.add.reduceat(lengths, firsts)
    lengths[firsts[1:] - 1] += -totals[:-1] % 8
    bounds = [0, *((totals + 7) // 8).cumsum().tolist()]
    at = lengths.cumsum()
    at -= lengths
    # Each value is added to the word that it begins in, and what sticks out is then carried into the next.
    wide = np.zeros(bounds[-1] // 4 + 1, "<i8")
    np.add.at(wide, at >> 5, values << (at & 31))
    halves = wide.view("<u4")
    halves[2::2] |= halves[1:-1:2]
    packed = halves[::2].tobytes()
    return [packed[start:end] for start, end in itertools.pairwise(bounds)]


@functools.cache
def _tables() -> _Tables:
    symbols, header = _huffman_code(_SYMBOL_BITS), _block_header()
    whole_bytes, spare_bits = divmod(header.length, 8)
    start = header.value.to_bytes(whole_bytes + 1, "little")
    kinds = np.array([symbols[_END_OF_BLOCK], (start[-1], spare_bits), *(symbols[value] for value in VALUES)])
    gaps = np.array(_short_gaps(symbols))
    values, lengths = kinds[:, :1] | gaps[:, 0] << kinds[:, 1:], kinds[:, 1:] + gaps[:, 1]
    return _Tables(_ZLIB_HEADER + start[:-1], values.ravel(), lengths.ravel())


def _short_gaps(symbols: Mapping[int, _Bits]) -> list[_Bits]:
    """The bits for each count of zeros below `_SHORT_GAPS`."""
    zero, distance = symbols[0], _huffman_code(_DISTANCE_BITS)[_DISTANCE - 1]
    gaps = [_joined([zero] * count) for count in range(_DISTANCE + _SHORTEST_COPY)]
    for symbol in range(_FIRST_LENGTH, _LONGEST_LENGTH):
        extra_bits = max((symbol - _FIRST_LENGTH) // 4 - 1, 0)
        start = _joined([gaps[_DISTANCE], symbols[symbol]])
        gaps += [_joined([start, _Bits(extra, extra_bits), distance]) for extra in range(1 << extra_bits)]
    return gaps[:_SHORT_GAPS]


def _block_header() -> _Bits:
    code, symbols, distances = _huffman_code(_HEADER_BITS), max(_SYMBOL_BITS) + 1, max(_DISTANCE_BITS) + 1
    fields = [_Bits(0b101, 3)]  # The last block, with codes of its own.
    fields += _Bits(symbols - 257, 5), _Bits(distances - 1, 5), _Bits(len(_HEADER_ORDER) - 4, 4)
    fields += (_Bits(_HEADER_BITS.get(symbol, 0), 3) for symbol in _HEADER_ORDER)
    fields += (code[_SYMBOL_BITS[symbol]] for symbol in range(3))
    fields += [code[_MANY_ZEROS], _Bits(126 - 11, 7)] * 2  # The literals 3 to 254 have no code.
    fields += (code[_SYMBOL_BITS[symbol]] for symbol in range(255, symbols))
    fields += (code[_DISTANCE_BITS.get(symbol, 0)] for symbol in range(distances))
    return _joined(fields)


def _huffman_code(lengths: Mapping[int, int]) -> dict[int, _Bits]:
    """The canonical code with these lengths, reversed: unlike numbers, codes are written from their first bit."""
    codes, code, previous = {}, 0, 0
    for length, symbol in sorted((length, symbol) for symbol, length in lengths.items()):
        code <<= length - previous
        codes[symbol] = _Bits(int(f"{code:0{length}b}"[::-1], 2), length)
        code, previous = code + 1, length
    return codes


def _joined(fields: Iterable[_Bits]) -> _Bits:
    value = length = 0
    for field in fields:
        value |= field.value << length
        length += field.length
    return _Bits(value, length)
