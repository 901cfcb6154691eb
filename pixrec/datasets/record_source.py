"""Existing TFRecords as the source of a conversion, to reshard, shuffle, transform or merge them."""

import collections
import dataclasses
import fnmatch
import functools
import io
import os
from collections.abc import Iterator, Sequence

from pixrec import features
from pixrec.datasets import foreign, reader, record_merging
from pixrec.datasets.gzip_ranges import GzipRanges
from pixrec.datasets.plain_copies import PlainCopies
from pixrec.datasets.record_file import Frame, RecordFile, text_of
from pixrec.datasets.stored_masks import StoredMasks
from pixrec.errors import DatasetError, InputError
from pixrec.features.survey import Survey
from pixrec.formats import Class, Item, Listing, Loader, Scanner
from pixrec.records import storage, tfrecord
from pixrec.records.example import Record
from pixrec.values import Instances, Sample

_WRITTEN_ANEW = ("image/source_id", "image/filename", "image/key/sha256")


class Records:
    """TFRecords of tf.train.Example, pixrec's or anyone's.

    Ids, classes and unknown keys are kept, and so are the bytes of every image and mask that is not transformed.

    Args:
        path: A dataset's folder, a file, a folder of files or a glob; or a list of those, to merge. In a merge,
            classes are matched by name, and the first input's ids hold.
        split: The one split to take from an input that has several. For an input that has only one, the name to
            write it under.
    """

    def __init__(self, path: storage.PathLike | Sequence[storage.PathLike], split: str | None = None) -> None:
        given = [path] if isinstance(path, str | os.PathLike) else path
        self.paths = list(dict.fromkeys(map(storage.absolute, given)))
        self.split = split

    def scan(self, scanner: Scanner) -> Listing:
        if not self.paths:
            raise InputError("The list of records to convert is empty.")
        listings = [self._listing(each) for path in self.paths for each in _datasets_matching(path)]
        return _with_unique_keys(listings[0] if len(listings) == 1 else record_merging.merged(listings, scanner))

    def _listing(self, path: str) -> Listing:
        names = reader.splits(path)
        if self.split and len(names) == 1:
            datasets = {self.split: reader.open(path, names[0])}
        else:
            datasets = {name: reader.open(path, name) for name in ([self.split] if self.split else names)}
        first = next(iter(datasets.values()))
        copies, contents = PlainCopies(path), None if first.manifest else _Contents()
        splits = {
            name: [item for shard in dataset.shards for item in _items(shard, copies, contents)]
            for name, dataset in datasets.items()
        }
        if contents is None:
            schema = functools.reduce(features.Schema.merged, [dataset.schema for dataset in datasets.values()])
            classes = {name: its for name, its in first.classes.items() if name in schema}
        else:
            schema = contents.schema()
            classes = contents.classes(storage.parent(first.files[0]), schema)
        load = _Load(schema, copies, is_foreign=contents is not None)
        return Listing(schema, splits, load, classes, description=f"TFRecords in {storage.base_name(path)}")


def _datasets_matching(path: str) -> list[str]:
    """A glob that matches the folders of finished datasets stands for those, with their classes and splits."""
    if storage.is_file(path) or storage.is_folder(path):
        return [path]
    folder = storage.parent(path)
    folders = [
        storage.join(folder, name) for name in fnmatch.filter(storage.list_folder(folder)[0], storage.base_name(path))
    ]
    return [each for each in folders if reader.finished_manifest(each)] or [path]


