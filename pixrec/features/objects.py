"""Specs of per-object columns: boxes, instance masks and keypoints."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from pixrec.codecs.header import Array as NumpyArray
from pixrec.errors import InputError
from pixrec.features.layouts import AnyLayout, Array, Context, Coordinates, MaskList
from pixrec.features.spec import Spec
from pixrec.values import Instances, Masks, Skeleton, boxes

AttributeType = Literal["bool", "int64", "float32", "string"]

ATTRIBUTE_PREFIX = "attributes/"
"""Begins the names of the fields that hold attributes."""

OBJECT_STEM = "image/object/"
"""An attribute whose name begins with this is stored under that very key."""

_EACH = (-1,)
_PLAIN_COLUMNS = {
    "labels": Array("image/object/class/label", "int64", _EACH),
    "texts": Array("image/object/class/text", "string", _EACH),
    "scores": Array("image/object/bbox/confidence", "float32", _EACH),
    "is_crowd": Array("image/object/is_crowd", "bool", _EACH),
    "areas": Array("image/object/area", "float32", _EACH),
    "difficult": Array("image/object/difficult", "bool", _EACH),
}
COLUMNS = ("boxes", *_PLAIN_COLUMNS, "masks")
# The Object Detection API has keys of its own for these.
ATTRIBUTE_KEYS = {name: f"image/object/{name}" for name in ("truncated", "view", "group_of")}
_ATTRIBUTE_TYPES: dict[str, AttributeType] = {"b": "bool", "i": "int64", "f": "float32", "O": "string"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Objects(Spec):
    """An `Instances` table. Each flag says whether that column is stored.

    `is_crowd` and `difficult` default to false. `areas` default to the masks' pixel counts, else the boxes'.

    Attributes:
        normalized: Whether boxes are stored as fractions of the image, which is all that trainers read, or
            in pixels under keys that end in _pixels. In memory they are pixels either way.
        keypoints: How many each object has.
        attributes: The type of each further column.
    """

    boxes: bool = True
    normalized: bool = True
    labels: bool = True
    texts: bool = False
    scores: bool = False
    is_crowd: bool = False
    areas: bool = False
    difficult: bool = False
    masks: bool = False
    keypoints: int = 0
    skeleton: Skeleton | None = None
    attributes: dict[str, AttributeType] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, objects: Instances, **options: Any) -> Objects:
        """The spec that stores every column that `objects` has."""
        found: dict[str, Any] = {name: getattr(objects, name) is not None for name in COLUMNS} | {
            "keypoints": 0 if objects.keypoints is None else objects.keypoints.shape[1],
            "skeleton": objects.skeleton,
            "attributes": {name: _ATTRIBUTE_TYPES[each.dtype.kind] for name, each in objects.attributes.items()},
        }
        return Objects(**(found | options))

    def default_name(self) -> str:
        return "objects"

    def layouts(self) -> Mapping[str, AnyLayout]:
        layouts: dict[str, AnyLayout] = {}
        if self.boxes:
            corners = tuple(name + "_pixels" * (not self.normalized) for name in ("xmin", "ymin", "xmax", "ymax"))
            layouts["boxes"] = Coordinates("image/object/bbox", corners, self.normalized)
        layouts |= {name: layout for name, layout in _PLAIN_COLUMNS.items() if getattr(self, name)}
        if self.masks:
            layouts["masks"] = MaskList("image/object/mask")
        if self.keypoints:
            layouts["keypoints"] = Coordinates("image/object/keypoint", ("x", "y"), points=self.keypoints)
            layouts["visibility"] = Array("image/object/keypoint/visibility", "int64", (-1, self.keypoints))
        for name, dtype in self.attributes.items():
            key = ATTRIBUTE_KEYS.get(name, name if name.startswith(OBJECT_STEM) else f"{OBJECT_STEM}attribute/{name}")
            layouts[ATTRIBUTE_PREFIX + name] = Array(key, dtype, _EACH)
        return layouts

    @functools.cached_property
    def _stored(self) -> frozenset[str]:
        return frozenset(self.layouts()) - {"visibility"}

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        if not isinstance(value, Instances):
            raise InputError(f"expected Instances, but found {type(value).__name__}")
        context.check_covers_image(value.size)
        fields = value.columns()
        fields.pop("ids", None)
        for name, column in value.attributes.items():
            fields[ATTRIBUTE_PREFIX + name] = column
        if fields.keys() != self._stored:
            fields = self._completed(fields, value)

        extent = boxes.extent(value.size)
        if value.boxes is not None:
            if not np.isfinite(value.boxes).all():
                raise InputError("a box holds NaN or infinity")
            fields["boxes"] = value.boxes / extent if self.normalized else value.boxes
        if value.keypoints is not None:
            fields["keypoints"] = value.keypoints[..., :2] / extent[:2]
            fields["visibility"] = value.keypoints[..., 2] if len(value) else ()
        return fields

    def _completed(self, fields: dict[str, Any], objects: Instances) -> dict[str, Any]:
        """The fields with defaults filled in. A column is never silently left out or made up."""
        count = len(objects)
        if count and (extra := sorted(fields.keys() - self._stored)):
            raise InputError(f"the objects have {extra}, which the spec does not store. Turn them on in the spec.")
        for name in self._stored - fields.keys():
            if name == "masks" and not count:
                fields[name] = Masks((), objects.size)
            elif name in ("is_crowd", "difficult") or not count:
                fields[name] = np.zeros(count, bool)
            elif name == "areas" and (objects.masks is not None or objects.boxes is not None):
                fields[name] = measured_areas(objects)
            else:
                raise InputError(f"the spec stores {name}, but the objects have none")
        if self.keypoints and not count:
            fields["visibility"] = ()
        return fields

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> Instances:
        columns = {name: column for name, column in fields.items() if column is not None}
        count = max(map(len, columns.values()))
        # Other writers leave an empty list under keys that they have no values for.
        columns = {name: column for name, column in columns.items() if len(column) or not count}
        size = columns["masks"].size if "masks" in columns else context.size or (1, 1)
        extent = boxes.extent(size)
        if "boxes" in columns and self.normalized:
            columns["boxes"] = columns["boxes"] * extent
        visibility = columns.pop("visibility", None)
        if "keypoints" in columns:
            points = columns["keypoints"] * extent[:2]
            has_visibility = visibility is not None and visibility.shape == points.shape[:2]
            columns["keypoints"] = np.dstack([points, visibility]) if has_visibility else points
        attributes = {
            name: columns.pop(ATTRIBUTE_PREFIX + name) for name in self.attributes if ATTRIBUTE_PREFIX + name in columns
        }
        return Instances(**columns, size=size, attributes=attributes, skeleton=self.skeleton)

    def merged(self, other: Spec) -> Spec | None:
        if not isinstance(other, Objects) or (self.prefix, self.normalized) != (other.prefix, other.normalized):
            return None
        attributes = self.attributes | other.attributes
        if self.attributes.items() - attributes.items() or len({self.keypoints, other.keypoints} - {0}) > 1:
            return None
        options: dict[str, Any] = {
            name: getattr(self, name) or getattr(other, name) for name in (*COLUMNS, "keypoints", "skeleton")
        }
        return dataclasses.replace(self, attributes=attributes, **options)


def measured_areas(objects: Instances) -> NumpyArray:
    """Each object's pixel count if there are masks, else the area of its box."""
    if objects.masks is not None:
        return np.array([mask.area for mask in objects.masks.encoded()], np.float64)
    assert objects.boxes is not None
    return boxes.areas(objects.boxes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Boxes(Objects):
    """Boxes and their labels."""

    def default_name(self) -> str:
        return "boxes"


@dataclasses.dataclass(frozen=True, kw_only=True)
class InstanceMasks(Objects):
    """Instance masks and their areas."""

    boxes: bool = False
    labels: bool = False
    areas: bool = True
    masks: bool = True

    def default_name(self) -> str:
        return "masks"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Keypoints(Objects):
    """Keypoints and their visibility. The default count is COCO's."""

    boxes: bool = False
    labels: bool = False
    keypoints: int = 17

    def default_name(self) -> str:
        return "keypoints"
