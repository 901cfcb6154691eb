"""Calls every method of a TfExampleBuilder. As a script, it does so on Model Garden's and saves the result."""

import inspect
import io
import json
import pathlib
import sys

import numpy as np
import PIL.Image


def encoded(pixels, format):
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, format)
    return buffer.getvalue()


def call_everything(builder):
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (6, 8, 3), np.uint8)
    masks = rng.integers(0, 2, (2, 6, 8), np.uint8)
    ids = rng.integers(0, 20, (6, 8), np.uint8)
    return (
        builder.add_encoded_image_feature(encoded(pixels, "JPEG"), label=[1, 2])
        .add_encoded_image_feature(encoded(pixels, "BMP"), feature_prefix="bmp")
        .add_encoded_image_feature(b"abc", "RAW", 1, 1, 3, None, "raw/")
        .add_image_matrix_feature(pixels, "PNG", b"7", "matrix", 3)
        .add_boxes_feature([0.1], [0.5], [0.2], [1.0], [4], [0.9])
        .add_boxes_feature([1], [5], [2], [6], [4], normalized=False, feature_prefix="pixels")
        .add_instance_mask_matrices_feature(masks)
        .add_encoded_instance_masks_feature([encoded(masks[0], "PNG")], feature_prefix="a")
        .add_encoded_instance_masks_feature([encoded(masks[0], "PNG")], [2.5], "b")
        .add_semantic_mask_matrix_feature(ids, visualization_mask_matrix=pixels)
        .add_semantic_mask_matrix_feature(ids, "RAW", feature_prefix="a")
        .add_encoded_semantic_mask_feature(encoded(ids, "PNG"), "png", encoded(pixels, "JPEG"), "JPEG", "b")
        .add_panoptic_mask_matrix_feature(ids, ids[..., None] // 2)
        .add_encoded_panoptic_mask_feature(encoded(ids, "PNG"), encoded(ids, "PNG"), feature_prefix="a")
        .add_bytes_feature("text", "é")
        .add_ints_feature("twice", 1)
        .add_floats_feature("twice", [1.5, 2])
        .serialized_example
    )


def signatures(builder_class):
    members = inspect.getmembers(builder_class, inspect.isfunction)
    return {
        name: [[each.name, repr(each.default)] for each in inspect.signature(method).parameters.values()]
        for name, method in members
        if not name.startswith("_")
    }


if __name__ == "__main__":
    from official.vision.data.tf_example_builder import TfExampleBuilder

    pathlib.Path(sys.argv[1], "example").write_bytes(call_everything(TfExampleBuilder()))
    pathlib.Path(sys.argv[1], "signatures.json").write_text(json.dumps(signatures(TfExampleBuilder)))
