"""Drawing only a mask's window, and clipping outlines."""

import numpy as np
import pycocotools.mask
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from pixrec.codecs import polygons, rle


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7)))
def test_a_window_is_the_masks_box(mask):
    encoded = pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))
    pixels, top, left = rle.to_window(rle.from_strings([encoded["counts"]])[0], mask.shape)
    height, width = pixels.shape
    assert np.array_equal(pixels, mask[top : top + height, left : left + width]) and pixels.sum() == mask.sum()
    assert [left, top, width, height] == pycocotools.mask.toBbox(encoded).tolist()


def test_clipping_a_triangle():
    triangle = np.array([0.0, 0, 10, 0, 0, 10])
    corners = polygons.clipped(triangle, (2, 2, 7, 20)).reshape(-1, 2).round(6).tolist()
    assert sorted(corners) == [[2, 2], [2, 8], [7, 2], [7, 3]]
    assert not len(polygons.clipped(triangle, (20, 0, 30, 10)))
