"""What all the records of some foreign files hold. The reader judges by the first few, but a copy may lose none."""

import collections

from pixrec import features
from pixrec.datasets import foreign
from pixrec.errors import InputError
from pixrec.features.survey import Survey
from pixrec.formats import Class
from pixrec.records.example import Record

_WRITTEN_ANEW = ("image/source_id", "image/filename")
_LABEL_KEYS = {"objects": "image/object/class/label", "label": "image/class/label", "labels": "image/class/label"}
_CORNERS = ("bbox/xmin", "bbox/ymin", "bbox/xmax", "bbox/ymax")
_COLUMNS = (*_CORNERS, "class/label", "class/text", "area", "is_crowd", "mask")


def check_columns(record: Record) -> None:
    """An inferred schema leaves out columns that do not line up, so one bad record could cost all their labels."""
    for prefix in {key.partition("image/object/")[0] for key in record if "image/object/" in key}:
        stem = f"{prefix}image/object/"
        lengths = {stem + column: len(record[stem + column]) for column in _COLUMNS if stem + column in record}
        if record.kind(stem + "mask") == "float_list":
            del lengths[stem + "mask"]  # The Object Detection API's numerical masks have a value for each pixel.
        if len({*lengths.values()} - {0}) > 1 or len({lengths.get(stem + corner, 0) for corner in _CORNERS}) > 1:
            found = ", ".join(f"{length} in {key}" for key, length in lengths.items())
            raise InputError(f"each object needs one of everything, but there are {found}")


class Contents:
    def __init__(self) -> None:
        self._survey = Survey()
        self._labels: dict[str, set[int]] = collections.defaultdict(set)
        self._has_pixels = False

    def add(self, record: Record) -> None:
        """Raises InputError, and takes nothing in, if the record's columns do not line up."""
        check_columns(record)
        self._survey.add(record)
        for key in _LABEL_KEYS.values():
            if record.kind(key) == "int64_list":
                self._labels[key].update(record[key])
        if not self._has_pixels and "image/encoded" in record:
            self._has_pixels = any(record["image/encoded"])

    def update(self, other: Contents) -> None:
        self._survey.update(other._survey)
        for key, labels in other._labels.items():
            self._labels[key] |= labels
        self._has_pixels |= other._has_pixels

    def agrees_with(self, other: Contents) -> bool:
        """Whether no class id means one thing here and another there."""
        return all(
            self._survey.class_names[key].get(label, name) == name
            for key, names in other._survey.class_names.items()
            for label, name in names.items()
        )

    def schema(self) -> features.Schema:
        schema = self._survey.schema()
        changes: dict[str, features.Spec | None] = dict.fromkeys(_WRITTEN_ANEW)
        if "image" in schema and self._has_pixels:
            changes |= {"image/key/sha256": None, "image": features.Image(sha256=True)}
        elif "image" in schema:
            # Some tools export annotations alone. The stated size and format are then plain values to keep.
            kept = sorted(set(schema.layouts["image"]["value"].keys()) & set(self._survey.kinds))
            lists = {"int64_list": features.Ints, "bytes_list": features.Bytes}
            changes |= {"image": None} | {key: lists[self._survey.kinds[key]](key) for key in kept}
        return schema.replace(changes)

    def classes(self, folder: str) -> dict[str, list[Class]]:
        """Named by the label map in `folder`, or by the records' own texts where there is none or they differ."""
        schema, classes = self.schema(), {}
        listed = foreign.classes(folder, schema, self._survey)
        for name, key in _LABEL_KEYS.items():
            if name not in schema or not self._labels[key] or (name not in listed and name != "objects"):
                continue
            names = {each.id: each.name for each in listed.get(name, ())} | self._survey.class_names[key]
            if names and name == "objects" and 0 in self._labels[key]:
                names.setdefault(0, "background")  # What a label map means by leaving 0 out.
            classes[name] = [Class(each, names.get(each, str(each))) for each in sorted({*names, *self._labels[key]})]
        return classes
