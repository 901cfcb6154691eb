"""Random access to a gzip file, by keeping the decompressor's state every few megabytes."""

import bisect
import operator
import zlib
from typing import Any, NamedTuple

from pixrec.records import storage, tfrecord

# A kept state takes 40 kB, so memory is 1% of what has been read.
_SPACING = 4 << 20
_STEP = 1 << 18
_GZIP = 31
_PLAIN_OFFSET = operator.attrgetter("plain")


class _Point(NamedTuple):
    plain: int
    compressed: int
    state: Any


class GzipRanges:
    def __init__(self, path: str) -> None:
        self._path = path
        self._points = [_Point(0, 0, zlib.decompressobj(_GZIP))]

    def read(self, offset: int, size: int) -> bytes:
        """Part of the uncompressed content; less than `size` if the file ends."""
        plain, compressed, kept = self._points[bisect.bisect_right(self._points, offset, key=_PLAIN_OFFSET) - 1]
        state, pieces = kept.copy(), []
        while plain < offset + size and (data := storage.read_range(self._path, compressed, _STEP)):
            try:
                piece = state.decompress(data, _SPACING)
            except zlib.error as error:
                raise tfrecord.damaged(self._path, offset, f"the gzip stream is corrupt ({error})") from None
            if plain + len(piece) > offset:
                pieces.append(piece[max(offset - plain, 0) : offset + size - plain])
            plain += len(piece)
            compressed += len(data) - len(state.unused_data if state.eof else state.unconsumed_tail)
            if state.eof:  # Files that were joined with `cat` have several members.
                state = zlib.decompressobj(_GZIP)
            if plain >= self._points[-1].plain + _SPACING:
                bisect.insort(self._points, _Point(plain, compressed, state.copy()), key=_PLAIN_OFFSET)
        return b"".join(pieces)
