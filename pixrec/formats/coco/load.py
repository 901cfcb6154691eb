"""Makes a sample of one image's annotations from each COCO file."""

import dataclasses
import math
from typing import Any, Literal

import msgspec
import numpy as np

from pixrec import features
from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError, about
from pixrec.formats import attributes, segments
from pixrec.formats.coco.file import Id, canonical, has_content, ids_of
from pixrec.formats.source import Item, Loader
from pixrec.values import Instances, Masks, Polygons, Sample
from pixrec.values.masks import Mask

_NO_BOX = (math.nan,) * 4


class _Annotation(msgspec.Struct, gc=False):
    category_id: Id
    id: Any = None
    bbox: list[float | None] | None = None
    area: float | None = None
    iscrowd: bool | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")
    keypoints: list[float | None] | None = None
    attributes: Any = None
    label: int = msgspec.field(default=0, name=" label")
    places: list[int] | None = msgspec.field(default=None, name=" places")


class SegmentInfo(msgspec.Struct, gc=False):
    id: int
    category_id: Id
    iscrowd: bool | None = None


class PanopticEntry(msgspec.Struct, gc=False):
    segments_info: list[SegmentInfo]
    file_name: str = ""
    image_id: Id = ""


class _Caption(msgspec.Struct, gc=False):
    caption: str


_decode_segmentation = msgspec.json.Decoder(list[Any] | dict[str, Any] | Literal[""] | None).decode
_ANNOTATIONS = msgspec.json.Decoder(list[_Annotation], strict=False)
_PANOPTIC = msgspec.json.Decoder(list[PanopticEntry], strict=False)
_CAPTIONS = msgspec.json.Decoder(list[_Caption], strict=False)


@dataclasses.dataclass(frozen=True)
class Part:
    """What loading needs to know of one file.

    Attributes:
        labels: The class of each category id.
        places: Where the keypoints of each class go.
        things: For a panoptic file, the objects' class for each of its classes that is a thing.
    """

    name: str
    role: str
    labels: dict[Any, int]
    places: dict[int, list[int]] = dataclasses.field(default_factory=dict)
    things: dict[int, int] = dataclasses.field(default_factory=dict)

    def label(self, category_id: Id, annotation_id: Any) -> int:
        label = self.labels.get(canonical(category_id))
        if label is None:
            raise InputError(f'annotation {annotation_id}: category {category_id!r} is not in "categories".')
        return label


@dataclasses.dataclass(frozen=True)
class Load:
    """An item's data is its size, its annotations by the number of their part, and any further values."""

    parts: tuple[Part, ...]
    spec: features.Objects | None

    def __call__(self, item: Item, loader: Loader) -> Sample:
        declared, by_part, extras = item.data
        image, size = loader.image(item.files[0], declared)
        values: dict[str, Any] = {"image": image, **extras} if extras else {"image": image}
        found: list[_Annotation] | None = None
        subject = ""
        for number, data in by_part:
            part = self.parts[number]
            with about(part.name):
                if part.role in ("instances", "keypoints"):
                    own = _labelled(_parse(_ANNOTATIONS, data), part)
                    found = own if found is None else _joined(found, own)
                    subject = subject or part.name
                elif part.role == "captions":
                    values["captions"] = [each.caption for each in _parse(_CAPTIONS, data)]
                elif part.role == "labels":
                    values["labels"] = sorted({each.label for each in _labelled(_parse(_ANNOTATIONS, data), part)})
                elif entries := _parse(_PANOPTIC, data):
                    values |= self._panoptic(entries[0], item.files[1], part, image.size, found is None, loader)
        if found is not None and self.spec is not None:
            with about(subject):
                values["objects"] = _objects(found, self.spec, size, loader)
        return Sample(values)

    def _panoptic(
        self, entry: PanopticEntry, path: str, part: Part, size: Size, needs_objects: bool, loader: Loader
    ) -> dict[str, Any]:
        labels = {each.id: part.label(each.category_id, each.id) for each in entry.segments_info}
        table = {
            each.id: segments.Segment(labels[each.id], labels[each.id] in part.things, bool(each.iscrowd))
            for each in entry.segments_info
        }
        runs = segments.coloured_ids(path, size, table, loader)
        panoptic, objects = segments.panoptic_of(runs, table, with_objects=needs_objects and bool(part.things))
        if objects is not None and objects.labels is not None and self.spec is not None:
            objects = objects.replace(
                labels=np.array([part.things[label] for label in objects.labels.tolist()], np.int64),
                keypoints=np.zeros((len(objects), self.spec.keypoints, 3)) if self.spec.keypoints else None,
                attributes=_attributes([None] * len(objects), self.spec),
            )
        return {"panoptic": panoptic, "objects": objects}


def _parse[T](decoder: msgspec.json.Decoder[list[T]], annotations: bytes) -> list[T]:
    try:
        return decoder.decode(annotations)
    except msgspec.DecodeError as error:
        cause, _, place = str(error).partition(" - at `$[")
        position, _, field = place.partition("]")
        if not position:
            raise InputError(f"{cause}. Fix the file.") from None
        annotation_id = ids_of(annotations)[int(position)]
        raise InputError(f"annotation {annotation_id}{field.strip('`').replace('.', ', ')}: {cause}.") from None
    except UnicodeError:
        raise InputError("the text is not UTF-8. Save the file as UTF-8.") from None


