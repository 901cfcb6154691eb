"""labelme and CVAT."""

import base64
import math

import pytest

import pixrec
from tests.formats.support import PHOTO, boxes, keypoints, masks, names, png


def shape(kind, *points, label="cat", **fields):
    return {"label": label, "shape_type": kind, "points": points, **fields}


def cvat(shapes, meta=""):
    image = f'<image name="a.jpg" width="200" height="100">{shapes}</image>'
    return {"images/a.jpg": PHOTO, "annotations.xml": f"<annotations><meta>{meta}</meta>{image}</annotations>"}


def test_labelme_shapes(converted):
    patch = base64.b64encode(png([[0, 1], [1, 1]])).decode()
    shapes = [
        shape("rectangle", [30, 40], [10, 20]),
        shape("circle", [100, 50], [112, 66]),
        shape("polygon", [0, 0], [4, 0], [4, 4], [0, 4], group_id=1),
        shape("mask", [8, 8], [9, 9], mask=patch, group_id=1),
        shape("point", [2, 3], label="nose", group_id=1),
    ]
    example = converted({"a.jpg": PHOTO, "a.json": {"shapes": shapes, "flags": {"day": True, "night": False}}}).only
    assert boxes(example) == [[10, 20, 30, 40], [80, 30, 120, 70], [0, 0, 10, 10]]
    assert [mask.sum() for mask in masks(example)] == [400, pytest.approx(math.pi * 400, rel=0.02), 19]
    assert keypoints(example) == [[[0, 0, 0]], [[0, 0, 0]], [[2, 3, 2]]]
    assert example["image/class/label"] == [0]


def test_labelme_image_inside_the_json(converted):
    content = {
        "shapes": [shape("rectangle", [1, 1], [9, 9])],
        "imagePath": "../x.jpg",
        "imageData": base64.b64encode(PHOTO).decode(),
    }
    example = converted({"a.json": content}).only
    assert example["image/encoded"] == [PHOTO]
    assert "image/object/mask" not in example


def test_cvat_shapes(converted):
    done = converted(
        cvat(
            '<box label="b" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90" occluded="1"/>'
            '<ellipse label="a" cx="100" cy="50" rx="20" ry="10"><attribute name="age">3</attribute></ellipse>'
            '<mask label="a" rle="1, 2, 2, 1" left="5" top="6" width="3" height="2"/>'
            '<skeleton label="b"><points label="eye" points="4,5" occluded="1"/>'
            '<points label="ear" points="0,0" outside="1"/></skeleton>',
            "<task><labels><label><name>b</name></label><label><name>a</name><attributes><attribute><name>age</name>"
            "<input_type>number</input_type></attribute></attributes></label></labels></task>",
        )
    )
    assert (done.classes(), names(done.only)) == ({1: "b", 2: "a"}, ["b", "a", "a", "b"])
    assert boxes(done.only)[:3] == [[20, 10, 40, 50], [80, 40, 120, 60], [6, 6, 8, 8]]
    assert masks(done.only)[2][6:8, 5:8].tolist() == [[0, 1, 1], [0, 0, 1]]
    assert keypoints(done.only)[3] == [[4, 5, 1], [0, 0, 0]]
    assert (done.only["image/object/attribute/occluded"], done.only["image/object/attribute/age"][1]) == (
        [1, 0, 0, 0],
        3,
    )


def test_cvat_tags_alone_are_a_classification(converted):
    done = converted(cvat('<tag label="day"/>'))
    assert (done.only["image/class/label"], done.classes("label")) == ([0], {0: "day"})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (cvat('<mask label="a" rle="1,99999999999" left="0" top="0" width="3" height="2"/>'), "runs sum to"),
        ({"a.xml": "<annotations><track/></annotations>"}, "tracks of a video"),
        ({"a.jpg": PHOTO, "a.json": {"shapes": [shape("blob", [1, 1])]}}, r"a\.json: shape 0: the shape_type 'blob'"),
    ],
)
def test_bad_files(converted, files, message):
    with pytest.raises(pixrec.PixrecError, match=message):
        converted(files)
