"""What holds after any chain of transforms."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pixrec import transforms as T  # noqa: N812
from pixrec.transforms.base import generator
from pixrec.values import Image, Sample
from tests.support import encode, noise, run_python
from tests.transforms.scenes import arrays, assert_same, box_of, scene

sides = st.integers(60, 170)
sizes = st.tuples(sides, sides)
methods = st.sampled_from(["nearest", "linear", "cubic", "area", "lanczos", "random"])
anchors = st.sampled_from(["top_left", "top_right", "bottom_left", "bottom_right", "center"])
exact_steps = st.one_of(
    st.just(T.RandomHorizontalFlip()),
    st.just(T.RandomVerticalFlip()),
    st.builds(T.CenterCrop, sizes),
    st.builds(T.RandomWindow, sizes),
    st.builds(T.RandomExpand, st.just(1.5), p=st.just(1)),
    st.builds(T.Pad, stride=st.integers(2, 50), anchor=anchors, square=st.booleans()),
)
steps = st.one_of(
    exact_steps,
    st.builds(T.Resize, sizes, keep_ratio=st.booleans(), interpolation=methods),
    st.builds(T.Resize, short_side=sides, max_side=st.just(200)),
    st.builds(T.Letterbox, sizes, anchor=anchors, interpolation=methods),
    st.builds(T.RandomCrop, st.none() | sizes, scale=st.just((0.6, 1)), interpolation=methods),
)
chains = st.lists(steps, min_size=1, max_size=4)
seeds = st.integers(0, 1000)


def slack(sample):
    """A pixel of the original or of the result, whichever is larger, and a half for each resampling."""
    return 2 * max(1, *np.abs(sample.geometry.scale)) + 0.5


@settings(max_examples=200)
@given(chains, seeds)
def test_annotations_stay_on_what_was_painted(chain, seed):
    result = T.apply(chain, scene(), seed)
    objects, pixels, margin = result["objects"], result["image"].array, slack(result)
    assert pixels.shape == (*objects.size, 3) == (*result["semantic"].size, 3) and pixels.dtype == np.uint8
    assert objects.attributes["twice"].tolist() == (objects.labels * 2).tolist()
    for box, label, area, mask, ((x, y, visibility),) in zip(
        objects.boxes, objects.labels, objects.areas, objects.masks, objects.keypoints, strict=True
    ):
        width, height = box[2:] - box[:2]
        if min(width, height) < 2 * margin:
            continue
        for painted in (
            mask,
            pixels[..., label - 1] > 127,
            result["semantic"].array == 10 * label,
            result["panoptic"].instance.array == 1000 * label,
            result["depth"].metres == label + 0.5,
        ):
            np.testing.assert_allclose(box_of(painted), box, atol=margin)
        assert area == pytest.approx(mask.sum(), abs=2 * margin * (width + height))
        coarse = result["lidar/depth"]
        to_image = np.tile(np.divide(objects.size, coarse.size)[::-1], 2)
        np.testing.assert_allclose(box_of(coarse.array == label + 0.5) * to_image, box, atol=2 * margin)
        if visibility:
            assert (box[:2] - margin <= (x, y)).all() and ((x, y) <= box[2:] + margin).all()


@settings(max_examples=200)
@given(chains, seeds, st.sampled_from(["array", "jpeg"]))
def test_a_keypoint_stays_on_its_dot(chain, seed, form):
    factor = 1 if form == "array" else 5  # Large enough to be decoded at a fraction of its size.
    y, x = np.mgrid[: 97 * factor, : 131 * factor] + 0.5
    centre = np.array([61.3, 44.8]) * factor
    dot = (250 * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / (32 * factor**2))).round().astype(np.uint8)
    image = Image(dot if form == "array" else encode(dot, quality=100))
    result = T.apply([T.Resize((97, 131)), *chain], Sample(image=image), seed)
    weights, warp = result["image"].array[..., 0].astype(float), result.geometry
    reach = warp.boxes(np.array([*centre - 16 * factor, *centre + 16 * factor]))
    if np.allclose(warp.clip(reach), reach):
        y, x = np.mgrid[: weights.shape[0], : weights.shape[1]] + 0.5
        found = np.array([(weights * x).sum(), (weights * y).sum()]) / weights.sum()
        may_be_nearest = any(getattr(step, "interpolation", "") in ("nearest", "random") for step in chain)
        np.testing.assert_allclose(found, warp.points(centre), atol=0.8 if may_be_nearest else 0.15)


@given(chains, seeds)
def test_no_new_label_or_depth_appears_and_padding_is_marked(chain, seed):
    result = T.apply(chain, scene(), seed)
    assert set(np.unique(result["semantic"].array)) <= {0, 10, 20, 30, 255}
    assert set(np.unique(result["panoptic"].instance.array)) <= {0, 1000, 2000, 3000}
    assert set(np.unique(result["depth"].array)) <= {0, 500, 1500, 2500, 3500}
    assert set(np.unique(result["lidar/depth"].array)) <= {0, 0.5, 1.5, 2.5, 3.5}
    assert np.array_equal(result["depth"].valid, result["semantic"].array != 255)
    differing = (result.geometry.valid != result["depth"].valid).sum()
    assert differing <= slack(result) * sum(result.size)
    assert result["caption"] == "three boxes" and result.key == "scene"


@given(chains, seeds)
def test_the_input_is_never_changed_and_a_pickled_chain_repeats_it(chain, seed):
    sample = scene()
    before = arrays(sample)
    result = T.apply(chain, sample, seed)
    assert_same(arrays(sample), before)
    assert_same(arrays(T.apply(pickle.loads(pickle.dumps(chain)), sample, seed)), arrays(result))
    assert_same(arrays(pickle.loads(pickle.dumps(result))), arrays(result))


@given(st.lists(exact_steps, min_size=2, max_size=5), seeds)
def test_one_warp_gives_what_the_steps_give_in_turn(chain, seed):
    in_turn, rng = scene(), generator(seed, "scene", 0)
    for step in chain:
        in_turn = step(in_turn, rng)
    together = T.apply(chain, scene(), seed)
    assert together.geometry.window == in_turn.geometry.window
    without_coarse_depth = [0, 1, 2, *range(4, 10)]
    assert_same(*([arrays(each)[index] for index in without_coarse_depth] for each in (together, in_turn)))


@given(chains, seeds)
def test_predictions_find_the_way_back(chain, seed):
    original = scene()["objects"]
    result = T.apply(chain, scene(), seed)
    back = result["objects"].warp(result.geometry.inverse())
    assert back.size == original.size
    for label, box, ((x, y, visibility),) in zip(back.labels, back.boxes, back.keypoints, strict=True):
        whole = original.boxes[label - 1]
        assert (box[:2] >= whole[:2] - 3).all() and (box[2:] <= whole[2:] + 3).all()
        if visibility:
            np.testing.assert_allclose((x, y), original.keypoints[label - 1, 0, :2])
        if not result.geometry.crops:
            np.testing.assert_allclose(box, whole)


@pytest.mark.parametrize("flip", [T.HorizontalFlip(), T.VerticalFlip()])
def test_two_flips_restore_the_input(flip):
    assert_same(arrays(flip(flip(scene()))), arrays(scene()))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "float16", "float32", "float64", "bool", ">u2"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 6])
def test_dtype_and_channels_are_kept(dtype, channels):
    chain = [T.RandomExpand(2, p=1), T.Resize((21, 90), interpolation="cubic"), T.HorizontalFlip(), T.ColorJitter(p=1)]
    pixels = T.apply(chain, {"image": noise(41, 53, channels).astype(dtype)})["image"].array
    assert (pixels.shape, pixels.dtype) == ((21, 90, channels), np.dtype(dtype))


def test_seed_key_and_epoch_decide_in_any_process():
    def draw(seed=0, key="a", epoch=0):
        return T.apply(T.RandomWindow(5), Sample(image=noise(300, 300), key=key), seed, epoch).geometry.offset

    assert len({draw(), draw(seed=1), draw(key="b"), draw(epoch=1), draw(seed=-1)}) == 5
    code = (
        "import numpy, pixrec; T = pixrec.transforms; sample = pixrec.Sample(image=numpy.ones((300, 300)), key='a');"
        "print(T.apply(T.RandomWindow(5), sample).geometry.offset)"
    )
    assert run_python("-c", code).stdout.strip() == str(draw())
