"""Cameras and depth under transforms, and the traps of PyTorch3D's FrameData."""

import cv2
import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from pixrec import InputError, Schema, features
from pixrec import transforms as T  # noqa: N812
from pixrec.transforms import config
from pixrec.values import Camera, Depth, Frame, Image, Matte, Sample, Warp
from tests import rendered

SIZE = (96, 128)
STEPS = st.lists(
    st.sampled_from(
        [
            T.Resize((150, 111)),
            T.Resize(short_side=80),
            T.HorizontalFlip(),
            T.RandomVerticalFlip(),
            T.CenterCrop((70, 90)),
            T.RandomWindow(85),
            T.RandomCrop(scale=(0.7, 1)),
            T.RandomExpand(1.3),
            T.Pad(stride=32, anchor="center"),
            T.Letterbox(140),
            T.CropToForeground(),
            T.CropToBox((3.3, 2.5, 90, 80), context=0.1),
            T.FramePreset(100),
        ]
    ),
    max_size=4,
)


def frame(size=SIZE, **fields):
    return Frame(geometry=Warp.identity(size), **fields)


def blank(size=SIZE, **values):
    return Sample(image=Image(np.full((*size, 3), 200, np.uint8)), **values)


def camera_at(angle):
    return Camera.from_pytorch3d(**rendered_view(angle), size=SIZE)


def rendered_view(angle):
    view = rendered.viewpoint(angle, SIZE, "ndc_isotropic")
    return {name: view[name] for name in ("focal_length", "principal_point", "R", "T")}


def opencv_pixel(camera, point):
    return cv2.projectPoints(np.array([point]), cv2.Rodrigues(camera.R)[0], camera.t, camera.K, None)[0].ravel()


def test_the_worked_example():
    rotation, point = [[0.8, 0, -0.6], [0, 1, 0], [0.6, 0, 0.8]], [0.5, 0.3, 1]
    camera = Camera.from_pytorch3d(
        [1.5, 2], [0.075, -0.05], rotation, [0.1, -0.2, 4], size=(480, 640), format="ndc_norm_image_bounds"
    )
    np.testing.assert_allclose(camera.R, [[-0.8, 0, -0.6], [0, -1, 0], [-0.6, 0, 0.8]])
    np.testing.assert_allclose(camera.t, [-0.1, 0.2, 4])
    original = blank((480, 640), camera=camera, frame=frame((480, 640), box=(100, 150, 310, 480)))
    cropped, resized = T.CropToForeground()(original), T.FramePreset()(original)
    stages = [
        (original, (480, 640), (296, 252), 2, (0.1, -0.05), (178.6667, 241.3333), 1e-3),
        (cropped, (380, 274), (228, 152), 3.503650, (-0.664234, 0.277372), (110.6667, 141.3333), 1e-3),
        (resized, (800, 800), (480, 320), 2.526316, (-0.2, 0.2), (232.9825, 297.5439), 0.5),
    ]
    for sample, size, centre, focal, principal, pixel, pixels_apart in stages:
        assert sample.size == size
        np.testing.assert_allclose(sample["camera"].K[:2, 2], centre, atol=pixels_apart)
        np.testing.assert_allclose(opencv_pixel(sample["camera"], point), pixel, atol=pixels_apart)
        ndc = sample["camera"].to_pytorch3d()
        np.testing.assert_allclose(
            [*ndc.focal_length, *ndc.principal_point], [focal, focal, *principal], atol=pixels_apart / 400
        )
    assert resized["frame"].crop_box == pytest.approx((68, 100, 342, 480))
    # The camera has the scale that the pixels really got.
    assert resized["frame"].valid.sum(axis=1).max() == 577 == pytest.approx(resized["camera"].K[0, 0] / 480 * 274)


@hypothesis.given(STEPS, st.integers(0, 99), st.floats(0, 6))
def test_a_point_projects_onto_the_pixel_where_it_was_painted(steps, seed, angle):
    camera, point = camera_at(angle), np.random.default_rng(seed).uniform(-0.3, 0.3, 3)
    x, y = opencv_pixel(camera, point)
    rows, columns = np.indices(SIZE) + 0.5
    spot = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 12).astype(np.float32)
    moved = T.apply(steps, Sample(image=spot, camera=camera, matte=Matte(rendered.render(angle, SIZE)[1])), seed)
    near = moved.geometry.boxes((x - 10, y - 10, x + 10, y + 10))
    hypothesis.assume(np.allclose(moved.geometry.clip(near), near))
    weights = moved["image"].array[..., 0]
    painted = [np.average(each + 0.5, weights=weights) for each in np.indices(weights.shape)[::-1]]
    np.testing.assert_allclose(
        opencv_pixel(moved["camera"], point), painted, atol=0.1 * max(1, *np.abs(moved.geometry.scale))
    )
    np.testing.assert_allclose(moved["camera"].project(point)[0], opencv_pixel(moved["camera"], point), atol=1e-6)


