import zlib

import numpy as np
import pycocotools.mask
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from pixrec import InputError
from pixrec.codecs import mask_png, png, rle, runs, sparse_zlib
from pixrec.values import Masks
from pixrec.values.masks import Patch, encode_together
from tests import support

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")

SIZES = st.tuples(st.integers(1, 12), st.integers(1, 12))


def expected_box(mask):
    rows, columns = np.nonzero(mask)
    return (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if mask.any() else (0, 0, 0, 0)


def check_encoding(masks):
    """Each mask may have a size of its own."""
    given = [pycocotools.mask.encode(np.asfortranarray(mask)) for mask in masks]
    groups = [
        Masks([its_rle, mask, Patch(mask, 0, 0, mask.shape, is_tight=False)], mask.shape)
        for its_rle, mask in zip(given, masks, strict=True)
    ]
    encode_together(groups)
    for mask, its_rle, group in zip(masks, given, groups, strict=True):
        np.testing.assert_array_equal(group[0], mask)
        traced = runs.from_window(mask, 0, 0, mask.shape, at_most=2 * mask.size)
        assert group.encoded()[0] == Masks([its_rle], mask.shape).encoded()[0] == mask_png.from_runs([traced])[0]
        for encoded in group.encoded():
            np.testing.assert_array_equal(support.decode(encoded.png), mask)
            assert encoded[1:] == (mask.sum(), expected_box(mask))


@given(st.lists(hnp.arrays(bool, SIZES), min_size=1, max_size=4))
def test_any_small_masks(masks):
    check_encoding([mask.astype(np.uint8) for mask in masks])


@given(st.lists(st.tuples(*[st.integers(0, 700)] * 4), min_size=1, max_size=3))
def test_masks_with_blank_rows_above_and_below(tf, windows):
    masks = [np.zeros((700, 650), np.uint8) for _ in windows]
    for mask, (top, left, height, width) in zip(masks, windows, strict=True):
        mask[top : top + height, left : left + width] = 1
    check_encoding(masks)
    np.testing.assert_array_equal(tf.io.decode_png(Masks(masks, (700, 650)).encoded()[0].png)[..., 0], masks[0])


def test_noisy_masks_fill_several_batches():
    check_encoding([(support.noise(150, 200 + width, 1).reshape(150, -1) > 127).view(np.uint8) for width in range(5)])


def check_compression(strings):
    joined = np.frombuffer(b"".join(strings), np.uint8)
    offsets = {value: (joined == value).nonzero()[0][::-1] for value in sparse_zlib.VALUES}
    streams = sparse_zlib.compress(np.cumsum([len(each) for each in strings]), offsets)
    for string, stream in zip(strings, streams, strict=True):
        inflater = zlib.decompressobj()
        assert inflater.decompress(stream) == string
        assert inflater.eof and not inflater.unused_data


def test_every_length_of_gap_inflates_to_its_zeros():
    check_compression([bytes(gap) + b"\1" + bytes(gap) + b"\xff" + bytes(gap) for gap in range(800)])


@given(
    st.lists(
        st.lists(st.sampled_from([b"\1", b"\2", b"\xff"]) | st.integers(1, 9999).map(bytes), min_size=1), min_size=1
    )
)
def test_any_sparse_bytes_inflate_as_they_were(strings):
    check_compression([b"".join(pieces) for pieces in strings])


def test_empty_runs_are_merged():
    assert rle.checked(np.array([2, 0, 1, 3, 0, 2, 4, 0]), (3, 4)).tolist() == [3, 5, 4]


@given(st.binary(max_size=30) | st.text("0123456789:;<=>?@ABOPQRno", max_size=12).map(str.encode))
def test_any_string_gives_counts_or_a_clear_error(string):
    try:
        counts = rle.checked(rle.from_string(string), (3, 4))
    except InputError:
        return
    assert support.decode(mask_png.from_runs([runs.from_counts(counts, (3, 4))])[0].png).sum() == counts[1::2].sum()


@given(hnp.arrays(st.sampled_from([np.uint8, np.uint16]), st.tuples(*[st.integers(1, 4)] * 3)))
def test_png_writer_against_tensorflow(tf, pixels):
    decoded = tf.io.decode_png(png.encode(pixels), dtype=tf.as_dtype(pixels.dtype))
    np.testing.assert_array_equal(decoded, pixels)
