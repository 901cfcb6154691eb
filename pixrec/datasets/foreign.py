"""TFRecords that have no manifest: which files there are, how they split, and what they hold."""

import collections
import fnmatch
import re
from collections.abc import Sequence

from pixrec.datasets.record_file import RecordFile
from pixrec.errors import DatasetError
from pixrec.features import Schema
from pixrec.features.survey import Survey
from pixrec.formats import Class, pbtxt
from pixrec.formats.files import Folder
from pixrec.formats.splits import DEFAULT_SPLIT, split_in
from pixrec.records import storage, tfrecord

SURVEYED_FILES = 16
SURVEYED_BYTES = 128 << 20
SURVEYED_RECORDS = 4096

_WILDCARD = re.compile(r"[*?\[]")
_RECORD_NAME = re.compile(r"(\.(tf_?)?rec(ord)?s?([-_.]?\d+)?|\d[-_]of[-_]\d+)(\.gz(ip)?)?\Z", re.IGNORECASE)
_SHARD_NUMBER = re.compile(r"[-_.]?\d+[-_]of[-_]\d+")
_SNIFFED_FILES = 2048


def find(path: str) -> dict[str, list[str]]:
    """The record files of a file, a folder or a glob, by the split that their names suggest."""
    root = path
    if storage.is_file(path):
        root, names = storage.parent(path), [storage.base_name(path)]
    elif storage.is_folder(path):
        # Records that were converted into the folder would count twice.
        names = _records_among(path, Folder(path).visible)
    elif wildcard := _WILDCARD.search(path):
        root = storage.parent(path[: wildcard.start()])
        matches = _matching(root, path[len(root) :].strip("/").split("/"))
        names = _records_among(root, matches) or matches
    else:
        raise DatasetError(f"There is no file or folder {path}. Check the path.")
    if not names:
        raise DatasetError(
            f"{path} holds no manifest.json and no TFRecords. Pass the folder that pixrec wrote, "
            "or a TFRecord file, a folder of them or a glob."
        )
    splits = collections.defaultdict(list)
    for name, split in zip(names, _split_names(names, storage.base_name(root)), strict=True):
        splits[split].append(storage.join(root, name))
    return dict(sorted(splits.items()))


def _matching(folder: str, parts: Sequence[str]) -> list[str]:
    folders, files = ([name for name in names if name[0] != "."] for names in storage.list_folder(folder))
    part, *rest = parts
    if not rest:
        return fnmatch.filter(files, part)
    below = parts if part == "**" else rest
    found = [
        f"{name}/{file}" for name in fnmatch.filter(folders, part) for file in _matching(f"{folder}/{name}", below)
    ]
    return _matching(folder, rest) + found if part == "**" else found


def _records_among(folder: str, names: Sequence[str]) -> list[str]:
    """By name, so that a damaged shard is reported rather than passed over; failing that, by content."""
    if named := [name for name in names if _RECORD_NAME.search(name)]:
        return named
    if any(_looks_like_records(storage.join(folder, name)) for name in names[:_SNIFFED_FILES]):
        return [name for name in names if _looks_like_records(storage.join(folder, name))]
    return []


def _looks_like_records(path: str) -> bool:
    head = storage.read_range(path, 0, tfrecord.FRAME_OVERHEAD)
    if not tfrecord.is_gzip(head):
        return tfrecord.starts_a_frame(head)
    try:
        return next(tfrecord.read_file(path), None) is not None
    except DatasetError:
        return False


def _split_names(names: Sequence[str], folder_name: str) -> list[str]:
    """Files that name no split are one split, unless others do or they are shards of different sets."""
    told = [split_in(*reversed(name.split("/"))) for name in names]
    stems = [_SHARD_NUMBER.sub("", name).partition(".")[0].replace("/", "_").rstrip("0123456789-_") for name in names]
    if any(told) or (len(set(stems)) > 1 and all(map(_SHARD_NUMBER.search, names))):
        return [split or stem or "other" for split, stem in zip(told, stems, strict=True)]
    return [split_in(folder_name) or DEFAULT_SPLIT] * len(names)


def survey(files: Sequence[RecordFile]) -> Survey:
    """Looks at the first records of files spread over the split: all of them, if the split is small."""
    found = Survey()
    chosen = files[:: -(-len(files) // SURVEYED_FILES)]
    damage = None
    for file in chosen:
        try:
            for count, frame in enumerate(file, start=1):
                found.add(frame.parse())
                if count * len(chosen) >= SURVEYED_RECORDS or frame.offset * len(chosen) >= SURVEYED_BYTES:
                    break
        except DatasetError as error:  # Reading reports it on getting there; what comes before is still of use.
            damage = damage or error
    if damage and not found.kinds:
        raise damage
    return found


def classes(folder: str, schema: Schema, found: Survey) -> dict[str, list[Class]]:
    """From the label map beside the records, else from the class texts in the records that were surveyed."""
    keys = {"objects": "image/object/class/label", "label": "image/class/label", "labels": "image/class/label"}
    named = {
        name: [Class(*pair) for pair in sorted(found.class_names[key].items())]
        for name, key in keys.items()
        if name in schema
    }
    maps = [name for name in storage.list_folder(folder)[1] if name.lower().endswith(".pbtxt") and name[0] != "."]
    maps = [name for name in maps if name == pbtxt.FILE_NAME] or [name for name in maps if "label" in name] or maps
    if len(maps) == 1 and (listed := pbtxt.read(storage.join(folder, maps[0]))):
        named[next(iter(named), "objects")] = listed
    return {name: each for name, each in named.items() if each}
