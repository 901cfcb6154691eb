"""Colour changes, normalisation and mixup."""

import colorsys

import numpy as np
import PIL.Image
import PIL.ImageEnhance
import pytest

from pixrec import InputError
from pixrec import transforms as T  # noqa: N812
from pixrec.values import Image, Instances, Sample
from tests.support import noise
from tests.transforms.scenes import scene

OFF = {"brightness": 0, "contrast": 0, "saturation": 0, "hue": 0}


def jittered(pixels, seed=0, **options):
    return T.apply(T.ColorJitter(**options), {"image": pixels}, seed)["image"].array


@pytest.mark.parametrize("name", OFF)
@pytest.mark.parametrize("order", ["random", "ssd"])
def test_a_change_happens_with_its_probability(name, order):
    pixels, only = noise(8, 8), OFF | {name: 90 if name == "hue" else 0.9, "order": order}

    def share(p):
        return np.mean([not np.array_equal(jittered(pixels, seed, p=p, **only), pixels) for seed in range(60)])

    assert share(0) == 0 and share(1) > 0.95 and 0.1 < share(0.25) < 0.4
    assert share(tuple(float(each != name) for each in OFF)) == 0


@pytest.mark.parametrize(
    ("name", "enhancer"),
    [
        ("brightness", PIL.ImageEnhance.Brightness),
        ("contrast", PIL.ImageEnhance.Contrast),
        ("saturation", PIL.ImageEnhance.Color),
    ],
)
def test_changes_multiply_and_clip_as_pillows_do(name, enhancer):
    pixels = noise(16, 16)
    candidates = np.array([enhancer(PIL.Image.fromarray(pixels)).enhance(f) for f in np.linspace(0.5, 1.5, 201)], int)
    best = []
    for seed in range(20):
        errors = np.abs(candidates - jittered(pixels, seed, p=1, **OFF | {name: 0.5})).max(axis=(1, 2, 3))
        assert errors.min() <= 2
        best.append(errors.argmin())
    assert min(best) < 50 and max(best) > 150


def test_hue_turns_by_degrees_either_way():
    colour = np.array([[[90, 160, 110]]], np.uint8)
    hues = [colorsys.rgb_to_hsv(*jittered(colour, seed, p=1, **OFF | {"hue": 18})[0, 0] / 255)[0] for seed in range(60)]
    turns = (np.array(hues) - colorsys.rgb_to_hsv(*colour[0, 0] / 255)[0]) * 360
    assert -25 < turns.min() < -10 and 10 < turns.max() < 25


@pytest.mark.parametrize("order", ["random", "ssd"])
def test_count_and_channel_shuffling_hold_in_both_orders(order):
    pixel = np.array([[[10, 20, 30]]], np.uint8)
    assert np.array_equal(jittered(pixel, p=1, count=0, order=order), pixel)
    seen = {tuple(jittered(pixel, seed, count=0, shuffle_channels=True, order=order).ravel()) for seed in range(99)}
    assert len(seen) == 6 and all(sorted(each) == [10, 20, 30] for each in seen)


def test_alpha_and_annotations_are_left_alone():
    rgba, sample = noise(8, 8, 4), scene()
    assert np.array_equal(jittered(rgba, p=1)[..., 3], rgba[..., 3])
    assert np.array_equal(T.SwapRedBlue()({"image": rgba})["image"].array, rgba[..., [2, 1, 0, 3]])
    assert T.ColorJitter(p=1)(sample)["semantic"] is sample["semantic"]


def test_normalisation():
    pixels = noise(5, 7)

    def normalized(transform, given=pixels):
        return transform({"image": given})["image"].array

    expected = (pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    assert normalized(T.Normalize()).dtype == np.float32
    np.testing.assert_allclose(normalized(T.Normalize()), expected, atol=1e-5)
    np.testing.assert_allclose(normalized(T.Normalize(), pixels.astype(np.uint16) * 257), expected, atol=1e-5)
    np.testing.assert_allclose(normalized(T.Normalize(100, 50, rescale=False)), (pixels - 100.0) / 50, atol=1e-5)
    by_range = T.Normalize(0, 1, min_value=(0, 10, 20), max_value=220)
    np.testing.assert_allclose(normalized(by_range), (pixels - np.array([0, 10, 20])) / [220, 210, 200], atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.Normalize(std=(1, 0, 1)), "cannot be 0"),
        (lambda: T.Normalize(min_value=5, max_value=5), "the same"),
        (lambda: T.Normalize(mean=(1, 2)), "different numbers"),
        (lambda: T.Normalize()({"image": noise(4, 4, 1)}), "for 3 channels, but the image has 1"),
        (lambda: T.Normalize()({"image": noise(4, 4).astype(float)}), "Give their max_value"),
        (lambda: T.Compose([T.Mixup()])({"image": noise(4, 4)}), "needs a second sample"),
        (lambda: T.Mixup().mix(scene(), scene()), "cannot blend the masks of 'objects'"),
        (lambda: T.Mixup(alpha=0), "alpha is 0"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def flat(value, size, label, **columns):
    objects = Instances([[0, 0, 2, 2]], [label], size=size, **columns)
    return Sample(image=Image(np.full((*size, 3), value, np.uint8)), objects=objects, label=label)


@pytest.mark.parametrize("seed", range(5))
def test_mixup_rounds_and_multiplies_scores(seed):
    first, second = flat(255, (4, 6), 1, scores=[0.5], is_crowd=[True]), flat(255, (5, 3), 2, is_crowd=[False])
    mixed = T.apply(T.Mixup([second]), first, seed)
    objects, pixels, weight = mixed["objects"], mixed["image"].array[..., 0], mixed["mixup_weight"]
    assert pixels.shape == objects.size == (5, 6) and (mixed["label"], mixed["mixup_label"]) == (1, 2)
    assert (pixels[0, 0], pixels[4, 0], pixels[0, 5], pixels[4, 5]) == (
        255,
        round(255 * weight),
        round(255 * (1 - weight)),
        0,
    )
    np.testing.assert_allclose(objects.scores, [0.5 * (1 - weight), weight])
    assert (objects.labels.tolist(), objects.is_crowd.tolist()) == ([1, 2], [True, False])


def test_a_sample_that_mixup_passes_over_has_the_same_fields():
    result = T.Mixup([flat(0, (4, 4), 2)], p=0)(flat(9, (4, 4), 1))
    assert (result["objects"].scores.tolist(), result["mixup_label"], result["mixup_weight"]) == ([1], 1, 0)
