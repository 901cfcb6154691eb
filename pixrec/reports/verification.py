"""`verify`: whether records are whole, and fit to train on."""

import bisect
import collections
import dataclasses
import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pixrec.datasets import manifest
from pixrec.datasets.reader import Dataset
from pixrec.datasets.workers import Workers
from pixrec.records import storage
from pixrec.reports.parts import open_splits, parts_of, repeats
from pixrec.reports.shard_check import LISTED, Outcome, Problem, ShardCheck
from pixrec.terminal import counted, printable

_ID_DIGEST = np.dtype("S12")
_NUMBERED = re.compile(r"(.*?)(\d{1,5})(-of-)(\d{1,5})(\D.*|)")


@dataclasses.dataclass
class Verdict:
    """The result of `verify`. Print it. It is true if nothing is wrong.

    Attributes:
        count: How many problems there are.
        problems: The first hundred, each with its `file`, `record` and `cause`.
    """

    path: str
    records: int = 0
    shards: int = 0
    count: int = 0
    problems: list[Problem] = dataclasses.field(default_factory=list)

    def __bool__(self) -> bool:
        return not self.count

    def __str__(self) -> str:
        lines = [
            f"{file.removeprefix(self.path + '/')}{'' if record is None else f', record {record}'}: {cause}"
            for file, record, cause in self.problems
        ]
        lines += [f"... and {self.count - len(lines):,} more"] * (self.count > len(lines))
        scope = f"{counted(self.records, 'record')} in {counted(self.shards, 'shard')}"
        return printable(
            "\n".join([*lines, f"OK: {scope}." if self else f"FAILED: {counted(self.count, 'problem')} among {scope}."])
        )

    def add(self, problems: Sequence[Problem], count: int | None = None) -> None:
        self.count += len(problems) if count is None else count
        self.problems += problems[: LISTED - len(self.problems)]


def verify(
    path: storage.PathLike, *, split: str | None = None, decode: bool = False, workers: int | None = None
) -> Verdict:
    """Checks framing, checksums, counts, indexes and ids, and that each record is consistent.

    Args:
        path: A dataset's folder, or TFRecords from anywhere: a folder, a file or a glob.
        split: By default, all of them.
        decode: Whether to decode every image, mask and map as well, which takes many times as long.
        workers: How many processes to use. By default, one for each core.
    """
    datasets = open_splits(path, split)
    verdict = Verdict(datasets[0].path)
    checks = [_checks(dataset, decode) for dataset in datasets]
    with Workers(workers) as pool:
        outcomes = pool.each(ShardCheck.run, [check for its in checks for check in its])
        for dataset, its in zip(datasets, checks, strict=True):
            _judge_split(dataset, zip(its, outcomes, strict=False), verdict)
    for name in datasets[0].manifest.trainer_files if datasets[0].manifest else ():
        if not storage.is_file(file := storage.join(verdict.path, name)):
            verdict.add([Problem(file, None, "the file is missing")])
    return verdict


def _checks(dataset: Dataset, decode: bool) -> list[ShardCheck]:
    parts = parts_of([dataset])
    entries = dataset.manifest.splits[dataset.split].shards if dataset.manifest else [None] * len(parts)
    # Without a manifest or a label map, the classes are only those of the first few records.
    has_class_list = dataset.manifest or any(
        name.lower().endswith(".pbtxt") for name in storage.list_folder(storage.parent(dataset.files[0]))[1]
    )
    class_ids = {name: {each.id for each in its} for name, its in dataset.classes.items() if has_class_list}
    return [
        ShardCheck(part, dataset.path, entry, class_ids, decode) for part, entry in zip(parts, entries, strict=True)
    ]


def _judge_split(dataset: Dataset, checked: Iterator[tuple[ShardCheck, Outcome]], verdict: Verdict) -> None:
    before, digests = verdict.count, []
    labels: collections.Counter[tuple[str, Any]] = collections.Counter()
    for check, outcome in checked:
        verdict.shards += 1
        verdict.records += len(outcome.frames)
        verdict.add(outcome.listed, outcome.problems)
        if dataset.manifest and check.entry and storage.is_file(outcome.file):
            verdict.add(
                [Problem(outcome.file, None, cause) for cause in _mismatch(dataset.manifest, check.entry, outcome)]
            )
        labels.update(outcome.labels)
        digests.append(b"".join(map(_digest, outcome.source_ids)))
    if dataset.manifest and verdict.count == before:
        verdict.add(list(_miscounted(dataset.path, dataset.split, dataset.manifest.splits[dataset.split], labels)))
    verdict.add(list(_strays(dataset) if dataset.manifest else _gaps(dataset)))
    for problem in _repeated_ids(dataset.files, digests):
        verdict.add([problem])


