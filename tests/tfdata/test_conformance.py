"""Every spec gives in TensorFlow what was written, which is what the NumPy reader gives."""

import dataclasses

import numpy as np
import PIL.Image
import pytest

from pixrec import features, values
from pixrec.features.survey import Survey
from pixrec.records.example import Record
from tests import support
from tests.features import cases

tf = pytest.importorskip("tensorflow")
from pixrec import tfdata  # noqa: E402


def parsed(schema, record, **options):
    """In a graph, which is where the parser runs."""
    parse = tf.function(tfdata.parser(schema, **options), input_signature=[tf.TensorSpec([], tf.string)])
    for output in tf.nest.flatten(parse.get_concrete_function().structured_outputs):
        assert output.shape.rank is not None
    return tf.nest.map_structure(lambda tensor: tensor.numpy(), parse(record.serialize()))


def assert_same(found, expected):
    if isinstance(expected, dict):
        found = {**found, **found.get("attributes", {})}
        assert found.keys() - {"attributes"} == expected.keys()
        for name in expected:
            assert_same(found[name], expected[name])
        return
    assert np.shape(found) == expected.shape
    if np.asarray(found).dtype.kind == "f":
        np.testing.assert_allclose(found, expected.astype(float), rtol=1e-6 if found.dtype == np.float32 else 0)
    else:
        flat = [each.encode() if isinstance(each, str) else each for each in expected.ravel().tolist()]
        assert np.ravel(np.asarray(found, object)).tolist() == flat


@pytest.mark.parametrize("case", cases.CASES)
def test_what_was_written_is_read_with_and_without_a_prefix(case):
    spec, value = cases.CASES[case]
    schema = features.Schema(image=features.Image(), own=spec, other=dataclasses.replace(spec, prefix="other"))
    example = parsed(schema, schema.encode({"image": cases.PIXELS, "own": value, "other": value}))
    expected = value.metres if isinstance(value, values.Depth) else cases.plain(value)
    assert_same(example["image"], cases.PIXELS)
    assert_same(example["own"], expected)
    assert_same(example["other"], expected)


def test_absent_features_are_empty_or_filled_with_what_a_loss_ignores():
    names = ("objects", "semantic", "float depth", "label", "labels", "text", "free shape", "custom")
    schema = features.Schema({name: cases.CASES[name][0] for name in names if name != "labels"}, image=features.Image())
    example = parsed(schema, schema.encode({"image": cases.PIXELS}))
    assert example["objects"]["masks"].shape == (0, *cases.SIZE)
    assert example["objects"]["keypoints"].shape == (0, 2, 3)
    assert_same(example["semantic"], np.full(cases.SIZE, 255))
    assert_same(example["float depth"], np.zeros(cases.SIZE))
    assert (example["label"], example["text"], example["free shape"].shape) == (-1, b"", (0, 0))
    assert np.isnan(example["custom"]["position"]).all()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_raw_images_keep_their_values(dtype):
    schema, pixels = features.Schema([features.Image(format="raw")]), support.noise(6, 8, 5).astype(dtype)
    assert_same(parsed(schema, schema.encode({"image": pixels}))["image"], pixels)


def foreign(**lists):
    record, survey = Record(), Survey()
    for key, each in lists.items():
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(each[0])]
        record.add("image/" + key.replace("__", "/"), kind, each)
    survey.add(record)
    return survey.schema(), record


@pytest.mark.parametrize("form", ["palette", "4-bit palette", "1-bit", "raw"])
def test_other_writers_label_maps_give_their_ids(form):
    ids = np.arange(48, dtype=np.uint8).reshape(cases.SIZE) % (2 if form == "1-bit" else 13)
    image = PIL.Image.fromarray(ids.astype(bool) if form == "1-bit" else ids)
    if "palette" in form:
        image.putpalette(support.noise(1, 256 if form == "palette" else 13).tobytes())
    data = ids.astype("<i4").tobytes() if form == "raw" else support.encode(image, "PNG")
    schema, record = foreign(
        encoded=[support.encode(cases.PIXELS)],
        segmentation__class__encoded=[data],
        segmentation__class__format=[b"raw" if form == "raw" else b"png"],
    )
    assert_same(parsed(schema, record)["semantic"], ids)
    assert_same(schema.decode(record)["semantic"].array, ids)


