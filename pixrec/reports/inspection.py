"""`inspect`: what a dataset holds, or what one record does."""

import dataclasses
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, overload

import msgspec

from pixrec.datasets import manifest
from pixrec.datasets.reader import Dataset
from pixrec.datasets.summary import describe_tally
from pixrec.datasets.workers import Workers
from pixrec.errors import InputError
from pixrec.records import storage
from pixrec.reports.parts import open_splits
from pixrec.reports.record_view import RecordView, view_record
from pixrec.reports.survey import survey
from pixrec.reports.tables import table
from pixrec.terminal import printable, readable_size

_CLASSES_SHOWN, _BAR = 100, 30


class SplitFacts(msgspec.Struct):
    records: int
    shards: int
    bytes: int
    compression: str
    class_counts: dict[str, dict[Any, int]]
    """By feature, and then by class id or, where records hold no ids, by name."""
    repairs: list[manifest.Tally] = []
    skips: list[manifest.Tally] = []


class FeatureFacts(msgspec.Struct):
    type: str
    fields: list[str]
    keys: dict[str, str]


@dataclasses.dataclass(frozen=True)
class Overview:
    """What `inspect` says of a dataset. Print it, or call `to_json`.

    Attributes:
        written_by: None for records that have no manifest.
        classes: By feature, the name of each class id.
    """

    path: str
    written_by: str | None
    splits: dict[str, SplitFacts]
    schema: dict[str, FeatureFacts]
    classes: dict[str, dict[Any, str]]

    def to_json(self) -> str:
        return json.dumps(msgspec.to_builtins(self), indent=2)

    def __str__(self) -> str:
        origin = f"written by {self.written_by}" if self.written_by else "no manifest; the schema is inferred"
        splits = [
            (name, each.records, each.shards, readable_size(each.bytes), each.compression)
            for name, each in self.splits.items()
        ]
        features = [(name, each.type, _contents(each)) for name, each in self.schema.items()]
        blocks = [
            [f"{self.path} ({origin})"],
            table(("Split", "Records", "Shards", "Size", "Compression"), splits),
            table(("Feature", "Type", "Holds"), features),
            *(list(self._histogram(feature)) for feature in self.classes),
        ]
        for name, split in self.splits.items():
            if lines := [f"  {line}" for tally in split.skips + split.repairs for line in describe_tally(tally)]:
                blocks.append([f"When {name} was converted:", *lines])
        return printable("\n\n".join("\n".join(block) for block in blocks))

    def _histogram(self, feature: str) -> Iterator[str]:
        names = self.classes[feature]
        counts = {
            label: [each.class_counts.get(feature, {}).get(label, 0) for each in self.splits.values()]
            for label in names
        }
        most = max(map(sum, counts.values()), default=0)
        # The pixels of label maps are not counted, so their classes are only listed.
        used = sorted(
            (label for label in names if any(counts[label]) or not most), key=lambda label: -sum(counts[label])
        )
        rows = [
            (
                names[label],
                label,
                *([*counts[label], "#" * math.ceil(_BAR * sum(counts[label]) / most)] if most else ()),
            )
            for label in used[:_CLASSES_SHOWN]
        ]
        yield from table((f"Class of {feature}", "Id", *([*self.splits, ""] if most else ())), rows)
        if len(used) > len(rows):
            yield f"... and {len(used) - len(rows):,} more, which --json lists"
        if len(used) < len(names):
            yield f"Never used: {len(names) - len(used):,} of {len(names):,} classes"


def _contents(feature: FeatureFacts) -> str:
    return ", ".join(feature.fields) if len(feature.fields) > 1 else next(iter(feature.keys), "")


@overload
def inspect(path: storage.PathLike, *, split: str | None = None, record: None = None) -> Overview: ...
@overload
def inspect(path: storage.PathLike, *, split: str | None = None, record: int) -> RecordView: ...
def inspect(path: storage.PathLike, *, split: str | None = None, record: int | None = None) -> Overview | RecordView:
    """Splits, counts, sizes, schema, classes and repairs. Where there is a manifest, no record is read.

    Args:
        path: A dataset's folder, or TFRecords from anywhere: a folder, a file or a glob.
        split: By default, all of them; or with `record`, the first.
        record: Describes the record at this position instead. It counts from 0.
    """
    datasets = open_splits(path, split)
    if record is not None:
        try:
            return view_record(datasets[0], record)
        except IndexError as error:
            raise InputError(f"There is no such record: {error}.") from None
    schema: dict[str, FeatureFacts] = {}
    for dataset in datasets:
        for name, spec in dataset.schema.items():
            layouts = dataset.schema.layouts[name]
            keys = {key: str(kind) for layout in layouts.values() for key, kind in layout.keys().items()}
            facts = schema.setdefault(name, FeatureFacts(getattr(spec, "stored_type", spec.type_name()), [], {}))
            facts.fields, facts.keys = list(dict.fromkeys([*facts.fields, *layouts])), facts.keys | keys
    if (listed := datasets[0].manifest) is None:
        return _surveyed(datasets, schema)
    splits = {}
    for dataset in datasets:
        entry = listed.splits[dataset.split]
        size = sum(shard.bytes for shard in entry.shards)
        splits[dataset.split] = SplitFacts(
            entry.records, len(entry.shards), size, entry.compression, entry.class_counts, entry.repairs, entry.skips
        )
    classes = {feature: {each.id: each.name for each in its} for feature, its in listed.classes.items()}
    return Overview(datasets[0].path, listed.written_by, splits, schema, classes)


def _surveyed(datasets: Sequence[Dataset], schema: dict[str, FeatureFacts]) -> Overview:
    with Workers() as pool:
        found = survey(datasets, pool, audits=False)
    splits = {}
    for dataset in datasets:
        census = found.splits[dataset.split]
        size = sum(stamp[0] for stamp in storage.stamps(dataset.files) if stamp)
        compression = "gzip" if dataset.shards[0].is_gzip else "none"
        splits[dataset.split] = SplitFacts(
            census.records, len(dataset.files), size, compression, _nested(census.occurrences)
        )
    return Overview(datasets[0].path, None, splits, schema, _nested(found.names))


def _nested(by_class: dict[tuple[str, int | str], Any]) -> dict[str, dict[Any, Any]]:
    nested: dict[str, dict[Any, Any]] = {}
    for (feature, label), value in by_class.items():
        nested.setdefault(feature, {})[label] = value
    return nested
