"""Profiles, and the files that other tools read."""

import types

import numpy as np
import pytest

import pixrec
from pixrec.formats import Class
from tests import support
from tests.datasets import sources
from tests.datasets.sources import CATEGORY, INSTANCE, enlarged

SEMANTIC_KEY = "image/segmentation/class/encoded"
PER_CLASS = enlarged([[1, 0, 0, 2], [1, 1, 0, 0], [0] * 4, [0] * 4])
CONTIGUOUS = enlarged([[1, 1, 1, 1], [2, 2, 0, 0], [4] * 4, [4, 4, 3, 3]])


def assert_read_back(folder, category, instance):
    panoptic = pixrec.open(folder)[0]["panoptic"]
    parsed = next(pixrec.tfdata.load(folder, features=["panoptic"]).as_numpy_iterator())["panoptic"]
    for found in ([panoptic.category.array, panoptic.instance.array], [parsed["category"], parsed["instance"]]):
        np.testing.assert_array_equal(found, [category, instance])


def test_panoptic_deeplab(tf, tmp_path):
    pixrec.convert(sources.Scenes(), tmp_path, profile="panoptic_deeplab")
    for name, expected in (("category", CATEGORY), ("instance", INSTANCE)):
        (data,) = support.examples(tmp_path)[0][f"image/panoptic/{name}_mask"]
        np.testing.assert_array_equal(tf.io.decode_image(data, channels=1)[..., 0], expected)
    assert_read_back(tmp_path, CATEGORY, INSTANCE)


def test_panoptic_maskrcnn_collapses_things_and_moves_stuff_down(tf, tmp_path):
    pixrec.convert(sources.Scenes(), tmp_path, profile="panoptic_maskrcnn")
    expected = enlarged([[1, 1, 1, 1], [1, 1, 0, 0], [5] * 4, [5, 5, 2, 2]])
    np.testing.assert_array_equal(support.decode(support.examples(tmp_path)[0][SEMANTIC_KEY][0]), expected)
    assert {each.id: each.name for each in pixrec.open(tmp_path).classes["semantic"]} == {
        1: "things",
        2: "banner",
        5: "sky",
    }
    assert_read_back(tmp_path, CATEGORY, INSTANCE)


def packed(folder):
    return np.frombuffer(support.examples(folder)[0][SEMANTIC_KEY][0], "<i4").reshape(sources.SIZE)


@pytest.mark.parametrize("masks", [True, False])
def test_deeplab2_counts_instances_per_class_and_gives_crowds_zero(tf, tmp_path, masks):
    pixrec.convert(sources.Scenes(), tmp_path, profile="deeplab2", masks=masks)
    np.testing.assert_array_equal(packed(tmp_path), CONTIGUOUS.astype(int) * 1000 + PER_CLASS)
    required = {f"image/{name}" for name in ("encoded", "filename", "format", "height", "width", "channels")}
    assert required <= support.examples(tmp_path)[0].keys()
    assert_read_back(tmp_path, CONTIGUOUS, PER_CLASS)


def test_deeplab2_knows_a_crowd_that_a_crop_drops_from_the_objects(tmp_path):
    crop = pixrec.transforms.RandomCrop(scale=(0.45, 0.45), aspect=(1, 1), allow_no_crop=False, thresholds=(0.3,))
    pixrec.convert(sources.Scenes(), tmp_path, profile="deeplab2", transform=crop, seed=5)
    for sample in pixrec.open(tmp_path):
        objects, panoptic = sample["objects"], sample["panoptic"]
        assert not objects.is_crowd.any()
        singles = objects[objects.labels == 1].masks
        is_person = panoptic.category.array == 1
        np.testing.assert_array_equal(is_person & (panoptic.instance.array > 0), np.any(singles, axis=0))
        assert is_person.sum() > np.sum(singles)


def test_deeplab2_takes_no_single_object_for_a_crowd_that_the_map_lacks(tmp_path):
    def erase_crowd(sample, loader):
        return sample.replace(
            panoptic=pixrec.values.Panoptic.of(CATEGORY * (INSTANCE != 3), INSTANCE * (INSTANCE != 3))
        )

    source = types.SimpleNamespace(scan=lambda scanner: sources.Scenes().scan(scanner).then(erase_crowd))
    pixrec.convert(source, tmp_path, profile="deeplab2", workers=1)
    np.testing.assert_array_equal(packed(tmp_path) % 1000, PER_CLASS)


def test_deeplab2_gives_cityscapes_its_train_ids(tmp_path):
    classes = [Class(number, f"class {number}" if number > 1 else "road") for number in range(1, 20)]
    pixrec.convert(sources.Scenes(classes=classes), tmp_path, profile="deeplab2")
    np.testing.assert_array_equal(packed(tmp_path) // 1000, enlarged([[0] * 4, [2, 2, 255, 255], [255] * 4, [255] * 4]))


def test_a_profile_needs_panoptic_labels(tmp_path):
    with pytest.raises(pixrec.InputError, match="needs panoptic labels"):
        pixrec.convert(support.write_coco(tmp_path), tmp_path / "out", profile="deeplab2")


@pytest.fixture
def tfds_examples(tf):
    tfds = pytest.importorskip("tensorflow_datasets")
    tfds.core.utils.gcs_utils._is_gcs_disabled = True

    def read(folder, split):
        builder = tfds.builder_from_directory(str(folder))
        examples = builder.as_dataset(split=split).as_numpy_iterator()
        return builder.info, sorted(examples, key=lambda example: int(example["image/source_id"]))

    return read


@pytest.mark.parametrize("bare", [False, True])
def test_tfds_reads_every_kind_of_label_even_if_some_records_lack_it(tfds_examples, tmp_path, bare):
    pixrec.convert(sources.Scenes(bare), tmp_path, num_shards=2)
    info, (first, second) = tfds_examples(tmp_path, "train")
    assert info.splits["train"].num_examples == 2
    assert info.features["image/object/class/label"].feature.names == ["unused_0", "person", "unused_2", "car"]
    assert first["image/encoded"].shape == (32, 32, 3)
    assert first["image/object/class/label"].tolist() == [1, 3, 1, 1]
    assert first["image/object/bbox/xmax"].tolist() == [0.25, 0.5, 0.75, 1]
    np.testing.assert_array_equal(first["image/object/mask"][1, ..., 0], INSTANCE == 2)
    assert first["image/class/label"].tolist() == ([1] if bare else 1)
    assert first[SEMANTIC_KEY][..., 0].tolist() == ([CATEGORY.tolist()] if bare else CATEGORY.tolist())
    assert len(second["image/object/mask"]) == (0 if bare else 4)


def test_tfds_reads_splits_that_were_converted_apart(tfds_examples, shapes, tmp_path):
    for split in ("train", "val"):
        pixrec.convert(pixrec.formats.Coco(shapes / f"annotations/instances_{split}.json", shapes / split), tmp_path)
    info, examples = tfds_examples(tmp_path, "val")
    assert info.splits["train"].num_examples == 96
    assert [int(example["image/source_id"]) for example in examples] == list(range(97, 121))
