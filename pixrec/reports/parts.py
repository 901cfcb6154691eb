"""A dataset as files that workers take one at a time, and the places of records in them."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pixrec.codecs.header import Array
from pixrec.datasets import reader
from pixrec.datasets.foreign_contents import check_columns
from pixrec.datasets.record_file import RecordFile
from pixrec.errors import InputError
from pixrec.features import Schema
from pixrec.records import storage, tfrecord
from pixrec.records.example import Record
from pixrec.values import Sample


class Place(NamedTuple):
    split: str
    file: str
    number: int
    """Within the file, from 0."""
    offset: int

    def __str__(self) -> str:
        return f"{storage.base_name(self.file)}, record {self.number}"


@dataclasses.dataclass(frozen=True)
class Part:
    """One file of a split.

    Attributes:
        foreign: The dataset, if pixrec did not write it: its schema grows with the keys that turn up.
        is_vetted: Whether a conversion wrote it, and so checked its images, hashed them and audited its masks.
            Examples from a user's own Beam pipeline get a manifest too, but none of that.
    """

    split: str
    shard: RecordFile
    schema: Schema
    foreign: reader.Dataset | None
    is_vetted: bool

    @property
    def file(self) -> str:
        return self.shard.path

    def payloads(self) -> Iterator[tuple[Place, bytes]]:
        for number, frame in enumerate(self.shard):
            yield Place(self.split, frame.path, number, frame.offset), frame.payload

    def payloads_at(self, places: Sequence[Place]) -> Iterator[bytes]:
        """Give the places in order, and a gzip file is inflated only once."""
        with tfrecord.open_frames(self.file) as file:
            for place, repeated in itertools.groupby(places):
                file.seek(place.offset)
                yield from [tfrecord.read_frame(file, self.file, place.offset) or b""] * len(list(repeated))

    def decode(self, record: Record) -> Sample:
        if not self.is_vetted:
            check_columns(record)
        return self.schema.decode(record) if self.foreign is None else self.foreign.decode(record)


def open_splits(path: storage.PathLike, split: str | None = None) -> list[reader.Dataset]:
    """The one split, or all of them with the training split first."""
    names = [split] if split else sorted(reader.splits(path), key=lambda name: (not name.startswith("train"), name))
    return [reader.open(path, name) for name in names]


def parts_of(datasets: Sequence[reader.Dataset]) -> list[Part]:
    return [
        Part(dataset.split, shard, dataset.schema, None if dataset.manifest else dataset, dataset.is_converted)
        for dataset in datasets
        for shard in dataset.shards
    ]


def repeats(digests: Array) -> Iterator[Array]:
    """The positions, in order, of each value that occurs more than once."""
    order = np.argsort(digests, kind="stable")
    ordered = digests[order]
    bounds = np.concatenate([[0], np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, [len(order)]])
    for group in np.flatnonzero(np.diff(bounds) > 1).tolist():
        yield order[bounds[group] : bounds[group + 1]]


def check_ending(output: str, endings: tuple[str, ...]) -> None:
    """Also keeps a slip of the hand from replacing a shard or the manifest."""
    if not output.lower().endswith(endings):
        raise InputError(f"The output is {output}, but its name must end in {' or '.join(endings)}.")
