"""The same annotations in SQLite, as PyTorch3D's SqlIndexDataset keeps them."""

import contextlib
import pathlib
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from typing import Any

import msgspec

from pixrec.errors import InputError
from pixrec.formats.co3d.annotations import FrameEntry, SequenceEntry, SetList
from pixrec.records import storage

SUFFIXES = (".sqlite", ".sqlite3", ".db")

_GROUPS = ("image", "depth", "mask", "viewpoint", "point_cloud")
_BLOBS = {"size": "<2i", "bounding_box_xywh": "<4f", "R": "<9f", "T": "<3f", "focal_length": "<2f"}
_BLOBS["principal_point"] = "<2f"


@contextlib.contextmanager
def _opened(path: str) -> Iterator[sqlite3.Connection]:
    with contextlib.ExitStack() as stack:
        local = pathlib.Path(path)
        if storage.is_remote(path):  # SQLite can only read a local file.
            local = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()), "annotations")
            with storage.open_file(path) as source, local.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        # Even a reader leaves lock files beside a database, unless it is told that nothing is changing.
        mode = "mode=ro" if storage.is_file(f"{local}-wal") else "mode=ro&immutable=1"
        try:
            yield stack.enter_context(contextlib.closing(sqlite3.connect(f"{local.as_uri()}?{mode}", uri=True)))
        except sqlite3.Error as error:
            raise InputError(f"{path}: the SQLite file cannot be read: {error}.") from None


def _tables(connection: sqlite3.Connection) -> set[str]:
    """Not views, which can compute for ever."""
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _rows(connection: sqlite3.Connection, path: str, table: str) -> Iterator[dict[str, Any]]:
    """Each row as its JSON would be: the column _depth_path is "path" within "depth"."""
    if table not in _tables(connection):
        raise InputError(f"{path}: the SQLite file has no table {table}.")
    cursor = connection.execute(f"SELECT * FROM {table}")
    places = []
    for column, *_ in cursor.description:
        group = next((each for each in _GROUPS if column.startswith(f"_{each}_")), "")
        places.append((group, column.removeprefix(f"_{group}_")))
    for number, row in enumerate(cursor, start=1):
        entry: dict[str, Any] = {}
        for (group, name), value in zip(places, row, strict=True):
            if value is None:
                continue
            if name in _BLOBS:
                if not isinstance(value, bytes) or len(value) != struct.calcsize(_BLOBS[name]):
                    raise InputError(f"{path}: {table}, row {number}: {name} is not {_BLOBS[name][1]} packed numbers.")
                value = struct.unpack(_BLOBS[name], value)
                value = (value[:3], value[3:6], value[6:]) if name == "R" else value
            (entry.setdefault(group, {}) if group else entry)[name] = value
        yield entry


def _entries(connection: sqlite3.Connection, path: str, table: str, type: Any) -> list[Any]:
    entries: list[Any] = []
    try:
        for row in _rows(connection, path, table):
            if row.get("viewpoint", {}).keys() == {"intrinsics_format"}:  # The column's default, with no camera.
                del row["viewpoint"]
            if isinstance(row.get("meta"), str):
                row["meta"] = msgspec.json.decode(row["meta"])
            entries.append(msgspec.convert(row, type, strict=False))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {table}, row {len(entries) + 1}: {error}.") from None
    return entries


class _Listed(msgspec.Struct):
    sequence_name: str
    frame_number: int
    subset: str
    image: dict[str, str] = {}


def has_table(path: str, table: str) -> bool:
    with _opened(path) as connection:
        return table in _tables(connection)


def read(path: str) -> tuple[list[FrameEntry], list[SequenceEntry]]:
    with _opened(path) as connection:
        frames = _entries(connection, path, "frame_annots", FrameEntry)
        return frames, _entries(connection, path, "sequence_annots", SequenceEntry)


def read_set_list(path: str) -> SetList:
    subsets: SetList = {}
    with _opened(path) as connection:
        for row in _entries(connection, path, "set_lists", _Listed):
            subsets.setdefault(row.subset, []).append((row.sequence_name, row.frame_number, row.image.get("path")))
    return subsets
