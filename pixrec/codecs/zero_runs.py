"""Deflate blocks (RFC 1951) that inflate to zeros: the blank rows of a mask, which are most of it.

Compressors write zeros as copies from one byte back, and then each byte waits for the one before. Copies from four
back take the same two bits, and TensorFlow decodes them 2.5 times as fast. No compressor can be asked for those.
"""

import functools
import zlib

_LONGEST_COPY = 258
UNIT = 16 * _LONGEST_COPY

# Pairs of a value and its number of bits. Huffman codes are written from their first bit, so they appear reversed.
_ONE, _SHORT_GAP, _LONG_GAP = (0b01, 2), (0b11, 2), (0b0, 1)
_BLOCK_HEADER = (
    (0b100, 3),  # Not the last block, and with codes of its own.
    *((286 - 257, 5), (5 - 1, 5), (18 - 4, 4)),  # How many symbols each of the three codes has.
    *((bits, 3) for bits in (0, 2, 1, *[0] * 14, 2)),  # The code for code lengths, which gives the three pairs above.
    *(_LONG_GAP, (138 - 11, 7), _LONG_GAP, (118 - 11, 7), _ONE),  # No literals. The bit 0 ends the block,
    *(_LONG_GAP, (28 - 11, 7), _ONE),  # and 1 is the longest copy.
    *(_SHORT_GAP, (3 - 3, 3), _ONE, _ONE),  # After it, 0 is the distance four. A code needs a second symbol.
)
_END_OF_BLOCK, _STORED_BLOCK, _OF_NO_BYTES = (0b0, 1), (0b000, 3), b"\x00\x00\xff\xff"


@functools.lru_cache(maxsize=512)
def deflated(count: int) -> bytes:
    """`count` is a multiple of UNIT. The blocks end on a byte and refer to nothing before, so they can be joined."""
    if not count:
        return b""
    copies = count // _LONGEST_COPY - 1
    stream = length = 0
    for value, bits in (*_BLOCK_HEADER, (int("01" * copies, 2), 2 * copies), _END_OF_BLOCK, _STORED_BLOCK):
        stream |= value << length
        length += bits
    return _first_zeros() + stream.to_bytes(-(-length // 8), "little") + _OF_NO_BYTES


@functools.cache
def _first_zeros() -> bytes:
    compressor = zlib.compressobj(wbits=-15)
    return compressor.compress(bytes(_LONGEST_COPY)) + compressor.flush(zlib.Z_SYNC_FLUSH)
