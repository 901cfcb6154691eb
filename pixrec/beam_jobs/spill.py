"""Parks a bundle's records in the output folder, so that only pointers to them need to be shuffled."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from pixrec.features.schema import StoredSpec
from pixrec.records import storage

FULL_BYTES = 64 << 20


class Pointer(NamedTuple):
    """Where a record is parked. Pointers sort in the order of the shuffle."""

    order: bytes
    """A hash of the seed and the record."""
    path: str
    offset: int
    size: int
    source_id: str
    labels: dict[str, list[int]]


class Spilled(NamedTuple):
    """One closed spill file."""

    table: str
    """The path of its pointers."""
    records: int
    size: int
    schema: dict[str, StoredSpec]


class SpillFile:
    def __init__(self, folder: str, seed: int) -> None:
        # A bundle that is run again gets a new name, so it cannot disturb pointers that are under way.
        self._path = storage.join(folder, f"{os.urandom(12).hex()}.spill")
        self._seed = f"{seed} ".encode()
        self._stack = contextlib.ExitStack()
        self._file = self._stack.enter_context(storage.create(self._path))
        self._pointers: list[Pointer] = []
        self.size = 0

    def add(self, payload: bytes, source_id: str, labels: dict[str, list[int]]) -> None:
        order = hashlib.sha256(self._seed)
        order.update(payload)
        self._file.write(payload)
        self._pointers.append(Pointer(order.digest()[:16], self._path, self.size, len(payload), source_id, labels))
        self.size += len(payload)

    def close(self, schema: dict[str, StoredSpec]) -> Spilled:
        self._stack.close()
        table = f"{self._path}-table"
        storage.write(table, msgspec.msgpack.encode(self._pointers))
        return Spilled(table, len(self._pointers), self.size, schema)


def read_table(path: str) -> Iterator[Any]:
    yield from msgspec.msgpack.decode(storage.read(path), type=list[Pointer])
