"""One COCO file, read only as far as listing needs. Annotations are parsed by the worker that loads them."""

import collections
import dataclasses
from typing import Annotated, Any, Literal

import msgspec

from pixrec import limits
from pixrec.errors import InputError, about
from pixrec.formats.json_files import read_json
from pixrec.formats.source import Class, Scanner
from pixrec.formats.text_files import class_name
from pixrec.records import storage

type Id = int | float | str
type Kind = Literal["instances", "panoptic", "captions", "labels", "images"]

type _Side = Annotated[float, msgspec.Meta(ge=-limits.MAX_SIDE, le=limits.MAX_SIDE)]

_EMPTY = b"[] \t\r\n"
_ABSENT = msgspec.Raw(b"")


class Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str = ""
    height: _Side | None = None
    width: _Side | None = None
    coco_url: str | None = None
    neg_category_ids: tuple[Id, ...] | None = None
    not_exhaustive_category_ids: tuple[Id, ...] | None = None

    def __post_init__(self) -> None:
        # LVIS names no file, but its URLs end in the folder and the name.
        self.file_name = self.file_name or "/".join((self.coco_url or "").split("/")[-2:])
        if not self.file_name:
            raise ValueError("Object missing required field `file_name`")


class Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int
    supercategory: Any = None
    isthing: bool | None = None
    keypoints: list[str | int] | None = None
    skeleton: list[list[int]] | None = None


class _Content(msgspec.Struct):
    images: list[Image]
    annotations: list[msgspec.Raw] | None = None
    categories: list[Category] | None = None


class _Link(msgspec.Struct, gc=False):
    image_id: Id
    id: Id | None = None
    category_id: Id | None = None
    segmentation: msgspec.Raw = _ABSENT
    keypoints: msgspec.Raw = _ABSENT
    attributes: dict[str, Any] | list[Any] | str | float | None = None


class _Fields(msgspec.Struct, gc=False):
    segments_info: msgspec.Raw = _ABSENT
    bbox: msgspec.Raw = _ABSENT
    segmentation: msgspec.Raw = _ABSENT
    keypoints: msgspec.Raw = _ABSENT
    caption: msgspec.Raw = _ABSENT


_decode_link = msgspec.json.Decoder(_Link, strict=False).decode
# These read no more of an annotation than `_Link` has accepted, so they cannot fail where a full decode could.
_decode_fields = msgspec.json.Decoder(_Fields).decode
_decode_links = msgspec.json.Decoder(list[_Link], strict=False).decode


def ids_of(annotations: bytes) -> list[Id | None]:
    """The ids in a JSON list of annotations that `read` has given."""
    return [each.id for each in _decode_links(annotations)]


@dataclasses.dataclass
class File:
    """A file's images and categories, with its annotations still as JSON.

    Attributes:
        annotations: By image id.
        labels: The class id of each category id.
        used: The class ids that annotations have.
        point_counts: The most keypoints that an annotation of each class has.
        attribute_types: The names in the annotations' "attributes", which CVAT writes, with their values' types.
    """

    path: str
    kind: Kind
    images: list[Image]
    annotations: dict[int | str, list[msgspec.Raw]]
    categories: list[Category]
    classes: list[Class]
    labels: dict[int | str, int]
    used: set[int]
    has_masks: bool
    point_counts: dict[int, int]
    attribute_types: set[tuple[str, type]]

    @property
    def name(self) -> str:
        return storage.base_name(self.path)

    @property
    def role(self) -> str:
        """An image can have annotations from one file of each role."""
        return "keypoints" if self.point_counts else self.kind


def read(path: str, split: str, scanner: Scanner) -> File:
    content = read_json(path, _Content)
    by_image = collections.defaultdict(list)
    used, annotation_ids, has_masks = set(), [], False
    commas: dict[Any, int] = {}
    types: set[tuple[str, type]] = set()
    for position, annotation in enumerate(content.annotations or ()):
        try:
            link = _decode_link(annotation)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"{path}: annotations[{position}]: {error}. Fix the file.") from None
        by_image[link.image_id].append(annotation)
        used.add(link.category_id)
        annotation_ids.append(link.id)
        has_masks = has_masks or has_content(link.segmentation)
        if link.keypoints:
            commas[link.category_id] = max(commas.get(link.category_id, 0), bytes(link.keypoints).count(b","))
        if link.attributes and isinstance(link.attributes, dict):
            types.update((name, type(value)) for name, value in link.attributes.items())
    kind = _kind(content)
    repeated = len(annotation_ids) - annotation_ids.count(None) - len(set(annotation_ids) - {None})
    if repeated and kind == "instances":
        detail = f"{repeated} repeat an earlier one. All are kept, but pycocotools would keep only one of each."
        scanner.note(split, "noted", "annotation ids are not unique", storage.base_name(path), detail)

    grouped: dict[int | str, list[msgspec.Raw]] = {}
    for image_id, annotations in by_image.items():
        grouped.setdefault(canonical(image_id), []).extend(annotations)
    used_ids = {canonical(each) for each in used - {None}}
    categories = content.categories or [Category(each, str(each)) for each in sorted(used_ids, key=str)]
    with about(path):
        classes, labels = _classes(categories)
    counts = {
        labels.get(canonical(key), -1): -(-count // 3) for key, count in commas.items() if count and key is not None
    }
    if max(counts.values(), default=0) > limits.MAX_KEYPOINTS:
        raise InputError(f"{path}: an annotation has more keypoints than the limit of {limits.MAX_KEYPOINTS:,}.")
    used_labels = {labels[each] for each in used_ids if each in labels}
    return File(path, kind, content.images, grouped, categories, classes, labels, used_labels, has_masks, counts, types)


def _kind(content: _Content) -> Kind:
    if not content.annotations:
        return "instances" if content.categories and content.annotations is not None else "images"
    for annotation in content.annotations:
        fields = _decode_fields(annotation)
        if fields.segments_info:
            return "panoptic"
        if fields.bbox or fields.segmentation or fields.keypoints:
            return "instances"
        if fields.caption:
            return "captions"
    return "labels"


def has_content(value: msgspec.Raw) -> bool:
    return bytes(value).translate(None, _EMPTY) not in (b"", b"null", b"{}", b'""')


def canonical(identifier: Any) -> int | str:
    """Tools disagree, even within a file, on whether an id is 7, 7.0 or "7"."""
    if isinstance(identifier, str):
        is_plain_number = identifier.isascii() and identifier.isdigit() and len(identifier) < 19
        return int(identifier) if is_plain_number and str(int(identifier)) == identifier else identifier
    return int(identifier) if identifier == int(identifier) and abs(identifier) < 1 << 63 else str(identifier)


def _classes(categories: list[Category]) -> tuple[list[Class], dict[int | str, int]]:
    """The classes, and the label of each category id. Ids that are not integers are numbered from 1."""
    by_id: dict[int | str, Category] = {}
    for category in categories:
        first = by_id.setdefault(canonical(category.id), category)
        if first.name != category.name:
            raise InputError(
                f"category {category.id!r} is both {first.name!r} and {category.name!r}. Give each its own id."
            )
    are_integers = all(isinstance(each, int) and abs(each) < 1 << 31 for each in by_id)
    labels = {each: int(each) if are_integers else number for number, each in enumerate(by_id, start=1)}
    classes = [
        Class(labels[key], class_name(str(each.name)), (labels[key],), str(each.supercategory or ""), each.isthing)
        for key, each in by_id.items()
    ]
    return classes, labels
