"""One record, readably: every key as it is stored, and then its objects as a table."""

import contextlib
import dataclasses
import json
import math
from typing import Any

import numpy as np

from pixrec.codecs import images
from pixrec.codecs.header import describe_size
from pixrec.datasets.reader import Dataset
from pixrec.errors import InputError
from pixrec.reports.tables import table
from pixrec.terminal import printable, readable_size
from pixrec.values import Instances

_VALUES_SHOWN, _ROWS_SHOWN, _WIDTH = 6, 100, 88
_LONGEST_TEXT = 10_000


@dataclasses.dataclass(frozen=True)
class RecordView:
    """What `inspect` says of one record. Print it, or call `to_json`.

    Attributes:
        features: For each key, its "kind" and its "values". Bytes that are not text are described in <>.
        objects: For each table of objects, a row for each. Boxes are xyxy in pixels.
        problem: Why the record cannot be decoded, if it cannot.
    """

    split: str
    position: int
    features: dict[str, dict[str, Any]]
    objects: dict[str, list[dict[str, Any]]]
    problem: str | None

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), indent=2)

    def __str__(self) -> str:
        keys = [
            (key, str(each["kind"]).removesuffix("_list"), len(each["values"]), _summary(each["values"]))
            for key, each in self.features.items()
        ]
        lines = [f"Record {self.position} of {self.split}", "", *table(("Key", "Kind", "Count", "Values"), keys)]
        for name, rows in self.objects.items():
            if rows:
                numbered = [(number, *row.values()) for number, row in enumerate(rows[:_ROWS_SHOWN])]
                lines += ["", *table((name, *rows[0]), numbered)]
                lines += [f"... and {len(rows) - _ROWS_SHOWN:,} more"] * (len(rows) > _ROWS_SHOWN)
        return printable("\n".join(lines + ["", f"It cannot be decoded: {self.problem}"] * bool(self.problem)))


def view_record(dataset: Dataset, position: int) -> RecordView:
    record = dataset.record(position)
    features = {key: {"kind": record.kind(key), "values": list(map(_plain, record[key]))} for key in record}
    try:
        sample = dataset.decode(record)
    except InputError as error:
        return RecordView(dataset.split, position, features, {}, str(error))
    objects = {name: _rows(value) for name, value in sample.items() if isinstance(value, Instances)}
    return RecordView(dataset.split, position, features, objects, None)


def _rows(objects: Instances) -> list[dict[str, Any]]:
    columns = {name: column for name, column in objects.columns().items() if name not in ("masks", "keypoints")}
    if objects.keypoints is not None:
        columns["keypoints"] = np.count_nonzero(objects.keypoints[..., 2], axis=1)
    lists = {
        name: _rounded(column.tolist()) if column.dtype.kind == "f" else column.tolist()
        for name, column in (columns | objects.attributes).items()
    }
    return [{name: column[row] for name, column in lists.items()} for row in range(len(objects))]


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_rounded, value))
    return round(value, 2) if math.isfinite(value) else None


def _plain(value: bytes | float) -> str | float:
    """As JSON can hold it."""
    if isinstance(value, float):
        return float(str(np.float32(value))) if math.isfinite(value) else str(value)
    if not isinstance(value, bytes):
        return value
    with contextlib.suppress(UnicodeError):
        if len(value) <= _LONGEST_TEXT and "\0" not in (text := value.decode()):
            return text
    try:
        header = images.read_header(value)
    except InputError:
        return f"<{readable_size(len(value))}>"
    return f"<{header.format.upper()}, {describe_size(header.size)}, {readable_size(len(value))}>"


def _summary(values: list[Any]) -> str:
    shown = ", ".join(f"{each:.6g}" if isinstance(each, float) else str(each) for each in values[:_VALUES_SHOWN])
    is_cut = len(shown) > _WIDTH or len(values) > _VALUES_SHOWN
    return shown[:_WIDTH].replace("\n", "\\n") + " ..." * is_cut
