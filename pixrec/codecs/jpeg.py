"""JPEG headers, and a check for damage that takes a fiftieth of the time of decoding."""

import functools
import re
import struct
from collections.abc import Iterator

import numpy as np
import simplejpeg

from pixrec.codecs import exif
from pixrec.codecs.header import Array, Header, Size
from pixrec.errors import InputError

SIGNATURE = b"\xff\xd8\xff"

_DHT, _RST0, _EOI, _SOS, _DQT, _DRI, _APP1, _COM = 0xC4, 0xD0, 0xD9, 0xDA, 0xDB, 0xDD, 0xE1, 0xFE
_FRAMES = frozenset(range(0xC0, 0xD0)) - {_DHT, 0xC8, 0xCC}
_HUFFMAN_FRAMES = (0xC0, 0xC1, 0xC2)
_METADATA = frozenset([*range(0xE0, 0xF0), _COM])
_EXIF = b"Exif\0\0"
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_USUAL_MARKERS = frozenset(bytes([0xFF, each]) for each in (*_FRAMES, *_METADATA, _DHT, _DQT, _DRI, _SOS))
_STRAY_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
_HARMLESS_WARNING = re.compile("unknown JFIF revision|Unknown Adobe color|Invalid SOS parameters|bad ICC")
_HARMLESS_STRAY_BYTES = 32


def _header_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each segment up to and including the first scan's header."""
    end, marker, size = 2, 0, len(data)
    while marker != _SOS:
        start = end
        if data[start : start + 2] not in _USUAL_MARKERS:  # Some writers leave stray bytes between segments.
            start = found.start() if (found := _MARKER.search(data, end)) else size
        end = start + 2 + (data[start + 2] << 8 | data[start + 3]) if start + 3 < size else 0
        if not start + 4 <= end <= size:
            raise InputError("the JPEG's header is cut short or damaged")
        marker = data[start + 1]
        yield marker, start, end


def read_header(data: bytes) -> Header:
    frame, orientation = None, 0
    for marker, start, end in _header_segments(data):
        if marker in _FRAMES and end - start >= 10:
            frame = frame or (marker, *struct.unpack_from(">BHHB", data, start + 4))
        elif marker == _APP1 and not orientation and data.startswith(_EXIF, start + 4):
            orientation = exif.orientation(data[start + 10 : end])
    if frame is None:
        raise InputError("the JPEG's header is damaged: it gives no size")
    marker, bit_depth, height, width, components = frame
    portable = marker in _HUFFMAN_FRAMES and bit_depth == 8 and components in (1, 3)
    return Header("jpeg", (height, width), min(components, 3), bit_depth, orientation or 1, portable)


def without_orientation(data: bytes) -> bytes:
    """The same file with its orientation set to 1, so that no reader turns it."""
    patched = bytearray(data)
    for marker, start, end in _header_segments(data):
        is_exif = marker == _APP1 and data.startswith(_EXIF, start + 4)
        if is_exif and (offset := exif.find_orientation(data[start + 10 : end])) is not None:
            patched[start + 10 + offset] = 1
    return bytes(patched)


def looks_sound(data: bytes) -> bool:
    """Whether the markers are in order and libjpeg accepts the tables. False calls for a full decode."""
    tables = []
    has_restarts = False
    for marker, start, end in _header_segments(data):
        has_restarts |= marker == _DRI
        if marker in _FRAMES:
            tables.append(data[start : start + 5] + b"\0\1\0\1" + data[start + 9 : end])
        elif marker not in _METADATA:
            tables.append(data[start:end])

    # In compressed data, 0xFF is followed by 0 unless it begins a marker.
    body = np.frombuffer(data, np.uint8, offset=end)
    begins_marker = body[:-1] == 0xFF
    np.minimum(flags := begins_marker.view(np.uint8), body[1:], out=flags)  # "And the next is not 0", in one pass.
    body_start, position, next_restart = end, -1, _RST0
    while len(rest := begins_marker[position + 1 :]) and rest[step := int(rest.argmax())]:
        position += 1 + step
        start = body_start + position
        marker = data[start + 1]
        if start < end or marker == 0xFF:
            continue
        if marker == _EOI:
            return not _has_blank_sector(body[:position]) and _libjpeg_accepts(b"".join(tables))
        if marker == next_restart and has_restarts:
            next_restart = _RST0 + (marker + 1) % 8
        elif marker in (_DHT, _DQT, _DRI, _SOS):  # Progressive files have several scans.
            end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
            tables.append(data[start:end])
            has_restarts |= marker == _DRI
            next_restart = _RST0
        else:
            break
    return False


def _has_blank_sector(body: Array) -> bool:
    """A lost disk sector or download chunk reads as 512 zeros or more, and holds no marker."""
    words = body[: len(body) & ~7].view(np.uint64)[::63]
    return bool(np.count_nonzero(words) < len(words)) and bytes(512) in body.tobytes()


@functools.lru_cache(maxsize=256)
def _libjpeg_accepts(tables: bytes) -> bool:
    """Decodes a one-pixel image that has these tables and no data."""
    try:
        simplejpeg.decode_jpeg(b"\xff\xd8" + tables + b"\xff\xd9", strict=True)
    except ValueError as error:
        # An error replaces this warning. Without `strict`, the warning would hide the error instead.
        return "premature end of data segment" in str(error) or bool(_HARMLESS_WARNING.search(str(error)))
    return True


def decode(data: bytes, channels: int, at_least: Size = (0, 0)) -> Array | None:
    """Pixels as TensorFlow's accurate DCT gives them, or None for a sound file that needs another decoder.

    Unlike Pillow and TensorFlow, this reports damage instead of filling it with grey. With `at_least`,
    libjpeg decodes at the smallest eighth of the full size that reaches it, and still reads all of the data.
    """
    try:
        pixels: Array = simplejpeg.decode_jpeg(
            data, "GRAY" if channels == 1 else "RGB", min_height=at_least[0], min_width=at_least[1], strict=True
        )
    except ValueError as error:
        if _means_damage(str(error), data):
            raise InputError(f"the JPEG is damaged ({error})") from None
        return None
    return pixels


def _means_damage(complaint: str, data: bytes) -> bool:
    if _HARMLESS_WARNING.search(complaint):
        return False
    if stray := _STRAY_BYTES.search(complaint):
        # Cameras pad; but compressed data left over at the end means that the decoder lost its place.
        count, end = int(stray[1]), data.rfind(b"\xff\xd9")
        is_padding = count <= _HARMLESS_STRAY_BYTES or len(set(data[end - count : end])) == 1
        return stray[2] == "d9" and not is_padding
    return complaint.startswith(("Corrupt JPEG data", "Premature end", "Inconsistent progression"))


def encode(pixels: Array, quality: int) -> bytes:
    """Encodes (height, width, 1 or 3) uint8. Colour keeps its full resolution from quality 95 up."""
    grey = pixels.shape[2] == 1
    subsampling = "Gray" if grey else "444" if quality >= 95 else "420"
    encoded: bytes = simplejpeg.encode_jpeg(
        np.ascontiguousarray(pixels), quality, "GRAY" if grey else "RGB", subsampling, fastdct=False
    )
    return encoded