class _Contents:
    """What all the records of a foreign dataset hold. The reader judges by the first few; a copy may lose none."""

    def __init__(self) -> None:
        self._survey = Survey()
        self._labels: set[int] = set()
        self._has_pixels = False

    def add(self, record: Record) -> None:
        self._survey.add(record)
        if record.kind("image/object/class/label") == "int64_list":
            self._labels.update(record["image/object/class/label"])
        self._has_pixels = self._has_pixels or (
            record.kind("image/encoded") is not None and any(record["image/encoded"])
        )

    def schema(self) -> features.Schema:
        schema = self._survey.schema()
        changes: dict[str, features.Spec | None] = {}
        if "image" in schema and not self._has_pixels:
            # Some tools export annotations alone. The stated size and format are then plain values to keep.
            kept = schema.layouts["image"]["value"].keys().keys() & self._survey.kinds.keys()
            lists = {"int64_list": features.Ints, "bytes_list": features.Bytes}
            changes = {"image": None} | {key: lists[self._survey.kinds[key]](key) for key in sorted(kept)}
        for key in _WRITTEN_ANEW:
            if key in schema and (self._has_pixels or key != "image/key/sha256"):
                changes[key] = None
        return schema.replace(changes)

    def classes(self, folder: str, schema: features.Schema) -> dict[str, list[Class]]:
        named = {name: its for name, its in foreign.classes(folder, schema, self._survey).items() if name in schema}
        if isinstance(objects := schema.get("objects"), features.Objects) and objects.labels:
            known = {each.id: each for each in named.get("objects", ())}
            if known and 0 in self._labels:
                known.setdefault(0, Class(0, "background"))  # What a label map means by leaving 0 out.
            named["objects"] = [known.get(each) or Class(each, str(each)) for each in sorted({*known, *self._labels})]
        return named


def _items(shard: RecordFile, copies: PlainCopies, contents: _Contents | None) -> Iterator[Item]:
    payloads: Iterator[bytes] = (frame.payload for frame in shard)
    offset = 0
    for number, payload in enumerate(copies.keeping(shard.path, payloads) if shard.is_gzip else payloads):
        record = Frame(shard.path, offset, payload).parse()
        if contents:
            contents.add(record)
        source_id = text_of(record, "image/source_id")
        key = text_of(record, "image/filename") or source_id or f"{storage.base_name(shard.path)}#{number}"
        size = len(payload) + tfrecord.FRAME_OVERHEAD
        yield Item(key, (shard.path,), (offset, size, shard.is_gzip), plain_id(source_id))
        offset += size


def plain_id(source_id: str) -> int | str | None:
    """A source id as the integer that it spells, if it is one that fits int64."""
    if not source_id.removeprefix("-").isdecimal() or len(source_id) > 20:
        return source_id or None
    return number if str(number := int(source_id)) == source_id and abs(number) < 1 << 63 else source_id


def _with_unique_keys(listing: Listing) -> Listing:
    """Records may share a file name, which they keep; but keys seed the shuffle, and must differ."""
    for items in listing.splits.values():
        seen: collections.Counter[str] = collections.Counter()
        for item in items:
            seen[item.key] += 1
            if seen[item.key] > 1:
                item.key = f"{item.key}#{seen[item.key]}"
    return listing


@dataclasses.dataclass(frozen=True)
class _Load:
    schema: features.Schema
    copies: PlainCopies
    is_foreign: bool

    def __call__(self, item: Item, loader: Loader) -> Sample:
        record = Record.parse(self._payload(item.files[0], *item.data))
        sample = self.schema.decode(record, measure=self.is_foreign)
        if "image" in self.schema and "image" not in sample and "image/height" in record:
            raise InputError("the record gives the size of an image, but holds none, unlike the others.")
        for name, objects in sample.items():
            if isinstance(objects, Instances) and objects.masks is not None and loader.wants_masks:
                masks = StoredMasks.of(objects.masks)
                if self.is_foreign and (count := masks.count_rewritten()):
                    loader.note("repaired", "instance masks rewritten as 8-bit PNGs of 0 and 1", f"{count} of {name}")
                sample = sample.replace({name: objects.replace(masks=masks)})
        return sample

    def _payload(self, file: str, offset: int, size: int, is_gzip: bool) -> bytes:
        plain = self.copies.find(file) if is_gzip else file
        data = (
            storage.read_range(plain, offset, size)
            if plain
            else _gzip_ranges(file, *storage.stamps([file])).read(offset, size)
        )
        if (payload := tfrecord.read_frame(io.BytesIO(data), file, offset)) is None:
            raise DatasetError(f"{file} changed while it was being converted. Run the same command again.")
        return payload


@functools.lru_cache(maxsize=256)
def _gzip_ranges(file: str, version: storage.Stamp | None) -> GzipRanges:
    """For a Beam worker on another machine, which has no plain copy."""
    return GzipRanges(file)
