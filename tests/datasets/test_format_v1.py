"""Every release opens, whole, the dataset that format version 1 made of these samples. Never write it again."""

import pathlib
import shutil

import numpy as np
import pytest

import pixrec
from pixrec import values
from tests.features.cases import plain

FOLDER = pathlib.Path(__file__).parent / "format_v1"
SIZE = (2, 4)
IDS = np.array([[0, 1, 1, 2], [2, 2, 0, 1]])
PIXELS = (np.arange(24).reshape(*SIZE, 3) * 10).astype(np.uint8)
OBJECTS = values.Instances(
    [[1, 0, 4, 2], [0, 0.5, 2, 2]],
    [1, 2],
    size=SIZE,
    texts=["cat", "猫"],
    scores=[0.5, 1],
    is_crowd=[False, True],
    areas=[3, 3],
    difficult=[True, False],
    masks=np.array([IDS == 1, IDS == 2]),
    keypoints=[[[1, 0.5, 2]], [[0, 0, 0]]],
    skeleton=values.Skeleton(("nose",)),
    attributes={"track": [7, -1]},
)
CLOUD = values.PointCloud([[0, 1, 2], [0.5, -1, 8]], [[255, 0, 0], [1, 2, 3]])
FRAME = values.Frame(
    geometry=values.Warp.place((5, 9), SIZE, -1, -2),
    sequence="s",
    category="cat",
    number=3,
    timestamp=1305031102.175304,
    type="train",
    camera_quality=0.1,
    point_cloud_quality=-1.5,
    box=(1, 0, 4, 2),
    is_withheld=True,
    meta={"tags": [1]},
)
SAMPLES = {
    "train": {
        1: {
            "image": values.Image(PIXELS),
            "objects": OBJECTS,
            "semantic": values.LabelMap(IDS * 300),
            "panoptic": values.Panoptic.of(IDS, IDS * 2),
            "depth": values.Depth(IDS * 1500, scale=1000),
            "lidar/depth": values.Depth(IDS / 4),
            "depth_mask": values.Matte(IDS > 0),
            "matte": values.Matte(IDS / 2),
            "camera": values.Camera([9, 8, 2.1, 1], np.eye(3)[[1, 2, 0]], [0.1, 2, 1e7 + 0.1], size=SIZE),
            "frame": FRAME,
            "point_cloud_id": 9,
            "captions": ["a cat", "ein Kätzchen"],
            "label": 0,
            "matrix": np.array([[0.1, 2, 3]]),
        },
        2: {"image": values.Image(PIXELS[::-1]), "objects": OBJECTS[:0]},
    },
    "val": {3: {"image": values.Image(PIXELS), "depth": values.Depth(IDS * 0x2000, scale=0.5, half=True)}},
    "point_clouds": {9: {"point_cloud": CLOUD}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A copy, in case a later release migrates it in place."""
    return shutil.copytree(FOLDER, tmp_path_factory.mktemp("old") / "records")


@pytest.mark.parametrize("split", SAMPLES)
def test_every_value_comes_back(folder, split):
    dataset = pixrec.open(folder, split)
    assert len(dataset) == len(SAMPLES[split])
    for source_id, expected in SAMPLES[split].items():
        sample = dataset.by_id(source_id)
        expected = expected | ({"point_cloud": CLOUD} if "point_cloud_id" in expected else {})
        assert sample.keys() == expected.keys() | {"source_id", "filename"}
        np.testing.assert_equal({name: plain(sample[name]) for name in expected}, plain(expected))


def test_the_classes_and_checksums_hold(folder):
    assert [(each.id, each.name) for each in pixrec.open(folder, "val").classes["objects"]] == [(1, "cat"), (2, "猫")]
    verdict = pixrec.reports.verify(folder, decode=True, workers=1)
    assert (verdict.problems, verdict.records) == ([], 4)


def test_tensorflow_reads_it(folder, tf):
    (full,) = (each for each in pixrec.tfdata.load(folder, "train").as_numpy_iterator() if each["source_id"] == b"1")
    np.testing.assert_array_equal(full["image"], PIXELS)
    np.testing.assert_array_equal(full["objects"]["masks"], [IDS == 1, IDS == 2])
    np.testing.assert_array_equal(full["depth"], IDS * 1.5)
    np.testing.assert_array_equal(full["point_cloud"]["points"], CLOUD.points)
    assert next(pixrec.tfdata.load(folder, "val").as_numpy_iterator())["depth"][0].tolist() == [0, 1 / 64, 1 / 64, 4]
