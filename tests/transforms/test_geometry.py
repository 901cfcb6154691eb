"""Geometry worked out by hand, on cases that other libraries are known to get wrong."""

import dataclasses

import numpy as np
import PIL.Image
import PIL.ImageOps
import pycocotools.mask
import pytest

from pixrec import InputError
from pixrec import transforms as T  # noqa: N812
from pixrec.values import Depth, Image, Instances, LabelMap, Polygons, Sample, Skeleton, boxes
from tests.support import encode, noise, write
from tests.transforms.scenes import as_rle, outline, rectangles, scene, with_boxes


def psnr(first, second):
    return 10 * np.log10(255**2 / np.mean((np.asarray(first, float) - np.asarray(second, float)) ** 2))


def smooth_picture(height, width):
    return np.asarray(PIL.Image.fromarray(noise(12, 16)).resize((width, height), PIL.Image.Resampling.BICUBIC))


@pytest.mark.parametrize(
    ("transform", "size"),
    [
        (T.Resize(50), (50, 50)),
        (T.Resize((30, 70)), (30, 70)),
        (T.Resize((60, 60), keep_ratio=True), (30, 60)),
        (T.Resize(short_side=150), (150, 300)),
        (T.Resize(short_side=150, max_side=250), (125, 250)),
        (T.Resize(max_side=101), (51, 101)),
        (T.Resize(max_side=1), (1, 1)),
        (T.Resize(max_side=500), (100, 200)),
        (T.Letterbox(400, enlarge=False), (400, 400)),
        (T.Pad(stride=32), (128, 224)),
        (T.Pad(square=True), (200, 200)),
        (T.Pad(square=True, stride=32), (224, 224)),
        (T.Pad((130, 200), stride=32), (160, 224)),
    ],
)
def test_sizes(transform, size):
    result = transform(with_boxes([[1, 1, 9, 9]]))
    assert result["image"].array.shape[:2] == result["objects"].size == result.size == size


def test_random_sizes_are_all_drawn_and_the_list_is_left_alone():
    sizes, sample = [20, (30, 40)], with_boxes([])
    assert {T.apply(T.RandomResize(sizes), sample, seed).size for seed in range(20)} == {(20, 20), (30, 40)}
    by_short = T.RandomResize(short_sides=[20, 80], max_side=100)
    assert {T.apply(by_short, sample, seed).size for seed in range(20)} == {(20, 40), (50, 100)}
    assert sizes == [20, (30, 40)]
    drawn = {T.apply(T.Resize(9, interpolation="RANDOM"), sample, seed).geometry.interpolation for seed in range(40)}
    assert drawn == {"nearest", "linear", "cubic", "area", "lanczos"}


def test_label_maps_and_rle_take_the_nearest_pixel_as_pillow_does():
    ids = noise(20, 30)[..., 0]
    sample = Sample(
        image=noise(20, 30), semantic=LabelMap(ids), objects=Instances(size=(20, 30), masks=[as_rle(ids & 1)])
    )
    result = T.Resize((48, 16))(sample)
    expected = np.asarray(PIL.Image.fromarray(ids).resize((16, 48), PIL.Image.Resampling.NEAREST))
    assert np.array_equal(result["semantic"].array, expected)
    assert np.array_equal(result["objects"].masks[0], result["semantic"].array & 1)


def test_x_goes_with_the_width_and_integer_boxes_become_floats():
    given = np.array([[150, 10, 190, 90]])
    assert T.Resize(short_side=25)(with_boxes(given))["objects"].boxes.tolist() == [[37.5, 2.5, 47.5, 22.5]]
    assert given.tolist() == [[150, 10, 190, 90]]


def test_a_vertical_flip_moves_y():
    sample = with_boxes([[150, 10, 190, 30]])
    result = T.VerticalFlip()(sample)
    assert result["objects"].boxes.tolist() == [[150, 70, 190, 90]]
    assert np.array_equal(result["image"].array, sample["image"].array[::-1])


