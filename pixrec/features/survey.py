"""Works out a schema for records that came without one, from the keys that Model Garden and its kin use."""

import collections
import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from pixrec.features import frames, identity, plain, rasters
from pixrec.features.layouts import prefixed
from pixrec.features.objects import ATTRIBUTE_KEYS, COLUMNS, OBJECT_STEM, AttributeType, Objects
from pixrec.features.schema import Schema
from pixrec.features.spec import Spec
from pixrec.records.example import Kind, Record

_PREFIX = re.compile(r"(?:(.+?)/)??image/")
_LIST_SPECS = {"bytes_list": plain.Bytes, "float_list": plain.Floats, "int64_list": plain.Ints}
_ATTRIBUTE_TYPES: dict[Kind, AttributeType] = {"bytes_list": "string", "float_list": "float32", "int64_list": "int64"}
_CLASS_STEMS = ("image/object/class", "image/class")


class Survey:
    """What some records hold.

    Attributes:
        kinds: The kind of list under each key. One that has values counts for more than an empty one.
        class_names: By the key of some labels, the text that went with each.
    """

    def __init__(self) -> None:
        self.kinds: dict[str, Kind] = {}
        self.class_names: dict[str, dict[int, str]] = collections.defaultdict(dict)
        self._filled: set[str] = set()
        self._shapes: set[tuple[tuple[str, int], ...]] = set()

    def covers(self, record: Record) -> bool:
        return all(key in self._filled or not record[key] for key in record)

    def add(self, record: Record) -> None:
        lengths = {}
        for key in record:
            if kind := record.kind(key):
                lengths[key] = len(record[key])
                if key not in self._filled:
                    self.kinds[key] = kind
        self._filled.update(key for key, length in lengths.items() if length)
        self._shapes.add(tuple(lengths.items()))
        for stem in _CLASS_STEMS:
            labels, texts = f"{stem}/label", f"{stem}/text"
            if (record.kind(labels), record.kind(texts)) == ("int64_list", "bytes_list"):
                pairs = zip(record[labels], record[texts], strict=False)
                self.class_names[labels] |= {label: text.decode(errors="replace") for label, text in pairs if text}

    def update(self, other: Survey) -> None:
        """Takes in what another survey found."""
        self.kinds = other.kinds | self.kinds | {key: other.kinds[key] for key in other._filled - self._filled}
        self._filled |= other._filled
        self._shapes |= other._shapes
        for key, names in other.class_names.items():
            self.class_names[key] |= names

    def schema(self) -> Schema:
        """Keys that are not known, or that hold something unexpected, become plain lists named by the key."""
        prefixes = sorted({match[1] or "" for key in self.kinds if (match := _PREFIX.match(key))})
        known = Schema([spec for prefix in prefixes for spec in self._specs(prefix)])
        others = {key: kind for key, kind in sorted(self.kinds.items()) if key not in known.kinds}
        return known.replace(
            {f"record/{key}" if key in known else key: _LIST_SPECS[kind](key) for key, kind in others.items()}
        )

    def _specs(self, prefix: str) -> Iterator[Spec]:
        def has(key: str) -> bool:
            return prefixed(prefix, key) in self.kinds

        def is_single(key: str) -> bool:
            return all(length == 1 for length in self._lengths(prefixed(prefix, key)))

        def has_one(key: str) -> bool:
            return has(key) and max(self._lengths(prefixed(prefix, key))) <= 1

        label = "image/class/label"
        candidates: list[tuple[bool, Spec]] = [
            (has_one("image/source_id"), identity.SourceId()),
            (has_one("image/filename"), identity.Filename()),
            (has_one("image/original_id"), identity.OriginalId()),
            (has_one("image/encoded") or (has("image/height") and not has("image/encoded")), rasters.Image()),
            (has(label), plain.ClassLabel() if is_single(label) else plain.ClassLabels()),
            (has("image/caption"), plain.Captions()),
            (
                has_one("image/segmentation/class/encoded"),
                rasters.SemanticMask(visualization=has("image/segmentation/class/visualization/encoded")),
            ),
            (has("image/panoptic/category/encoded") or has("image/panoptic/category_mask"), rasters.PanopticMask()),
            (has("image/depth/encoded") and has("image/depth/scale"), rasters.Depth()),
            (has_one("image/depth/mask/encoded"), frames.DepthMask()),
            (has_one("image/matte/encoded"), frames.Matte()),
            (has("image/camera/K") and has("image/camera/size"), frames.Camera()),
            (has("image/frame/original_size"), frames.Frame()),
            (has_one("image/point_cloud/points"), frames.PointCloud()),
            (has_one("image/point_cloud/id"), frames.PointCloudId()),
        ]
        for is_present, unprefixed in candidates:
            spec = dataclasses.replace(unprefixed, prefix=prefix)
            if is_present and all(self.kinds.get(key, kind) == kind for key, kind in Schema([spec]).kinds.items()):
                yield spec
        if (objects := self._objects(prefix)).layouts():
            yield objects

    def _objects(self, prefix: str) -> Objects:
        """Every column that is there with the right kind, and with as many values as the first such."""
        normalized = prefixed(prefix, "image/object/bbox/xmin") in self.kinds
        every_column: dict[str, Any] = dict.fromkeys(COLUMNS, True)
        layouts = Objects(normalized=normalized, keypoints=1, **every_column).layouts()
        keys = {name: layout.with_prefix(prefix).keys() for name, layout in layouts.items()}
        present = {name: next(iter(kinds)) for name, kinds in keys.items() if kinds.items() <= self.kinds.items()}
        first = next((present[name] for name in COLUMNS if present.get(name) in self._filled), "")

        def per_object(key: str) -> float:
            """How many values each object has under the key; 0 if that varies."""
            shapes = [shape for shape in map(dict, self._shapes) if shape.get(key)]
            ratios = {shape[key] / shape[first] if shape.get(first) else 0 for shape in shapes}
            return 0 if len(ratios) > 1 else max(ratios, default=1)

        columns: dict[str, Any] = {name: name in present and per_object(present[name]) == 1 for name in COLUMNS}
        points = per_object(present["keypoints"]) if present.get("keypoints") in self._filled else 0
        stem = prefixed(prefix, "image/object/attribute/")
        attribute_keys = {key.removeprefix(stem): key for key in sorted(self.kinds) if key.startswith(stem)}
        attribute_keys |= {name: prefixed(prefix, key) for name, key in ATTRIBUTE_KEYS.items()}
        taken = {*attribute_keys.values(), *(key for kinds in keys.values() for key in kinds)}
        for key in sorted(self._filled - taken):
            if first and key.startswith(prefixed(prefix, OBJECT_STEM)) and self.kinds[key] != "bytes_list":
                attribute_keys[key.removeprefix(prefixed(prefix, ""))] = key
        return Objects(
            prefix=prefix,
            normalized=normalized or not columns["boxes"],
            keypoints=0 if points % 1 else int(points),
            attributes={
                name: _ATTRIBUTE_TYPES[self.kinds[key]]
                for name, key in attribute_keys.items()
                if key in self.kinds and per_object(key) == 1
            },
            **columns,
        )

    def _lengths(self, key: str) -> list[int]:
        return [length for shape in self._shapes for each, length in shape if each == key]
