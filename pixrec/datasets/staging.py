"""Finished shards wait in OUTPUT/.pixrec, under names that no trainer's glob matches, to be published."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from pixrec.findings import Finding
from pixrec.records import storage, tfrecord

WORK_FOLDER = ".pixrec"


class Counts(msgspec.Struct):
    """What the samples of a shard held, and what was done to them."""

    findings: list[Finding] = []
    objects: int = 0
    crowds: int = 0
    labels: dict[str, dict[int, int]] = {}
    lacking: set[str] = set()
    """The features that some sample does not have."""


class Receipt(msgspec.Struct):
    """Written after a shard's other files, so it vouches for them."""

    split: str
    digest: str
    records: int
    bytes: int
    crc32c: int
    counts: Counts


class WrittenShard(NamedTuple):
    """A shard that is staged once the disk has taken it. A pool's workers leave that wait to their idle parent."""

    receipt: Receipt
    drafts: storage.Drafts

    def staged(self) -> Receipt:
        self.drafts.settle()
        return self.receipt


class StagedFiles(NamedTuple):
    """Relative to the output folder. The first three are in the order of `Shard.files`."""

    records: str
    offsets: str
    ids: str
    receipt: str


def folder_of(split: str) -> str:
    return f"{WORK_FOLDER}/staged/{split}"


def files_of(split: str, digest: str) -> StagedFiles:
    return StagedFiles(*(f"{folder_of(split)}/{digest}.{ending}" for ending in StagedFiles._fields))


def write(
    output: str,
    split: str,
    digest: str,
    records: Iterable[tuple[object, bytes]],
    counts: Counts,
    compression: tfrecord.Compression,
) -> WrittenShard:
    """Streams (source id, payload) pairs into a shard's files. `counts` is read once they are exhausted."""
    paths = StagedFiles(*(storage.join(output, file) for file in files_of(split, digest)))
    source_ids, drafts = [], storage.Drafts()
    with drafts.create(paths.records) as file:
        writer = tfrecord.Writer(file, compression)
        for source_id, payload in records:
            writer.write(payload)
            source_ids.append(source_id)
        writer.finish()
    sizes = writer.frame_sizes
    frames = zip(itertools.accumulate(sizes, initial=0), sizes, strict=False)
    drafts.write(paths.offsets, "".join(f"{offset} {size}\n" for offset, size in frames).encode())
    drafts.write(paths.ids, "".join(f"{source_id}\n" for source_id in source_ids).encode())
    receipt = Receipt(split, digest, len(sizes), writer.size, writer.crc32c, counts)
    drafts.write(paths.receipt, msgspec.json.encode(receipt))
    return WrittenShard(receipt, drafts)


def find(output: str, split: str, digest: str) -> Receipt | None:
    """The receipt of a shard that is staged in full."""
    paths = StagedFiles(*(storage.join(output, file) for file in files_of(split, digest)))
    stamps = storage.stamps(paths)
    if not all(stamps):
        return None
    try:
        receipt = msgspec.json.decode(storage.read(paths.receipt), type=Receipt)
    except msgspec.DecodeError:
        return None
    return receipt if stamps[0] and stamps[0][0] == receipt.bytes else None


def discard(output: str, split: str, keep: Iterable[str] = ()) -> None:
    """Deletes a split's staged and half-written files, but for the shards whose digests are in `keep`."""
    folder, kept = storage.join(output, folder_of(split)), set(keep)
    _, names = storage.list_folder(folder)
    storage.remove(storage.join(folder, name) for name in names if name.partition(".")[0] not in kept)