@hypothesis.given(STEPS, st.integers(0, 99), st.sampled_from([1, 2, 0.5]))
def test_unprojected_depth_stays_on_its_surface(steps, seed, resolution):
    _, matte, _ = rendered.render(seed, SIZE)
    depth = rendered.render(seed, tuple(int(side * resolution) for side in SIZE))[2]
    moved = T.apply(steps, blank(camera=camera_at(seed), depth=Depth(depth), matte=Matte(matte)), seed)
    points = moved["camera"].unproject_depth(moved["depth"])
    hypothesis.assume(len(points) > 50)
    # A pixel of the depth map is 0.04 / resolution wide at the ball.
    assert np.abs(np.linalg.norm(points - rendered.CENTRE, axis=1) - rendered.RADIUS).mean() < 0.02 / resolution


def test_depth_of_another_resolution_is_cropped_axis_by_axis():
    depth = np.arange(1, 48 * 32 + 1, dtype=np.float32).reshape(48, 32)
    cropped = T.CropToBox((40, 20, 80, 60))(blank(depth=Depth(depth), depth_mask=Matte(depth % 3 > 0)))
    np.testing.assert_array_equal(cropped["depth"].metres, depth[10:30, 10:20])
    np.testing.assert_array_equal(cropped["depth_mask"].probability, depth[10:30, 10:20] % 3 > 0)


def test_corners_are_rounded_and_a_thin_box_is_widened():
    assert T.CropToBox((1.6, 2.5, 10.4, 11.5))(blank(frame=frame()))["frame"].crop_box == (2, 2, 10, 12)
    assert T.CropToForeground(0)(blank(frame=frame(box=(5, 5, 6, 9)))).size == (4, 2)
    with pytest.raises(InputError, match="outside the image"):
        T.CropToBox((500, 0, 600, 9))(blank())


def test_the_long_side_fills_the_canvas_where_floats_would_fall_short():
    assert T.FramePreset()(blank((97, 97), frame=frame((97, 97))))["frame"].valid.all()


def test_boxes_and_the_valid_region_outlast_further_transforms_and_writing():
    steps = [T.CropToBox((10, 10, 110, 70)), T.CropToBox((10, 10, 50, 30)), T.Letterbox(80, anchor="top_left")]
    schema = Schema([features.Image(), features.Frame()])
    stored = schema.decode(schema.encode(T.apply(steps, blank(frame=frame(box=(25, 25, 30, 35))))))
    again = T.apply([T.Resize(40), T.Crop((0, 10, 40, 40))], stored)
    assert (again["frame"].box, again["frame"].crop_box) == ((5, 0, 10, 5), (20, 30, 60, 40))
    assert T.collate([again])["valid_pixels"][0, :, 0].tolist() == [True] * 10 + [False] * 20


@pytest.mark.parametrize("matte", [None, Matte(np.zeros(SIZE))])
def test_a_frame_with_no_foreground_stays_whole_and_has_no_box(matte):
    result = T.FramePreset(None)(blank(frame=frame(), matte=matte))
    assert (result.size, result["frame"].box) == (SIZE, None)


def test_the_image_is_masked_softly_but_depth_is_never_shrunk():
    sample = blank((2, 4), matte=Matte([[0, 0.2, 0.6, 1]] * 2), depth=Depth(np.full((4, 8), 3.0)))
    masked = config.from_data([{"FramePreset": {"size": None, "crop": False, "mask_image": True, "mask_depth": True}}])(
        sample
    )
    assert masked["image"].array[0, :, 0].tolist() == [0, 40, 120, 200]
    assert masked["depth"].metres[0].tolist() == [0] * 4 + [3] * 4
    with pytest.raises(InputError, match="no matte"):
        T.MaskImage()(blank())


def test_one_frames_gap_leaves_the_rest_of_a_batch_alone():
    full = blank(camera=camera_at(1), depth=Depth(np.ones(SIZE)), frame=frame(timestamp=1700000000.123456, number=7))
    batch = T.collate([blank((100, 100), frame=frame((100, 100))), full])
    assert batch["present"]["camera"].tolist() == [False, True]
    np.testing.assert_array_equal(batch["camera"]["K"], [np.full((3, 3), np.nan), camera_at(1).K])
    np.testing.assert_array_equal(batch["frame"]["timestamp"], [np.nan, 1700000000.123456])
    assert (batch["frame"]["number"].tolist(), batch["depth"].sum(axis=(1, 2)).tolist()) == ([-1, 7], [0, 96 * 128])
