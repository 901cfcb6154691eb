"""Existing TFRecords as the source of a conversion, to reshard, shuffle, transform or merge them."""

import collections
import dataclasses
import fnmatch
import functools
import io
import os
from collections.abc import Iterator, Sequence

from pixrec import features
from pixrec.datasets import reader, record_merging
from pixrec.datasets.foreign_contents import Contents
from pixrec.datasets.gzip_ranges import GzipRanges
from pixrec.datasets.plain_copies import PlainCopies
from pixrec.datasets.record_file import Frame, RecordFile, text_of
from pixrec.errors import DatasetError, InputError
from pixrec.formats import Item, Listing, Loader, Scanner
from pixrec.records import storage, tfrecord
from pixrec.records.example import Record
from pixrec.values import Instances, Sample
from pixrec.values.masks import Bitmap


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
        listings = [each for path in self.paths for found in _datasets_matching(path) for each in self._listings(found)]
        return _with_unique_keys(listings[0] if len(listings) == 1 else record_merging.merged(listings, scanner))

    def _listings(self, path: str) -> Iterator[Listing]:
        names = reader.splits(path)
        own = [name for name in names if name != features.CLOUD_SPLIT] or names
        if self.split and len(own) == 1:
            datasets = {self.split: reader.open(path, own[0])}
        else:
            datasets = {name: reader.open(path, name) for name in ([self.split] if self.split else names)}
        if any(dataset.clouds for dataset in datasets.values()):
            datasets[features.CLOUD_SPLIT] = reader.open(path, features.CLOUD_SPLIT)
        copies, is_ours = PlainCopies(path), all(dataset.manifest for dataset in datasets.values())
        for listing in [_own_listing(datasets, copies)] if is_ours else _foreign_listings(datasets, copies):
            yield dataclasses.replace(listing, description=f"TFRecords in {storage.base_name(path)}")


def _datasets_matching(path: str) -> list[str]:
    """A glob that matches the folders of finished datasets stands for those, with their classes and splits."""
    if storage.is_file(path) or storage.is_folder(path):
        return [path]
    folder = storage.parent(path)
    folders = [
        storage.join(folder, name) for name in fnmatch.filter(storage.list_folder(folder)[0], storage.base_name(path))
    ]
    return [each for each in folders if reader.finished_manifest(each)] or [path]


def _own_listing(datasets: dict[str, reader.Dataset], copies: PlainCopies) -> Listing:
    schema = functools.reduce(features.Schema.merged, [dataset.schema for dataset in datasets.values()])
    splits = {
        name: [item for shard in dataset.shards for item in _items(shard, copies)] for name, dataset in datasets.items()
    }
    classes = {name: its for name, its in next(iter(datasets.values())).classes.items() if name in schema}
    return Listing(schema, splits, _Load(schema, copies), classes)


def _foreign_listings(datasets: dict[str, reader.Dataset], copies: PlainCopies) -> Iterator[Listing]:
    """Files that use one class id for different things are of different datasets, which then have to be merged."""
    groups: list[tuple[Contents, str, dict[str, list[Item]]]] = []
    for name, dataset in datasets.items():
        for shard in dataset.shards:
            items = list(_items(shard, copies, contents := Contents()))
            if not (group := next((each for each in groups if each[0].agrees_with(contents)), None)):
                groups.append(group := (Contents(), storage.parent(shard.path), {}))
            group[0].update(contents)
            group[2].setdefault(name, []).extend(items)
    for contents, folder, splits in groups:
        schema, classes = contents.schema(), contents.classes(folder)
        names = {each.id: each.name for each in classes.get("objects", ())}
        yield Listing(schema, splits, _Load(schema, copies, is_foreign=True, names=names), classes)


def _items(shard: RecordFile, copies: PlainCopies, contents: Contents | None = None) -> Iterator[Item]:
    payloads: Iterator[bytes] = (frame.payload for frame in shard)
    offset = 0
    for number, payload in enumerate(copies.keeping(shard.path, payloads) if shard.is_gzip else payloads):
        record = Frame(shard.path, offset, payload).parse()
        problem = ""
        try:
            if contents:
                contents.add(record)
        except InputError as error:
            problem = f"{error}."
        source_id, filename = (
            text_of(record, key).encode(errors="backslashreplace").decode()
            for key in ("image/source_id", "image/filename")
        )
        key = filename or source_id or f"{storage.base_name(shard.path)}#{number}"
        size = len(payload) + tfrecord.FRAME_OVERHEAD
        yield Item(key, (shard.path,), (offset, size, shard.is_gzip), plain_id(source_id), problem)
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
    is_foreign: bool = False
    names: dict[int, str] = dataclasses.field(default_factory=dict)
    """Of the classes of foreign objects."""

    def __call__(self, item: Item, loader: Loader) -> Sample:
        record = Record.parse(self._payload(item.files[0], *item.data))
        sample = self.schema.decode(record, measure=self.is_foreign)
        if "image" not in sample and "image/height" in record:
            if "image" in self.schema:
                raise InputError("the record gives the size of an image, but holds none, unlike the others.")
            loader.note("noted", "record that gives the size of an image, but holds none")
        tables = {name: value for name, value in sample.items() if isinstance(value, Instances)}
        tables = {name: self._objects(name, objects, loader) for name, objects in tables.items()}
        # Unlike the decoded name, this one keeps bytes that are not UTF-8.
        return sample.replace(tables, filename=text_of(record, "image/filename") or None)

    def _objects(self, name: str, objects: Instances, loader: Loader) -> Instances:
        if self.is_foreign and objects.masks is not None and loader.wants_masks:
            files = zip(objects.masks.items, objects.masks.encoded(), strict=True)
            if count := sum(isinstance(given, Bitmap) and given.data is not written.png for given, written in files):
                loader.note("repaired", "instance masks rewritten as 8-bit PNGs of 0 and 1", f"{count} of {name}")
        if name == "objects" and self.names and objects.labels is not None and objects.texts is not None:
            for label, text in dict.fromkeys(zip(objects.labels.tolist(), objects.texts.tolist(), strict=True)):
                if text and text != self.names[label]:
                    raise InputError(
                        f"class {label} is {text!r} here, but {self.names[label]!r} elsewhere in the same file. "
                        "Fix the script that wrote the records."
                    )
        return record_merging.completed(objects, self.schema[name], loader)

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
