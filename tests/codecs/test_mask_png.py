import hypothesis
import hypothesis.strategies as st
import numpy as np
import pycocotools.mask
import pytest
from hypothesis.extra import numpy as arrays

from pixrec import InputError
from pixrec.codecs import images, mask_png, png
from pixrec.values import Masks
from tests import support


def from_runs(mask):
    return Masks([pycocotools.mask.encode(np.asfortranarray(mask))], mask.shape).encoded()[0].png


@hypothesis.given(
    arrays.arrays(np.uint8, arrays.array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 1)),
    st.tuples(*[st.sampled_from([0, 1, 130])] * 4),
    st.sampled_from([from_runs, png.encode, lambda m: png.encode(m * 255), lambda m: support.encode(m * 7, "PNG")]),
)
def test_the_window_is_what_pillow_decodes(shape, margins, encode):
    data = encode(np.pad(shape, np.reshape(margins, (2, 2))))
    pixels, top, left = mask_png.to_window(data, images.read_header(data))
    whole = support.decode(data)
    rows, columns = whole.nonzero()
    assert (top, left) == (min(rows, default=0), min(columns, default=0))
    assert np.array_equal(pixels, whole[top : max(rows, default=-1) + 1, left : max(columns, default=-1) + 1])


def test_damage_is_an_input_error():
    data = bytearray(png.encode(support.noise(30, 30, 1)))
    data[41] ^= 0xFF
    with pytest.raises(InputError):
        mask_png.to_window(bytes(data), images.read_header(bytes(data)))
