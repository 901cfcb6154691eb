"""Maps of ids, and the objects in them. Labels come in long runs, so the work is done on runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pixrec import features
from pixrec.codecs.header import Array, Size, check_size, describe_size
from pixrec.errors import InputError, about
from pixrec.formats.source import Loader
from pixrec.values import Image, Instances, LabelMap, Masks, Panoptic, Rle

OBJECTS = features.Objects(is_crowd=True, areas=True, masks=True)
"""The spec of what `objects_of` gives."""


class Runs:
    """A map of ids as runs along its rows."""

    def __init__(self, ids: Array) -> None:
        self.shape = ids.shape
        flat = ids.ravel()
        self.edges = np.concatenate([[0], (flat[1:] != flat[:-1]).nonzero()[0] + 1, [flat.size]])
        values = flat.take(self.edges[:-1])
        # Of the ways to call np.unique, only this one sorts plainly, which is the quickest for so few ids.
        distinct, _ = np.unique(values, return_counts=True)
        self.places = distinct.searchsorted(values)
        self.present: list[int] = distinct.tolist()

    def painted(self, values: Sequence[int]) -> Array:
        """The map with a new value, in as few bits as hold them all, for each id that is present."""
        table = np.array(values, np.result_type(*map(np.min_scalar_type, (min(values), max(values)))))
        return table[self.places].repeat(np.diff(self.edges)).reshape(self.shape)


def replaced(ids: Array, new: Mapping[int, int]) -> Array:
    """The map with some ids changed."""
    runs = Runs(ids)
    return runs.painted([new.get(each, each) for each in runs.present])


def packed(colours: Array) -> Array:
    """R + 256 G + 65536 B."""
    ids: Array = colours[..., 2].astype(np.uint32)
    for channel in (1, 0):
        ids <<= 8
        ids |= colours[..., channel]
    return ids


def fitted(ids: Array, size: Size, loader: Loader) -> Array:
    """The map at its image's size, if annotations are to be rescaled."""
    if ids.shape == size or loader.on_size_mismatch != "rescale":
        return ids
    rows, columns = (((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip(size, ids.shape, strict=True))
    scaled: Array = ids[np.ix_(rows, columns)]
    return scaled


def masks_of(ids: Array, wanted: Sequence[int]) -> Masks:
    """The mask of each id, without drawing any."""
    size = (ids.shape[0], ids.shape[1])
    runs = Runs(ids.T)
    order = runs.places.argsort(kind="stable")
    spans = np.stack([runs.edges[order], runs.edges[order + 1]], axis=1)
    by_id = dict(zip(runs.present, np.split(spans, np.bincount(runs.places).cumsum()[:-1]), strict=True))
    edges = [np.concatenate([[0], by_id.get(each, spans[:0]).ravel(), [ids.size]]) for each in wanted]
    return Masks([Rle(np.diff(each), size) for each in edges], size)


def objects_of(ids: Array, wanted: Sequence[int], labels: Sequence[int], is_crowd: Sequence[bool]) -> Instances:
    masks = masks_of(ids, wanted)
    return Instances(
        np.array([mask.box for mask in masks.encoded()], np.float64).reshape(-1, 4),
        np.array(labels, np.int64),
        size=masks.size,
        masks=masks,
        areas=np.array([mask.area for mask in masks.encoded()], np.float64),
        is_crowd=np.array(is_crowd, bool),
    )


class Segment(NamedTuple):
    label: int
    is_thing: bool
    is_crowd: bool = False


def coloured_ids(path: str, size: Size, segments: Mapping[int, Segment], loader: Loader) -> Runs:
    """The segment ids in a COCO panoptic PNG, checked against those that its JSON lists."""
    with about(path):
        stored = Image(path)
        if stored.format == "jpeg":
            raise InputError("this is a JPEG, whose lossy compression has changed the ids. Export it as PNG.")
        pixels = stored.array
        runs = Runs(fitted(packed(pixels) if pixels.shape[2] >= 3 else pixels[..., 0], size, loader))
        if runs.shape != size:
            raise InputError(
                f"it is {describe_size(stored.size)}, but the image is {describe_size(size)}. "
                "Pass --on_size_mismatch=rescale if the image was resized after labelling."
            )
        if unknown := sorted(set(runs.present) - segments.keys() - {0}):
            raise InputError(f"it holds the segment id {unknown[0]}, which segments_info does not list.")
    for missing in sorted(segments.keys() - set(runs.present)):
        loader.note("dropped", "segment with no pixels", f"segment {missing}")
    return runs


def panoptic_of(
    runs: Runs, segments: Mapping[int, Segment], *, with_objects: bool
) -> tuple[Panoptic, Instances | None]:
    """Things are numbered from 1 in the order of `segments`, and ids that are not among those are void."""
    present = set(runs.present)
    things = {key: each for key, each in segments.items() if each.is_thing and key in present}
    numbers = {key: number for number, key in enumerate(things, start=1)}
    category = runs.painted([segments[key].label if key in segments else 0 for key in runs.present])
    instance = runs.painted([numbers.get(key, 0) for key in runs.present])
    panoptic = Panoptic(LabelMap(category, ignore=0), LabelMap(instance, ignore=0))
    if not with_objects:
        return panoptic, None
    labels, is_crowd = [each.label for each in things.values()], [each.is_crowd for each in things.values()]
    return panoptic, objects_of(instance, list(numbers.values()), labels, is_crowd)


def from_row_runs(counts: Sequence[int], width: int) -> Array:
    """A mask from alternating counts of background and foreground that fill whole rows."""
    check_size((sum(counts) // width, width))
    return (np.arange(len(counts)) & 1).astype(np.uint8).repeat(counts).reshape(-1, width)


def box_of_points(points: Array) -> Array:
    """xyxy around the pixels of the labelled keypoints; zeros if there are none."""
    labelled = points[points[:, 2] > 0, :2]
    return np.concatenate([labelled.min(axis=0) - 0.5, labelled.max(axis=0) + 0.5]) if len(labelled) else np.zeros(4)
