import zlib

import numpy as np
import pycocotools.mask
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from pixrec import InputError
from pixrec.codecs import png, polygons, rle, zero_runs
from pixrec.values import Masks
from pixrec.values.masks import Bitmap, Patch
from tests import support

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")

SIZES = st.tuples(st.integers(1, 12), st.integers(1, 12))


def expected_box(mask):
    rows, columns = np.nonzero(mask)
    return (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if mask.any() else (0, 0, 0, 0)


def check_encoding(masks):
    size = masks[0].shape
    strings = [pycocotools.mask.encode(np.asfortranarray(mask))["counts"] for mask in masks]
    counts = rle.from_strings(strings)
    for mask, its_counts, encoded in zip(masks, counts, rle.to_pngs(counts, size), strict=True):
        np.testing.assert_array_equal(Masks([{"counts": its_counts, "size": size}], size)[0], mask)
        np.testing.assert_array_equal(support.decode(encoded.png), mask)
        assert encoded[1:] == (mask.sum(), expected_box(mask))
        for pixels in (Bitmap(mask), Patch(mask, 0, 0, size, is_tight=False)):
            assert pixels.encoded() == encoded


@given(SIZES.flatmap(lambda size: st.lists(hnp.arrays(bool, size), min_size=1, max_size=4)))
def test_any_small_masks(masks):
    check_encoding([mask.astype(np.uint8) for mask in masks])


@given(st.lists(st.tuples(*[st.integers(0, 700)] * 4), min_size=1, max_size=3))
def test_masks_with_blank_rows_above_and_below(tf, windows):
    masks = [np.zeros((700, 650), np.uint8) for _ in windows]
    for mask, (top, left, height, width) in zip(masks, windows, strict=True):
        mask[top : top + height, left : left + width] = 1
    check_encoding(masks)
    # libpng checks the zlib stream's own checksum, which is put together by hand.
    counts = rle.from_strings([pycocotools.mask.encode(np.asfortranarray(masks[0]))["counts"]])
    encoded = rle.to_pngs(counts, (700, 650))[0].png
    np.testing.assert_array_equal(tf.io.decode_png(encoded)[..., 0], masks[0])
    assert len(zlib.decompress(encoded[41:-16])) == 700 * 651


@given(st.lists(st.lists(st.floats(-20, 60), min_size=6, max_size=12).map(lambda p: p[: len(p) & ~1]), min_size=1))
def test_polygons_match_pycocotools(parts):
    expected = pycocotools.mask.decode(pycocotools.mask.merge(pycocotools.mask.frPyObjects(parts, 30, 40)))
    empty, counts = polygons.to_counts([[], [np.array(part) for part in parts]], (30, 40))
    encoded = rle.to_pngs([empty, counts], (30, 40))
    assert not support.decode(encoded[0].png).any()
    np.testing.assert_array_equal(support.decode(encoded[1].png), expected)


def test_polygon_that_reaches_absurdly_far_is_cut_before_it_is_drawn():
    (counts,) = polygons.to_counts([[np.array([2, 3, 1e12, 3, 1e12, 6, 2, 6.0])]], (10, 10))
    assert rle.to_pngs([counts], (10, 10))[0].box == (2, 3, 10, 6)


@given(st.integers(0, 3000))
def test_zero_runs_inflate_to_zeros_after_anything(units):
    compressor = zlib.compressobj(wbits=-15)
    start = compressor.compress(b"other bytes") + compressor.flush(zlib.Z_SYNC_FLUSH)
    stream = start + zero_runs.deflated(units * zero_runs.UNIT) + zlib.compress(b"end", wbits=-15)
    assert zlib.decompress(stream, -15) == b"other bytes" + bytes(units * zero_runs.UNIT) + b"end"


def test_empty_runs_are_merged():
    assert rle.checked(np.array([2, 0, 1, 3, 0, 2, 4, 0]), (3, 4)).tolist() == [3, 5, 4]


@given(st.binary(max_size=30) | st.text("0123456789:;<=>?@ABOPQRno", max_size=12).map(str.encode))
def test_any_string_gives_counts_or_a_clear_error(string):
    try:
        counts = rle.checked(rle.from_strings([string])[0], (3, 4))
    except InputError:
        return
    assert support.decode(rle.to_pngs([counts], (3, 4))[0].png).sum() == counts[1::2].sum()


@given(hnp.arrays(st.sampled_from([np.uint8, np.uint16]), st.tuples(*[st.integers(1, 4)] * 3)))
def test_png_writer_against_tensorflow(tf, pixels):
    decoded = tf.io.decode_png(png.encode(pixels), dtype=tf.as_dtype(pixels.dtype))
    np.testing.assert_array_equal(decoded, pixels)
