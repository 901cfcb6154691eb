"""PNG headers and checksums, and a writer that is twenty times as fast as Pillow's. Decoding is Pillow's."""

import functools
import struct
from collections.abc import Iterator

import numpy as np
from isal import isal_zlib

from pixrec.codecs import exif
from pixrec.codecs.header import Array, Header, Size
from pixrec.errors import InputError
from pixrec.records import deflate

SIGNATURE = b"\x89PNG\r\n\x1a\n"
UP_FILTER = 2
"""Begins a row that is stored as its difference from the row above."""

_IHDR = struct.Struct(">IIBBBBB")
_GREY, _RGB, _PALETTE, _GREY_ALPHA, _RGBA = 0, 2, 3, 4, 6
_CHANNELS = {_GREY: 1, _GREY_ALPHA: 2, _RGB: 3, _PALETTE: 3, _RGBA: 4}
_COLOUR_TYPES = {1: _GREY, 2: _GREY_ALPHA, 3: _RGB, 4: _RGBA}
_BIT_DEPTHS = {_GREY: (1, 2, 4, 8, 16), _PALETTE: (1, 2, 4, 8)}


def _chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The type of each chunk, and the start and end of its content."""
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        start = position + 8
        end = start + int.from_bytes(data[position : position + 4])
        if end + 4 > len(data):
            raise InputError("the PNG is cut short or damaged")
        kind = data[position + 4 : start]
        yield kind, start, end
        position = end + 4


def read_header(data: bytes) -> Header:
    chunks = _chunks(data)
    kind, start, end = next(chunks)
    if kind != b"IHDR" or end - start != _IHDR.size:
        raise InputError("the PNG's header is damaged")
    width, height, bit_depth, colour_type, compression, filtering, interlace = _IHDR.unpack_from(data, start)
    known = colour_type in _CHANNELS and bit_depth in _BIT_DEPTHS.get(colour_type, (8, 16))
    if not known or compression or filtering or interlace > 1:
        raise InputError("the PNG's header is damaged")

    channels, orientation = _CHANNELS[colour_type], 1
    for kind, start, end in chunks:
        if kind == b"IDAT":
            break
        if kind == b"eXIf":
            orientation = exif.orientation(data[start:end])
        elif kind == b"tRNS" and colour_type == _PALETTE:
            channels = 4
    return Header("png", (height, width), channels, bit_depth, orientation, portable=True)


def check(data: bytes) -> None:
    """Checks that the file is complete and that its checksums hold."""
    view, kinds = memoryview(data), set()
    for kind, start, end in _chunks(data):
        kinds.add(kind)
        # Decoders pass over a bad checksum in an optional chunk, whose type begins in lower case.
        is_intact = isal_zlib.crc32(view[start - 4 : end]) == int.from_bytes(view[end : end + 4])
        if not kind.isalpha() or (kind[:1].isupper() and not is_intact):
            raise InputError(f"the PNG is damaged: the chunk at byte {start - 8} fails its checksum")
    if b"IDAT" not in kinds or (data[25] == _PALETTE and b"PLTE" not in kinds):
        raise InputError("the PNG is damaged: it has no pixel data")


def encode(pixels: Array) -> bytes:
    """Encodes uint8 or uint16 of shape (height, width) or (height, width, 1 to 4)."""
    height, width = pixels.shape[:2]
    samples = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = samples.reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = UP_FILTER
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    compressor = deflate.Compressor("zlib")
    compressed = compressor.compress(filtered.data) + compressor.flush()
    return assemble(compressed, (height, width), 8 * pixels.itemsize, pixels[0, 0].size)


def assemble(compressed_rows: bytes, size: Size, bit_depth: int = 8, channels: int = 1) -> bytes:
    return _start(size, bit_depth, channels) + _chunk(b"IDAT" + compressed_rows) + _END


@functools.lru_cache(maxsize=64)
def _start(size: Size, bit_depth: int, channels: int) -> bytes:
    return SIGNATURE + _chunk(b"IHDR" + _IHDR.pack(size[1], size[0], bit_depth, _COLOUR_TYPES[channels], 0, 0, 0))


def _chunk(typed_content: bytes) -> bytes:
    return b"".join(((len(typed_content) - 4).to_bytes(4), typed_content, isal_zlib.crc32(typed_content).to_bytes(4)))


_END = _chunk(b"IEND")
