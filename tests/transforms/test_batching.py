"""`collate`, `load_batch` and `class_presence`."""

import pickle

import numpy as np
import PIL.Image
import pytest

import pixrec
from pixrec import InputError
from pixrec import transforms as T  # noqa: N812
from tests.support import encode, noise, write, write_coco
from tests.transforms.scenes import arrays, assert_same, scene, with_boxes


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, (100, 200)),
        ({"stride": 32}, (128, 224)),
        ({"square": True, "stride": 32}, (224, 224)),
        ({"size": (110, 210)}, (110, 210)),
        ({"size": (110, 210), "stride": 32}, (128, 224)),
    ],
)
def test_the_stride_applies_to_every_size(options, size):
    samples = [with_boxes([], (100, 50)), with_boxes([[1, 1, 2, 2]], (30, 200))]
    assert T.collate(samples, **options)["image"].shape == (2, *size, 3)
    assert T.collate(samples, layout="chw", **options)["image"].shape == (2, 3, *size)


def test_every_value_is_padded_in_its_own_way():
    samples = [scene(), T.Crop((0, 0, 50, 48))(scene()).replace(depth=None, label=7)]
    before = arrays(samples[0])
    batch = pickle.loads(pickle.dumps(T.Collate(stride=64, max_objects=4, fill=9)))(samples)
    assert_same(arrays(samples[0]), before)
    objects, padding = batch["objects"], ~batch["valid_pixels"]
    assert batch["valid_pixels"].sum(axis=(1, 2)).tolist() == [96 * 128, 48 * 50]
    assert (batch["image"][padding] == 9).all() and (batch["semantic"][padding] == 255).all()
    assert not batch["panoptic"]["category"][padding].any() and batch["semantic"].dtype == np.int64
    assert batch["depth"][0, 20, 20] == 1.5 and batch["lidar/depth"].shape == (2, 64, 64)
    assert not batch["depth"][1].any() and batch["present"]["depth"].tolist() == [True, False]
    assert objects["labels"].tolist() == [[1, 2, 3, -1], [1, -1, -1, -1]]
    assert np.array_equal(objects["valid"], objects["labels"] > 0) and objects["count"].tolist() == [3, 1]
    assert np.array_equal(objects["masks"].sum(axis=(2, 3)), objects["areas"])
    assert objects["masks"].shape == (2, 4, 128, 128) and objects["keypoints"].shape == (2, 4, 1, 3)
    assert objects["attributes"]["twice"][1].tolist() == [2, 0, 0, 0] and objects["texts"][1, 1] == ""
    assert batch["label"].tolist() == [0, 7] and batch["caption"] == ["three boxes"] * 2


@pytest.mark.parametrize(
    ("box_format", "expected"),
    [("xyxy", [10, 20, 30, 60]), ("xywh", [10, 20, 20, 40]), ("cxcywh", [20, 40, 20, 40]), ("yxyx", [20, 10, 60, 30])],
)
def test_box_formats_and_fractions_of_the_padded_image(box_format, expected):
    samples = [with_boxes([[10, 20, 30, 60]])]
    assert T.collate(samples, box_format=box_format)["objects"]["boxes"].tolist() == [[expected]]
    fractions = T.collate(samples, box_format=box_format, normalized=True, size=400)["objects"]["boxes"]
    np.testing.assert_allclose(fractions, np.array([[expected]]) / 400, rtol=1e-6)


def test_too_many_objects_are_never_lost_silently():
    with pytest.raises(InputError, match="has 3 objects, but max_objects is 2"):
        T.collate([scene()], max_objects=2)
    objects = T.collate([scene()], max_objects=2, truncate=True)["objects"]
    assert (objects["labels"].tolist(), objects["count"].tolist()) == ([[1, 2]], [3])


def test_a_batch_with_no_objects_and_one_that_does_not_fit():
    assert T.collate([with_boxes([])], max_objects=5)["objects"]["boxes"].shape == (1, 5, 4)
    assert T.collate([with_boxes([], masks=[])])["objects"]["masks"].shape == (1, 0, 100, 200)
    with pytest.raises(InputError, match="cannot pad"):
        T.collate([scene()], size=50)
    with pytest.raises(InputError, match="the images differ"):
        T.collate([{"image": noise(4, 4)}, {"image": noise(4, 4, 1)}])


class Tensor:
    """Like PyTorch's on another device: NumPy can read it only once it is detached and moved."""

    def __init__(self, array):
        self._array = array

    def detach(self):
        return self

    def cpu(self):
        return self._array


def plain(source, size, **options):
    return (T.load_batch(source, size, mean=0, std=1, layout="hwc", **options) * 255).round()


def test_every_kind_of_input_gives_the_same_batch(tmp_path):
    pixels = noise(12, 12)
    expected = ((pixels / 255 - T.IMAGENET_MEAN) / T.IMAGENET_STD).transpose(2, 0, 1)
    path, chw = write(tmp_path / "a.png", encode(pixels, "PNG")), pixels.transpose(2, 0, 1)
    with_alpha = PIL.Image.fromarray(pixels).convert("RGBA")
    batch = T.load_batch([path, str(path), with_alpha, pixels, Tensor(chw / 255), Tensor(np.stack([chw, chw]))], 12)
    assert batch.dtype == np.float32
    np.testing.assert_allclose(batch, [expected] * 7, atol=1e-5)


def test_tensors_are_rounded_and_clipped_and_their_layout_is_not_misread():
    assert plain(Tensor(np.array([[[0.999, 1.1, -0.1, 0.5, 0.2]]])), (1, 5))[0, 0, :, 2].tolist() == [
        255,
        255,
        0,
        128,
        51,
    ]
    three_high = noise(3, 9)
    assert np.array_equal(plain(three_high, (3, 9))[0], three_high)
    assert np.array_equal(plain(Tensor(three_high), (3, 9), input_layout="hwc")[0], three_high)
    assert np.array_equal(plain(three_high.astype(float), (3, 9), max_value=255)[0], three_high)
    with pytest.raises(InputError, match="max_value"):
        plain(three_high.astype(float), 3)


def test_files_are_turned_upright_and_may_keep_their_shape(tmp_path):
    path = write(tmp_path / "a.jpg", encode(np.full((10, 20, 3), 200, np.uint8), orientation=6))
    assert plain(path, 20, keep_ratio=True)[0, 0, :, 0].tolist() == [0] * 5 + [200] * 10 + [0] * 5
    with pytest.raises(InputError, match=r"absent\.jpg"):
        plain(tmp_path / "absent.jpg", 20)


def test_class_presence_states_its_crowd_rule_and_rejects_unknown_classes(tmp_path):
    annotations = [{"bbox": [1, 1, 5, 5]}, {"bbox": [1, 1, 5, 5], "image_id": 2, "iscrowd": 1}]
    pixrec.convert(write_coco(tmp_path, annotations, images=[{}, {}, {}]), tmp_path / "out", workers=1)
    dataset = pixrec.open(tmp_path / "out")
    names = np.array([sample["filename"] for sample in dataset])
    assert set(names[T.class_presence(dataset, "cat")]) == {"1.jpg"}
    assert set(names[T.class_presence(dataset, 1, crowds=True)]) == {"1.jpg", "2.jpg"}
    with pytest.raises(InputError, match=r"no class 99\. It has: 1 cat"):
        T.class_presence(dataset, 99)