def _mismatch(listed: manifest.Manifest, entry: manifest.Shard, outcome: Outcome) -> Iterator[str]:
    found = outcome.size, f"{outcome.crc32c:08x}"
    if found == (entry.bytes, entry.crc32c):
        return
    shards = (shard for split in listed.splits.values() for shard in split.shards)
    if other := next((shard for shard in shards if (shard.bytes, shard.crc32c) == found and shard.bytes), None):
        yield f"it holds the content of {other.file}, so shards were swapped or renamed"
    elif outcome.size != entry.bytes:
        verb = "truncated" if outcome.size < entry.bytes else "extended"
        yield f"it has {outcome.size:,} bytes, but the manifest says {entry.bytes:,}, so it was {verb} or replaced"
    else:
        yield f"its checksum is {found[1]}, but the manifest says {entry.crc32c}, so its content has changed"


def _miscounted(
    folder: str, name: str, split: manifest.Split, labels: collections.Counter[tuple[str, Any]]
) -> Iterator[Problem]:
    file = storage.join(folder, manifest.FILE_NAME)
    if split.records != (total := sum(shard.records for shard in split.shards)):
        yield Problem(file, None, f"it says {name} has {split.records:,} records, but its shards hold {total:,}")
    for feature, counts in split.class_counts.items():
        found = {label: count for (its_feature, label), count in labels.items() if its_feature == feature}
        # Label maps are not decoded, and so not counted.
        if found and (wrong := [label for label in {*counts, *found} if counts.get(label, 0) != found.get(label, 0)]):
            said = f"{counts.get(wrong[0], 0):,} of class {wrong[0]} in the {feature} of {name}"
            yield Problem(file, None, f"it counts {said}, but the records hold {found.get(wrong[0], 0):,}")


def _strays(dataset: Dataset) -> Iterator[Problem]:
    assert dataset.manifest is not None
    listed = set(dataset.manifest.files())
    for name in storage.list_folder(dataset.path)[1]:
        if name.startswith(f"{dataset.split}-") and name not in listed:
            cause = f"it is not in the manifest, but trainers that read {dataset.split}-* would take it. Move it away"
            yield Problem(storage.join(dataset.path, name), None, cause)


def _gaps(dataset: Dataset) -> Iterator[Problem]:
    """In a folder with no manifest, names such as train-00003-of-00008 still say what belongs there."""
    series = collections.defaultdict(set)
    for file in dataset.files if storage.is_folder(dataset.path) else ():
        if match := _NUMBERED.fullmatch(storage.base_name(file)):
            stem, number, _, count, ending = match.groups()
            series[storage.join(storage.parent(file), stem), count, ending].add(int(number))
    for (stem, count, ending), numbers in series.items():
        first = int(int(count) in numbers)  # Some writers count from 1.
        for number in sorted(set(range(first, first + int(count))) - numbers):
            yield Problem(f"{stem}{number:0{len(count)}d}-of-{count}{ending}", None, "the shard is missing")


def _digest(source_id: str) -> bytes:
    """Millions of these fit where the ids would not. A record that has no id gets zeros."""
    digest = hashlib.blake2b(source_id.encode(errors="surrogateescape"), digest_size=_ID_DIGEST.itemsize).digest()
    return digest if source_id else bytes(len(digest))


def _repeated_ids(files: Sequence[str], digests: Sequence[bytes]) -> Iterator[Problem]:
    starts = list(itertools.accumulate((len(each) // _ID_DIGEST.itemsize for each in digests), initial=0))

    def place(position: int) -> tuple[str, int]:
        index = bisect.bisect_right(starts, position) - 1
        return files[index], position - starts[index]

    joined = np.frombuffer(b"".join(digests), _ID_DIGEST)
    for group in repeats(joined):
        file, record = place(int(group[0]))
        for position in group[1:].tolist() if joined[group[0]] else ():
            yield Problem(*place(position), f"its source id is also that of {storage.base_name(file)}, record {record}")
