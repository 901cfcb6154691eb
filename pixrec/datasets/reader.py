"""Reads a dataset without TensorFlow."""

import bisect
import io
import itertools
import operator
from collections.abc import Iterator

from pixrec.datasets import journal, manifest, staging
from pixrec.errors import DatasetError, about
from pixrec.records import storage, tfrecord
from pixrec.records.example import Record
from pixrec.values import Sample


def finished_manifest(folder: str, split: str | None = None) -> manifest.Manifest | None:
    """The folder's manifest, or None if it has none. A conversion that was cut short is an error."""
    found = manifest.read(folder)
    if not storage.is_folder(storage.join(folder, staging.WORK_FOLDER)):
        return found
    changing = pending.splits if (pending := journal.pending(folder)) else []
    is_begun = split is not None and storage.is_folder(storage.join(folder, staging.folder_of(split)))
    if found is None or (split in changing if split else changing) or (is_begun and split not in found.splits):
        raise DatasetError(
            f"{folder} is unfinished: its conversion is still running, or was cut short. "
            "Run the same conversion again to finish it; the shards that it completed are kept."
        )
    return found


class Dataset:
    """One split's samples, by position or in order. Pixels are decoded when they are used."""

    def __init__(self, path: storage.PathLike, split: str | None = None) -> None:
        self.path = storage.absolute(path)
        found = finished_manifest(self.path, split)
        if found is None:
            raise DatasetError(f"{self.path} has no {manifest.FILE_NAME}. Pass the folder that pixrec wrote.")
        if split is None and len(found.splits) == 1:
            (split,) = found.splits
        if split is None or split not in found.splits:
            raise DatasetError(f"{self.path} has the splits {', '.join(found.splits)}. Name one of them.")
        self.split = split
        self.schema = found.schema_of(split)
        self.classes = found.classes
        self._shards = found.splits[split].shards
        self._starts = list(itertools.accumulate((shard.records for shard in self._shards), initial=0))
        self._indexes: dict[int, list[bytes]] = {}

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, position: int) -> Sample:
        position = range(len(self))[operator.index(position)]
        number = bisect.bisect_right(self._starts, position) - 1
        shard = self._shards[number]
        if number not in self._indexes:
            self._indexes[number] = storage.read(storage.join(self.path, shard.index_file)).splitlines()
        offset, size = map(int, self._indexes[number][position - self._starts[number]].split())
        path = storage.join(self.path, shard.file)
        payload = tfrecord.read_frame(io.BytesIO(storage.read_range(path, offset, size)), path, offset)
        return self._decode(payload or b"", path)

    def __iter__(self) -> Iterator[Sample]:
        for shard in self._shards:
            path = storage.join(self.path, shard.file)
            for payload in tfrecord.read_file(path):
                yield self._decode(payload, path)

    def _decode(self, payload: bytes, path: str) -> Sample:
        with about(path):
            sample = self.schema.decode(Record.parse(payload))
        return Sample(sample, key=sample.get("filename", ""))


def open(path: storage.PathLike, split: str | None = None) -> Dataset:
    """Opens one split of a dataset. The split may be left out if there is only one."""
    return Dataset(path, split)
