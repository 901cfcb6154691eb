"""The adapter has none of the original's bugs. tests/model_garden compares the two on what both do."""

import numpy as np
import PIL.Image
import pytest

from pixrec import InputError
from pixrec.builders import TfExampleBuilder
from tests import support

JPEG = support.encode(support.noise(4, 6))


def parsed(builder):
    return support.parse(builder.serialized_example)


def test_source_ids():
    assert parsed(TfExampleBuilder().add_encoded_image_feature(b"abc", "RAW", 1, 1, 3))["image/source_id"] == [
        b"3563841"
    ]
    assert parsed(TfExampleBuilder().add_encoded_image_feature(JPEG, image_source_id=0))["image/source_id"] == [b"0"]


def test_base_class_methods(tf):
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[7]))
    builder = TfExampleBuilder().add_floats_feature("a", (1, 2)).add_feature_dict({"a": feature, "b": feature})
    example = builder.example
    assert parsed(builder.reset()) == {}
    assert parsed(builder.set(example).add_ints_feature("c", (1, 2))) == {"a": [7], "b": [7], "c": [1, 2]}


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_masks_of_any_type_are_binary_and_keep_their_shape(dtype):
    example = parsed(TfExampleBuilder().add_instance_mask_matrices_feature(np.array([[[255, 0, 255]]]).astype(dtype)))
    assert example["image/object/area"] == [2]
    assert support.decode(example["image/object/mask"][0]).tolist() == [[1, 0, 1]]


def test_inputs_that_crash_the_original():
    example = parsed(
        TfExampleBuilder()
        .add_image_matrix_feature(np.zeros((2, 3), np.uint8))
        .add_encoded_image_feature(support.encode(PIL.Image.new("CMYK", (4, 4))), feature_prefix="cmyk")
        .add_encoded_instance_masks_feature([])
        .add_semantic_mask_matrix_feature(np.array([[1, 300]]))
    )
    assert (example["image/channels"], example["cmyk/image/channels"], example["image/object/mask"]) == ([1], [3], [])
    assert support.decode(example["image/segmentation/class/encoded"][0]).tolist() == [[1, 300]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.add_encoded_image_feature(JPEG, "JPEG", 6, 4, 3), "height is given as 6, but its header says 4"),
        (lambda b: b.add_encoded_image_feature(b"abcd", "RAW", 1, 1, 3), "fit its length"),
        (lambda b: b.add_boxes_feature([0], [1, 1], [0], [1], [1]), "1 xmins"),
        (lambda b: b.add_boxes_feature([0.5], [0.1], [0], [1], [1]), "ends before"),
        (lambda b: b.add_boxes_feature([0], [50], [0], [50], [1]), "outside"),
        (lambda b: b.add_semantic_mask_matrix_feature(np.zeros((2, 2), np.uint8), "JPEG"), "Use PNG"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(TfExampleBuilder())
