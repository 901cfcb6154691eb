"""Real exports, converted with no more than their paths."""

import json

import numpy as np
import pycocotools.coco
import pytest

import pixrec
from tests import support
from tests.formats.support import boxes, keypoints, masks, names, raster


@pytest.mark.parametrize(
    ("folder", "labels", "records", "objects"),
    [
        ("coco_tiny", None, {"train": 50, "val": 50}, 852),
        ("roboflow_coco_chess", None, {"test": 29}, 376),
        ("coco128_val", None, {"val": 128}, 898),
        ("coco128_val", "segment_labels", {"val": 128}, 712),
        ("coco128_val", "panoptic", {"val": 100}, 712),
        ("cityscapes_deeplab2", None, {"train": 1}, 6),
        ("labelme/bbox_detection/data_annotated", None, {"train": 3}, 9),
        ("labelme/bbox_detection/data_dataset_voc", None, {"train": 3}, 9),
        ("labelme/primitives", None, {"train": 1}, 8),
        ("datumaro_assets/coco_dataset/coco", None, {"train": 1, "val": 1}, 3),
        ("datumaro_assets/cvat_dataset/for_images/export_project", None, {"test": 2, "train": 2, "validation": 2}, 12),
        ("datumaro_assets/roboflow_dataset/voc", None, {"train": 2, "val": 1}, 4),
        ("datumaro_assets/roboflow_dataset/yolo", None, {"train": 2, "val": 1}, 4),
        ("datumaro_assets/voc_dataset/voc_dataset1", None, {"test": 1, "train": 1}, 2),
        ("datumaro_assets/yolo_dataset/annotations", None, {"train": 1}, 2),
        ("datumaro_assets/yolo_dataset/labels", None, {"train": 1, "val": 1}, 4),
        ("datumaro_assets/yolo_dataset/strict", None, {"train": 1}, 2),
    ],
)
def test_layouts(converted, data, folder, labels, records, objects):
    done = converted(data / folder, labels=labels and data / folder / labels)
    assert {split: len(examples) for split, examples in done.splits.items()} == records
    assert sum(len(names(each)) for examples in done.splits.values() for each in examples.values()) == objects


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("voc100_multiformat", "(?s)several formats.*--format=coco.*--format=cvat"),
        ("voc100_multiformat/gts/pascalvoc_format", "Pass --images"),
        ("datumaro_assets/labelme_dataset", "MIT's LabelMe"),
        ("datumaro_assets/roboflow_dataset/createml", "createml.json, in no format that is known"),
        ("datumaro_assets/roboflow_dataset/yolo_obb", "DOTA"),
        ("datumaro_assets/coco_dataset/coco_panoptic", "a.png: it is 5 high x 5 wide"),
    ],
)
def test_refusals_name_their_cause(converted, data, folder, cause):
    with pytest.raises(pixrec.PixrecError, match=cause):
        converted(data / folder)


@pytest.mark.parametrize(
    ("copy", "tolerance"),
    [
        ("pascalvoc", 0),
        ("imagenet", 0),
        ("cvat", 0),
        ("coco", 0),
        ("coco_v2", 1),
        ("yolo", 0.001),
        ("openimages", 0.001),
    ],
)
def test_copies_of_voc100_agree(converted, data, copy, tolerance):
    root = data / "voc100_multiformat"
    reference = pycocotools.coco.COCO(root / "gts/coco_format_v1/instances_default.json")
    folder = {"coco": "coco_format_v1", "coco_v2": "coco_format_v2"}.get(copy, f"{copy}_format")
    examples = converted(root / "gts" / folder, images=root / "images").examples
    assert sum(len(names(each)) for each in examples.values()) == 273
    for image_id, image in reference.imgs.items():
        expected = sorted(
            (reference.cats[each["category_id"]]["name"], *np.add(each["bbox"], [0, 0, *each["bbox"][:2]]))
            for each in reference.imgToAnns[image_id]
        )
        example = examples[image["file_name"]]
        found = sorted(zip(names(example), boxes(example), strict=True), key=lambda row: (row[0], *np.round(row[1])))
        assert [name for name, _ in found] == [row[0] for row in expected]
        np.testing.assert_allclose([box for _, box in found], [row[1:] for row in expected], atol=tolerance + 1e-3)


