import numpy as np
import pycocotools.mask
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixrec import InputError
from pixrec.codecs import polygons, rle, runs
from pixrec.values import Masks

# Whole numbers and tenths put corners and crossings exactly on the ties of the fine grid.
COORDINATES = st.floats(-20, 60) | st.integers(-20, 60) | st.integers(-200, 600).map(lambda tenths: tenths / 10)
PARTS = st.lists(COORDINATES, min_size=6, max_size=12).map(lambda part: part[: len(part) & ~1])


def check_drawing(shapes):
    drawn = polygons.to_runs(
        [polygons.Shape([np.array(part, float) for part in parts], size) for parts, size in shapes]
    )
    for (parts, size), its_runs in zip(shapes, drawn, strict=True):
        counts = np.array([size[0] * size[1]])
        if parts:
            counts = rle.from_string(pycocotools.mask.merge(pycocotools.mask.frPyObjects(parts, *size))["counts"])
        assert its_runs.edges.tolist() == runs.from_counts(rle.checked(counts, size), size).edges.tolist()


@given(st.lists(st.tuples(st.lists(PARTS, max_size=4), st.tuples(st.integers(1, 40), st.integers(1, 40)))))
def test_any_shapes_on_any_images_match_pycocotools(shapes):
    check_drawing(shapes)


@pytest.mark.parametrize("decimals", [0, 1, 2])
@pytest.mark.parametrize("side", [12, 300, 2000])
def test_many_batches_of_random_outlines_match_pycocotools(decimals, side):
    random = np.random.default_rng(side + decimals)
    outlines = random.uniform(-0.2 * side, 1.2 * side, (60_000 // (side + 40), 2, 10)).round(decimals).tolist()
    check_drawing([(parts[: 1 + number % 2], (side, side + 7)) for number, parts in enumerate(outlines)])


def test_a_polygon_may_reach_absurdly_far():
    assert Masks([[2, 3, 1e12, 3, 1e12, 6, 2, 6]], (10, 10)).encoded()[0].box == (2, 3, 10, 6)
    assert Masks([[2, -1e15, 5, -1e15, 5, 1e15, 2, 1e15]], (10, 10)).encoded()[0].box == (2, 0, 5, 10)


@pytest.mark.parametrize("coordinate", [np.nan, np.inf, -1e300])
def test_a_coordinate_must_be_a_number(coordinate):
    with pytest.raises(InputError, match="not a finite number"):
        Masks([[2, 3, coordinate, 3, 5, 6]], (10, 10)).encoded()


def test_an_endless_zigzag_is_refused_before_it_is_drawn():
    with pytest.raises(InputError, match="more than 20,000,000 times"):
        Masks([[0, 0, 100_000, 5] * 101], (10, 100_000)).encoded()


def test_clipping_a_triangle():
    triangle = np.array([0.0, 0, 10, 0, 0, 10])
    corners = polygons.clipped(triangle, (2, 2, 7, 20)).reshape(-1, 2).round(6).tolist()
    assert sorted(corners) == [[2, 2], [2, 8], [7, 2], [7, 3]]
    assert not len(polygons.clipped(triangle, (20, 0, 30, 10)))
