"""A value for every spec. Each reader's conformance test runs them all."""

import dataclasses
import json

import numpy as np

from pixrec import features, values
from tests import support

SIZE = (6, 8)
RNG = np.random.default_rng(0)
PIXELS = support.noise(*SIZE)
OBJECTS = values.Instances(
    [[1, 1.5, 4, 3], [0, 0, 8, 6]],
    [3, 90],
    size=SIZE,
    texts=["猫", "dog"],
    scores=[0.5, 1],
    is_crowd=[False, True],
    areas=[4.5, 48],
    difficult=[True, False],
    masks=RNG.random((2, *SIZE)) < 0.5,
    keypoints=[[[1, 1.5, 2], [0, 0, 0]], [[4, 3, 1], [8, 6, 2]]],
    skeleton=values.Skeleton(("left", "right"), ((0, 1),)),
    attributes={"occluded": [True, False], "track": [7, -1], "angle": [0.5, 2.0], "view": ["Left", ""]},
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Gps(features.Spec):
    def layouts(self):
        return {
            "position": features.layouts.Array("gps/position", "float64", (2,)),
            "note": features.layouts.Array("gps/note", "string"),
        }


def only(*names):
    return values.Instances(**{name: getattr(OBJECTS, name) for name in names}, size=SIZE)


def ids(highest, lowest=0):
    return RNG.choice([lowest, 1, highest], SIZE)


FRAME = values.Frame(
    geometry=values.Warp.identity((9, 5)),
    sequence="s",
    category="猫",
    number=0,
    timestamp=1305031102.175304,
    type="train",
    camera_quality=0.1,
    point_cloud_quality=-1.5,
    box=(2, 3, 4, 5),
    is_empty=True,
    meta={"tags": [1]},
).warp(values.Warp.place((9, 5), SIZE, -1, -2))

CASES = {
    "objects": (features.Objects.of(OBJECTS), OBJECTS),
    "no objects": (features.Objects.of(OBJECTS), OBJECTS[:0]),
    "boxes": (features.Boxes(), only("boxes", "labels")),
    "pixel boxes": (features.Boxes(normalized=False), only("boxes", "labels")),
    "masks": (features.InstanceMasks(), only("masks", "areas")),
    "keypoints": (features.Keypoints(keypoints=2), only("keypoints")),
    "semantic": (features.SemanticMask(), values.LabelMap(ids(255))),
    "semantic 16": (features.SemanticMask(), values.LabelMap(ids(65535))),
    "semantic 32": (features.SemanticMask(), values.LabelMap(ids(70000, -1))),
    "panoptic": (features.PanopticMask(), values.Panoptic.of(ids(200), ids(300))),
    "packed panoptic": (features.PackedPanoptic(ignore=255), values.Panoptic.of(ids(200), ids(300))),
    "integer depth": (features.Depth(), values.Depth(ids(65535), scale=1000)),
    "float depth": (features.Depth(), values.Depth(RNG.random(SIZE, np.float32))),
    "half depth": (features.Depth(), values.Depth(ids(0x7BFF, 0x3C00).astype(np.uint16), scale=0.5, half=True)),
    "camera": (features.Camera(), values.Camera([9, 8, 4.1, 3], np.eye(3)[[1, 2, 0]], [0.1, 2, 1e7 + 0.1], size=SIZE)),
    "matte": (features.Matte(), values.Matte(RNG.random(SIZE))),
    "depth mask": (features.DepthMask(), values.Matte(RNG.random((3, 4)) < 0.5)),
    "point cloud": (features.PointCloud(), values.PointCloud(RNG.random((5, 3)), RNG.random((5, 3)))),
    "point cloud id": (features.PointCloudId(), 2**63 - 1),
    "frame": (features.Frame(), FRAME),
    "label": (features.ClassLabel(), 0),
    "labels": (features.ClassLabels(), [2, 5]),
    "no labels": (features.ClassLabels(), []),
    "captions": (features.Captions(), ["a cat", "ein Kätzchen"]),
    "source id": (features.SourceId(), "17"),
    "ints": (features.Ints("n"), [-(2**63), 2**63 - 1]),
    "floats": (features.Floats("f"), [0.5, -2]),
    "bytes": (features.Bytes("b"), [b"\0a\0", b""]),
    "text": (features.Text("t"), "hello"),
    "matrix": (features.Tensor("m", "uint8", (-1, 2)), [[1, 2], [3, 255]]),
    "free shape": (features.Tensor("m", "float64", (-1, -1)), RNG.random((2, 3))),
    "custom": (Gps(), {"position": np.array([48.123456789012, 11.5]), "note": "roof"}),
}


def plain(value):
    """A value as nested dicts and arrays, for comparing."""
    if isinstance(value, values.Instances):
        return {name: np.asarray(column) for name, column in (value.columns() | value.attributes).items()}
    if isinstance(value, values.Panoptic):
        return {"category": value.category.array, "instance": value.instance.array}
    if isinstance(value, values.Depth):
        return {"stored": value.array, "metres": value.metres}
    if isinstance(value, values.Matte):
        return value.probability
    if isinstance(value, values.Camera):
        return plain(vars(value))
    if isinstance(value, values.PointCloud):
        return plain({**vars(value), "count": len(value)})
    if isinstance(value, values.Frame):
        derived = {name: getattr(value, name) for name in ("size", "original_size", "crop_box", "valid")}
        own = {name: each for name, each in vars(value).items() if name != "geometry"}
        return plain({**own, **derived, "meta": json.dumps(value.meta, separators=(",", ":"))})
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return np.asarray(value, object if isinstance(value, list) else None)
