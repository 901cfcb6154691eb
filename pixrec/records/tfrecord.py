"""TFRecord framing: length, checksum of the length, payload, checksum of the payload."""

import contextlib
import os
import struct
from collections.abc import Iterator
from typing import IO, Literal, cast

import google_crc32c
from isal import igzip, isal_zlib

from pixrec.errors import DatasetError
from pixrec.records import deflate, storage

Compression = Literal["none", "gzip"]

_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<QI")
FRAME_OVERHEAD = _HEADER.size + _CHECKSUM.size
_READ_STEP = 1 << 24
_LONGEST_MESSAGE = 1 << 31

TRUNCATED = "the file ends inside the record, so it is truncated"
_CORRUPT = "the payload's checksum is wrong, so the record is corrupt"


def _masked_crc(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


class Writer:
    """Frames records into a file, and keeps what the index and the manifest say about it."""

    def __init__(self, file: IO[bytes], compression: Compression = "none") -> None:
        self._file = file
        self._compressor = deflate.Compressor("gzip") if compression == "gzip" else None
        self.frame_sizes: list[int] = []
        self.size = 0
        self.crc32c = 0

    def write(self, payload: bytes) -> None:
        header = _HEADER.pack(len(payload), _masked_crc(_LENGTH.pack(len(payload))))
        frame = b"".join((header, payload, _CHECKSUM.pack(_masked_crc(payload))))
        self.frame_sizes.append(len(frame))
        self._emit(self._compressor.compress(frame) if self._compressor else frame)

    def finish(self) -> None:
        if self._compressor:
            self._emit(self._compressor.flush())

    def _emit(self, data: bytes) -> None:
        self._file.write(data)
        self.size += len(data)
        self.crc32c = google_crc32c.extend(self.crc32c, data)


def starts_a_frame(head: bytes) -> bool:
    """Whether the bytes begin with a length and its checksum."""
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == _masked_crc(head[: _LENGTH.size])


def is_gzip(head: bytes) -> bool:
    # A record's length can begin with gzip's magic number, so the frame is tried first.
    return head.startswith(b"\x1f\x8b") and not starts_a_frame(head)


@contextlib.contextmanager
def open_frames(path: str) -> Iterator[IO[bytes]]:
    """Opens a plain or gzip file as its uncompressed frames."""
    with storage.open_file(path) as file:
        head = file.read(_HEADER.size)
        file.seek(0)
        if is_gzip(head):
            with igzip.IGzipFile(fileobj=file) as unzipped:  # type: ignore[no-untyped-call]
                yield cast(IO[bytes], unzipped)
        else:
            yield file


def read_frames(file: IO[bytes], path: str, offset: int = 0) -> Iterator[bytes]:
    """The checked payloads from the file's position, which is `offset`, to its end."""
    try:
        while header := file.read(_HEADER.size):
            length = _length(header, path, offset)
            payload = file.read(length) if length <= _READ_STEP else _read_in_steps(file, length)
            checksum = file.read(_CHECKSUM.size)
            if checksum != _CHECKSUM.pack(_masked_crc(payload)):
                is_whole = len(checksum) == _CHECKSUM.size
                raise damaged(path, offset, _CORRUPT if is_whole else TRUNCATED)
            yield payload
            offset += length + FRAME_OVERHEAD
    except EOFError:
        raise damaged(path, offset, TRUNCATED) from None
    except (igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise damaged(path, offset, f"the gzip stream is corrupt ({error})") from None


def read_frame(file: IO[bytes], path: str, offset: int) -> bytes | None:
    """The checked payload at the file's position, which is `offset`; None at the end of the file."""
    return next(read_frames(file, path, offset), None)


def read_file(path: str) -> Iterator[bytes]:
    """The checked payloads of a plain or gzip file."""
    with open_frames(path) as file:
        yield from read_frames(file, path)


def frame_sizes(path: str) -> Iterator[int]:
    """The size of each record with its framing. Of a plain file, only the lengths are read."""
    with open_frames(path) as file:
        if isinstance(file, igzip.IGzipFile):
            yield from (len(payload) + FRAME_OVERHEAD for payload in read_frames(file, path))
            return
        offset, end = 0, file.seek(0, os.SEEK_END)
        while offset < end:
            file.seek(offset)
            size = _length(file.read(_HEADER.size), path, offset) + FRAME_OVERHEAD
            if offset + size > end:
                raise damaged(path, offset, TRUNCATED)
            yield size
            offset += size


def _length(header: bytes, path: str, offset: int) -> int:
    if len(header) < _HEADER.size:
        raise damaged(path, offset, TRUNCATED)
    length, checksum = _HEADER.unpack(header)
    if checksum != _masked_crc(header[: _LENGTH.size]):
        raise damaged(path, offset, "the length's checksum is wrong, so this is no TFRecord or is corrupt")
    if length > _LONGEST_MESSAGE:
        raise damaged(path, offset, f"its length is {length:,} bytes, so the file is corrupt or truncated")
    return int(length)


def _read_in_steps(file: IO[bytes], size: int) -> bytes:
    """So that a false length allocates no more than the file holds."""
    pieces = []
    while size and (piece := file.read(min(size, _READ_STEP))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def damaged(path: str, offset: int, cause: str) -> DatasetError:
    return DatasetError(f"{path}: record at offset {offset}: {cause}. Copy or convert the file again.")
