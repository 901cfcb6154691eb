"""What the panoptic trainers need. They give one key different meanings, so no record can serve them all."""

import dataclasses
from collections.abc import Sequence

import msgspec
import numpy as np

from pixrec import features
from pixrec.codecs import runs
from pixrec.codecs.header import Array
from pixrec.errors import InputError
from pixrec.formats import Class, Listing, Loader
from pixrec.values import LabelMap, Panoptic, Sample

_BYTE = 255
_THINGS, _FIRST_STUFF = 1, 2


def before_transform(listing: Listing, profile: str) -> Listing:
    """A crop may drop a crowd from the objects and keep some of its pixels, so DeepLab2's are found first."""
    names = {each.id: each.name for each in listing.classes.get("panoptic", ()) if each.id > 0}
    return listing.then(_ZeroCrowds(names)) if profile == "deeplab2" else listing


def apply(listing: Listing, profile: str) -> Listing:
    classes = sorted((each for each in listing.classes.get("panoptic", ()) if each.id > 0), key=lambda each: each.id)
    if not isinstance(listing.schema.get("panoptic"), features.PanopticMask) or not classes:
        raise InputError(
            f"--profile={profile} needs panoptic labels, but this dataset has only {', '.join(listing.schema)}. "
            "Leave the flag out: the default serves the detection, segmentation and classification trainers."
        )
    adapt = {"panoptic_deeplab": _panoptic_deeplab, "panoptic_maskrcnn": _panoptic_maskrcnn, "deeplab2": _deeplab2}
    return adapt[profile](listing, classes)


def _panoptic_deeplab(listing: Listing, classes: Sequence[Class]) -> Listing:
    if classes[-1].id > _BYTE:
        raise InputError(
            f"Model Garden reads panoptic categories up to {_BYTE}, but {classes[-1].name!r} is {classes[-1].id}. "
            "Renumber the classes, or use --profile=deeplab2."
        )
    return listing.then(_in_eight_bits)


def _in_eight_bits(sample: Sample, loader: Loader) -> Sample:
    """Model Garden keeps only the high byte of a wider map."""
    panoptic = sample.get("panoptic")
    if panoptic is None or panoptic.instance.narrowed().dtype == np.uint8:
        return sample
    present = np.union1d(panoptic.instance.array, [0])
    if len(present) - 1 > _BYTE:
        raise InputError(f"it has {len(present) - 1} instances, but Model Garden reads at most {_BYTE} in an image")
    return sample.replace(panoptic=Panoptic.of(panoptic.category, present.searchsorted(panoptic.instance.array)))


def _panoptic_maskrcnn(listing: Listing, classes: Sequence[Class]) -> Listing:
    objects = listing.schema.get("objects")
    if not isinstance(objects, features.Objects) or not objects.masks:
        raise InputError("--profile=panoptic_maskrcnn needs instance masks. Do not pass --nomasks.")
    listing = _panoptic_deeplab(listing, classes)
    stuff = [each for each in classes if not each.is_thing]
    # The trainer gets a category back by adding its stuff_classes_offset, so all stuff moves by one amount.
    offset = stuff[0].id - _FIRST_STUFF if stuff else 0
    ids = {each.id: _THINGS if each.is_thing else each.id - offset for each in classes}
    if max(ids.values()) > _BYTE:
        raise InputError(f"Model Garden reads semantic classes up to {_BYTE}, but there are more. Merge some.")
    semantic = [Class(_THINGS, "things"), *(msgspec.structs.replace(each, id=ids[each.id]) for each in stuff)]
    return listing.then(
        _CollapseThings(ids),
        schema=listing.schema.replace({"semantic": features.SemanticMask(ignore=0)}),
        classes={**listing.classes, "semantic": semantic},
    )


@dataclasses.dataclass(frozen=True)
class _CollapseThings:
    ids: dict[int, int]

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        if (panoptic := sample.get("panoptic")) is None:
            return sample.replace(semantic=None)
        return sample.replace(semantic=LabelMap(_renumbered(panoptic.category.array, self.ids), ignore=0))


def _renumbered(categories: Array, ids: dict[int, int]) -> Array:
    """Any other category becomes void."""
    table = np.zeros(max(ids) + 2, np.min_scalar_type(max(ids.values())))
    table[list(ids)] = list(ids.values())
    return table.take(categories, mode="clip")


def _deeplab2(listing: Listing, classes: Sequence[Class]) -> Listing:
    # DeepLab2 has these numbers in its code for COCO and Cityscapes. Any other dataset gets those of ADE20K.
    known = {(133, "person"): features.PackedPanoptic(divisor=256), (19, "road"): features.PackedPanoptic(ignore=255)}
    spec = known.get((len(classes), classes[0].name), features.PackedPanoptic())
    renumbered = [msgspec.structs.replace(each, id=number) for number, each in enumerate(classes, start=1)]
    others = {name: each for name, each in listing.classes.items() if name != "semantic"}
    return listing.then(
        _NumberPerClass({old.id: new.id for old, new in zip(classes, renumbered, strict=True)}),
        schema=listing.schema.replace({"semantic": None, "panoptic": spec}),
        classes=others | {"panoptic": renumbered},
    )


@dataclasses.dataclass(frozen=True)
class _ZeroCrowds:
    """A crowd is instance 0. Only the objects know which they are, and those may come from another file."""

    names: dict[int, str]

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        panoptic, objects = sample.get("panoptic"), sample.get("objects")
        if panoptic is None or objects is None or objects.boxes is None or not np.any(objects.is_crowd):
            return sample
        category, instance = panoptic.category.array, panoptic.instance.array.copy()
        for label in self.names.keys() & np.unique(category[instance > 0]).tolist():
            own = objects if objects.texts is None else objects[objects.texts == self.names[label]]
            if own.is_crowd.any():
                ids = instance * (category == label)
                instance[np.isin(ids, _crowds(ids, own.boxes, own.is_crowd))] = 0
        return sample.replace(panoptic=Panoptic.of(panoptic.category, instance))


def _crowds(ids: Array, boxes: Array, is_crowd: Array) -> Array:
    """The ids nearest to a crowd's box, unless they fit a single object's better: the map may lack the crowd."""
    present = np.setdiff1d(ids, [0])
    distances = np.abs(boxes[:, None] - np.array([runs.dense_box(ids == each) for each in present])).sum(axis=2)
    nearest = distances[is_crowd].argmin(axis=1)
    found: Array = present[nearest[is_crowd[distances[:, nearest].argmin(axis=0)]]]
    return found


@dataclasses.dataclass(frozen=True)
class _NumberPerClass:
    """Instances count from 1 within each class."""

    ids: dict[int, int]

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        if (panoptic := sample.get("panoptic")) is None:
            return sample.replace(semantic=None)
        category, old = _renumbered(panoptic.category.array, self.ids), panoptic.instance.array
        new, is_thing = np.zeros(old.shape, np.int32), old > 0
        for label in np.setdiff1d(category[is_thing], [0]).tolist():
            pixels = is_thing & (category == label)
            new[pixels] = np.unique(old[pixels], return_inverse=True)[1] + 1
        return sample.replace(panoptic=Panoptic.of(category, new), semantic=None)
