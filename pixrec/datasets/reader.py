"""Reads a dataset without TensorFlow."""

import bisect
import functools
import itertools
import operator
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from pixrec.datasets import foreign, journal, manifest, sequences, staging, streaming
from pixrec.datasets.record_file import Frame, RecordFile, ShardFile, text_of
from pixrec.errors import DatasetError, about
from pixrec.features import CLOUD_SPLIT
from pixrec.features.selection import select
from pixrec.features.survey import Survey
from pixrec.records import storage
from pixrec.records.example import Record
from pixrec.values import Sample

Transform = Callable[[Sample, Any], Sample]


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


def splits(path: storage.PathLike) -> list[str]:
    """The names of a dataset's splits. For records with no manifest, they come from the files' names."""
    location = storage.absolute(path)
    found = finished_manifest(location)
    return list(found.splits if found else foreign.find(location))


class Dataset:
    """One split's samples, by position, by id or in order. Pixels are decoded when they are used.

    It holds no open file, so it can be pickled, forked and shared between threads. See `open`.

    Attributes:
        schema: Every feature of the split, whichever were chosen.
        classes: For each feature that holds class ids, what they mean.
        manifest: None for other people's records.
        is_converted: Whether pixrec's own encoder wrote the records, so that they keep all its conventions.
        shards: The files, in order.
        clouds: The point clouds that the frames of each sequence share, if there are any.
        epoch: What a random transform is seeded with under indexing and iteration. See `set_epoch`.
    """

    def __init__(
        self,
        path: storage.PathLike,
        split: str | None = None,
        *,
        features: Iterable[str] | None = None,
        transform: Transform | None = None,
        seed: int = 0,
    ) -> None:
        self.path = storage.absolute(path)
        self.manifest = finished_manifest(self.path, split)
        self.transform, self.seed, self.epoch = transform, seed, 0
        self.shards: list[RecordFile]
        self._survey: Survey | None = None
        if self.manifest:
            self.split = self._chosen(split, self.manifest.splits)
            entry = self.manifest.splits[self.split]
            self.shards = [ShardFile(self.path, shard, entry.compression) for shard in entry.shards]
            self.schema = self.manifest.schema_of(self.split)
            self.classes = self.manifest.classes
            self.is_converted = entry.is_converted
        else:
            found = foreign.find(self.path)
            if split is None and len(found) > 1 and not storage.is_folder(self.path):
                found = {"all": sorted(itertools.chain(*found.values()))}  # A glob means all that it matches.
            self.split = self._chosen(split, found)
            self.shards = [RecordFile(file) for file in found[self.split]]
            self._survey = foreign.survey(self.shards)
            self.schema, self.is_converted = self._survey.schema(), False
            self.classes = foreign.classes(storage.parent(self.files[0]), self.schema, self._survey)
        self.clouds: sequences.Clouds | None = None
        if "point_cloud_id" in self.schema and self.split != CLOUD_SPLIT and CLOUD_SPLIT in splits(self.path):
            self.clouds = sequences.Clouds((shared := Dataset(self.path, CLOUD_SPLIT)).shards)
            self.schema = self.schema.replace({"point_cloud": shared.schema["point_cloud"]})
        self._features = [features] if isinstance(features, str) else None if features is None else list(features)
        self._selection = select(self.schema, self._features)

    @property
    def files(self) -> list[str]:
        return [shard.path for shard in self.shards]

    def set_epoch(self, epoch: int) -> None:
        """Call this before each epoch's workers start, so that a random transform draws anew."""
        self.epoch = epoch

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, position: int) -> Sample:
        return self._sample(self._frame(position), self.epoch)

    def __iter__(self) -> Iterator[Sample]:
        return (self._sample(frame, self.epoch) for shard in self.shards for frame in shard)

    def __repr__(self) -> str:
        # Grain compares this on restoring a checkpoint, so it is the same in every process.
        return f"Dataset({self.path!r}, {self.split!r})"

    def by_id(self, source_id: int | str) -> Sample:
        """The sample with this source id. Raises KeyError if there is none."""
        if str(source_id) not in self._positions:
            raise KeyError(f"{self.path} has no source id {source_id!r} in {self.split!r}")
        if (position := self._positions[str(source_id)]) is None:
            raise DatasetError(f"Several records of {self.path} have the source id {source_id!r}. Use positions.")
        return self[position]

    @property
    def sequences(self) -> list[str]:
        """The names of the sequences that the frames belong to. The first use reads through the split."""
        return list(self._sequences)

    def sequence(self, name: str) -> Iterator[Sample]:
        """A sequence's frames, by timestamp and then by frame number. Raises KeyError if there is none."""
        if name not in self._sequences:
            raise KeyError(f"{self.path} has no sequence {name!r} in {self.split!r}")
        return (self[position] for position in self._sequences[name])

    def stream(
        self, *, seed: int | None = None, epoch: int | None = None, rank: int = 0, world_size: int = 1
    ) -> Iterator[Sample]:
        """One worker's share of an epoch. Between them the ranks get each sample once, in shares within one of equal.

        Args:
            seed: Shuffles, if given. Every rank must have the same.
            epoch: Changes the order, and what a random transform draws. By default, that of `set_epoch`.
            rank: Which worker this is, from 0.
            world_size: How many there are. It may exceed the number of shards.
        """
        epoch = self.epoch if epoch is None else epoch
        return (self._sample(frame, epoch) for frame in streaming.frames(self.shards, seed, epoch, rank, world_size))

    def records(self) -> Iterator[Record]:
        """Each record in order, with its checksums verified and nothing decoded."""
        return (frame.parse() for shard in self.shards for frame in shard)

    def record(self, position: int) -> Record:
        return self._frame(position).parse()

    def decode(self, record: Record) -> Sample:
        """The chosen features of a record, with no transform applied."""
        if self._survey and not self._survey.covers(record):
            self._survey.add(record)
            self.schema = self._survey.schema()
            self._selection = select(self.schema, self._features)
        schema, names = self._selection
        key = text_of(record, "image/filename") or text_of(record, "image/source_id")
        # Random transforms are seeded by the key, so nameless records need different ones too.
        key = key or f"{zlib.crc32(record.serialize()):08x}"
        return schema.decode(record, key=key, names=names, measure=not self.is_converted)

    def _chosen(self, split: str | None, names: Collection[str]) -> str:
        if split is None and len(own := set(names) - {CLOUD_SPLIT} or names) == 1:
            (split,) = own
        if split is None or split not in names:
            raise DatasetError(f"{self.path} has the splits {', '.join(names)}. Name one of them.")
        return split

    @functools.cached_property
    def _starts(self) -> list[int]:
        return list(itertools.accumulate(map(len, self.shards), initial=0))

    @functools.cached_property
    def _positions(self) -> dict[str, int | None]:
        """None for an id that several records have."""
        positions: dict[str, int | None] = {}
        for position, source_id in enumerate(each for shard in self.shards for each in shard.source_ids()):
            if source_id:
                positions[source_id] = None if source_id in positions else position
        return positions

    @functools.cached_property
    def _sequences(self) -> dict[str, list[int]]:
        return sequences.positions_by_sequence(self.records())

    def _frame(self, position: int) -> Frame:
        if not -len(self) <= operator.index(position) < len(self):
            raise IndexError(f"position {position} is outside the {len(self):,} records of {self.split!r}")
        position = operator.index(position) % len(self)
        number = bisect.bisect_right(self._starts, position) - 1
        within = position - self._starts[number]
        return self.shards[number].read(within, within + 1)[0]

    def _sample(self, frame: Frame, epoch: int) -> Sample:
        with about(frame.place):
            sample = self.decode(record := frame.parse())
            if self.clouds and "point_cloud" in self._selection.names and "point_cloud" not in sample:
                sample = sample.replace(point_cloud=self.clouds.of(record))
            if self.transform is None:
                return sample
            from pixrec import transforms

            transformed: Sample = transforms.apply(self.transform, sample, seed=self.seed, epoch=epoch)
            return transformed


def open(
    path: storage.PathLike,
    split: str | None = None,
    *,
    features: Iterable[str] | None = None,
    transform: Transform | None = None,
    seed: int = 0,
) -> Dataset:
    """Opens one split of a dataset.

    Args:
        path: A folder that pixrec wrote, or other people's TFRecords as a file, a folder or a glob. It may be a URL.
        split: It may be left out if there is only one.
        features: Which to read, such as ["image", "objects/boxes"]. By default, all.
        transform: Applied to each sample. See `pixrec.transforms`.
        seed: With the sample's key and the epoch, decides what a random transform draws.
    """
    return Dataset(path, split, features=features, transform=transform, seed=seed)
