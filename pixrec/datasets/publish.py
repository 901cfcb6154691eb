"""Turns staged shards into a dataset, beside whatever splits the folder holds already."""

import collections
import dataclasses
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import google_crc32c
import msgspec

from pixrec.datasets import classes, journal, manifest, staging, trainer_files
from pixrec.datasets.manifest import Manifest
from pixrec.errors import DatasetError, InputError
from pixrec.features import Schema
from pixrec.findings import Finding
from pixrec.formats import Class
from pixrec.records import storage
from pixrec.records.tfrecord import Compression
from pixrec.version import VERSION


@dataclasses.dataclass(frozen=True)
class Destination:
    """What is being written, and where."""

    output: str
    schema: Schema
    classes: classes.Classes
    compression: Compression
    settings: dict[str, Any]
    overwrite: bool


@dataclasses.dataclass(frozen=True)
class NewSplit:
    fingerprint: str
    receipts: Sequence[staging.Receipt] = ()
    """In the order of the shards."""
    findings: Sequence[Finding] = ()


def check_split_names(names: Collection[str]) -> None:
    for name in names:
        if not re.match(manifest.SPLIT_NAME_PATTERN, name):
            raise InputError(f"The split name {name!r} becomes part of file names. Use letters, digits, _ and -.")


def is_published(
    output: str, current: Manifest | None, name: str, fingerprint: str, *, read_shards: bool = False
) -> bool:
    """Whether the folder holds this very split, with all its files. `read_shards` also checks their checksums."""
    split = current.splits.get(name) if current else None
    if current is None or split is None or split.fingerprint != fingerprint:
        return False
    files = [*split.files(), *current.trainer_files]
    stamps = dict(zip(files, storage.stamps([storage.join(output, file) for file in files]), strict=True))
    return all(stamps.values()) and all(
        (stamps[shard.file] or (0,))[0] == shard.bytes
        and (not read_shards or int(shard.crc32c, 16) == _checksum(storage.join(output, shard.file)))
        for shard in split.shards
    )


def _checksum(path: str) -> int:
    checksum = 0
    with storage.open_file(path) as file:
        while piece := file.read(1 << 20):
            checksum = google_crc32c.extend(checksum, piece)
    return checksum


def check_room(destination: Destination, current: Manifest | None, fingerprints: Mapping[str, str]) -> Manifest:
    """The manifest with these splits, still empty. Raises DatasetError if they would replace what they may not."""
    provisional, _ = _updated(destination, current, {name: NewSplit(each) for name, each in fingerprints.items()})
    _check_foreign_files(destination.output, current, provisional)
    return provisional


def publish(destination: Destination, splits: Mapping[str, NewSplit]) -> Manifest:
    """Moves the shards into place and writes the manifest. It is safe to run twice."""
    output = destination.output
    with journal.exclusive(output) as current:
        staged = {name: split for name, split in splits.items() if _is_staged(output, split)}
        for name in splits.keys() - staged.keys():
            if not is_published(output, current, name, splits[name].fingerprint):
                raise DatasetError(f"Staged shards of {name!r} are gone from {output}. Run the same command again.")
        if current and not staged:
            return current
        new, small_files = _updated(destination, current, staged)
        _check_foreign_files(output, current, new)
        moves = [
            move
            for name, split in staged.items()
            for receipt, shard in zip(split.receipts, new.splits[name].shards, strict=True)
            for move in zip(staging.files_of(name, receipt.digest), shard.files, strict=False)
        ]
        removals = sorted(set(current.files()) - set(new.files())) if current else []
        changed = sorted({*staged, *(current.splits.keys() - new.splits.keys() if current else ())})
        journal.commit(output, journal.Journal(changed, moves, removals), small_files, new)
        for name in staged:
            staging.discard(output, name)
    return new


def _is_staged(output: str, split: NewSplit) -> bool:
    files = [file for each in split.receipts for file in staging.files_of(each.split, each.digest)]
    return all(storage.stamps([storage.join(output, file) for file in files]))


