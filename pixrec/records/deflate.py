"""Quick compression that gives the same bytes in every process.

Where a stream starts, ISA-L's fast loop hashes a memory address in place of the data, so that now and then the same
input comes out differently. A first block that is too short for that loop starts the stream in a sound one instead.
"""

from collections.abc import Buffer
from typing import Literal

from isal import isal_zlib

_WINDOW_BITS = {"zlib": 15, "gzip": 31}
_FIRST_BLOCK_BYTES = 8


class Compressor:
    """Like zlib's. The first piece must have four bytes or more, unless it is the only one."""

    def __init__(self, container: Literal["zlib", "gzip"]) -> None:
        self._stream = isal_zlib.compressobj(1, wbits=_WINDOW_BITS[container])
        self._has_started = False

    def compress(self, data: Buffer) -> bytes:
        rest, first_block = memoryview(data).cast("B"), b""
        if not self._has_started:
            first_block = self._stream.compress(rest[:_FIRST_BLOCK_BYTES]) + self._stream.flush(isal_zlib.Z_SYNC_FLUSH)
            rest, self._has_started = rest[_FIRST_BLOCK_BYTES:], True
        return first_block + self._stream.compress(rest)

    def flush(self) -> bytes:
        return self._stream.flush()
