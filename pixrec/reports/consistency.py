"""Whether one record makes sense: its files, coordinates, sizes and class ids."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from pixrec import features
from pixrec.codecs.header import Size, describe_size
from pixrec.errors import InputError
from pixrec.features.layouts import Picture, prefixed
from pixrec.records.example import Record
from pixrec.reports.labels import labels_in
from pixrec.values import Instances, LabelMap, Panoptic, Sample
from pixrec.values.raster import Raster

# Of a side. float32 rounds, and so do the scripts that divide by the width.
_SLACK = 1e-4


def in_sample(
    record: Record, sample: Sample, schema: features.Schema, class_ids: Mapping[str, Set[int]], decode: bool
) -> Iterator[str]:
    """The ids in label maps, and the hashes of images, are checked only with `decode`."""
    for name, value in sample.items():
        if name not in schema or isinstance(value, (str, bytes)):
            continue
        try:
            for cause in _in_value(record, sample, schema, name, decode):
                yield f"{name}: {cause}"
            if name in class_ids and (decode or not isinstance(value, LabelMap | Panoptic)):
                unknown = {label for label in labels_in(name, value) if isinstance(label, int)} - class_ids[name]
                # A map's 0 is the background or the void, whether or not that has a name.
                if unknown := unknown - ({0} if isinstance(value, LabelMap | Panoptic) else set()):
                    yield f"{name}: class {min(unknown)} is not among the dataset's classes"
        except InputError as error:
            yield f"{name}: {error}"


def _in_value(record: Record, sample: Sample, schema: features.Schema, name: str, decode: bool) -> Iterator[str]:
    value, spec = sample[name], schema[name]
    if isinstance(layout := schema.layouts[name].get("value"), Picture) and isinstance(value, Raster):
        yield from _in_picture(record, layout, value, decode)
    if isinstance(value, Instances):
        yield from _in_objects(value)
    if isinstance(value, Instances | LabelMap | Panoptic):
        image = sample.get(prefixed(spec.prefix, "image"))
        # Objects take their size from their masks, or else from the image's entry, which is checked above.
        has_own_size = not isinstance(value, Instances) or value.masks
        if has_own_size and isinstance(image, Raster) and value.size != image.size:
            yield f"the size is {describe_size(value.size)}, but the image is {describe_size(image.size)}"


def in_files(sample: Sample, decode: bool) -> Iterator[str]:
    """Whether the encoded images, maps and masks are whole: by their structure, or by decoding them."""
    for name, value in sample.items():
        try:
            for raster in _rasters(value):
                raster.check(decode_all=decode)
        except InputError as error:
            yield f"{name}: {error}"


def _rasters(value: Any) -> list[Raster]:
    if isinstance(value, Instances):
        parts: Sequence[Any] = value.masks.items if value.masks else []
    else:
        parts = [value.category, value.instance] if isinstance(value, Panoptic) else [value]
    return [part for part in parts if isinstance(part, Raster)]


def _in_picture(record: Record, layout: Picture, image: Raster, decode: bool) -> Iterator[str]:
    stated: Size | None = layout.stored_size(record)
    if stated and stated != image.size:
        yield f"the record says {describe_size(stated)}, but the image is {describe_size(image.size)}"
    if decode and layout.sha256 and (digest := record.first(f"{layout.key}/key/sha256", "bytes_list")):
        encoded = record.first(f"{layout.key}/encoded", "bytes_list")
        if hashlib.sha256(encoded).hexdigest().encode() != digest:
            yield f"{layout.key}/key/sha256 is not the hash of the image"


def _in_objects(objects: Instances) -> Iterator[str]:
    height, width = objects.size
    least_x, least_y, most_x, most_y = -_SLACK * width, -_SLACK * height, (1 + _SLACK) * width, (1 + _SLACK) * height
    for row, (left, top, right, bottom) in enumerate(() if objects.boxes is None else objects.boxes.tolist()):
        if not (least_x <= left <= right <= most_x and least_y <= top <= bottom <= most_y):
            fault = "has its corners in the wrong order" if left > right or top > bottom else "is not within the image"
            corners = [round(each, 2) for each in (left, top, right, bottom)]
            yield f"box {row} {fault}: xyxy {corners} in {describe_size(objects.size)}"
            break
    if objects.labels is not None and (lowest := min(objects.labels.tolist(), default=0)) < 0:
        yield f"class {lowest} is negative"
    if objects.keypoints is not None and not np.isin(objects.keypoints[..., 2], (0, 1, 2)).all():
        yield "a keypoint's visibility is not 0, 1 or 2"
