"""manifest.json, which describes a finished dataset and is written last."""

import collections
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from pixrec.errors import DatasetError, InputError
from pixrec.features import Schema
from pixrec.features.schema import StoredSpec
from pixrec.findings import Action, Finding
from pixrec.formats import Class
from pixrec.records import storage
from pixrec.records.tfrecord import Compression

FILE_NAME = "manifest.json"
FORMAT_VERSION = 1
LISTED_FINDINGS = 100

SPLIT_NAME_PATTERN = r"\A\w[\w-]{0,99}\Z"
SplitName = Annotated[str, msgspec.Meta(pattern=SPLIT_NAME_PATTERN)]
# No part may be "..", so a manifest cannot point outside its folder.
RelativePath = Annotated[str, msgspec.Meta(pattern=r"\A(\.?\w[\w.-]*/)*\.?\w[\w.-]*\Z")]
Count = Annotated[int, msgspec.Meta(ge=0, le=(1 << 63) - 1)]


class Shard(msgspec.Struct, frozen=True):
    file: RelativePath
    records: Count
    bytes: Count
    crc32c: str
    """Of the whole file, in hexadecimal."""

    @property
    def index_file(self) -> str:
        """A line "OFFSET SIZE" for each record, as DALI reads it."""
        return f"index/{self.file.removesuffix('.tfrecord')}.idx"

    @property
    def ids_file(self) -> str:
        """A line with the source id of each record."""
        return f"ids/{self.file.removesuffix('.tfrecord')}.txt"

    @property
    def files(self) -> tuple[str, str, str]:
        return self.file, self.index_file, self.ids_file


class Example(msgspec.Struct, frozen=True):
    item: str
    detail: str


class Tally(msgspec.Struct, frozen=True):
    """The findings of one kind. Beyond the first hundred, they are only in the split's findings file."""

    action: Action
    kind: str
    count: Count
    listed: list[Example]


class Split(msgspec.Struct, frozen=True, omit_defaults=True):
    records: Count
    shards: list[Shard]
    compression: Compression
    repairs: list[Tally]
    skips: list[Tally]
    class_counts: dict[str, dict[int, Count]]
    """For each feature that holds labels, how often each occurs."""
    settings: dict[str, Any]
    fingerprint: str
    """Changes with the input files, their annotations and the settings."""
    findings_file: RelativePath | None = None
    partial: list[str] = []
    """The features that some of the split's records lack."""
    schema: dict[str, StoredSpec] | None = None
    """Present if the split has only part of the dataset's schema."""

    @property
    def is_converted(self) -> bool:
        """Whether `convert` wrote it. Beam's sink takes ready-made Examples too, and records no way of checking."""
        return "verify" in self.settings

    def files(self) -> list[str]:
        shard_files = [file for shard in self.shards for file in shard.files]
        return [*shard_files, self.findings_file] if self.findings_file else shard_files


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    written_by: str
    schema: dict[str, StoredSpec]
    classes: dict[str, list[Class]]
    splits: dict[SplitName, Split]
    trainer_files: list[RelativePath]
    """Label maps and metadata that were written for other tools."""

    def schema_of(self, split: str | None = None) -> Schema:
        """The schema of one split, or the one that covers them all."""
        own = self.splits[split].schema if split is not None else None
        return Schema.from_stored(self.schema if own is None else own)

    def files(self) -> list[str]:
        """Every file of the dataset but the manifest."""
        return [file for split in self.splits.values() for file in split.files()] + self.trainer_files

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"


class _Versioned(msgspec.Struct):
    format_version: int


def shard_name(split: str, number: int, count: int) -> str:
    return f"{split}-{number:05d}-of-{count:05d}.tfrecord"


def tally(findings: Iterable[Finding]) -> list[Tally]:
    by_kind = collections.defaultdict(list)
    for finding in findings:
        by_kind[finding.action, finding.kind].append(finding)
    return [
        Tally(action, kind, len(found), [Example(each.item, each.detail) for each in found[:LISTED_FINDINGS]])
        for (action, kind), found in sorted(by_kind.items())
    ]


def read(folder: str) -> Manifest | None:
    """The folder's manifest, or None if it has none."""
    path = storage.join(folder, FILE_NAME)
    if not storage.is_file(path):
        return None
    data = storage.read(path)
    try:
        version = msgspec.json.decode(data, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise DatasetError(
                f"{path} has format version {version}, but this pixrec reads up to {FORMAT_VERSION}. Upgrade pixrec."
            )
        manifest = msgspec.json.decode(data, type=Manifest)
        for split in (None, *manifest.splits):
            manifest.schema_of(split)
    except (msgspec.DecodeError, UnicodeError, RecursionError, InputError) as error:
        raise DatasetError(
            f"{path} is damaged, or is not pixrec's: {error}. Use another folder, or remove it."
        ) from None
    return manifest
