"""Encodes a pipeline's elements and parks them in the output folder, so that only pointers are shuffled."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import apache_beam as beam
import msgspec
from apache_beam.transforms.window import GlobalWindows

from pixrec.builders import ExampleBuilder
from pixrec.errors import InputError, about
from pixrec.features import Schema, SourceId
from pixrec.features.survey import Survey
from pixrec.records import storage
from pixrec.records.example import Record

_FULL_BYTES = 64 << 20
_SOURCE_ID = "image/source_id"
_LABEL_KEYS = ("image/object/class/label", "image/class/label")


class Pointer(NamedTuple):
    """Where a record is parked. Pointers sort in the order of the shuffle."""

    order: bytes
    """A hash of the seed and the record."""
    path: str
    offset: int
    size: int
    source_id: str
    labels: dict[str, list[int]]
    """By key."""


class Spilled(msgspec.Struct, frozen=True):
    """One closed file of records. Not a dataclass or a named tuple, of which Beam would try to make a schema."""

    table: str
    """The path of its pointers."""
    records: int
    size: int
    schema: Schema
    """That of its builders and samples."""
    survey: Survey
    """Of the Examples that came with no schema."""
    common_keys: set[str]
    """Those that every record has."""


class Spill(beam.DoFn):  # type: ignore[misc]
    def __init__(self, folder: str, schema: Schema | None, seed: int) -> None:
        self._folder, self._schema, self._seed = folder, schema, seed
        self._file: _SpillFile | None = None

    def start_bundle(self) -> None:
        self._file = None

    def process(self, element: Any) -> Iterator[Spilled]:
        self._file = self._file or _SpillFile(self._folder, self._seed)
        self._file.add(*self._encoded(element))
        if self._file.size >= _FULL_BYTES:
            full, self._file = self._file, None
            yield full.close()

    def finish_bundle(self) -> Iterator[Any]:
        if self._file:
            yield GlobalWindows.windowed_value(self._file.close())

    def _encoded(self, element: Any) -> tuple[Record, bytes, Schema | None]:
        if isinstance(element, ExampleBuilder):
            schema, sample = element.contents()
            record = schema.encode(sample)
            return record, record.serialize(), self._schema or schema
        if isinstance(element, Mapping):
            if self._schema is None:
                raise InputError("WriteDataset needs schema= to write samples.")
            with about(getattr(element, "key", "")):
                record = self._schema.encode(element)
                if _SOURCE_ID not in record:
                    content_id = int.from_bytes(hashlib.sha256(record.serialize()).digest()[:8]) >> 1
                    record.add(_SOURCE_ID, "bytes_list", [b"%d" % content_id])
                return record, record.serialize(), self._schema
        if hasattr(element, "SerializeToString"):
            element = element.SerializeToString(deterministic=True)
        if not isinstance(element, bytes):
            raise InputError(f"WriteDataset takes samples, builders and Examples, but got {type(element).__name__}.")
        return Record.parse(element), element, self._schema


def with_source_id(schema: Schema | None) -> Schema | None:
    """Samples that have no id are given one, so their schema needs a place for it."""
    return schema if schema is None or _SOURCE_ID in schema.kinds else schema.replace({"source_id": SourceId()})


def read_table(path: str) -> list[Pointer]:
    return msgspec.msgpack.decode(storage.read(path), type=list[Pointer])


class _SpillFile:
    def __init__(self, folder: str, seed: int) -> None:
        # A bundle that is run again gets a new name, so it cannot disturb pointers that are under way.
        self._path = storage.join(folder, f"{os.urandom(12).hex()}.spill")
        self._seed = b"%d " % seed
        self._stack = contextlib.ExitStack()
        self._file = self._stack.enter_context(storage.create(self._path))
        self._pointers: list[Pointer] = []
        self._schema, self._survey = Schema(), Survey()
        self._common_keys: set[str] = set()
        self.size = 0

    def add(self, record: Record, payload: bytes, schema: Schema | None) -> None:
        if schema is None:
            self._survey.add(record)
        elif schema is not self._schema and schema != self._schema:
            self._schema = self._schema.merged(schema) if self._schema else schema
        self._common_keys = self._common_keys.intersection(record) if self._pointers else set(record)
        order = hashlib.sha256(self._seed)
        order.update(payload)
        source_id = record.first(_SOURCE_ID, "bytes_list") if record.kind(_SOURCE_ID) == "bytes_list" else None
        # The file of ids has one on each line.
        id_text = " ".join((source_id or b"").decode(errors="replace").splitlines())
        labels = {key: list(record[key]) for key in _LABEL_KEYS if record.kind(key) == "int64_list"}
        self._pointers.append(Pointer(order.digest()[:16], self._path, self.size, len(payload), id_text, labels))
        self._file.write(payload)
        self.size += len(payload)

    def close(self) -> Spilled:
        self._stack.close()
        table = f"{self._path}-table"
        storage.write(table, msgspec.msgpack.encode(self._pointers))
        return Spilled(table, len(self._pointers), self.size, self._schema, self._survey, self._common_keys)
