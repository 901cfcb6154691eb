"""Reads a mask's PNG back at a cost set by the object, as `rle.to_pngs` writes it."""

import numpy as np
from isal import isal_zlib

from pixrec.codecs import images, png, rle
from pixrec.codecs.header import Array, Header

_IDAT_AT = 37
_END_BYTES = 16
_NOTHING = np.zeros((0, 0), np.uint8), 0, 0


def is_grey(header: Header) -> bool:
    return (header.format, header.channels, header.bit_depth) == ("png", 1, 8)


def to_window(data: bytes, header: Header) -> tuple[Array, int, int]:
    """The values of an 8-bit grey PNG within the box around those that are not 0, and the box's top and left."""
    pixels, top, left = _summed_band(data, header) or (images.decode_samples(data), 0, 0)
    x0, y0, x1, y1 = rle.dense_box(pixels) if pixels.size else (0, 0, 0, 0)
    return (pixels[y0:y1, x0:x1], top + y0, left + x0) if x1 else _NOTHING


def _summed_band(data: bytes, header: Header) -> tuple[Array, int, int] | None:
    """None unless the file is blank but for one band of rows with the Up filter, whose sum is then the picture."""
    height, width = header.size
    length = int.from_bytes(data[_IDAT_AT - 4 : _IDAT_AT])
    is_interlaced = data[28]
    if is_interlaced or data[_IDAT_AT : _IDAT_AT + 4] != b"IDAT" or _IDAT_AT + 4 + length + _END_BYTES != len(data):
        return None
    inflater, size = isal_zlib.decompressobj(), height * (width + 1)
    try:
        inflated = inflater.decompress(data[_IDAT_AT + 4 : -_END_BYTES], size + 1)
    except isal_zlib.error:  # type: ignore[misc]
        return None
    if len(inflated) != size or not inflater.eof:
        return None
    rows = np.frombuffer(inflated, np.uint8).reshape(height, width + 1)
    filtered = rows[:, 0].nonzero()[0]
    top, bottom = (int(filtered[0]), int(filtered[-1]) + 1) if len(filtered) else (0, 0)
    if (rows[top:bottom, 0] != png.UP_FILTER).any() or rows[:top].max(initial=0) or rows[bottom:].max(initial=0):
        return None
    if not len(columns := rows[top:bottom, 1:].max(axis=0, initial=0).nonzero()[0]):
        return _NOTHING
    return np.add.accumulate(rows[top:bottom, 1 + columns[0] : 2 + columns[-1]], dtype=np.uint8), top, int(columns[0])
