import numpy as np
import PIL.Image
import pycocotools.mask
import pytest

from pixrec import ExampleBuilder, InputError
from tests import support

PIXELS = support.noise(20, 40)
JPEG = support.encode(PIXELS)


def with_image():
    return ExampleBuilder().add_image(JPEG)


def parsed(builder):
    return support.parse(builder.serialize())


def test_build_gives_model_gardens_keys(tf):
    builder = (
        ExampleBuilder()
        .add_boxes([[10, 5, 20, 10]], [18], box_format="xywh", texts=["dog"], scores=[0.5], attributes={"age": [3]})
        .add_image(JPEG, source_id=0, filename="a.jpg", label=4)
        .add_keypoints([[[20, 5]]])
    )
    example = builder.build()
    assert isinstance(example, tf.train.Example)
    assert support.parse(example.SerializeToString()) == {
        "image/encoded": [JPEG],
        "image/format": [b"jpeg"],
        "image/height": [20],
        "image/width": [40],
        "image/channels": [3],
        "image/source_id": [b"0"],
        "image/filename": [b"a.jpg"],
        "image/class/label": [4],
        "image/object/bbox/xmin": [0.25],
        "image/object/bbox/ymin": [0.25],
        "image/object/bbox/xmax": [0.75],
        "image/object/bbox/ymax": [0.75],
        "image/object/bbox/confidence": [0.5],
        "image/object/class/label": [18],
        "image/object/class/text": [b"dog"],
        "image/object/attribute/age": [3],
        "image/object/keypoint/x": [0.5],
        "image/object/keypoint/y": [0.25],
        "image/object/keypoint/visibility": [2],
    }


def test_serialize_imports_no_tensorflow():
    code = (
        "import sys, pixrec; pixrec.ExampleBuilder().add_ints('a', 1).serialize(); print('tensorflow' in sys.modules)"
    )
    assert support.run_python("-c", code).stdout == "False\n"


@pytest.mark.parametrize("format", [None, "PNG", "bmp", "RAW"])
def test_images_come_in_any_form(tf, tmp_path, format):
    png = support.encode(PIXELS, "PNG")
    for source in (PIXELS, png, support.write(tmp_path / "a.jpg", png), PIL.Image.fromarray(PIXELS)):
        example = parsed(ExampleBuilder().add_image(source, format=format))
        encoded = example["image/encoded"][0]
        pixels = tf.io.decode_raw(encoded, tf.uint8) if format == "RAW" else tf.io.decode_image(encoded)
        np.testing.assert_array_equal(np.reshape(pixels, PIXELS.shape), PIXELS)
        assert example["image/format"] == [(format or "png").lower().encode()]


def test_default_source_ids_are_distinct_and_fit_int64():
    images = [np.full((1, 1), value, np.uint16) for value in range(300)]
    ids = {int(parsed(ExampleBuilder().add_image(image))["image/source_id"][0]) for image in images}
    assert len(ids) == 300
    assert 2**60 < max(ids) < 2**63


def test_every_form_of_mask_gives_the_same_png(tf, tmp_path):
    mask = np.zeros((20, 40), np.uint8)
    mask[2:6, 4:9] = 1
    compressed = pycocotools.mask.encode(np.asfortranarray(mask))
    forms = [
        mask.astype(bool),
        mask * 255,
        mask[..., None].astype(np.float32),
        [[4, 2, 9, 2, 9, 6, 4, 6]],
        [(4, 2), (9, 2), (9, 6), (4, 6)],
        compressed,
        {"size": [20, 40], "counts": compressed["counts"].decode()},
        {"size": [20, 40], "counts": [82, *[4, 16] * 4, 4, 634]},
        support.encode(mask * 255, "PNG"),
        support.write(tmp_path / "mask.png", support.encode(mask.astype(bool), "PNG")),
        PIL.Image.fromarray(mask).convert("P"),
    ]
    example = parsed(with_image().add_instance_masks(forms))
    assert example["image/object/area"] == [20] * len(forms)
    for png in example["image/object/mask"]:
        assert png[24:26] == b"\x08\x00"  # 8-bit grey.
        np.testing.assert_array_equal(tf.io.decode_png(png)[..., 0], mask)


def test_no_objects():
    example = parsed(with_image().add_boxes([], [], box_format="xyxy").add_instance_masks([]).add_keypoints([]))
    assert example["image/object/bbox/xmin"] == example["image/object/mask"] == []


def test_palette_mask_is_stored_as_its_indices_and_coloured(tf):
    ids = np.array([[0, 1], [15, 255]], np.uint8)
    palette = PIL.Image.fromarray(ids).convert("P")
    palette.putpalette(support.noise(256, 1).tobytes())
    example = parsed(ExampleBuilder().add_semantic_mask(support.encode(palette, "PNG"), visualization=True))
    np.testing.assert_array_equal(tf.io.decode_png(example["image/segmentation/class/encoded"][0], 1)[..., 0], ids)
    colours = support.decode(example["image/segmentation/class/visualization/encoded"][0])
    assert colours.reshape(4, 3).tolist() == [[0, 0, 0], [128, 0, 0], [192, 128, 128], [224, 224, 192]]