def test_raccoon_csv_gives_the_boxes_of_its_record(tf, converted, data):
    examples = converted(data / "raccoon_test").splits["test"]
    theirs = list(
        map(support.parse, tf.data.TFRecordDataset(str(data / "raccoon_test/test.record")).as_numpy_iterator())
    )
    assert len(theirs) == len(examples) == 40
    for expected in theirs:
        example = examples[expected["image/filename"][0].decode()]
        for key in (key for key in expected if key.startswith("image/object/")):
            assert example[key] == expected[key]


def test_panoptic_matches_the_two_channel_reference(converted, data):
    root = data / "coco_panopticapi"
    examples = converted(root).examples
    assert len(examples) == 2
    for name, example in examples.items():
        reference = support.decode((root / "panoptic_examples_2ch_format" / name).with_suffix(".png").read_bytes())
        category, instance = raster(example, "panoptic/category"), raster(example, "panoptic/instance")
        np.testing.assert_array_equal(category, reference[..., 0])
        both = np.unique(np.stack([category, instance, reference[..., 1]]).reshape(3, -1), axis=1)
        assert (
            len({(c, ours) for c, ours, _ in both.T}) == len({(c, theirs) for c, _, theirs in both.T}) == both.shape[1]
        )
        assert not instance[category > 90].any()


def test_panoptic_things_become_objects(converted, data):
    path = data / "coco_panopticapi/panoptic_examples.json"
    done = converted(path)
    assert {each.is_thing for each in done.summary.manifest.classes["panoptic"]} == {True, False}
    for entry in json.loads(path.read_text())["annotations"]:
        example = done.examples[entry["file_name"].replace("png", "jpg")]
        things = [each for each in entry["segments_info"] if each["category_id"] <= 90]
        assert boxes(example) == [[x, y, x + w, y + h] for x, y, w, h in (each["bbox"] for each in things)]
        assert [mask.sum() for mask in masks(example)] == [each["area"] for each in things]
        assert example["image/object/is_crowd"] == [each["iscrowd"] for each in things]


def test_voc_palette_masks_decode_to_class_ids(tf, converted, data):
    root = data / "voc_official_icevision"
    done = converted(root)
    example = done.examples["2007_000063.jpg"]
    ids = tf.io.decode_png(example["image/segmentation/class/encoded"][0], channels=1).numpy()[..., 0]
    np.testing.assert_array_equal(ids, support.decode((root / "SegmentationClass/2007_000063.png").read_bytes()))
    assert {done.classes("semantic")[each] for each in set(np.unique(ids)) - {255}} == {"background", "chair", "dog"}
    for label, mask in zip(example["image/object/class/label"], masks(example), strict=True):
        assert set(ids[mask > 0]) == {label}


def test_coco_files_are_joined(converted, data):
    done = converted(data / "coco_tiny", split="val")
    instances, poses = (
        pycocotools.coco.COCO(data / f"coco_tiny/annotations/{kind}_val2017.json")
        for kind in ("instances", "person_keypoints")
    )
    captions = json.loads((data / "coco_tiny/annotations/captions_val2017.json").read_text())["annotations"]
    for image_id, image in instances.imgs.items():
        example = done.examples[image["file_name"]]
        assert example["image/caption"] == [
            each["caption"].encode() for each in captions if each["image_id"] == image_id
        ]
        if annotations := instances.imgToAnns[image_id]:
            expected = [poses.anns.get(each["id"], {"keypoints": [0] * 51})["keypoints"] for each in annotations]
            assert np.reshape(keypoints(example), (-1, 51)).tolist() == expected
    skeleton = done.summary.manifest.schema_of()["objects"].skeleton
    assert (skeleton.names[1], skeleton.flip[:3], skeleton.edges[0]) == ("left_eye", (0, 2, 1), (15, 13))


def test_labelme_agrees_with_its_own_exports(converted, data):
    root = data / "labelme/instance_segmentation"
    native, voc, coco = (
        converted(root / name).examples for name in ("data_annotated", "data_dataset_voc", "data_dataset_coco")
    )
    for key, example in native.items():
        exported = coco[f"JPEGImages/{key}"]
        assert names(example) == names(exported)
        assert sorted(names(example)) == sorted(names(voc[key]))
        for ours, theirs in zip(masks(example), masks(exported), strict=True):
            assert (ours & theirs).sum() / (ours | theirs).sum() > 0.98


def test_mask_folder_keeps_its_pixels(converted, data):
    examples = converted(data / "coco128_val", labels=data / "coco128_val/semantic").splits["val"]
    for path in (data / "coco128_val/semantic/val2017").iterdir():
        assert examples[f"{path.stem}.jpg"]["image/segmentation/class/encoded"] == [path.read_bytes()]