def _updated(
    destination: Destination, current: Manifest | None, splits: Mapping[str, NewSplit]
) -> tuple[Manifest, dict[str, bytes]]:
    """The next manifest, and the content of the small files that it names and that change."""
    _check_replacements(destination, current, splits)
    kept, schema, all_classes = _neighbours(destination, current, splits)
    schemas = {name: current.schema_of(name) for name in kept if current} | dict.fromkeys(splits, destination.schema)
    entries = kept | {name: _entry(destination, name, split) for name, split in splits.items()}
    stored = schema.to_stored()
    for name, entry in entries.items():
        own = schemas[name].to_stored()
        entries[name] = msgspec.structs.replace(entry, schema=None if own == stored else own)
    new = Manifest(manifest.FORMAT_VERSION, f"pixrec {VERSION}", stored, all_classes, dict(sorted(entries.items())), [])
    small_files = trainer_files.render(new)
    new = msgspec.structs.replace(new, trainer_files=sorted(small_files))
    for name, split in splits.items():
        if file := entries[name].findings_file:
            small_files[file] = msgspec.json.Encoder().encode_lines(split.findings)
    return new, small_files


def _check_replacements(destination: Destination, current: Manifest | None, splits: Mapping[str, NewSplit]) -> None:
    for name, split in splits.items():
        old = current.splits.get(name) if current else None
        if old is None or old.fingerprint == split.fingerprint or destination.overwrite:
            continue
        settings = msgspec.json.decode(msgspec.json.encode(destination.settings))
        changed = [f"{key} was {old.settings.get(key)}" for key in settings if settings[key] != old.settings.get(key)]
        cause = f"with other settings ({', '.join(changed)})" if changed else "from other or since changed input"
        raise DatasetError(
            f"{destination.output} already has a split {name!r}, written {cause}. "
            "Pass --overwrite to replace it, or use another --output or --split."
        )


def _neighbours(
    destination: Destination, current: Manifest | None, names: Collection[str]
) -> tuple[dict[str, manifest.Split], Schema, dict[str, list[Class]]]:
    """The splits that stay, and the schema and classes that cover those and the new ones."""
    schema = destination.schema
    all_classes = {feature: list(its_classes) for feature, its_classes in destination.classes.items()}
    kept = {name: split for name, split in current.splits.items() if name not in names} if current else {}
    if current is None or not kept:
        return {}, schema, all_classes
    try:
        if not classes.are_related(current.classes, all_classes):
            raise InputError("their classes have little in common")
        for name in kept:
            schema = current.schema_of(name).merged(schema)
        features = dict.fromkeys([*current.classes, *all_classes])
        return (
            kept,
            schema,
            {name: classes.joined(current.classes.get(name, ()), all_classes.get(name, ())) for name in features},
        )
    except InputError as error:
        if destination.overwrite:
            return {}, destination.schema, all_classes
        raise DatasetError(
            f"{destination.output} holds a different dataset (split {', '.join(kept)}): {error}. "
            "Pass --overwrite to replace all of it, or use another --output."
        ) from None


def _entry(destination: Destination, name: str, split: NewSplit) -> manifest.Split:
    class_counts: dict[str, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    shards = []
    for number, receipt in enumerate(split.receipts):
        file = manifest.shard_name(name, number, len(split.receipts))
        shards.append(manifest.Shard(file, receipt.records, receipt.bytes, f"{receipt.crc32c:08x}"))
        for feature, counts in receipt.counts.labels.items():
            class_counts[feature].update(counts)
    tallies = manifest.tally(split.findings)
    return manifest.Split(
        records=sum(shard.records for shard in shards),
        shards=shards,
        compression=destination.compression,
        repairs=[each for each in tallies if each.action != "skipped"],
        skips=[each for each in tallies if each.action == "skipped"],
        class_counts={feature: dict(sorted(counts.items())) for feature, counts in class_counts.items() if counts},
        settings=destination.settings,
        fingerprint=split.fingerprint,
        findings_file=f"findings/{name}.jsonl" if tallies else None,
        partial=sorted({name for receipt in split.receipts for name in receipt.counts.lacking}),
    )


def _check_foreign_files(output: str, current: Manifest | None, new: Manifest) -> None:
    """Files that pixrec did not write are never replaced, nor left where a trainer's glob would take them in."""
    ours = set(current.files()) if current else set()
    added = [file for file in new.files() if file not in ours]
    stamps = storage.stamps([storage.join(output, file) for file in added])
    in_the_way = [file for file, stamp in zip(added, stamps, strict=True) if stamp]
    like_a_shard = re.compile(rf"({'|'.join(map(re.escape, new.splits))})-\d+-of-\d+.*")
    in_the_way += [file for file in storage.list_folder(output)[1] if file not in ours and like_a_shard.fullmatch(file)]
    if in_the_way:
        raise DatasetError(
            f"{output} holds files that pixrec did not write and will not touch, such as {in_the_way[0]}. "
            "Move them away, or use another --output."
        )
