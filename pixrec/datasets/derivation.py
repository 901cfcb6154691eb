"""Annotations that are made from others: boxes, semantic masks and the classes present in an image."""

import dataclasses

import msgspec
import numpy as np

from pixrec import features, limits
from pixrec.errors import InputError
from pixrec.formats import Class, Item, Listing, Loader, segments
from pixrec.formats.source import Load
from pixrec.values import Instances, LabelMap, Sample


def reading_masks(listing: Listing) -> Listing:
    """Has instance masks loaded even if they are not to be written."""
    return dataclasses.replace(listing, load=_WithMasks(listing.load))


@dataclasses.dataclass(frozen=True)
class _WithMasks:
    load: Load

    def __call__(self, item: Item, loader: Loader) -> Sample:
        loader.wants_masks = True
        return self.load(item, loader)


def without_masks(sample: Sample, loader: Loader) -> Sample:
    return sample.replace(
        {name: each.replace(masks=None) for name, each in sample.items() if isinstance(each, Instances)}
    )


def has_masks(listing: Listing) -> bool:
    return isinstance(spec := listing.schema.get("objects"), features.Objects) and spec.masks


def with_boxes(listing: Listing) -> Listing:
    """Each object's box becomes the one around its mask's pixels. Panoptic things become objects if there are none."""
    if has_masks(listing):
        spec = dataclasses.replace(listing.schema["objects"], boxes=True)  # type: ignore[call-arg]
        return listing.then(_tight_boxes, schema=listing.schema.replace({"objects": spec}))
    if "panoptic" not in listing.classes or "objects" in listing.schema:
        raise InputError("--derive=boxes needs instance masks or panoptic labels, and this dataset has neither.")
    things = [each for each in listing.classes["panoptic"] if each.is_thing is not False]
    schema = listing.schema.replace({"objects": segments.OBJECTS})
    return listing.then(_panoptic_objects, schema=schema, classes={**listing.classes, "objects": things})


def _tight_boxes(sample: Sample, loader: Loader) -> Sample:
    objects = sample.get("objects")
    if objects is None or objects.masks is None or not len(objects):
        return sample
    boxes = np.array([mask.box for mask in objects.masks.encoded()], np.float64)
    if objects.boxes is not None:
        boxes = np.where(boxes.any(axis=1, keepdims=True), boxes, objects.boxes)
    return sample.replace(objects=objects.replace(boxes=boxes))


def _panoptic_objects(sample: Sample, loader: Loader) -> Sample:
    if (panoptic := sample.get("panoptic")) is None:
        return sample
    ids = panoptic.instance.array.astype(np.int64) << 32 | panoptic.category.array
    keys = [key for key in segments.Runs(ids).present if key >> 32 and key & 0xFFFFFFFF]
    return sample.replace(
        objects=segments.objects_of(ids, keys, [key & 0xFFFFFFFF for key in keys], [False] * len(keys))
    )


def with_semantic(listing: Listing) -> Listing:
    """From panoptic labels, where class n becomes n - 1; else from instance masks, on a background of 0."""
    if "semantic" in listing.schema:
        raise InputError("--derive=semantic would replace the dataset's own semantic masks. Leave it out.")
    is_panoptic = "panoptic" in listing.classes
    if is_panoptic:
        classes = _from_zero(listing, "panoptic")
    elif has_masks(listing) and "objects" in listing.classes:
        classes = [Class(0, "background"), *listing.classes["objects"]]
    else:
        raise InputError("--derive=semantic needs instance masks or panoptic labels, and this dataset has neither.")
    highest = max(each.id for each in classes)
    if highest >= limits.MAX_MASK_CLASS:
        raise InputError(f"The class id {highest} does not fit a semantic mask. Renumber with --keep_classes.")
    ignore = 255 if highest < 255 else limits.MAX_MASK_CLASS
    return listing.then(
        _Semantic(is_panoptic, ignore),
        schema=listing.schema.replace({"semantic": features.SemanticMask(ignore=ignore)}),
        classes={**listing.classes, "semantic": classes},
    )


@dataclasses.dataclass(frozen=True)
class _Semantic:
    is_panoptic: bool
    ignore: int

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        if (value := sample.get("panoptic" if self.is_panoptic else "objects")) is None:
            return sample
        if self.is_panoptic:
            runs = segments.Runs(value.category.array)
            ids = runs.painted([each - 1 if each else self.ignore for each in runs.present])
        else:
            ids = np.zeros(value.size, np.min_scalar_type(self.ignore))
            # A small object in front of a large one must not vanish.
            for row in np.argsort([-mask.area for mask in value.masks.encoded()], kind="stable").tolist():
                np.copyto(ids, value.labels[row], "unsafe", value.masks[row].view(bool))
            for row in (
                row for row, mask in enumerate(value.masks.encoded()) if not mask.area and value.boxes is not None
            ):
                # Somewhere in this box is an object with no mask, so none of it is known to be background.
                left, top, right, bottom = np.round(value.boxes[row]).astype(int)
                window = ids[top:bottom, left:right]
                window[window == 0] = self.ignore
        return sample.replace(semantic=LabelMap(ids, ignore=self.ignore))


def with_presence(listing: Listing) -> Listing:
    """The classes that an image's objects have, where class n becomes n - 1."""
    if "objects" not in listing.classes:
        raise InputError("--derive=presence needs objects with classes, and this dataset has none.")
    if listing.schema.keys() & {"label", "labels"}:
        raise InputError("--derive=presence would replace the dataset's own image labels. Leave it out.")
    schema = listing.schema.replace({"labels": features.ClassLabels()})
    return listing.then(_presence, schema=schema, classes={**listing.classes, "labels": _from_zero(listing, "objects")})


def _presence(sample: Sample, loader: Loader) -> Sample:
    objects = sample.get("objects")
    return sample if objects is None else sample.replace(labels=np.unique(objects.labels) - 1)


def _from_zero(listing: Listing, name: str) -> list[Class]:
    return [msgspec.structs.replace(each, id=each.id - 1) for each in listing.classes[name]]
