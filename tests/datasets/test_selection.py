"""Class edits, split fractions, limits and derived labels."""

import itertools

import numpy as np
import pytest

import pixrec
from tests.formats.conftest import converted  # noqa: F401
from tests.formats.support import TINY, boxes, names, png, raster

# ruff: noqa: F811
PETS = {f"{name}/{number}.jpg": TINY for name in ("cat", "dog", "fox") for number in range(20)}
STREET = {
    "leftImg8bit/u_leftImg8bit.png": TINY,
    "gtFine/u_gtFine_instanceIds.png": png([[7, 24000, 26000, 27000]] * 4, np.uint16),
}
POLYGONS = {
    "a.jpg": TINY,
    "x.json": {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 2, "name": "cat"}, {"id": 5, "name": "sofa"}],
        "annotations": [
            {"image_id": 1, "category_id": 2, "bbox": [0, 0, 3, 3], "segmentation": [[1, 0, 2, 0, 2, 4, 1, 4]]},
            {"image_id": 1, "category_id": 5, "bbox": [0, 0, 3, 4], "segmentation": [[0, 0, 3, 0, 3, 4, 0, 4]]},
        ],
    },
}


def test_adding_images_moves_none(converted):
    settings = {"split_fractions": {"train": 0.8, "val": 0.2}}
    before = converted(PETS, settings).keys
    after = converted({f"cat/new{number}.jpg": TINY for number in range(340)}, settings | {"seed": 5}).keys
    assert all(set(before[split]) <= set(after[split]) for split in ("train", "val"))
    assert len(after["train"]) + len(after["val"]) == 400 and 60 < len(after["val"]) < 100


def test_augmented_copies_stay_together(converted):
    files = {f"{photo}_jpg.rf.{copy}.jpg": TINY for photo, copy in itertools.product(range(20), "abc")}
    keys = converted(files, {"split_fractions": {"train": 0.5, "val": 0.5}}).keys
    assert {key.split(".")[0] for key in keys["train"]}.isdisjoint(key.split(".")[0] for key in keys["val"])


def test_held_out_images_stay_held_out(converted):
    files = {f"train/{name}": TINY for name in PETS} | {"test/cat/1.jpg": TINY}
    assert converted(files, {"split_fractions": {"train": 0.5, "val": 0.5}}).keys["test"] == ["cat/1.jpg"]
    with pytest.raises(pixrec.InputError, match="a split 'test' already"):
        converted(files, {"split_fractions": {"train": 0.5, "test": 0.5}})


def test_limit_spans_the_classes(converted):
    (keys,) = converted(PETS, {"limit": 12}).keys.values()
    assert (len(keys), {key[:3] for key in keys}) == (12, {"cat", "dog", "fox"})


def test_images_of_dropped_classes_are_left_out(converted):
    done = converted(PETS, {"keep_classes": ["fox", "cat"]})
    assert done.classes("label") == {0: "fox", 1: "cat"}
    assert {(key[:3], *each["image/class/label"]) for key, each in done.examples.items()} == {("fox", 0), ("cat", 1)}


def test_edits_reach_every_kind_of_label(converted):
    renames = {"car": "vehicle", "truck": "vehicle"}
    done = converted(STREET, {"rename_classes": renames, "keep_classes": ["road", "vehicle"]})
    assert (names(done.only), done.only["image/object/class/label"]) == (["vehicle"] * 2, [2, 2])
    assert raster(done.only)[0].tolist() == [0, 255, 1, 1]
    assert raster(done.only, "panoptic/category")[0].tolist() == [1, 0, 2, 2]
    assert raster(done.only, "panoptic/instance")[0].tolist() == [0, 0, 2, 3]
    assert done.summary.manifest.classes["objects"][0].source_ids == (26, 27)


def test_renaming_keeps_ids_and_dropping_closes_gaps(converted):
    assert converted(POLYGONS, {"rename_classes": {"cat": "pet"}}).classes() == {2: "pet", 5: "sofa"}
    done = converted(POLYGONS, {"drop_classes": ["cat"]})
    assert (done.classes(), boxes(done.only)) == ({1: "sofa"}, [[0, 0, 3, 4]])


@pytest.mark.parametrize("masks", [True, False])
def test_derived_from_instances(converted, masks):
    done = converted(POLYGONS, {"derive": ["semantic", "boxes", "presence"], "masks": masks})
    assert raster(done.only)[0].tolist() == [5, 2, 5, 0]
    assert boxes(done.only)[0] == [1, 0, 2, 4]
    assert [done.classes("labels")[each] for each in done.only["image/class/label"]] == ["cat", "sofa"]
    assert ("image/object/mask" in done.only) == masks


def test_semantic_from_panoptic(converted):
    content = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "cat", "isthing": 1}, {"id": 9, "name": "sky", "isthing": 0}],
        "annotations": [{"image_id": 1, "segments_info": [{"id": 3, "category_id": 1}, {"id": 4, "category_id": 9}]}],
    }
    files = {"a.jpg": TINY, "p.json": content, "p/a.png": png([[[n, 0, 0] for n in (0, 3, 4, 4)]] * 4)}
    done = converted(files, {"derive": ["semantic"]})
    assert (raster(done.only)[0].tolist(), done.classes("semantic")) == ([255, 0, 8, 8], {0: "cat", 8: "sky"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep_classes": ["cats"]}, "Did you mean 'cat'"),
        ({"drop_classes": ["cat", "dog", "fox"]}, "No class of label is left"),
        ({"split_fractions": {"train": 0.8, "val": 0.3}}, "sum to 1"),
        ({"split_fractions": {"../x": 1}}, "split name"),
        ({"limit": 0}, "at least 1"),
        ({"derive": ["presence"]}, "needs objects"),
        ({"derive": ["depth"]}, "can hold boxes"),
    ],
)
def test_mistakes(converted, settings, message):
    with pytest.raises(pixrec.InputError, match=message):
        converted(PETS, settings)


def test_roboflows_parent_class_gets_no_number_when_others_are_dropped(converted, data):
    classes = converted(data / "roboflow_coco_chess", {"drop_classes": ["black-king"], "limit": 1}).classes()
    assert "pieces" not in classes.values() and list(classes) == list(range(1, len(classes) + 1))