def test_a_flip_swaps_left_and_right_keypoints():
    points = [[[24.5, 3, 2], [5, 4, 1], [0, 0, 0]]]
    objects = Instances(size=(10, 25), keypoints=points, skeleton=Skeleton(("left_eye", "right_eye", "nose")))
    once = T.HorizontalFlip()(Sample(objects=objects))
    assert once["objects"].keypoints.tolist() == [[[20, 4, 1], [0.5, 3, 2], [0, 0, 0]]]
    assert T.HorizontalFlip()(once)["objects"].keypoints.tolist() == points
    assert T.VerticalFlip()(once)["objects"].keypoints[0, :, 2].tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("skeleton", "order"),
    [
        (Skeleton(("LShoulder", "neck", "RShoulder")), [2, 1, 0]),
        (Skeleton(("paw.l", "paw.r", "Left Ear", "right ear", "leftovers")), [1, 0, 3, 2, 4]),
        (Skeleton(("LEFT_HIP", "RIGHT_HIP", "lefteye", "righteye")), [1, 0, 3, 2]),
        (Skeleton(("a", "b", "c"), flip=(1, 0, 2)), [1, 0, 2]),
        (None, [0, 1, 2]),
        (None, [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]),
    ],
)
def test_mirror_pairs(skeleton, order):
    objects = Instances(size=(20, 20), keypoints=[[[1, y, 2] for y in range(len(order))]], skeleton=skeleton)
    assert T.HorizontalFlip()(Sample(objects=objects))["objects"].keypoints[0, :, 1].tolist() == order


def test_a_crop_filters_every_column_together():
    given = [[0, 0, 4, 4], [40, 40, 80, 80]]
    sample = with_boxes(
        given,
        (128, 128),
        masks=rectangles(given, (128, 128)),
        keypoints=[[[1, 1, 2], [2, 2, 2]], [[50, 60, 2], [100, 60, 1]]],
        difficult=[False, True],
        is_crowd=[False, True],
        scores=[0.1, 0.2],
        attributes={"pose": ["a", "b"]},
    )
    objects = T.Crop((32, 32, 96, 96))(sample)["objects"]
    assert objects.boxes.tolist() == [[8, 8, 48, 48]]
    assert np.array_equal(objects.masks.array, rectangles([[8, 8, 48, 48]], (64, 64)))
    assert objects.keypoints.tolist() == [[[18, 28, 2], [0, 0, 0]]]
    rest = objects.labels, objects.difficult, objects.is_crowd, objects.scores, objects.attributes["pose"]
    assert [column.tolist() for column in rest] == [[2], [True], [True], [0.2], ["b"]]
    none = T.Crop((100, 100, 128, 128))(sample)["objects"]
    assert (none.boxes.shape, none.masks.array.shape, none.keypoints.shape) == ((0, 4), (0, 28, 28), (0, 2, 3))


@pytest.mark.parametrize("has_boxes", [True, False])
def test_a_cut_object_is_measured_by_its_mask_and_goes_with_it(has_boxes):
    triangle = [[0, 0, 100, 0, 0, 100]]
    objects = Instances([[0, 0, 100, 100]] if has_boxes else None, size=(100, 100), masks=[triangle], areas=[5000])
    cut = T.Crop((60, 0, 100, 100))(Sample(objects=objects))["objects"]
    assert cut.areas[0] == cut.masks[0].sum() == pytest.approx(800, abs=25)
    assert isinstance(cut.masks.items[0], Polygons)
    if has_boxes:
        np.testing.assert_allclose(cut.boxes, [[0, 0, 40, 40]], atol=1)
    assert not len(T.Crop((60, 60, 100, 100))(Sample(objects=objects))["objects"])


def test_an_object_that_never_had_a_mask_keeps_its_box_and_a_share_of_its_area():
    objects = T.Crop((0, 0, 20, 50))(with_boxes([[10, 0, 30, 10]], masks=[[]], areas=[120]))["objects"]
    assert (objects.boxes.tolist(), objects.areas.tolist()) == ([[10, 0, 20, 10]], [60])


def test_what_was_cropped_does_not_return_in_the_padding():
    sample = with_boxes([[0, 0, 100, 100]], masks=[outline([0, 0, 100, 100])])
    result = T.Pad(40, anchor="center")(T.Crop((10, 10, 30, 30))(sample))
    assert np.array_equal(result["objects"].masks.array, rectangles([[10, 10, 30, 30]], (40, 40)))
    assert np.array_equal(result.geometry.valid, result["objects"].masks[0])


