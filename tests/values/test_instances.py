import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixrec import InputError
from pixrec.values import Instances, boxes

SQUARE = [0, 0, 4, 0, 4, 4, 0, 4]


def test_one_index_filters_every_column():
    objects = Instances(
        [[0, 0, 4, 4], [1, 1, 2, 2]],
        [1, 2],
        size=(5, 6),
        texts=["a", "b"],
        masks=[[SQUARE], np.ones((5, 6))],
        keypoints=[[[1, 1]], [[2, 2]]],
        attributes={"view": ["left", "right"]},
    )
    chosen = objects[objects.labels == 1]
    assert (len(chosen), chosen.boxes.tolist(), chosen.texts.tolist()) == (1, [[0, 0, 4, 4]], ["a"])
    assert (chosen.masks.array.shape, chosen.masks[0].sum()) == ((1, 5, 6), 16)
    assert (chosen.keypoints.tolist(), chosen.attributes["view"].tolist()) == ([[[1, 1, 2]]], ["left"])
    assert objects[objects.labels == 3].masks.array.shape == (0, 5, 6)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"boxes": [[0, 0, 1, 1]], "labels": [1, 2]}, "1 boxes, 2 labels"),
        ({"labels": [1.5]}, "labels: 1.5 does not fit int64"),
        ({"labels": ["cat"]}, "labels: .*'cat'"),
        ({"boxes": [0, 0, 1, 1]}, r"shape \(objects, 4\)"),
        ({"masks": [np.ones((3, 3))]}, "mask 0 is 3 high x 3 wide, but the image is 5 high x 6 wide"),
        ({"masks": [np.full((5, 6), 0.3)]}, "threshold"),
    ],
)
def test_bad_columns_are_named(columns, message):
    with pytest.raises(InputError, match=message):
        Instances(**columns, size=(5, 6))


@pytest.mark.parametrize(
    ("box_format", "box"), [("xywh", [10, 20, 20, 40]), ("cxcywh", [20, 40, 20, 40]), ("yxyx", [20, 10, 60, 30])]
)
def test_box_formats(box_format, box):
    assert boxes.to_xyxy([box], box_format).tolist() == [[10, 20, 30, 60]]


@given(st.lists(st.tuples(*[st.integers(-999, 999)] * 4)), st.sampled_from(["xyxy", "xywh", "cxcywh", "yxyx"]))
def test_box_formats_round_trip(given_boxes, box_format):
    back = boxes.from_xyxy(boxes.to_xyxy(given_boxes, box_format), box_format)
    assert back.tolist() == [list(box) for box in given_boxes]
