"""COCO's JSON."""

import collections
import dataclasses
import math
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from pixrec import features
from pixrec.codecs.header import Size
from pixrec.errors import InputError, about
from pixrec.formats.files import Folder
from pixrec.formats.json_files import read_json
from pixrec.formats.source import Class, Item, Listing, Loader, Scanner
from pixrec.formats.splits import DEFAULT_SPLIT, split_in
from pixrec.records import storage
from pixrec.values import Instances, Masks, Polygons, Sample
from pixrec.values.masks import Mask

_Id: TypeAlias = int | float | str
_NO_BOX = (math.nan,) * 4
_EMPTY = b"[] \t\r\n"


class _Image(msgspec.Struct, gc=False):
    id: _Id
    file_name: str
    height: float | None = None
    width: float | None = None


class _Category(msgspec.Struct, gc=False):
    id: _Id
    name: str | int
    supercategory: Any = None


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[msgspec.Raw] | None = None
    categories: list[_Category] | None = None


class _Link(msgspec.Struct, gc=False):
    """As much of an annotation as listing needs. The rest is parsed by the worker that loads it."""

    image_id: _Id
    id: _Id | None = None
    category_id: _Id | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")


class _Annotation(msgspec.Struct, gc=False):
    category_id: _Id
    id: Any = None
    bbox: list[float | None] | None = None
    area: float | None = None
    iscrowd: bool | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")


_decode_link = msgspec.json.Decoder(_Link, strict=False).decode
_decode_segmentation = msgspec.json.Decoder(list[Any] | dict[str, Any] | Literal[""] | None).decode
_decode_annotations = msgspec.json.Decoder(list[_Annotation], strict=False).decode


class Coco:
    """A COCO instances file: boxes, and masks as polygons or either kind of RLE.

    Args:
        annotations: The JSON file.
        images: The folder of the images. By default, the folder of the JSON file.
        split: By default from the file's name or its folder's, else "train".
    """

    def __init__(
        self, annotations: storage.PathLike, images: storage.PathLike | None = None, *, split: str | None = None
    ) -> None:
        self.annotations = storage.absolute(annotations)
        self.images = storage.parent(self.annotations) if images is None else storage.absolute(images)
        self.split = split or split_in(*reversed(self.annotations.split("/")[-2:])) or DEFAULT_SPLIT

    def scan(self, scanner: Scanner) -> Listing:
        file = read_json(self.annotations, _File)
        name = storage.base_name(self.annotations)
        by_image = collections.defaultdict(list)
        used_categories = set()
        annotation_ids = []
        has_masks = False
        for position, annotation in enumerate(file.annotations or ()):
            try:
                link = _decode_link(annotation)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise InputError(f"{self.annotations}: annotations[{position}]: {error}. Fix the file.") from None
            by_image[link.image_id].append(annotation)
            used_categories.add(link.category_id)
            annotation_ids.append(link.id)
            has_masks = has_masks or _has_mask(link.segmentation)
        if repeated := len(annotation_ids) - annotation_ids.count(None) - len(set(annotation_ids) - {None}):
            detail = f"{repeated} repeat an earlier one. All are kept, but pycocotools would keep only one of each."
            scanner.note(self.split, "noted", "annotation ids are not unique", name, detail)

        grouped: dict[int | str, list[msgspec.Raw]] = {}
        for image_id, annotations in by_image.items():
            grouped.setdefault(_canonical(image_id), []).extend(annotations)
        items = self._items(file.images, grouped, scanner)
        for image_id, annotations in grouped.items():
            for annotation in annotations:
                detail = f"annotation {msgspec.json.decode(annotation).get('id')} names image {image_id!r}"
                scanner.note(self.split, "dropped", "annotation of an image that is not listed", name, detail)

        with about(self.annotations):
            classes, labels = _classes(file.categories or [], used_categories - {None})
        spec = features.Objects(is_crowd=True, areas=True, masks=has_masks)
        has_objects = bool(classes or file.annotations)
        return Listing(
            schema=features.Schema([features.Image(), spec] if has_objects else [features.Image()]),
            splits={self.split: items},
            load=_Load(name, labels, has_objects, has_masks),
            classes={"objects": classes} if has_objects else {},
            unused_classes={
                "objects": frozenset(labels.values())
                - {labels.get(_canonical(used)) for used in used_categories - {None}}
            },
            description=f"COCO {'boxes and masks' if has_masks else 'boxes'} in {name}",
        )

    def _items(self, images: list[_Image], grouped: dict[int | str, list[msgspec.Raw]], scanner: Scanner) -> list[Item]:
        """Takes each listed image's annotations out of `grouped`."""
        matches = Folder(self.images).match([image.file_name for image in images])
        items: dict[int | str, Item] = {}
        for image, match in zip(images, matches, strict=True):
            image_id = _canonical(image.id)
            if (twin := items.get(image_id)) is not None:
                if twin.key == image.file_name:
                    scanner.note(self.split, "repaired", "image listed twice, written once", twin.key)
                    continue
                twin.problem = (
                    f"it shares the id {image_id!r} with {image.file_name}, so their annotations cannot be told apart."
                )
                problem = f"it shares the id {image_id!r} with {twin.key}, so their annotations cannot be told apart."
                items[f"{image_id} {len(items)}"] = Item(image.file_name, problem=problem)
                continue
            if not match.is_exact:
                scanner.note(
                    self.split,
                    "repaired",
                    "image found under another path",
                    image.file_name,
                    match.path.removeprefix(self.images + "/"),
                )
            size = (int(image.height or 0), int(image.width or 0))
            data = (size, b"[" + b",".join(grouped.pop(image_id, ())) + b"]")
            items[image_id] = Item(image.file_name, (match.path,) if match.path else (), data, image_id, match.problem)
        return list(items.values())


