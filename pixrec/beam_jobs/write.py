"""Writes a PCollection as a complete dataset."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import apache_beam as beam
import msgspec
from apache_beam.transforms.window import GlobalWindows

from pixrec.beam_jobs import metrics, spill
from pixrec.datasets import fingerprint, manifest, plan, publish, staging
from pixrec.datasets.settings import Settings
from pixrec.errors import InputError
from pixrec.features import Schema
from pixrec.features.survey import Survey
from pixrec.formats import Class
from pixrec.records import storage
from pixrec.records.remote_store import CONCURRENT_REQUESTS
from pixrec.records.tfrecord import Compression

_Keyed = tuple[int, Any]


class WriteDataset(beam.PTransform):  # type: ignore[misc]
    """Writes samples, `ExampleBuilder`s or Examples as shuffled shards with an index and a manifest.

    Records wait in the output folder while pointers to them are shuffled, so no image goes through a shuffle
    and no shard is held in memory. The same elements and seed give the same bytes on any runner. The result is
    a PCollection of the one manifest.

    Args:
        output: A folder or a URL. It may hold other splits of the same dataset.
        split: The split's name.
        schema: Required for samples. Builders bring their own, and that of Examples is worked out.
        classes: For each feature that holds class ids, what they mean.
        num_shards: By default about 100 MB each. Their lengths are equal up to chance.
        seed: Decides the shuffle.
        compression: "gzip" compresses each shard as a whole.
        overwrite: Whether to replace what the folder holds, if that is something else.
    """

    def __init__(
        self,
        output: storage.PathLike,
        split: str = "train",
        *,
        schema: Schema | None = None,
        classes: Mapping[str, Sequence[Class]] | None = None,
        num_shards: int | None = None,
        seed: int = 0,
        compression: Compression = "none",
        overwrite: bool = False,
    ) -> None:
        super().__init__()
        publish.check_split_names([split])
        Settings(num_shards=num_shards, compression=compression)
        settings = {"num_shards": num_shards, "seed": seed, "compression": compression}
        output = storage.absolute(output)
        self._steps = _Steps(
            publish.Destination(output, Schema(), classes or {}, compression, settings, overwrite), split
        )
        self._spill = spill.Spill(storage.join(output, staging.folder_of(split)), spill.with_source_id(schema), seed)

    def expand(self, elements: Any) -> Any:
        files = elements | "GlobalWindow" >> beam.WindowInto(GlobalWindows()) | "Spill" >> beam.ParDo(self._spill)
        # With no element at all, the later steps would never run and there would be no dataset.
        nothing = elements.pipeline | "Start" >> beam.Create([None])
        return (
            (files, nothing)
            | "Join" >> beam.Flatten()
            | "KeyFiles" >> beam.Map(lambda spilled: (0, spilled)).with_output_types(_Keyed)
            | "GatherFiles" >> beam.GroupByKey()
            | "CountShards" >> beam.FlatMap(self._steps.count_shards)
            | "SpreadFiles" >> beam.Reshuffle()
            | "AssignShards" >> beam.FlatMap(self._steps.assign_shards).with_output_types(_Keyed)
            | "GatherShards" >> beam.GroupByKey()
            | "WriteShards" >> beam.Map(self._steps.write_shard).with_output_types(_Keyed)
            | "GatherReceipts" >> beam.GroupByKey()
            | "Publish" >> beam.Map(self._steps.publish)
        )


class _Contents(msgspec.Struct, frozen=True):
    """Not a dataclass or a named tuple, of which Beam would try to make a schema."""

    schema: Schema
    lacking: set[str]
    """The features that some record does not have."""


@dataclasses.dataclass(frozen=True)
class _Steps:
    """The graph has no branches or side inputs, for Dask's sake, so the schema travels with the pointers."""

    destination: publish.Destination
    split: str

    def count_shards(
        self, gathered: tuple[int, Iterable[spill.Spilled | None]]
    ) -> Iterator[tuple[int, str | _Contents]]:
        tables: list[str] = []
        records, size, schema, survey = 0, 0, Schema(), Survey()
        common_keys: set[str] = set()
        for spilled in filter(None, gathered[1]):
            common_keys = common_keys & spilled.common_keys if tables else spilled.common_keys
            tables.append(spilled.table)
            records, size = records + spilled.records, size + spilled.size
            schema = schema.merged(spilled.schema)
            survey.update(spilled.survey)
        count = self.destination.settings["num_shards"] or plan.default_shard_count(records, size)
        # Sorted, since the order in which bundles arrive must not reach the manifest.
        schema = Schema(dict(sorted(schema.merged(survey.schema()).items())))
        lacking = {
            name
            for name, fields in schema.layouts.items()
            if not any(common_keys & each.keys().keys() for each in fields.values())
        }
        yield count, _Contents(schema, lacking)
        yield from ((count, table) for table in tables)

    def assign_shards(self, element: tuple[int, str | _Contents]) -> Iterator[_Keyed]:
        count, content = element
        if isinstance(content, _Contents):  # Goes to every shard, so that one with no records is written too.
            yield from ((number, content) for number in range(count))
        else:
            yield from ((int.from_bytes(each.order[:8]) * count >> 64, each) for each in spill.read_table(content))

    def write_shard(self, gathered: tuple[int, Iterable[spill.Pointer | _Contents]]) -> _Keyed:
        number, arrived = gathered[0], list(gathered[1])
        (contents,) = (each for each in arrived if isinstance(each, _Contents))
        pointers = sorted(each for each in arrived if not isinstance(each, _Contents))
        output, compression = self.destination.output, self.destination.compression
        digest = fingerprint.of_data([number, compression, [each.order for each in pointers]])[:32]
        with ThreadPoolExecutor(CONCURRENT_REQUESTS if storage.is_remote(output) else 1) as threads:
            payloads = threads.map(
                lambda each: storage.read_range(each.path, each.offset, each.size),
                pointers,
                buffersize=2 * CONCURRENT_REQUESTS,
            )
            records = zip((each.source_id for each in pointers), payloads, strict=True)
            shard = staging.write(output, self.split, digest, records, _counts(pointers, contents), compression)
        return 0, (number, metrics.report(shard.staged()), contents.schema if number == 0 else None)

    def publish(self, gathered: tuple[int, Iterable[tuple[int, staging.Receipt, Schema]]]) -> manifest.Manifest:
        _, receipts, (schema, *_) = zip(*sorted(gathered[1], key=lambda each: each[0]), strict=True)
        if unknown := self.destination.classes.keys() - schema.keys():
            raise InputError(f"classes names {sorted(unknown)}, but the features are {list(schema)}.")
        digest = fingerprint.of_data([[each.digest for each in receipts], schema.to_json(), self.destination.classes])
        destination = dataclasses.replace(self.destination, schema=schema)
        return publish.publish(destination, {self.split: publish.NewSplit(digest[:32], receipts)})


def _counts(pointers: Iterable[spill.Pointer], contents: _Contents) -> staging.Counts:
    by_key: dict[str, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    for pointer in pointers:
        for key, labels in pointer.labels.items():
            by_key[key].update(labels)
    owners = {layout.key: name for name, layouts in contents.schema.layouts.items() for layout in layouts.values()}
    labelled = {owners[key]: dict(counts) for key, counts in by_key.items() if key in owners}
    return staging.Counts(labels=labelled, lacking=contents.lacking)