def test_other_writers_wrong_sizes_and_masks_of_255_do_not_reach_training():
    mask = np.eye(*cases.SIZE, dtype=np.uint8)
    schema, record = foreign(
        encoded=[support.encode(cases.PIXELS, "PNG")],
        height=[100],
        width=[100],
        object__mask=[support.encode(mask * 255, "PNG")],
        object__weight=[0.5],
        **{f"object__bbox__{name}": [at] for name, at in {"xmin": 0.25, "ymin": 0.5, "xmax": 1.0, "ymax": 1.0}.items()},
    )
    expected = {"boxes": np.array([[2, 3, 8, 6]]), "masks": mask[None], "image/object/weight": np.array([0.5])}
    assert_same(parsed(schema, record)["objects"], expected)
    assert_same(parsed(schema, record, features=["objects/boxes"])["objects"], {"boxes": expected["boxes"]})
    assert_same(cases.plain(schema.decode(record, measure=True)["objects"]), expected)


def test_columns_that_do_not_line_up_are_an_error():
    schema, _ = foreign(object__class__label=[1], object__area=[2.0])
    _, record = foreign(object__class__label=[1, 2], object__area=[2.0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="one of each"):
        parsed(schema, record)


@pytest.mark.parametrize(
    ("box_format", "box"),
    [("xyxy", [2, 3, 8, 6]), ("yxyx", [3, 2, 6, 8]), ("xywh", [2, 3, 6, 3]), ("cxcywh", [5, 4.5, 6, 3])],
)
def test_letterbox_takes_every_annotation_along(box_format, box):
    objects, ids = cases.OBJECTS, cases.ids(7)
    depth = cases.RNG.random((3, 4), np.float32) + 1
    schema = features.Schema(
        [features.Image(), features.Objects.of(objects), features.SemanticMask(), features.Depth()]
    )
    record = schema.encode(
        {"image": np.full((6, 8, 3), 200, np.uint8), "objects": objects, "semantic": ids, "depth": depth}
    )
    example = parsed(schema, record, size=(16, 16), letterbox=True, box_format=box_format)

    def enlarged(array, times=2, fill=0):
        return np.pad(array.repeat(times, 0).repeat(times, 1), [(0, 4), (0, 0)], constant_values=fill)

    assert_same(example["image"][..., 0], enlarged(np.full((6, 8), 200)))
    assert_same(example["semantic"], enlarged(ids, fill=255))
    assert_same(example["depth"], enlarged(depth, 4))
    assert_same(example["objects"]["masks"][1], enlarged(objects.masks[1]))
    assert_same(example["objects"]["boxes"][0], np.array(box))
    assert_same(example["objects"]["keypoints"], objects.keypoints * [2, 2, 1])
    assert_same(example["objects"]["areas"], objects.areas * 4)
    assert (example["image_size"].tolist(), example["image_original_size"].tolist()) == ([12, 16], [6, 8])


def test_normalised_images_and_boxes():
    objects = cases.only("boxes", "labels")
    schema = features.Schema(image=features.Image(), objects=features.Boxes(normalized=False))
    record = schema.encode({"image": cases.PIXELS, "objects": objects})
    example = parsed(schema, record, normalize=True, normalized_boxes=True)
    expected = (cases.PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(example["image"], expected, atol=1e-5)
    assert_same(example["objects"]["boxes"], objects.boxes / [8, 6, 8, 6])


def test_a_photo_decoded_small_stays_aligned_with_its_boxes():
    pixels = np.zeros((801, 1201, 3), np.uint8)  # One pixel into a block, which is the worst case.
    pixels[600:760, 1000:1160] = 255
    schema = features.Schema([features.Image(), features.Objects()])
    objects = values.Instances([[1000, 600, 1160, 760]], [1], size=(801, 1201))
    record = schema.encode({"image": support.encode(pixels), "objects": objects})
    example = parsed(schema, record, size=(100, 150), box_format="cxcywh")
    weights = example["image"][..., 0] / example["image"][..., 0].sum()
    centre = weights.sum(0) @ (np.arange(150) + 0.5), weights.sum(1) @ (np.arange(100) + 0.5)
    np.testing.assert_allclose(centre, example["objects"]["boxes"][0, :2], atol=0.05)


@pytest.mark.parametrize("size", [(24, 32), (16, 20), (5, 7), (50, 32)])
def test_resizing_puts_pixel_centres_where_they_belong(size):
    ramp = np.broadcast_to(np.arange(32, dtype=np.float32) + 0.5, (24, 32))
    schema = features.Schema([features.Image(format="raw")])
    image = parsed(schema, schema.encode({"image": ramp}), size=size)["image"][..., 0]
    centres = np.broadcast_to((np.arange(size[1]) + 0.5) * 32 / size[1], size)
    np.testing.assert_allclose(image[:, 1:-1], centres[:, 1:-1], atol=0.05)
    assert image.min() > 0.49