def test_a_centre_crop_uses_one_window_for_everything_and_pads_a_small_image():
    result = T.CenterCrop((40, 60))(sample := scene())
    assert np.array_equal(result["semantic"].array, sample["semantic"].array[28:68, 34:94])
    assert np.array_equal(result["objects"].masks.array, sample["objects"].masks.array[:, 28:68, 34:94])
    assert result["objects"].boxes.tolist() == [[0, 0, 6, 16], [22, 0, 60, 12], [0, 28, 56, 40]]
    assert T.CenterCrop(224)(sample).geometry.window == (48, 64, 176, 160)


def test_random_cropping_does_not_fade_out():
    crop, sample, rng = T.RandomCrop(thresholds=[0]), with_boxes([[50, 20, 150, 80]]), np.random.default_rng(0)
    cropped = [crop(sample, rng).geometry.crops for _ in range(300)]
    assert 0.35 < np.mean(cropped[200:]) < 0.65 and crop.thresholds == (0,)


def test_random_positions_include_the_last_and_a_full_size_crop_works():
    def offsets(transform):
        return {T.apply(transform, {"image": noise(4, 4)}, seed).geometry.offset for seed in range(80)}

    assert offsets(T.RandomCrop(scale=(0.75, 0.75), aspect=(1, 1))) == {(0, 0), (-1, 0), (0, -1), (-1, -1)}
    assert offsets(T.RandomWindow(3)) == {(0, 0), (-1, 0), (0, -1), (-1, -1)}
    assert offsets(T.RandomCrop(scale=(1, 1))) == {(0, 0)}
    assert offsets(T.RandomExpand(1.25, p=1)) == {(0, 0), (1, 0), (0, 1), (1, 1)}


@pytest.mark.parametrize("cover_all_box", [False, True])
def test_a_random_crop_meets_its_threshold_and_its_aspect_is_relative(cover_all_box):
    given = np.array([[20, 10, 120, 70], [70, 30, 180, 90]])
    crop = T.RandomCrop(thresholds=[0.35], allow_no_crop=False, cover_all_box=cover_all_box, attempts=500)
    for seed in range(30):
        result = T.apply(crop, with_boxes(given), seed)
        overlaps = pycocotools.mask.iou(
            boxes.from_xyxy(np.array([result.geometry.source_window]), "xywh"), boxes.from_xyxy(given, "xywh"), [0, 0]
        )
        assert (overlaps.min() if cover_all_box else overlaps.max()) >= 0.35 and len(result["objects"])
        assert 0.48 < result.size[1] / result.size[0] / 2 < 2.05


def test_a_random_crop_keeps_objects_by_their_centres_and_gives_up_cleanly():
    sample = with_boxes([[0, 0, 200, 100], [0, 0, 120, 60]])
    for seed in range(30):
        result = T.apply(T.RandomCrop(aspect=None, allow_no_crop=False, thresholds=[0]), sample, seed)
        left, top, right, bottom = result.geometry.source_window
        assert (2 in result["objects"].labels) == (left <= 60 < right and top <= 30 < bottom)
    small = with_boxes([[0, 0, 2, 2]])
    assert T.RandomCrop(thresholds=[0.9], allow_no_crop=False)(small) is small


@pytest.mark.parametrize(
    ("options", "x", "y"),
    [
        ({}, 0, 0),
        ({"anchor": "center"}, 50, 10),
        ({"anchor": "top_right"}, 100, 0),
        ({"anchor": "bottom_left"}, 0, 20),
        ({"anchor": "bottom_right"}, 100, 20),
        ({"offset": np.array([70, 5])}, 70, 5),
    ],
)
def test_padding_offsets_are_x_and_y(options, x, y):
    sample = with_boxes([[0, 0, 200, 100]])
    result = T.Pad((120, 300), fill=(1, 2, 3), **options)(sample)
    assert result["objects"].boxes.tolist() == [[x, y, x + 200, y + 100]]
    assert np.array_equal(result["image"].array[y : y + 100, x : x + 200], sample["image"].array)
    assert (result["image"].array[~result.geometry.valid] == (1, 2, 3)).all()


