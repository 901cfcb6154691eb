"""TFRecord framing: length, checksum of the length, payload, checksum of the payload."""

import contextlib
import struct
from collections.abc import Iterator
from typing import IO, Literal, cast

import google_crc32c
from isal import igzip, isal_zlib

from pixrec.errors import DatasetError
from pixrec.records import storage

Compression = Literal["none", "gzip"]

_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<QI")
FRAME_OVERHEAD = _HEADER.size + _CHECKSUM.size
_READ_STEP = 1 << 24


def _masked_crc(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


class Writer:
    """Frames records into a file, and keeps what the index and the manifest say about it."""

    def __init__(self, file: IO[bytes], compression: Compression = "none") -> None:
        self._file = file
        self._compressor = isal_zlib.compressobj(1, wbits=31) if compression == "gzip" else None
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


@contextlib.contextmanager
def open_frames(path: str) -> Iterator[IO[bytes]]:
    """Opens a plain or gzip file as its uncompressed frames."""
    with storage.open_file(path) as file:
        head = file.read(_HEADER.size)
        file.seek(0)
        # A record's length can begin with gzip's magic number, so the frame is tried first.
        if head.startswith(b"\x1f\x8b") and not starts_a_frame(head):
            with igzip.IGzipFile(fileobj=file) as unzipped:  # type: ignore[no-untyped-call]
                yield cast(IO[bytes], unzipped)
        else:
            yield file


def read_frame(file: IO[bytes], path: str, offset: int) -> bytes | None:
    """The checked payload at the file's position, which is `offset`; None at the end of the file."""
    try:
        header = file.read(_HEADER.size)
        if not header:
            return None
        if len(header) < _HEADER.size:
            raise EOFError
        if not starts_a_frame(header):
            raise _damaged(path, offset, "the length's checksum is wrong, so this is no TFRecord or is corrupt")
        payload = _read_exactly(file, _HEADER.unpack(header)[0])
        (checksum,) = _CHECKSUM.unpack(_read_exactly(file, _CHECKSUM.size))
    except EOFError:
        raise _damaged(path, offset, "the file ends inside the record, so it is truncated") from None
    except (igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise _damaged(path, offset, f"the gzip stream is corrupt ({error})") from None
    if checksum != _masked_crc(payload):
        raise _damaged(path, offset, "the payload's checksum is wrong, so the record is corrupt")
    return payload


def read_file(path: str) -> Iterator[bytes]:
    """The checked payloads of a plain or gzip file."""
    with open_frames(path) as file:
        offset = 0
        while (payload := read_frame(file, path, offset)) is not None:
            yield payload
            offset += len(payload) + FRAME_OVERHEAD


def _read_exactly(file: IO[bytes], size: int) -> bytes:
    """Reads in steps, so that a false length allocates no more than the file holds."""
    pieces = []
    while size:
        pieces.append(file.read(min(size, _READ_STEP)))
        if not pieces[-1]:
            raise EOFError
        size -= len(pieces[-1])
    return b"".join(pieces)


def _damaged(path: str, offset: int, cause: str) -> DatasetError:
    return DatasetError(f"{path}: record at offset {offset}: {cause}. Copy or convert the file again.")
