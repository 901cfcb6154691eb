"""One TFRecord file, read in order or by position."""

import functools
import io
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pixrec.codecs.header import Array
from pixrec.datasets import manifest
from pixrec.datasets.gzip_ranges import GzipRanges
from pixrec.errors import DatasetError, InputError
from pixrec.records import storage, tfrecord
from pixrec.records.example import Record


class Frame(NamedTuple):
    """A record's checked bytes, and where they were."""

    path: str
    offset: int
    payload: bytes

    @property
    def place(self) -> str:
        return f"{self.path}: record at offset {self.offset}"

    def parse(self) -> Record:
        try:
            return Record.parse(self.payload)
        except InputError as error:
            raise DatasetError(f"{self.place}: {error}, which is the only kind that pixrec reads.") from None


class RecordFile:
    """A file that nothing is known about. It holds nothing open, so it pickles and survives a fork."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Frame]:
        return self._placed(tfrecord.read_file(self.path), 0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_unzipped"}

    @functools.cached_property
    def offsets(self) -> Array:
        """Where each record starts in the uncompressed file, and where the last one ends."""
        return np.fromiter(itertools.accumulate(tfrecord.frame_sizes(self.path), initial=0), np.int64)

    @property
    def size(self) -> int:
        return int(self.offsets[-1])

    @functools.cached_property
    def is_gzip(self) -> bool:
        return tfrecord.is_gzip(storage.read_range(self.path, 0, tfrecord.FRAME_OVERHEAD))

    def read(self, start: int, stop: int) -> list[Frame]:
        """Some consecutive records, fetched together."""
        offset = int(self.offsets[start])
        size = int(self.offsets[stop]) - offset
        data = self._unzipped.read(offset, size) if self.is_gzip else storage.read_range(self.path, offset, size)
        frames = list(self._placed(tfrecord.read_frames(io.BytesIO(data), self.path, offset), offset))
        if len(frames) != stop - start:
            raise tfrecord.damaged(self.path, offset + len(data), tfrecord.TRUNCATED)
        return frames

    def source_ids(self) -> list[str]:
        """The id of each record; empty where it has none."""
        return [text_of(frame.parse(), "image/source_id") for frame in self]

    @functools.cached_property
    def _unzipped(self) -> GzipRanges:
        return GzipRanges(self.path)

    def _placed(self, payloads: Iterator[bytes], offset: int) -> Iterator[Frame]:
        for payload in payloads:
            yield Frame(self.path, offset, payload)
            offset += len(payload) + tfrecord.FRAME_OVERHEAD


class ShardFile(RecordFile):
    """A file that a manifest describes, with its offsets and ids stored beside it."""

    def __init__(self, folder: str, shard: manifest.Shard, compression: tfrecord.Compression) -> None:
        super().__init__(storage.join(folder, shard.file))
        self._folder, self._shard = folder, shard
        self.is_gzip = compression == "gzip"

    def __len__(self) -> int:
        return self._shard.records

    def __iter__(self) -> Iterator[Frame]:
        count, last = 0, None
        for last in super().__iter__():
            count += 1
            yield last
        if count != len(self):
            end = last.offset + len(last.payload) + tfrecord.FRAME_OVERHEAD if last else 0
            cause = f"the file ends after {count:,} of {len(self):,} records, so it was truncated or replaced"
            raise tfrecord.damaged(self.path, end, cause)

    @functools.cached_property
    def offsets(self) -> Array:
        if (lines := self._lines(self._shard.index_file)) is None:
            return self._counted(super().offsets)
        try:
            starts, sizes = np.array(" ".join(lines).split(), np.int64).reshape(len(self), 2).T
        except ValueError, OverflowError:
            raise self._damaged(self._shard.index_file) from None
        offsets = np.concatenate([[0], sizes.cumsum()])
        if (starts != offsets[:-1]).any() or (sizes < tfrecord.FRAME_OVERHEAD).any():
            raise self._damaged(self._shard.index_file)
        return offsets

    @property
    def size(self) -> int:
        return self._shard.bytes

    def source_ids(self) -> list[str]:
        lines = self._lines(self._shard.ids_file)
        return super().source_ids() if lines is None else lines

    def _counted(self, offsets: Array) -> Array:
        if len(offsets) != len(self) + 1:
            raise tfrecord.damaged(self.path, int(offsets[-1]), "the file was truncated or replaced")
        return offsets

    def _lines(self, file: str) -> list[str] | None:
        """None if the file is absent, as it is when only the shards and the manifest were copied."""
        try:
            lines = [line.decode(errors="replace") for line in storage.read(f"{self._folder}/{file}").splitlines()]
        except InputError:
            return None
        if len(lines) != len(self):
            raise self._damaged(file)
        return lines

    def _damaged(self, file: str) -> DatasetError:
        return DatasetError(
            f"{storage.join(self._folder, file)} is damaged: it does not list the {len(self):,} records of "
            f"{self._shard.file}. Copy it again, or remove it and the shard is scanned instead."
        )


def text_of(record: Record, key: str) -> str:
    """The first value under a key, of whatever kind, as text."""
    value = next(iter(record[key]), "") if key in record else ""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
