"""The entries of a COCO instances file."""

import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from pixrec import features
from pixrec.codecs import images
from pixrec.codecs.header import Array, Size
from pixrec.datasets.reader import Dataset
from pixrec.features.objects import measured_areas
from pixrec.values import Image, Instances, Sample, boxes
from pixrec.values.masks import Patch

# Records hold float32 fractions, which are good to about a thousandth of a pixel.
_DECIMALS = 3
_NAMELESS = "object"


def classes_of(objects: Instances) -> list[tuple[int | None, str]]:
    """The label and the text of each object, of which it may have either, both or neither."""
    labels = [None] * len(objects) if objects.labels is None else objects.labels.tolist()
    texts = [""] * len(objects) if objects.texts is None else objects.texts.tolist()
    return [(label, text or _NAMELESS * (label is None)) for label, text in zip(labels, texts, strict=True)]


def categories(datasets: Sequence[Dataset], seen: Set[tuple[int | None, str]]) -> list[dict[str, Any]]:
    """The dataset's classes, and any more that its records hold. A name that has no id gets one."""
    listed = {each.id: each for dataset in datasets for each in dataset.classes.get("objects", ())}
    names = {label: text or str(label) for label, text in sorted(pair for pair in seen if pair[0] is not None)}
    names |= {label: each.name for label, each in listed.items()}
    free = (number for number in itertools.count(1) if number not in names)
    for text in sorted({text for label, text in seen if label is None} - set(names.values())):
        names[next(free)] = text
    specs = [spec for dataset in datasets if isinstance(spec := dataset.schema.get("objects"), features.Objects)]
    pose = {}
    if skeleton := next((spec.skeleton for spec in specs if spec.skeleton), None):
        pose = {"keypoints": skeleton.names, "skeleton": [(first + 1, second + 1) for first, second in skeleton.edges]}
    entries = [
        {"id": label, "name": name, "supercategory": listed[label].supercategory if label in listed else "", **pose}
        for label, name in names.items()
    ]
    return sorted(entries, key=lambda entry: entry["id"])


def image(sample: Sample, image_id: int, file_name: str, size: Size) -> dict[str, Any]:
    entry = {"id": image_id, "file_name": file_name, "height": size[0], "width": size[1]}
    original_id = sample.get("original_id") or sample.get("source_id")
    return entry | ({"original_id": original_id} if original_id and original_id != str(image_id) else {})


def image_file(picture: Image) -> bytes:
    """Without an EXIF orientation, since the annotations refer to the pixels as they are stored."""
    stored = picture.as_stored()
    if stored.data is not None and stored.header and stored.header.format == picture.format:
        return stored.data
    return images.encode(stored.array, picture.format)


def annotations(objects: Instances, ids_by_name: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    columns: dict[str, Sequence[Any]] = {
        "category_id": [ids_by_name[text] if label is None else label for label, text in classes_of(objects)],
        "iscrowd": [0] * len(objects) if objects.is_crowd is None else objects.is_crowd.astype(int).tolist(),
    }
    if objects.boxes is not None or objects.masks is not None:
        xyxy = objects.boxes if objects.masks is None or objects.boxes is not None else objects.masks.boxes()
        columns["bbox"] = _rounded(boxes.from_xyxy(np.asarray(xyxy), "xywh"))
        columns["area"] = _rounded(measured_areas(objects) if objects.areas is None else objects.areas)
    if objects.masks is not None:
        columns["segmentation"] = [_run_lengths(patch) for patch in objects.masks.patches()]
    if objects.keypoints is not None:
        points = objects.keypoints.round(_DECIMALS).tolist()
        columns["keypoints"] = [[each for x, y, seen in its for each in (x, y, int(seen))] for its in points]
        columns["num_keypoints"] = np.count_nonzero(objects.keypoints[..., 2], axis=1).tolist()
    if objects.scores is not None:
        columns["score"] = objects.scores.round(6).tolist()
    extras = objects.attributes | ({} if objects.difficult is None else {"difficult": objects.difficult})
    if extras:
        rows = zip(*(column.tolist() for column in extras.values()), strict=True)
        columns["attributes"] = [dict(zip(extras, row, strict=True)) for row in rows]
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _rounded(numbers: Array) -> list[Any]:
    return list(numbers.round(_DECIMALS).tolist())


def _run_lengths(patch: Patch) -> dict[str, Any]:
    import pycocotools.mask

    encoded = pycocotools.mask.encode(patch.paste(np.zeros(patch.size, np.uint8, order="F")))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}
