import hypothesis
import hypothesis.extra.numpy as arrays
import hypothesis.strategies as st
import numpy as np
import pytest

import pixrec
from pixrec.formats import segments
from tests.formats.support import TINY, boxes, names, png, raster, write_files

VOC_PALETTE = [0, 0, 0, 128, 0, 0] + [9] * 39 + [192, 128, 128] + [9] * 717 + [224, 224, 192]


def dataset(row, *arguments, **options):
    return {"images/a.jpg": TINY, "masks/a.png": png([row] * 4, *arguments, **options)}


def test_palette_indices_become_grey(tf, converted):
    done = converted(dataset([0, 1, 15, 255], palette=VOC_PALETTE))
    ids = tf.io.decode_png(done.only["image/segmentation/class/encoded"][0], channels=1).numpy()
    assert ids[0, :, 0].tolist() == [0, 1, 15, 255]
    assert list(done.classes("semantic")) == [0, 1, 15]


def test_rgb_needs_a_channel_or_a_colour_map(converted):
    files = dataset([[0, 0, 0], [1, 0, 0], [2, 0, 0], [2, 0, 0]])
    with pytest.raises(pixrec.ConversionError, match="--mask_channel=red"):
        converted(files)
    assert raster(converted(files, mask_channel="red").only)[0].tolist() == [0, 1, 2, 2]
    with pytest.raises(pixrec.ConversionError, match=r"no class for \(2, 0, 0\)"):
        converted(files | {"class_dict.csv": "name,r,g,b\nsky,1,0,0\nroad,0,0,0"})
    done = converted(files | {"class_dict.csv": "name,r,g,b\nsky,1,0,0\nroad,0,0,0\ncar,2,0,0"})
    assert (raster(done.only)[0].tolist(), done.classes("semantic")) == ([1, 0, 2, 2], {0: "sky", 1: "road", 2: "car"})


@pytest.mark.parametrize("classes", [None, ["background", "crack"]])
def test_0_and_255_are_pointed_out_and_not_remapped_unasked(converted, classes):
    done = converted(dataset([0, 255, 255, 0]), classes=classes)
    assert (raster(done.only).max(), done.findings()) == (255, {"masks that hold only 0 and 255": 1})
    done = converted(dataset([0, 255, 255, 0]), classes=classes, mask_values={255: 1})
    assert (raster(done.only)[0].tolist(), done.findings()) == ([0, 1, 1, 0], {})


@pytest.mark.parametrize(("row", "bits"), [([0, 1, 300, 65535], 16), ([0, 1, 1, 0], 8)])
def test_sixteen_bits(converted, row, bits):
    example = converted(dataset(row, np.uint16)).only
    assert (raster(example)[0].tolist(), example["image/segmentation/class/bit_depth"]) == (row, [bits])


def test_an_id_with_no_class_is_refused(converted):
    with pytest.raises(pixrec.ConversionError, match=r"a\.png: it holds 7, which no class has"):
        converted(dataset([0, 1, 7, 255]), classes=["road", "car"])


def test_roboflow_masks_beside_their_images(converted):
    files = {"valid/a.rf.1.jpg": TINY, "valid/a.rf.1_mask.png": png([[0, 1, 1, 0]] * 4), "valid/b.jpg": TINY}
    done = converted(files | {"valid/_classes.csv": "Pixel Value, Class\n0, background\n1, crack"})
    assert (done.keys, done.classes("semantic")) == ({"valid": ["a.rf.1.jpg", "b.jpg"]}, {0: "background", 1: "crack"})
    assert (raster(done.examples["b.jpg"]) == 255).all()


def test_mask_of_another_size(converted):
    files = {"images/a.jpg": TINY, "masks/a.png": png([[0, 1], [2, 3]])}
    with pytest.raises(pixrec.ConversionError, match="2 high x 2 wide, but the image is 4 high"):
        converted(files)
    assert raster(converted(files, {"on_size_mismatch": "rescale"}).only)[:, 3].tolist() == [1, 1, 3, 3]


def test_cityscapes(converted):
    ids = [[7, 26000, 26001, 26], [24000, 29000, 0, 23]] * 2
    done = converted(
        {
            "leftImg8bit/val/ulm/u_1_leftImg8bit.png": TINY,
            "gtFine/val/ulm/u_1_gtFine_instanceIds.png": png(ids, np.uint16),
        }
    )
    example = done.splits["val"]["u_1_leftImg8bit.png"]
    assert raster(example)[:2].tolist() == [[0, 13, 13, 13], [11, 255, 255, 10]]
    assert raster(example, "panoptic/category")[:2].tolist() == [[1, 14, 14, 14], [12, 0, 0, 11]]
    assert raster(example, "panoptic/instance")[:2].tolist() == [[0, 3, 4, 1], [2, 0, 0, 0]]
    assert (names(example), example["image/object/is_crowd"]) == (["car", "person", "car", "car"], [1, 0, 0, 0])
    assert boxes(example)[1] == [0, 1, 1, 4]


def test_cityscapes_label_ids_alone(converted):
    files = {"leftImg8bit/u_leftImg8bit.png": TINY, "gtFine/u_gtFine_labelIds.png": png([[7, 26, 3, 33]] * 4)}
    assert raster(converted(files).only)[0].tolist() == [0, 13, 255, 18]


@hypothesis.given(
    arrays.arrays(np.uint16, arrays.array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([0, 1, 300]))
)
def test_runs_agree_with_pixels(ids):
    np.testing.assert_array_equal(segments.masks_of(ids, [300, 5, 0]).array, [ids == 300, ids == 5, ids == 0])
    np.testing.assert_array_equal(segments.replaced(ids, {1: 70_000}), np.where(ids == 1, 70_000, ids.astype(int)))


@pytest.mark.parametrize("given", ["images", "labels"])
def test_either_folder_may_be_the_input(converted, tmp_path, given):
    write_files(tmp_path, {"x/a.jpg": TINY, "y/a.png": png([[0, 1, 2, 3]] * 4)})
    input, other = ("y", "x") if given == "images" else ("x", "y")
    assert raster(converted(tmp_path / input, **{given: tmp_path / other}).only)[0].tolist() == [0, 1, 2, 3]
