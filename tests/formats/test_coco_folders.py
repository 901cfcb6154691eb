import tracemalloc

import numpy as np
import pytest

import pixrec
from tests import support
from tests.formats.support import PHOTO, boxes, keypoints, names, png, raster, write_files

CAT, DOG = {"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}


def coco(*annotations, categories=(CAT,), **image):
    return {
        "images": [{"id": 1, "file_name": "a.jpg"} | image],
        "annotations": [
            {"id": 0, "image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]} | each for each in annotations
        ],
        "categories": list(categories),
    }


def test_splits_share_classes_by_name_and_keep_their_own_images(converted):
    other = support.encode(support.noise(50, 50))
    swapped = coco({}, categories=[DOG | {"id": 1}, CAT | {"id": 2}])
    files = {"annotations/train.json": coco({}, categories=[CAT, DOG]), "annotations/val.json": swapped}
    done = converted(files | {"annotations/all.json": coco({}), "images/train/a.jpg": PHOTO, "images/val/a.jpg": other})
    val = done.splits["val"]["a.jpg"]
    assert (val["image/encoded"], val["image/object/class/label"], names(val)) == ([other], [2], ["dog"])
    assert list(done.splits) == ["train", "val"]


def test_an_image_is_never_taken_from_another_split(converted):
    val = coco({}) | {"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}]}
    with pytest.raises(pixrec.ConversionError, match=r"a\.jpg: there is no such file"):
        converted({"train.json": coco({}), "val.json": val, "train/a.jpg": PHOTO, "val/b.jpg": PHOTO})


def test_batches_are_put_together_but_rivals_are_refused(converted):
    files = {f"batch{n}/{name}": each for n in (1, 2) for name, each in (("x.json", coco({})), ("a.jpg", PHOTO))}
    assert converted(files).keys == {"train": ["batch1/a.jpg", "batch2/a.jpg"]}
    with pytest.raises(pixrec.InputError, match=r"Both x\.json and .*y\.json have instances"):
        converted(files | {"batch1/y.json": coco({})})


def test_keypoints_join_by_box_when_ids_repeat(converted):
    far = {"bbox": [50, 50, 9, 9]}
    poses = coco(far | {"keypoints": [55, 55, 2]}, {"keypoints": [5, 5, 1]}, categories=[CAT | {"keypoints": ["nose"]}])
    example = converted({"instances.json": coco({}, far), "keypoints.json": poses, "a.jpg": PHOTO}).only
    assert keypoints(example) == [[[5, 5, 1]], [[55, 55, 2]]]


def test_lvis(converted):
    image = {
        "file_name": "",
        "coco_url": "http://host/val2017/a.jpg",
        "neg_category_ids": [2],
        "not_exhaustive_category_ids": [1],
    }
    files = {"lvis_v1_val.json": coco({}, categories=[CAT, DOG], **image), "val2017/a.jpg": PHOTO}
    example = converted(files, {"keep_classes": ["dog"]}).splits["val"]["val2017/a.jpg"]
    assert (example["image/neg_category_ids"], example["image/not_exhaustive_category_ids"]) == ([1], [])


def test_three_hundred_segments_and_a_category_zero(converted):
    ids = np.arange(1, 301).reshape(15, 20) * 1000
    entry = {
        "image_id": 1,
        "file_name": "a.png",
        "segments_info": [{"id": int(n), "category_id": 0} for n in ids.ravel()],
    }
    content = coco(categories=[{"id": 0, "name": "cell", "isthing": 1}]) | {"annotations": [entry]}
    files = {"a.jpg": support.encode(support.noise(15, 20)), "panoptic.json": content}
    example = converted(files | {"panoptic/a.png": png(np.dstack([ids & 255, ids >> 8 & 255, ids >> 16]))}).only
    np.testing.assert_array_equal(raster(example, "panoptic/instance"), ids // 1000)
    assert (raster(example, "panoptic/category") == 1).all()
    assert boxes(example)[-1] == [19, 14, 20, 15]


def test_many_masks_on_a_large_image_are_never_all_dense(tmp_path):
    squares = [{"bbox": None, "segmentation": [[n, n, n + 9, n, n + 9, n + 9, n, n + 9]]} for n in range(0, 1500, 3)]
    write_files(tmp_path / "in", {"x.json": coco(*squares), "a.jpg": support.encode(np.zeros((2000, 2000), np.uint8))})
    tracemalloc.start()
    pixrec.convert(pixrec.formats.detect(tmp_path / "in"), tmp_path / "out", workers=1, derive=["boxes"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert support.examples(tmp_path / "out")[0]["image/object/area"] == [81] * 500
    assert peak < 100e6


def test_a_damaged_file_does_not_make_its_split_vanish(converted):
    with pytest.raises(pixrec.InputError, match=r"instances_val\.json"):
        converted({"instances_train.json": coco({}), "instances_val.json": "", "a.jpg": PHOTO})
