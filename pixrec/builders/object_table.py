"""Per-object columns that arrive in separate calls, possibly before their image."""

from typing import Any

import numpy as np

from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError
from pixrec.values import Instances, Polygons, boxes
from pixrec.values.instances import common_length

UNIT_SIZE = (1, 1)
"""The canvas of normalised coordinates that have no image."""
_TOLERATED_OVERSHOOT = 0.01


class ObjectTable:
    """Collects the columns of one prefix, and makes `Instances` of them once the image's size is known."""

    def __init__(self) -> None:
        self._columns: dict[str, Any] = {}
        self._attributes: dict[str, Any] = {}
        self._normalized: set[str] = set()
        self.options: dict[str, Any] = {}
        self.clip = False

    def add(self, columns: dict[str, Any], attributes: dict[str, Any], *, normalized: bool = False) -> None:
        columns = {name: column for name, column in columns.items() if column is not None}
        if twice := sorted(columns.keys() & self._columns.keys() | attributes.keys() & self._attributes.keys()):
            raise InputError(f"the objects' {twice[0]} are written twice. Pass them all at once, or give a prefix.")
        common_length(self._columns | columns, self._attributes | attributes)
        self._columns |= columns
        self._attributes |= attributes
        if normalized:
            self._normalized |= columns.keys() & {"boxes", "keypoints"}

    def instances(self, own_image: Size | None, main_image: Size | None) -> Instances:
        columns = dict(self._columns)
        mask_sizes = [mask.size for mask in columns.get("masks", ()) if not isinstance(mask, Polygons)]
        size = own_image or (mask_sizes[0] if mask_sizes else main_image)
        if size is None:
            self._check_needs_no_size()
        extent = boxes.extent(size or UNIT_SIZE)
        if "boxes" in self._normalized:
            columns["boxes"] = columns["boxes"] * extent
        if "keypoints" in self._normalized:
            columns["keypoints"] = columns["keypoints"] * (*extent[:2], 1)
        if "boxes" in columns and (size or "boxes" in self._normalized):
            columns["boxes"] = within_image(columns["boxes"], size or UNIT_SIZE, clip=self.clip)
        return Instances(
            **columns, size=size or UNIT_SIZE, attributes=self._attributes, skeleton=self.options.get("skeleton")
        )

    def _check_needs_no_size(self) -> None:
        for name in ("boxes", "keypoints", "masks"):
            is_stored_as_given = (name in self._normalized) == (name != "boxes" or self.options.get("normalized", True))
            if len(self._columns.get(name, ())) and not is_stored_as_given:
                raise InputError(f"the {name} need the image's size. Call add_image too.")


def check_corners(xyxy: Array) -> None:
    is_ordered = np.isfinite(xyxy).all(axis=1) & (xyxy[:, 2:] >= xyxy[:, :2]).all(axis=1)
    if not is_ordered.all():
        row = int(is_ordered.argmin())
        cause = (
            "ends before it starts. Check the box format" if np.isfinite(xyxy[row]).all() else "holds NaN or infinity"
        )
        raise InputError(f"box {row}, which is {xyxy[row].tolist()} as xyxy, {cause}.")


def within_image(xyxy: Array, size: Size, *, clip: bool = False) -> Array:
    """Trims what rounding explains. Any more points to a wrong format or scale, and is an error unless `clip`."""
    extent = boxes.extent(size)
    clipped: Array = np.minimum(np.maximum(xyxy, 0), extent)
    tolerance = _TOLERATED_OVERSHOOT * extent + (size != UNIT_SIZE)
    is_outside = (np.abs(clipped - xyxy) > tolerance).any(axis=1)
    if not clip and is_outside.any():
        row = int(is_outside.argmax())
        raise InputError(
            f"box {row}, which is {xyxy[row].tolist()} as xyxy, reaches outside {[0, 0, size[1], size[0]]}. "
            "Check the box format and whether the boxes are normalized, or pass clip=True to add_boxes."
        )
    return clipped
