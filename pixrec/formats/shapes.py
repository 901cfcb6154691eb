"""What formats that draw named shapes on images parse into, and how that becomes samples."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from pixrec import features, limits
from pixrec.codecs.header import Size
from pixrec.errors import InputError
from pixrec.features.objects import AttributeType
from pixrec.findings import Action
from pixrec.formats import attributes, class_files, pairing, segments
from pixrec.formats.source import Class, Item, Listing, Loader, Scanner
from pixrec.formats.text_files import class_name
from pixrec.values import Instances, Masks, Polygons, Sample, Skeleton
from pixrec.values.masks import Bitmap, Mask

type Box = tuple[float, float, float, float]
type Value = attributes.Value

_NO_BOX = (math.nan,) * 4


class Patch(msgspec.Struct, array_like=True, gc=False):
    """A part of a mask with its top left corner: a PNG, or run lengths along rows of `width` pixels."""

    left: int
    top: int
    png: bytes = b""
    runs: Sequence[int] = ()
    width: int = 0


class Shape(msgspec.Struct, array_like=True, gc=False):
    """One object. Without a box, it gets the one around its mask or its points."""

    name: str
    box: Box | None = None
    polygons: Sequence[Sequence[float]] = ()
    values: dict[str, Value] | None = None
    """Attributes, and the columns is_crowd, difficult and scores."""
    points: dict[str, tuple[float, float, float]] | None = None
    patches: Sequence[Patch] = ()


class Drawing(msgspec.Struct, array_like=True, gc=False):
    """One image's annotations, packed, with all that listing needs to know of them."""

    image: str = ""
    size: Size = (0, 0)
    shapes: bytes = b""
    tags: tuple[str, ...] = ()
    """Classes of the whole image."""
    lacks_tags: bool = False
    """Whether the image is known to show none of the classes, rather than not labelled."""
    names: tuple[str, ...] = ()
    point_names: tuple[str, ...] = ()
    types: tuple[tuple[str, AttributeType], ...] = ()
    has_masks: bool = False
    is_normalised: bool = False
    notes: tuple[tuple[Action, str, str], ...] = ()
    problem: str = ""

    @classmethod
    def of(cls, shapes: Sequence[Shape], **fields: Any) -> Drawing:
        for each in shapes:
            each.name = class_name(each.name)
        fields["tags"] = tuple({class_name(tag): None for tag in fields.get("tags", ())})
        types = {
            (name, attributes.TYPES[type(value)])
            for each in shapes
            if each.values
            for name, value in each.values.items()
        }
        fields.setdefault("has_masks", any(each.polygons or each.patches for each in shapes))
        return cls(
            shapes=msgspec.msgpack.encode(shapes) if shapes else b"",
            names=tuple({each.name: None for each in shapes}),
            point_names=tuple({name: None for each in shapes if each.points for name in each.points}),
            types=tuple(sorted(types)),
            **fields,
        )


_unpack = msgspec.msgpack.Decoder(list[Shape]).decode


def _caught(parse: Callable[[str], Drawing], path: str) -> Drawing:
    try:
        return parse(path)
    except InputError as error:
        return Drawing(problem=str(error))


def lenient(parse: Callable[[str], Drawing]) -> Callable[[str], Drawing]:
    """A file that cannot be parsed fails its own image, and no other."""
    return functools.partial(_caught, parse)


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> list[float]:
    """An outline that is within a twentieth of a pixel of the ellipse, and touches its box."""
    count = 4 * min(max(math.ceil(2.5 * math.sqrt(max(abs(radius_x), abs(radius_y)))), 4), 256)
    angles = np.arange(count) * (2 * np.pi / count)
    outline: list[float] = np.stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)], 1).ravel().tolist()
    return outline


def corners(box: Box) -> list[float]:
    left, top, right, bottom = box
    return [left, top, right, top, right, bottom, left, bottom]


