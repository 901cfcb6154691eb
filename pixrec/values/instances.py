"""The table of an image's objects."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pixrec.codecs.header import Array, Size, describe_size
from pixrec.errors import InputError, about
from pixrec.values.arrays import as_numbers, as_strings
from pixrec.values.boxes import areas as box_areas
from pixrec.values.boxes import as_boxes
from pixrec.values.keypoints import Skeleton as Skeleton
from pixrec.values.keypoints import warp_keypoints
from pixrec.values.masks import Masks
from pixrec.values.warp import TOLERANCE, Warp

COLUMNS = ("boxes", "labels", "texts", "scores", "is_crowd", "areas", "difficult", "masks", "keypoints", "ids")
_all_columns = operator.attrgetter(*COLUMNS)


class Instances:
    """An image's objects, one row each. One index selects from every column: `objects[objects.labels == 1]`.

    Columns that were not given are None.

    Args:
        boxes: xyxy in pixels, of shape (objects, 4).
        labels: Class ids.
        size: The (height, width) of the image that the coordinates refer to.
        texts: Class names.
        scores: Confidences.
        is_crowd: Whether a row covers a group of objects.
        areas: In square pixels.
        difficult: PASCAL VOC's flag.
        masks: `Masks`, or what it takes.
        keypoints: (x, y, visibility) of shape (objects, keypoints, 3). Visibility is COCO's: 0 for not
            labelled, 1 for hidden and 2 for visible.
        ids: What the source calls each object. Messages use them; records do not hold them.
        attributes: Further columns by name, of integers, floats, booleans or text.
        skeleton: What the keypoints mean.
    """

    __slots__ = (*COLUMNS, "_count", "attributes", "size", "skeleton")

    def __init__(
        self,
        boxes: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        *,
        size: Size,
        texts: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        is_crowd: ArrayLike | None = None,
        areas: ArrayLike | None = None,
        difficult: ArrayLike | None = None,
        masks: Masks | Iterable[Any] | None = None,
        keypoints: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
        skeleton: Skeleton | None = None,
    ) -> None:
        self.size = size
        self.skeleton = skeleton
        self.boxes = None if boxes is None else as_boxes(boxes)
        self.labels = None if labels is None else _column("labels", labels, np.int64)
        self.texts = None if texts is None else _column("texts", texts, object)
        self.scores = None if scores is None else _column("scores", scores, np.float64)
        self.is_crowd = None if is_crowd is None else _column("is_crowd", is_crowd, np.bool_)
        self.areas = None if areas is None else _column("areas", areas, np.float64)
        self.difficult = None if difficult is None else _column("difficult", difficult, np.bool_)
        self.masks = masks if masks is None or isinstance(masks, Masks) else Masks(masks, size)
        self.keypoints = None if keypoints is None else as_keypoints(keypoints)
        self.ids = None if ids is None else np.asarray(ids, object)
        self.attributes = {name: _attribute(name, values) for name, values in attributes.items()} if attributes else {}
        self._count = common_length(self.columns(), self.attributes)
        if self.masks is not None and self.masks.size != size:
            raise InputError(f"the masks are {describe_size(self.masks.size)}, but the image is {describe_size(size)}")

    def columns(self) -> dict[str, Any]:
        """The columns that are present, without the attributes."""
        return {name: column for name, column in zip(COLUMNS, _all_columns(self), strict=True) if column is not None}

    def replace(self, **changes: Any) -> Self:
        """A copy with other columns, or another size or skeleton. None removes a column."""
        kept: dict[str, Any] = {"size": self.size, "skeleton": self.skeleton, "attributes": self.attributes}
        return type(self)(**(self.columns() | kept | changes))

    def describe(self, row: int) -> str:
        """How a message names one object."""
        return f"object {row}" if self.ids is None else f"annotation {self.ids[row]}"

    def warp(self, warp: Warp) -> Self:
        """Moves every column. An object that a crop removes goes from all of them."""
        moved = self.replace(
            size=warp.size,
            boxes=None if self.boxes is None else warp.snap(warp.boxes(self.boxes)),
            areas=None if self.areas is None else self.areas * abs(warp.scale[0] * warp.scale[1]),
            masks=None if self.masks is None else self.masks.warp(warp),
            keypoints=None if self.keypoints is None else warp_keypoints(self.keypoints, self.skeleton, warp),
        )
        return moved._trimmed(self, warp) if len(self) and (warp.crops or warp.pads) else moved

    def _trimmed(self, before: Instances, warp: Warp) -> Self:
        """Measures again the objects that reach out of the window, and drops those of which nothing is left."""
        if self.boxes is None and before.masks is None:
            if self.keypoints is None or before.keypoints is None:
                return self
            return self[self.keypoints[..., 2].any(axis=1) | ~before.keypoints[..., 2].any(axis=1)]
        whole = self.boxes
        if whole is None:
            assert before.masks is not None
            whole = warp.boxes(before.masks.boxes())
        boxes = warp.clip(whole)
        is_cut = np.abs(boxes - whole).max(axis=1) > TOLERANCE
        if not is_cut.any():
            return self
        left_over = box_areas(boxes)
        is_kept = ~is_cut | (left_over > TOLERANCE)
        share = np.divide(left_over, box_areas(whole), out=np.ones(len(self)), where=is_cut & is_kept)
        areas = share if self.areas is None else self.areas * share
        if self.masks is not None and before.masks is not None and len(rows := (is_cut & is_kept).nonzero()[0]):
            # What is left of a slanted object may fill only a corner of its clipped box, or none of it.
            for row, patch in zip(rows.tolist(), self.masks.patches(rows.tolist()), strict=True):
                if area := np.count_nonzero(patch.pixels):
                    areas[row], boxes[row] = area, patch.box
                else:
                    is_kept[row] = not next(before.masks[[row]].patches()).pixels.any()
            boxes = warp.clip(boxes)
        trimmed = self.replace(boxes=None if self.boxes is None else boxes, areas=None if self.areas is None else areas)
        return trimmed if is_kept.all() else trimmed[is_kept]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int | slice | ArrayLike) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[index])  # type: ignore[index]
        return self.replace(
            **{name: column[rows] for name, column in self.columns().items()},
            attributes={name: column[rows] for name, column in self.attributes.items()},
        )

    def __repr__(self) -> str:
        return f"Instances({len(self)}, size={self.size}, columns={[*self.columns(), *self.attributes]})"


def as_keypoints(keypoints: ArrayLike) -> Array:
    """Shape (objects, keypoints, 3). Points given as (x, y) alone are visible, or not labelled if NaN."""
    points = as_numbers(keypoints, np.float64)
    if points.shape == (0,):
        return points.reshape(0, 0, 3)
    if points.ndim != 3 or points.shape[2] not in (2, 3):
        raise InputError(f"keypoints have shape (objects, keypoints, 2 or 3), but found shape {points.shape}")
    if points.shape[2] == 2:
        points = np.concatenate([points, np.full_like(points[..., :1], 2)], axis=2)
    is_known = np.isfinite(points).all(axis=2, keepdims=True)
    return points if is_known.all() else np.where(is_known, points, 0)


def _column(name: str, values: Any, dtype: DTypeLike) -> Array:
    if type(values) is np.ndarray and values.dtype == dtype and values.ndim == 1:
        return values
    with about(name):
        column = as_strings(values) if dtype is object else as_numbers(values, dtype)
        if column.ndim != 1:
            raise InputError(f"expected a list with one value for each object, but found shape {column.shape}")
    return column


def _attribute(name: str, values: Any) -> Array:
    dtypes: dict[str, DTypeLike] = {"b": np.bool_, "i": np.int64, "u": np.int64, "f": np.float64}
    return _column(name, values, dtypes.get(np.asarray(values).dtype.kind, object))


def common_length(columns: Mapping[str, Any], attributes: Mapping[str, Array]) -> int:
    lengths = {*map(len, columns.values()), *map(len, attributes.values())}
    if len(lengths) > 1:
        found = ", ".join(f"{len(column)} {name}" for name, column in (*columns.items(), *attributes.items()))
        raise InputError(f"each object needs one of everything, but there are {found}")
    return lengths.pop() if lengths else 0