@pytest.mark.parametrize(
    ("mode", "row", "ids"),
    [
        ("constant", [0, 0, 1, 2, 3, 0, 0], [255, 255, 1, 2, 3, 255, 255]),
        ("reflect", [3, 2, 1, 2, 3, 2, 1], None),
        ("replicate", [1, 1, 1, 2, 3, 3, 3], None),
        ("circular", [2, 3, 1, 2, 3, 1, 2], None),
    ],
)
def test_padding_modes(mode, row, ids):
    given = np.array([[1, 2, 3]], np.uint8)
    sample = Sample(image=given, semantic=LabelMap(given), depth=Depth(given, scale=1))
    result = T.Pad((1, 7), anchor="center", mode=mode)(sample)
    assert result["image"].array.ravel().tolist() == row
    assert result["semantic"].array.tolist() == [ids or row] and result["semantic"].array.dtype == np.uint8
    assert result["depth"].array.tolist() == [[0, 0, 1, 2, 3, 0, 0]]


def test_each_padding_keeps_its_own_fill_and_an_ignore_label_widens_the_map():
    sample = Sample(image=np.ones((1, 1), np.uint8), semantic=LabelMap(np.ones((1, 1), np.uint8), ignore=-1))
    result = T.apply([T.Pad((1, 2), fill=127.5), T.Pad((1, 3), fill=(6, 7, 8))], sample)
    assert result["image"].array.ravel().tolist() == [1, 128, 7]
    assert result["semantic"].array.tolist() == [[1, -1, -1]]


def test_padding_to_a_smaller_size_is_one_clear_error():
    with pytest.raises(InputError, match="cannot pad 96 high x 128 wide to 64 high x 200 wide"):
        T.Pad((64, 200))(scene())


@pytest.mark.parametrize("interpolation", ["linear", "cubic", "area", "lanczos"])
@pytest.mark.parametrize("size", [(37, 37), (110, 110), (37, 300)])
def test_shrinking_antialiases(interpolation, size):
    stripes = np.tile((np.arange(240) % 2 * 255).astype(np.uint8)[:, None], 240)
    assert T.Resize(size, interpolation=interpolation)({"image": stripes})["image"].array.std() < 12  # From 127.


@pytest.mark.parametrize("size", [(300, 411), (170, 250), (90, 133), (31, 45)])
def test_resizing_agrees_with_pillow(data, size):
    photo = PIL.Image.open(data / "coco128_val/images/val2017/000000000139.jpg")
    expected = photo.resize(size[::-1], PIL.Image.Resampling.BILINEAR)
    assert psnr(T.Resize(size)({"image": photo})["image"].array, expected) > 36


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("max_side", [300, 150, 70])
def test_a_jpeg_that_is_decoded_small_is_upright_and_in_place(orientation, max_side, tmp_path):
    path = write(tmp_path / "a.jpg", encode(smooth_picture(451, 603), orientation=orientation, quality=98))
    image = Image(path).upright()
    result = T.Resize(max_side=max_side)({"image": image})["image"]
    expected = PIL.ImageOps.exif_transpose(PIL.Image.open(path)).resize(
        result.size[::-1], PIL.Image.Resampling.BILINEAR
    )
    assert psnr(result.array, expected) > 37 and result.format == "jpeg"
    assert image.array.shape[:2] == image.size
    assert np.array_equal(T.Resize(max_side=max_side)({"image": image})["image"].array, result.array)


@pytest.mark.parametrize("damage", ["cut", "zeros"])
def test_a_damaged_jpeg_is_caught_when_it_is_shrunk(damage, tmp_path):
    sound = encode(noise(256, 256))
    broken = sound[:9000] if damage == "cut" else sound[:9000] + bytes(4096) + sound[13096:]
    with pytest.raises(InputError, match=r"a\.jpg: the JPEG is damaged"):
        T.Resize(max_side=30)({"image": write(tmp_path / "a.jpg", broken)})


def test_an_untouched_image_is_not_decoded():
    jpeg = encode(noise(20, 30))
    chain = [T.Resize(max_side=30), T.Pad(stride=10), T.ColorJitter(p=0), T.HorizontalFlip(), T.HorizontalFlip()]
    assert T.apply(chain, {"image": jpeg})["image"].data == jpeg


def test_a_new_type_needs_only_a_size_and_a_warp():
    @dataclasses.dataclass
    class Pinhole:
        size: tuple
        matrix: np.ndarray

        def warp(self, warp):
            return Pinhole(warp.size, warp.matrix @ self.matrix)

    sample = with_boxes([]).replace(camera=Pinhole((100, 200), np.array([[80, 0, 100], [0, 80, 50], [0, 0, 1]])))
    camera = T.apply([T.Crop((20, 10, 120, 60)), T.Resize((100, 300))], sample)["camera"]
    assert camera.matrix.tolist() == [[240, 0, 240], [0, 160, 80], [0, 0, 1]]