def turned(outline: list[float], x: float, y: float, degrees: float) -> list[float]:
    """Clockwise on the screen, about (x, y)."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(outline[at] - x, outline[at + 1] - y) for at in range(0, len(outline), 2)]
    return [value for dx, dy in offsets for value in (x + dx * cos - dy * sin, y + dx * sin + dy * cos)]


def turned_box(box: Box, degrees: float) -> list[float]:
    """CVAT gives a rotated box, in each of its formats, as it was before it was turned about its centre."""
    return turned(corners(box), (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, degrees)


def box_around(outlines: Iterable[Sequence[float]]) -> Box | None:
    flat = [value for outline in outlines for value in outline]
    return (min(flat[::2]), min(flat[1::2]), max(flat[::2]), max(flat[1::2])) if flat else None


def at_least_a_pixel(box: Box) -> Box:
    """The box of a line, which would have no area if the line were level or upright."""
    left, top, right, bottom = box
    x, y = (left + right) / 2, (top + bottom) / 2
    return min(left, x - 0.5), min(top, y - 0.5), max(right, x + 0.5), max(bottom, y + 0.5)


def merged(parts: Sequence[Shape]) -> Shape:
    """One object from the shapes of a group."""
    boxes = [each.box for each in parts if each.box]
    return Shape(
        parts[0].name,
        box_around(boxes),
        [polygon for each in parts for polygon in each.polygons],
        parts[0].values,
        {name: point for each in parts for name, point in (each.points or {}).items()} or None,
        [patch for each in parts for patch in each.patches],
    )


def on_images(
    written: Mapping[str, Sequence[str]], pairs: pairing.Pairs, drawings: Mapping[str, Drawing], scanner: Scanner
) -> Iterator[tuple[str, str, str, Drawing]]:
    """Each image's split, path, key and drawing, given the drawing of each label file."""
    for split, images in written.items():
        for image, key in zip(images, pairing.keys_of(images), strict=True):
            drawing = drawings.get(pairs.labels.get(image, ""), Drawing())
            if image in pairs.labels and not (drawing.shapes or drawing.tags or drawing.lacks_tags or drawing.problem):
                scanner.note(split, "noted", "label file with no objects", key)
            yield split, image, key, drawing


def item_of(key: str, files: tuple[str, ...], drawing: Drawing, problem: str = "", extra: Any = None) -> Item:
    if max(map(abs, size := drawing.size)) > limits.MAX_SIDE:
        size, problem = (0, 0), f"its stated size is over the limit of {limits.MAX_SIDE:,} pixels a side. Correct it."
    data = (size, drawing.shapes, drawing.tags, drawing.is_normalised, drawing.notes, extra)
    return Item(key, files, data, problem=problem or drawing.problem)


def listing_of(
    splits: Mapping[str, Sequence[Item]],
    drawings: Sequence[Drawing],
    known: Mapping[int, str],
    description: str,
    *,
    by_id: bool = False,
    skeleton: Skeleton | None = None,
    has_masks: bool = False,
) -> Listing:
    """The listing of items that `item_of` made.

    Args:
        splits: The items.
        drawings: Those of the whole dataset, so that a class has the same id whichever splits are written.
        known: Class names by id, from a file that lists them.
        description: Of the format.
        by_id: Whether the shapes' names are ids in `known`.
        skeleton: By default, the names of the points in the order they first appear.
        has_masks: Whether there are masks besides those in the drawings.
    """
    used = {name for each in drawings for name in each.names}
    tags = {name for each in drawings for name in each.tags}
    specs: dict[str, features.Spec] = {"image": features.Image()}
    classes: dict[str, list[Class]] = {}
    spec, labels = None, {}
    if used or not tags:
        if by_id:
            classes["objects"] = [Class(label, name) for label, name in sorted(known.items())]
        else:
            only_tags = tags - used
            classes["objects"] = class_files.numbered(used, {n: e for n, e in known.items() if e not in only_tags}, 1)
        labels = {str(each.id) if by_id else each.name: each.id for each in classes["objects"]}
        specs["objects"] = spec = _spec(drawings, skeleton, has_masks)
    has_one_each = all(len(each.tags) == 1 for each in drawings if each.tags or each.lacks_tags)
    tag_feature = "label" if has_one_each and not used else "labels"
    if tags:
        classes[tag_feature] = class_files.numbered(tags, {} if used else known, 0)
        specs[tag_feature] = features.ClassLabel() if tag_feature == "label" else features.ClassLabels()
    load = ShapeLoad(spec, labels, tag_feature if tags else "", {e.name: e.id for e in classes.get(tag_feature, ())})
    contents = {"boxes": spec, "masks": spec and spec.masks, "keypoints": spec and spec.keypoints, "image labels": tags}
    return Listing(
        features.Schema(specs),
        splits,
        load,
        classes,
        {"objects": frozenset(label for name, label in labels.items() if name not in used)},
        f"{description} ({', '.join(name for name, is_there in contents.items() if is_there)})",
        label_of=load.label_of,
    )


