"""Verifies one file: its framing, its records, and all that the manifest and the index say about it."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Set
from typing import IO, Any, NamedTuple, cast

import google_crc32c

from pixrec.datasets import manifest
from pixrec.datasets.record_file import text_of
from pixrec.errors import DatasetError, InputError
from pixrec.records import storage, tfrecord
from pixrec.records.example import Record
from pixrec.reports import consistency
from pixrec.reports.labels import labels_in
from pixrec.reports.parts import Part
from pixrec.values import LabelMap, Panoptic

LISTED = 100
_BLOCK = 1 << 20


class Problem(NamedTuple):
    """One thing that is wrong. `record` counts from 0 within the file, and is None if it concerns the whole."""

    file: str
    record: int | None
    cause: str


@dataclasses.dataclass
class Outcome:
    """What was found in one file. Only the first of its problems are listed."""

    file: str
    listed: list[Problem] = dataclasses.field(default_factory=list)
    problems: int = 0
    frames: list[tuple[int, int]] = dataclasses.field(default_factory=list)
    source_ids: list[str] = dataclasses.field(default_factory=list)
    labels: collections.Counter[tuple[str, Any]] = dataclasses.field(default_factory=collections.Counter)
    size: int = 0
    crc32c: int = 0

    def add(self, record: int | None, cause: str, file: str = "") -> None:
        self.problems += 1
        if len(self.listed) < LISTED:
            self.listed.append(Problem(file or self.file, record, cause))


class _Summing:
    """Checksums a plain file while its records are read, so that it is read only once."""

    def __init__(self, file: IO[bytes], outcome: Outcome) -> None:
        self._file, self._outcome = file, outcome

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._outcome.size += len(data)
        self._outcome.crc32c = google_crc32c.extend(self._outcome.crc32c, data)
        return data


@dataclasses.dataclass(frozen=True)
class ShardCheck:
    """A task for a worker.

    Attributes:
        folder: The dataset's, if it has a manifest.
        entry: What the manifest says about the file.
        class_ids: The ids that each feature may hold.
    """

    part: Part
    folder: str
    entry: manifest.Shard | None
    class_ids: Mapping[str, Set[int]]
    decode: bool

    def run(self) -> Outcome:
        outcome = Outcome(self.part.file)
        if not storage.is_file(outcome.file):
            outcome.add(None, "the shard is missing")
            return outcome
        for number, payload in self._payloads(outcome):
            self._check_record(number, payload, outcome)
        if self.entry and (outcome.size, f"{outcome.crc32c:08x}") == (self.entry.bytes, self.entry.crc32c):
            self._check_listings(self.entry, outcome)
        return outcome

    def _payloads(self, outcome: Outcome) -> Iterator[tuple[int, bytes]]:
        """Goes on after a corrupt record of a plain file, whose length still says where the next begins."""
        with storage.open_file(outcome.file) as raw:
            summing, offset = _Summing(raw, outcome), 0
            is_gzip = tfrecord.is_gzip(storage.read_range(outcome.file, 0, tfrecord.FRAME_OVERHEAD))
            while True:
                try:
                    file = cast(IO[bytes], summing)
                    for payload in (
                        tfrecord.read_file(outcome.file)
                        if is_gzip
                        else tfrecord.read_frames(file, outcome.file, offset)
                    ):
                        outcome.frames.append((offset, size := len(payload) + tfrecord.FRAME_OVERHEAD))
                        outcome.source_ids.append("")
                        yield len(outcome.frames) - 1, payload
                        offset += size
                    break
                except DatasetError as error:
                    outcome.add(
                        len(outcome.frames), str(error).removeprefix(f"{outcome.file}: record ").partition(". Copy")[0]
                    )
                    if is_gzip or outcome.size - offset < tfrecord.FRAME_OVERHEAD:
                        break
                    outcome.frames.append((offset, outcome.size - offset))
                    outcome.source_ids.append("")
                    offset = outcome.size
            while self.entry and summing.read(_BLOCK):
                pass

    def _check_record(self, number: int, payload: bytes, outcome: Outcome) -> None:
        part, source_id = self.part, ""
        try:
            record = Record.parse(payload)
            outcome.source_ids[number] = source_id = text_of(record, "image/source_id")
            sample = part.decode(record)
            schema = part.schema if part.foreign is None else part.foreign.schema
            # A conversion checks each file as it writes it, and the checksums show that none has changed since.
            causes = list(consistency.in_files(sample, self.decode)) if self.decode or not part.is_vetted else []
            causes = causes or list(consistency.in_sample(record, sample, schema, self.class_ids, self.decode))
            for name in self.class_ids:
                if not isinstance(value := sample.get(name), LabelMap | Panoptic):
                    outcome.labels.update(zip(itertools.repeat(name), labels_in(name, value)))
        except InputError as error:
            causes = [str(error)]
        for cause in causes:
            outcome.add(number, f"{cause} (source id {source_id})" if source_id else cause)

    def _check_listings(self, entry: manifest.Shard, outcome: Outcome) -> None:
        """Only a shard that is the right one can show that its index or its count is wrong."""
        if len(outcome.frames) != entry.records:
            outcome.add(None, f"it holds {len(outcome.frames):,} records, but the manifest says {entry.records:,}")
        listings = {
            entry.index_file: ("index", [f"{offset} {size}" for offset, size in outcome.frames]),
            entry.ids_file: ("list of ids", outcome.source_ids),
        }
        for name, (noun, actual) in listings.items():
            if not storage.is_file(path := storage.join(self.folder, name)):
                outcome.add(None, f"the {noun} of {entry.file} is missing", path)
                continue
            lines = [line.decode(errors="surrogateescape") for line in storage.read(path).splitlines()]
            for number, (listed, found) in enumerate(itertools.zip_longest(lines, actual)):
                if listed != found:
                    says, has = ("nothing" if each is None else repr(each[:60]) for each in (listed, found))
                    outcome.add(number, f"the {noun} is stale: it lists {says}, but {entry.file} has {has}", path)
                    break
