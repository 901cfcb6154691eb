"""Repairs to any source's objects. Each one is noted."""

import dataclasses

import numpy as np

from pixrec.codecs.header import Array, Size, describe_size
from pixrec.errors import InputError
from pixrec.features import Objects, Schema
from pixrec.features.objects import measured_areas
from pixrec.findings import Action
from pixrec.formats import Loader, segments
from pixrec.values import Image, Instances, Sample, Warp, boxes

# x + width can pass the image's edge by a rounding error, which is not worth a line in the log.
_ROUNDING = 1e-6


def object_features(schema: Schema) -> dict[str, str | None]:
    """The features that hold objects, each with the image that it lies on."""
    return {name: schema.image_name(name) for name, spec in schema.items() if isinstance(spec, Objects)}


@dataclasses.dataclass(frozen=True)
class Repair:
    """Brings objects onto their image, and leaves each with a box that has an area."""

    images_of: dict[str, str | None]
    clear_crowd: bool

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        for name, image_name in self.images_of.items():
            if (objects := sample.get(name)) is None:
                continue
            image = sample.get(image_name) if image_name else None
            if image_name and image is not None and not isinstance(image, Image):
                sample = sample.replace({image_name: (image := Image(image).upright())})
            repaired = self._repaired(objects, image.size if image else objects.size, loader)
            if repaired is not objects:
                sample = sample.replace({name: repaired})
        return sample

    def _repaired(self, objects: Instances, size: Size, loader: Loader) -> Instances:
        if objects.size != size and loader.on_size_mismatch == "rescale":
            objects = objects.warp(Warp.resize(objects.size, size))
        if objects.boxes is not None and len(objects) and not _are_sound(objects.boxes, objects.size):
            objects = _with_sound_boxes(objects, objects.boxes, loader)
        if objects.masks is not None and not loader.wants_masks:
            objects = objects.replace(masks=None)
        if objects.areas is not None and np.count_nonzero(objects.areas > 0) < len(objects):
            objects = objects.replace(areas=np.where(objects.areas > 0, objects.areas, measured_areas(objects)))
        if self.clear_crowd and objects.is_crowd is not None and objects.is_crowd.any():
            loader.note("repaired", "crowd flags cleared", f"{objects.is_crowd.sum()} objects")
            objects = objects.replace(is_crowd=np.zeros_like(objects.is_crowd))
        return objects


def _are_sound(xyxy: Array, size: Size) -> bool:
    """True for nearly every image, and for a handful of boxes plain Python says so sooner than NumPy."""
    height, width = size
    rows = xyxy.tolist()
    return all(0 <= left < right <= width and 0 <= top < bottom <= height for left, top, right, bottom in rows) and (
        rows[0][2] > 1 or not _look_normalised(xyxy, size)
    )


def _look_normalised(xyxy: Array, size: Size) -> bool:
    return min(size) > 16 and bool((np.abs(xyxy) < 2).all() and (xyxy[:, :2] < 1).all() and (xyxy % 1).any())


def _with_sound_boxes(objects: Instances, given: Array, loader: Loader) -> Instances:
    if _look_normalised(given, objects.size):
        raise InputError(
            f"every box, such as {given[0].round(4).tolist()}, is within a pixel or two of the corner, so they seem to "
            f"be fractions of the image. Multiply them by its size, {describe_size(objects.size)}."
        )

    def note(rows: Array, action: Action, kind: str) -> None:
        for row in rows.nonzero()[0].tolist():
            box = f"xyxy {given[row].round(4).tolist()} in {describe_size(objects.size)}"
            loader.note(action, kind, f"{objects.describe(row)}: {box}")

    with np.errstate(invalid="ignore", over="ignore"):
        ordered = np.hstack([np.minimum(given[:, :2], given[:, 2:]), np.maximum(given[:, :2], given[:, 2:])])
        is_usable = np.isfinite(given).all(axis=1) & (boxes.areas(ordered) > 0)
    ordered[~is_usable] = _derived_boxes(objects[~is_usable])
    clipped = np.clip(ordered, 0, boxes.extent(objects.size))
    is_kept = boxes.areas(clipped) > 0
    is_reordered = is_usable & (ordered != given).any(axis=1)
    is_clipped = (np.abs(clipped - ordered) > _ROUNDING).any(axis=1)

    note(is_kept & ~is_usable, "repaired", "box taken from the object's mask or keypoints")
    note(is_kept & is_reordered, "repaired", "box corners reordered")
    note(is_kept & is_clipped, "repaired", "box clipped to the image")
    note(~is_kept & is_usable, "dropped", "object outside the image")
    note(~is_kept & ~is_usable, "dropped", "object whose box is missing or has no area")

    areas = objects.areas
    if areas is not None:
        # An area that was the old box's is measured again. One that came from a mask still holds.
        areas = np.where(is_clipped & np.isclose(areas, boxes.areas(ordered), rtol=0.01), np.nan, areas)
    repaired = objects.replace(boxes=clipped, areas=areas)
    return repaired if is_kept.all() else repaired[is_kept]


def _derived_boxes(objects: Instances) -> Array:
    derived = np.zeros((len(objects), 4)) if objects.masks is None else np.nan_to_num(objects.masks.boxes())
    for row, points in enumerate(() if objects.keypoints is None else objects.keypoints):
        if not derived[row].any():
            derived[row] = segments.box_of_points(points)
    return derived


def audit_masks(objects: Instances, loader: Loader) -> None:
    """Notes masks that are empty or lie apart from their boxes. It draws nothing that writing would not."""
    if objects.masks is None:
        return
    masks = objects.masks.encoded()
    given = [mask.box for mask in masks] if objects.boxes is None else objects.boxes.tolist()
    for row, (mask, box) in enumerate(zip(masks, given, strict=True)):
        if not mask.area:
            loader.note("noted", "object with an empty mask", objects.describe(row))
        elif boxes.disagree(box, mask.box):
            detail = f"{objects.describe(row)}: box {np.round(box, 1).tolist()}, mask {list(mask.box)}"
            loader.note("noted", "box that disagrees with its mask", detail)