def _spec(drawings: Sequence[Drawing], skeleton: Skeleton | None, has_masks: bool) -> features.Objects:
    types = attributes.merged_types(pair for each in drawings for pair in each.types)
    skeleton = skeleton or Skeleton(tuple({name: None for each in drawings for name in each.point_names}))
    if len(skeleton.names) > limits.MAX_KEYPOINTS:
        raise InputError(f"There are {len(skeleton.names):,} kinds of keypoint; the limit is {limits.MAX_KEYPOINTS:,}.")
    return features.Objects(
        is_crowd=True,
        areas=True,
        difficult="difficult" in types,
        scores="scores" in types,
        masks=has_masks or any(each.has_masks for each in drawings),
        keypoints=len(skeleton.names),
        skeleton=skeleton if skeleton.names else None,
        attributes={name: kind for name, kind in types.items() if name not in attributes.COLUMNS},
    )


@dataclasses.dataclass(frozen=True)
class ShapeLoad:
    spec: features.Objects | None
    labels: dict[str, int]
    tag_feature: str
    tag_labels: dict[str, int]

    def label_of(self, item: Item) -> int | None:
        return self.tag_labels[item.data[2][0]] if item.data[2] else None

    def __call__(self, item: Item, loader: Loader) -> Sample:
        return self.on_image(item.files[0], item, loader)

    def on_image(self, source: str | bytes, item: Item, loader: Loader) -> Sample:
        declared, packed, tags, is_normalised, notes, _ = item.data
        image, size = loader.image(source, declared)
        for note in notes:
            loader.note(*note)
        values: dict[str, Any] = {"image": image}
        if self.spec:
            scale = (size[1], size[0]) if is_normalised else (1, 1)
            values["objects"] = self._objects(self.spec, _unpack(packed) if packed else [], size, scale, loader)
        if self.tag_feature == "labels":
            values["labels"] = sorted(self.tag_labels[tag] for tag in tags)
        elif tags:
            values["label"] = self.label_of(item)
        elif self.tag_feature:
            loader.note("noted", "image with no class")
        return Sample(values)

    def _objects(
        self, spec: features.Objects, shapes: list[Shape], size: Size, scale: tuple[int, int], loader: Loader
    ) -> Instances:
        boxes = np.array([each.box or _NO_BOX for each in shapes], np.float64).reshape(-1, 4) * (scale * 2)
        masks = None
        if spec.masks and (loader.wants_masks or any(each.patches for each in shapes)):
            masks = Masks([_mask(each, size, scale, loader) for each in shapes], size)
            for row in (row for row, each in enumerate(shapes) if each.patches):
                boxes[row] = masks.encoded()[row].box
        keypoints = None
        if spec.skeleton:
            points = [[(each.points or {}).get(name, (0, 0, 0)) for name in spec.skeleton.names] for each in shapes]
            keypoints = np.array(points, np.float64).reshape(-1, spec.keypoints, 3) * (*scale, 1)
            for row in (row for row, each in enumerate(shapes) if each.points and not each.box):
                boxes[row] = segments.box_of_points(keypoints[row])

        column = functools.partial(attributes.column, [each.values for each in shapes])
        return Instances(
            boxes,
            np.array([self.labels[each.name] for each in shapes], np.int64),
            size=size,
            masks=masks,
            keypoints=keypoints,
            skeleton=spec.skeleton,
            is_crowd=column("is_crowd", "bool"),
            difficult=column("difficult", "bool") if spec.difficult else None,
            scores=column("scores", "float32", 1.0) if spec.scores else None,
            attributes={name: column(name, kind) for name, kind in spec.attributes.items()},
        )


def _mask(shape: Shape, size: Size, scale: tuple[int, int], loader: Loader) -> Mask:
    polygons = Polygons([np.multiply(np.reshape(each, (-1, 2)), scale).ravel() for each in shape.polygons])
    if polygons.discarded:
        loader.note("repaired", "polygon part with under three points discarded", shape.name)
    if not shape.patches:
        return polygons
    canvas = Masks([polygons], size)[0].copy()
    for patch in shape.patches:
        pixels = Bitmap(patch.png).array if patch.png else segments.from_row_runs(patch.runs, patch.width)
        window = canvas[max(patch.top, 0) :, max(patch.left, 0) :]
        pixels = pixels[max(-patch.top, 0) :, max(-patch.left, 0) :][: window.shape[0], : window.shape[1]]
        window[: pixels.shape[0], : pixels.shape[1]] |= pixels
    return segments.masks_of(canvas, [1]).items[0]
