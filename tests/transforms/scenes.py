"""Samples in which every annotation is painted on the image, so that they can be checked against each other."""

import numpy as np
import pycocotools.mask

from pixrec.values import Depth, Image, Instances, LabelMap, Panoptic, Sample
from tests.support import noise


def rectangles(boxes, size):
    masks = np.zeros((len(boxes), *size), np.uint8)
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = 1
    return masks


def as_rle(mask):
    return pycocotools.mask.encode(np.asfortranarray(mask))


def outline(box):
    left, top, right, bottom = box
    return [[left, top, right, top, right, bottom, left, bottom]]


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def with_boxes(boxes, size=(100, 200), **columns):
    objects = Instances(boxes, np.arange(1, len(boxes) + 1), size=size, **columns)
    return Sample(image=Image(noise(*size)), objects=objects)


def scene(size=(96, 128)):
    """Three objects: a polygon, an RLE and a bitmap. Each is painted in its own channel, around its keypoint."""
    boxes = [[8, 10, 40, 44], [56, 6, 100, 40], [30, 56, 90, 88]]
    masks = rectangles(boxes, size)
    ids = (masks * np.arange(1, 4, dtype=np.uint8)[:, None, None]).sum(axis=0, dtype=np.uint8)
    objects = Instances(
        boxes,
        [1, 2, 3],
        size=size,
        texts=["a", "b", "c"],
        areas=masks.sum(axis=(1, 2)),
        masks=[outline(boxes[0]), as_rle(masks[1]), masks[2]],
        keypoints=[[[(left + right) / 2, (top + bottom) / 2, 2]] for left, top, right, bottom in boxes],
        attributes={"twice": [2, 4, 6]},
    )
    values = {
        "image": Image(np.ascontiguousarray(masks.transpose(1, 2, 0)) * 255),
        "objects": objects,
        "semantic": LabelMap(ids * 10),
        "panoptic": Panoptic.of(ids, ids.astype(np.uint16) * 1000),
        "depth": Depth(ids.astype(np.uint16) * 1000 + 500, scale=1000),
        "lidar/depth": Depth(ids[::2, ::2].astype(np.float32) + 0.5),
        "caption": "three boxes",
    }
    return Sample(values, key="scene")


def arrays(sample):
    """Everything in a scene, for comparing two."""
    objects = sample["objects"]
    rasters = [sample[name] for name in ("image", "semantic", "depth", "lidar/depth")] + [sample["panoptic"].instance]
    columns = objects.boxes, objects.labels, objects.areas, objects.masks.array, objects.keypoints
    return [*(raster.array.copy() for raster in rasters), *(column.copy() for column in columns)]


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        assert one.dtype == other.dtype
        np.testing.assert_array_equal(one, other)