def _labelled(annotations: list[_Annotation], part: Part) -> list[_Annotation]:
    for each in annotations:
        each.label = part.labels.get(each.category_id) or part.label(each.category_id, each.id)
        if each.keypoints:
            each.places = part.places[each.label]
    return annotations


def _joined(instances: list[_Annotation], poses: list[_Annotation]) -> list[_Annotation]:
    """Gives each instance its keypoints. Ids often repeat or are made anew, so the box is asked first."""
    free, rest = list(instances), poses
    for fields in (("id", "bbox"), ("bbox",), ("id",)):
        waiting, rest = rest, []
        candidates: dict[str, list[_Annotation]] = {}
        for each in free:
            candidates.setdefault(_signature(each, fields), []).append(each)
        for pose in waiting:
            twins = candidates.get(_signature(pose, fields), [])
            if (
                twins
                and getattr(pose, fields[-1]) is not None
                and ("bbox" in fields or (len(twins) == 1 and _overlap(pose, twins[0])))
            ):
                twin = twins.pop(0)
                twin.keypoints, twin.places = pose.keypoints, pose.places
            else:
                rest.append(pose)
        if not rest:
            break
        free = [each for twins in candidates.values() for each in twins]
    return instances + rest


def _signature(annotation: _Annotation, fields: tuple[str, ...]) -> str:
    return repr([annotation.label, *(getattr(annotation, field) for field in fields)])


def _overlap(first: _Annotation, second: _Annotation) -> bool:
    """True also where one has no box to tell by."""
    if len(first.bbox or ()) != 4 or len(second.bbox or ()) != 4:
        return True
    boxes = np.array([first.bbox, second.bbox], np.float64)
    return bool((boxes[:, :2].max(axis=0) < (boxes[:, :2] + boxes[:, 2:]).min(axis=0)).all())


def _objects(annotations: list[_Annotation], spec: features.Objects, size: Size, loader: Loader) -> Instances:
    try:
        boxes = np.array([each.bbox or _NO_BOX for each in annotations], np.float64).reshape(len(annotations), 4)
    except ValueError:
        bad = next(each for each in annotations if each.bbox and len(each.bbox) != 4)
        raise InputError(f"annotation {bad.id}: bbox is {bad.bbox}, but must be [x, y, width, height].") from None
    boxes[:, 2:] += boxes[:, :2]
    for row, each in enumerate(annotations):
        if each.attributes:
            _turn(boxes[row], each, loader)
    # A box that is missing or has no area is taken from the mask, so masks are needed for that too.
    needs_masks = spec.masks and (loader.wants_masks or not (boxes[:, 2:] > boxes[:, :2]).all())
    return Instances(
        boxes,
        np.array([each.label for each in annotations], np.int64),
        size=size,
        is_crowd=np.array([each.iscrowd for each in annotations], bool),
        areas=np.array([each.area for each in annotations], np.float64),
        masks=Masks([_mask(each, size, loader) for each in annotations], size) if needs_masks else None,
        keypoints=_keypoints(annotations, spec.keypoints) if spec.keypoints else None,
        skeleton=spec.skeleton,
        attributes=_attributes([each.attributes for each in annotations], spec) if spec.attributes else {},
        ids=[each.id for each in annotations],
    )


def _attributes(given: list[Any], spec: features.Objects) -> dict[str, Array]:
    rows = [each if isinstance(each, dict) else None for each in given]
    return {name: attributes.column(rows, name, kind) for name, kind in spec.attributes.items()}


def _turn(box: Array, annotation: _Annotation, loader: Loader) -> None:
    """CVAT writes a rotated box as it was before it was turned, with the angle among the attributes."""
    degrees = annotation.attributes.get("rotation") if isinstance(annotation.attributes, dict) else None
    if isinstance(degrees, int | float) and degrees % 180 and not has_content(annotation.segmentation):
        from pixrec.formats import shapes

        box[:] = shapes.box_around([shapes.turned_box(tuple(box), degrees % 360)])
        loader.note("repaired", "rotated box replaced by the box around it", f"annotation {annotation.id}")


def _keypoints(annotations: list[_Annotation], count: int) -> Array:
    points = np.zeros((len(annotations), count, 3))
    for row, each in enumerate(annotations):
        if each.keypoints and each.places is not None:
            given = np.array(each.keypoints, np.float64)
            if len(given) % 3 or (np.abs(given[2::3] - 1) > 1).any():
                raise InputError(f"annotation {each.id}: keypoints must be x, y and a visibility of 0, 1 or 2 in turn.")
            points[row, each.places[: len(given) // 3]] = given.reshape(-1, 3)
    # Predictions have a confidence in place of the visibility.
    points[..., 2] = np.where(points[..., 2] % 1 > 0, 1 + (points[..., 2] >= 0.5), points[..., 2])
    return points


def _mask(annotation: _Annotation, size: Size, loader: Loader) -> Mask:
    try:
        segmentation = _decode_segmentation(annotation.segmentation)
        if isinstance(segmentation, dict) and segmentation:
            return Masks([segmentation], size).items[0]
        polygons = Polygons(segmentation or ())
    except (InputError, msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"annotation {annotation.id}, segmentation: {error}.") from None
    if polygons.discarded:
        loader.note("repaired", "polygon part with under three points discarded", f"annotation {annotation.id}")
    return polygons
