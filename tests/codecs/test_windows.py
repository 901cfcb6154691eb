"""Drawing only a mask's window."""

import numpy as np
import pycocotools.mask
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from pixrec.codecs import rle, runs


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7)))
def test_a_window_is_the_masks_box(mask):
    encoded = pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))
    pixels, top, left = runs.to_window(runs.from_counts(rle.from_string(encoded["counts"]), mask.shape))
    height, width = pixels.shape
    assert np.array_equal(pixels, mask[top : top + height, left : left + width]) and pixels.sum() == mask.sum()
    assert [left, top, width, height] == pycocotools.mask.toBbox(encoded).tolist()