@pytest.mark.parametrize(("highest", "bits"), [(1, 8), (255, 8), (300, 16), (65535, 16), (65536, 32), (-1, 32)])
def test_label_maps_are_as_narrow_as_their_ids_allow(tf, highest, bits):
    example = parsed(ExampleBuilder().add_semantic_mask(np.array([[0, highest]])))
    encoded = example["image/segmentation/class/encoded"][0]
    ids = tf.io.decode_raw(encoded, tf.int32) if bits == 32 else tf.io.decode_png(encoded, 1, f"uint{bits}")
    assert (np.ravel(ids).tolist(), example["image/segmentation/class/bit_depth"]) == ([0, highest], [bits])


def test_depth_is_lossless(tf):
    units = np.array([[0, 1, 300, 65535]], np.uint16)
    metres = np.array([[0, 1e-40, np.nan, np.inf, 1 / 3]], np.float32)
    example = parsed(ExampleBuilder().add_depth(units, scale=5000).add_depth(metres, prefix="lidar"))
    np.testing.assert_array_equal(tf.io.decode_png(example["image/depth/encoded"][0], 1, tf.uint16)[..., 0], units)
    assert (example["image/depth/scale"], example["image/depth/format"]) == ([5000], [b"png"])
    assert example["lidar/image/depth/encoded"] == [metres.tobytes()]


def test_boxes_follow_the_image_of_their_prefix():
    builder = with_image()
    for prefix in ("right", "predicted"):
        builder.add_boxes([[0, 0, 10, 10]], [1], box_format="xyxy", prefix=prefix)
    example = parsed(builder.add_image(support.noise(10, 20), prefix="right"))
    assert (example["right/image/object/bbox/xmax"], example["predicted/image/object/bbox/xmax"]) == ([0.5], [0.25])


def test_boxes_without_an_image():
    normalised = ExampleBuilder().add_boxes([[0, 0, 0.5, 1]], [1], box_format="xyxy", normalized=True)
    pixels = ExampleBuilder().add_boxes([[0, 0, 50, 70]], [1], box_format="xyxy", store_pixels=True)
    assert parsed(normalised)["image/object/bbox/xmax"] == [0.5]
    assert parsed(pixels)["image/object/bbox/ymax_pixels"] == [70]


def test_arrays_may_be_reused_after_the_call():
    buffer, labels = np.ones((20, 40), np.uint8), np.array([5])
    builder = with_image().add_semantic_mask(buffer).add_instance_masks([buffer]).add_ints("n", labels)
    buffer[:], labels[:] = 0, 0
    example = parsed(builder)
    assert (example["image/object/area"], example["n"]) == ([800], [5])
    assert support.decode(example["image/segmentation/class/encoded"][0]).all()


def test_plain_values():
    builder = ExampleBuilder().add_ints("i", (1, 2)).add_floats("f", 0.5, prefix="p").add_bytes("b", ["é", b"\0"])
    assert parsed(builder) == {"i": [1, 2], "p/f": [0.5], "b": ["é".encode(), b"\0"]}


BOX = {"boxes": [[0, 0, 5, 5]], "labels": [1], "box_format": "xyxy"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.add_boxes([[0, 0, 5, 5]], [1]), "box_format is None"),
        (lambda b: b.add_boxes(**BOX | {"labels": [1, 2]}), "1 boxes, 2 labels"),
        (lambda b: b.add_boxes(**BOX | {"boxes": [[0, 0, np.nan, 5]]}), "NaN"),
        (lambda b: b.add_boxes(**BOX | {"boxes": [[9, 0, 5, 5]]}), "ends before it starts"),
        (lambda b: b.add_boxes(**BOX, normalized=True), "reaches outside"),
        (lambda b: b.add_boxes(**BOX).add_boxes(**BOX), "written twice"),
        (lambda b: b.add_boxes(**BOX).add_instance_masks([[], []]), "1 boxes, 1 labels, 2 masks"),
        (lambda b: b.add_boxes(**BOX).add_floats("image/object/bbox/xmin", 0), "written twice"),
        (lambda b: b.add_instance_masks([np.ones((40, 20))]), "40 high x 20 wide, but the image is 20 high"),
        (lambda b: b.add_instance_masks(np.ones((20, 40))), "single mask"),
        (lambda b: b.add_semantic_mask(np.ones((4, 4))), "4 high x 4 wide"),
        (lambda b: b.add_semantic_mask(JPEG), "lossy"),
        (lambda b: b.add_semantic_mask(PIXELS), "colours"),
        (lambda b: b.add_panoptic_mask(np.ones((20, 40)), np.ones((2, 2))), "instance map is 2 high"),
        (lambda b: b.add_depth(np.ones((2, 2), np.uint16)), "needs a scale"),
        (lambda b: b.add_image(JPEG), "image/encoded is written twice"),
        (lambda b: b.add_image(PIXELS / 255, prefix="p"), "cannot hold float64"),
        (lambda b: b.add_image("absent.jpg", prefix="p"), "there is no file absent.jpg"),
        (lambda b: b.add_ints("a", 1).add_floats("a", 1), "a is written twice"),
        (lambda b: b.add_ints("a", 2**63), "does not fit int64"),
        (lambda _: ExampleBuilder().add_boxes(**BOX), "need the image's size"),
        (lambda _: ExampleBuilder().add_semantic_mask(np.ones((4, 4))).add_image(JPEG), "4 high x 4 wide"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(with_image()).serialize()
