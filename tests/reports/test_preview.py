import numpy as np
import PIL.Image
import pytest

import pixrec
from pixrec import reports
from pixrec.reports import colours, picking
from pixrec.reports.parts import open_splits
from pixrec.values import Depth, Image, Instances, LabelMap, Panoptic, Sample, Skeleton
from tests import support
from tests.reports import foreign

SIZE = (100, 200)
BLACK = Image(np.zeros((*SIZE, 3), np.uint8))


def drawn(**values):
    """At twice the size, so that a missing scale shows."""
    return np.asarray(reports.draw(Sample(image=BLACK, **values), height=200)).astype(int)


def test_boxes_masks_and_limbs_land_where_they_are():
    objects = Instances(
        [[20, 30, 80, 90]],
        [2],
        size=SIZE,
        masks=[[[20, 30, 50, 30, 50, 90, 20, 90]]],
        keypoints=[[[120, 50, 2], [180, 50, 2], [150, 90, 0]]],
        skeleton=Skeleton(("a", "b", "c"), ((0, 1), (1, 2))),
    )
    pixels = drawn(objects=objects)
    assert pixels.shape == (200, 400, 3)
    assert tuple(pixels[120, 159]) == tuple(pixels[179, 130]) == colours.of_class(2)
    assert pixels[120, 70].any() and not pixels[120, 130].any() and not pixels[120, 161].any()
    assert pixels[100, 300].any() and not pixels[140, 330].any() and not pixels[180, 300].any()


def test_maps_leave_ignored_pixels_alone_and_tell_instances_apart():
    left = np.broadcast_to(np.arange(200) < 100, SIZE)
    semantic = drawn(semantic=LabelMap(np.where(left, 3, 255)))
    assert semantic[10, 10].any() and not semantic[10, 390].any()
    panoptic = drawn(panoptic=Panoptic.of(np.full(SIZE, 3), np.where(left, 1, 2)))
    assert panoptic[10, 10].any() and (panoptic[10, 10] != panoptic[10, 390]).any()


def test_depth_goes_beside_the_image_and_may_have_its_own_size():
    pixels = drawn(depth=Depth(np.array([[1000, 3000, 0]], np.uint16), scale=1000))
    near, far, unknown = pixels[50, [450, 600, 780]]
    assert not pixels[:, :400].any()
    assert near.sum() > far.sum() and tuple(unknown) == colours.BACKDROP


@pytest.mark.parametrize(
    "values",
    [
        {"camera": object(), "points": np.zeros((5, 3)), "label": 3},
        {"objects": Instances([], [], size=SIZE, masks=[])},
        {"objects": Instances([[np.nan, 9e30, -np.inf, 3]], [-5], size=SIZE, texts=["猫\n" * 500])},
        {"objects": Instances(size=SIZE, masks=[np.zeros(SIZE, bool)])},
        {"semantic": LabelMap(np.arange(20_000).reshape(SIZE) * 1000 - 5)},
        {"depth": Depth(np.full(SIZE, np.nan, np.float32))},
        {"thermal/image": Image(np.full((1, 9000), 0.5, np.float32))},
        {"grey/image": Image(support.encode(np.zeros((3, 3), np.uint8)))},
    ],
)
def test_odd_values_are_drawn_or_passed_over(values):
    height, width, _ = drawn(**values).shape
    assert height == 200 and 400 <= width <= 1202


def test_a_notebook_gets_a_png_or_nothing():
    assert support.decode(reports.to_png(Sample(image=BLACK))).shape == (240, 480, 3)
    assert reports.to_png(Sample(text="only")) is None
    with pytest.raises(pixrec.InputError, match="nothing to draw"):
        reports.draw(Sample(text="only"))


def test_choosing_by_split_class_and_id(records):
    datasets = open_splits(records)
    assert [pick.caption.split()[0] for pick in picking.first(datasets, (), 3)] == ["train", "val", "train"]
    for wanted in ("Star", 3):
        picks = picking.first(datasets, [wanted], 20)
        assert len(picks) == 20 and all("star" in pick.sample["objects"].texts for pick in picks)
    assert [pick.sample["source_id"] for pick in picking.by_id(datasets, [100, "0003.jpg"])] == ["100", "3"]


def test_the_sheet_is_written(records, tmp_path):
    for name, format in (("a.png", "PNG"), ("b.JPG", "JPEG")):
        sheet = reports.preview(records, tmp_path / name, width=800)
        with PIL.Image.open(tmp_path / name) as written:
            assert (written.format, written.size) == (format, sheet.size)
        assert 780 <= sheet.width <= 800


def test_records_that_are_not_pictures(tmp_path):
    with pytest.raises(pixrec.InputError, match="nothing to draw"):
        reports.preview(foreign.write(tmp_path / "a.record", [{"tokens": [1, 2]}]))