@dataclasses.dataclass(frozen=True)
class _Load:
    file_name: str
    labels: dict[Any, int]
    has_objects: bool
    has_masks: bool

    def __call__(self, item: Item, loader: Loader) -> Sample:
        declared, annotations = item.data
        image, size = loader.image(item.files[0], declared)
        if not self.has_objects:
            return Sample(image=image)
        with about(self.file_name):
            return Sample(image=image, objects=self._objects(_parse(annotations), size, loader))

    def _objects(self, annotations: list[_Annotation], size: Size, loader: Loader) -> Instances:
        try:
            boxes = np.array([each.bbox or _NO_BOX for each in annotations], np.float64).reshape(len(annotations), 4)
        except ValueError:
            bad = next(each for each in annotations if each.bbox and len(each.bbox) != 4)
            raise InputError(f"annotation {bad.id}: bbox is {bad.bbox}, but must be [x, y, width, height].") from None
        boxes[:, 2:] += boxes[:, :2]
        # A box that is missing or has no area is taken from the mask, so masks are needed for that too.
        needs_masks = self.has_masks and (loader.wants_masks or not (boxes[:, 2:] > boxes[:, :2]).all())
        return Instances(
            boxes,
            np.array([self.labels.get(each.category_id) or self._label(each) for each in annotations], np.int64),
            size=size,
            is_crowd=np.array([each.iscrowd for each in annotations], bool),
            areas=np.array([each.area for each in annotations], np.float64),
            masks=Masks([_mask(each, size, loader) for each in annotations], size) if needs_masks else None,
            ids=[each.id for each in annotations],
        )

    def _label(self, annotation: _Annotation) -> int:
        label = self.labels.get(_canonical(annotation.category_id))
        if label is None:
            raise InputError(f'annotation {annotation.id}: category {annotation.category_id!r} is not in "categories".')
        return label


def _parse(annotations: bytes) -> list[_Annotation]:
    try:
        return _decode_annotations(annotations)
    except msgspec.DecodeError as error:
        cause, _, place = str(error).partition(" - at `$[")
        position, _, field = place.partition("]")
        annotation_id = msgspec.json.decode(annotations)[int(position)].get("id")
        raise InputError(f"annotation {annotation_id}{field.strip('`').replace('.', ', ')}: {cause}.") from None


def _mask(annotation: _Annotation, size: Size, loader: Loader) -> Mask:
    try:
        segmentation = _decode_segmentation(annotation.segmentation)
        if isinstance(segmentation, dict) and segmentation:
            return Masks([segmentation], size).items[0]
        polygons = Polygons(segmentation or ())
    except (InputError, msgspec.DecodeError) as error:
        raise InputError(f"annotation {annotation.id}, segmentation: {error}.") from None
    if polygons.discarded:
        loader.note("repaired", "polygon part with under three points discarded", f"annotation {annotation.id}")
    return polygons


def _has_mask(segmentation: msgspec.Raw) -> bool:
    return bytes(segmentation).translate(None, _EMPTY) not in (b"", b"null", b"{}", b'""')


def _canonical(identifier: Any) -> int | str:
    """Tools disagree, even within a file, on whether an id is 7, 7.0 or "7"."""
    if isinstance(identifier, str):
        is_plain_number = identifier.isascii() and identifier.isdigit() and len(identifier) < 19
        return int(identifier) if is_plain_number and str(int(identifier)) == identifier else identifier
    return int(identifier) if identifier == int(identifier) else str(identifier)


def _classes(categories: list[_Category], used: set[Any]) -> tuple[list[Class], dict[int | str, int]]:
    """The classes, and the label of each category id. Ids that are not integers are numbered from 1."""
    by_id: dict[int | str, _Category] = {}
    for category in categories or [_Category(each, str(each)) for each in sorted({*map(_canonical, used)}, key=str)]:
        first = by_id.setdefault(_canonical(category.id), category)
        if first.name != category.name:
            raise InputError(
                f"category {category.id!r} is both {first.name!r} and {category.name!r}. Give each its own id."
            )
    are_integers = all(isinstance(each, int) and abs(each) < 1 << 31 for each in by_id)
    labels = {each: int(each) if are_integers else number for number, each in enumerate(by_id, start=1)}
    classes = [
        Class(labels[each], str(category.name), supercategory=str(category.supercategory or ""))
        for each, category in by_id.items()
    ]
    return classes, labels