def test_depth_keeps_its_own_resolution_on_each_axis():
    depth = np.arange(1, 25 * 100 + 1, dtype=np.float32).reshape(25, 100)
    result = T.Crop((40, 20, 120, 60))(with_boxes([]).replace(depth=Depth(depth)))
    assert np.array_equal(result["depth"].array, depth[5:15, 20:60])


def test_image_only_leaves_annotations_in_the_original_frame():
    sample = scene()
    result = T.ImageOnly([T.Letterbox(64)])(sample)
    assert result["image"].size == (64, 64) and result.geometry.source == (96, 128)
    assert result["semantic"] is sample["semantic"] and result["objects"] is sample["objects"]
    assert T.ImageOnly(T.Resize(8))({"image": noise(9, 9)}).size == (8, 8)


def test_your_own_function_joins_a_chain_and_loses_nothing():
    def invert(sample, rng):
        return sample.replace(image=255 - sample["image"].array)

    result = T.apply([T.Resize(50), invert, T.Pad(60)], scene())
    assert result.keys() == scene().keys() and result.geometry.source == (96, 128)
    with pytest.raises(TypeError, match="returned NoneType"):
        T.apply(lambda sample, rng: None, scene())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.Resize(), "give either size"),
        (lambda: T.Resize(0), "size is 0"),
        (lambda: T.Resize((1, 2, 3)), "length <= 2"),
        (lambda: T.Resize(9, interpolation="best"), "must be one of nearest, linear"),
        (lambda: T.HorizontalFlip(float("nan")), "p is nan"),
        (lambda: T.RandomCrop(aspect=(0.5, 0.2)), "lower limit comes first"),
        (lambda: T.Pad(), "give size, stride or square"),
        (lambda: T.Crop((5, 5, 5, 9)), "empty"),
        (lambda: T.Crop((500, 0, 600, 9))(scene()), "outside the image"),
        (lambda: T.Resize(900_000)(scene()), "over the limit"),
        (lambda: T.Compose([T.HorizontalFlip]), "is a class"),
        (lambda: T.Resize(9)(noise(4, 4)), "takes a sample"),
        (lambda: T.Resize(9)({"image": noise(4, 4), "mask": np.ones((4, 4))}), "'mask' is an array"),
        (lambda: T.Resize(9)({"image": b"no picture"}), "not an image"),
        (lambda: T.Resize(9)({"label": 1}), "no image"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("transform", [T.Crop((60, 60, 100, 100)), T.RandomCrop(allow_no_crop=False)])
def test_tables_that_describe_the_same_objects_lose_the_same_rows(transform):
    size = (100, 100)
    sample = Sample(
        boxes=Instances([[0, 0, 100, 100], [70, 70, 90, 90]], [1, 2], size=size),
        masks=Instances(size=size, masks=[[[0, 0, 100, 0, 0, 100]], outline([70, 70, 90, 90])]),
        keypoints=Instances(size=size, keypoints=[[[1, 1, 2]], [[1, 1, 2]]]),
    )
    for seed in range(20):
        result = T.apply(transform, sample, seed)
        assert len(result["boxes"]) == len(result["masks"]) == len(result["keypoints"]) > 0
        assert [list(result[name].columns()) for name in sample] == [["boxes", "labels"], ["masks"], ["keypoints"]]


def test_rounding_never_puts_a_box_outside_the_image():
    for width in range(90, 140):
        sample = with_boxes([[0, 0, width, 7]], (7, width))
        assert T.apply([T.Resize((29, 800)), T.HorizontalFlip()], sample)["objects"].boxes.min() >= 0


def test_real_files_of_every_kind_shrink(data):
    paths = [*data.glob("jpeg_variants/**/*.jpg"), *data.glob("pngsuite/**/*.png")]
    assert len(paths) > 100
    for path in paths:
        whole = Image(path).array
        shrink = T.Resize(max_side=max(1, max(whole.shape[:2]) // 5))
        small, expected = (shrink({"image": Image(each)})["image"].array for each in (path, whole))
        assert (small.dtype, small.shape[2]) == (whole.dtype, whole.shape[2]), path
        assert np.abs(small.astype(float) - expected).mean() < 6, path
