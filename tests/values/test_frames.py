import io

import numpy as np
import pytest

from pixrec import ExampleBuilder, InputError
from pixrec.records.example import Record
from pixrec.values import Camera, Depth, Matte, PointCloud, Warp
from tests import rendered, support


@pytest.mark.parametrize(("format", "fx", "cx"), [("ndc_isotropic", 100, 95), ("ndc_norm_image_bounds", 200, 90)])
def test_both_ndc_formats_there_and_back(format, fx, cx):
    view = rendered.viewpoint(1, (100, 200), format)
    given = ([2, 2], [0.1, 0.2], view["R"], view["T"])
    camera = Camera.from_pytorch3d(*given, size=(100, 200), format=format)
    np.testing.assert_allclose(camera.K, [[fx, 0, cx], [0, 100, 40], [0, 0, 1]])
    for found, expected in zip(camera.to_pytorch3d(format), given, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_calibrated_camera_stands_where_its_pose_says():
    pose = np.array([[0, 0, 1, 5], [1, 0, 0, 6], [0, 1, 0, 7], [0, 0, 0, 1.0]])
    camera = Camera.from_calibration([525, 525, 319.5, 239.5], pose, size=(480, 640))
    xy, depth = camera.project([[7, 6, 7], [3, 6, 7]])
    np.testing.assert_equal(xy, [[320, 240], [np.nan, np.nan]])
    assert depth.tolist() == [2, -2]
    np.testing.assert_allclose(camera.pose, pose)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1, 1, 1],), "focal"),
        (([[5, 0, 0], [0, 5, 0], [2, 2, 1]],), "K must be"),
        (([1, 1, 1, 1], 2 * np.eye(3)), "not a rotation"),
        (([1, 1, 1, 1], None, [0, np.nan, 0]), "finite"),
    ],
)
def test_what_is_no_camera_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Camera(*arguments, size=(4, 4))


def test_a_mattes_threshold_is_strict_and_falls_until_two_pixels_pass():
    assert Matte([[102, 103, 0, 200, 102]]).box() == (1, 0, 4, 1)
    assert Matte([[0.9, 0, 0.22, 0, 0.1]]).box() == (0, 0, 3, 1)
    assert Matte([[0.9]]).box() == (0, 0, 1, 1)
    assert Matte(np.zeros((3, 3))).box() is None
    with pytest.raises(InputError, match="from 0 to 1"):
        Matte(np.full((2, 2), np.nan))


def test_a_png_of_0_and_1_is_binary_but_a_faint_corner_of_a_soft_matte_is_not():
    eye = np.eye(4, dtype=np.uint8)
    cut_out = np.dstack([support.noise(4, 4), eye * 255])
    for pixels in (eye, eye > 0, eye.astype(np.uint16) * 65535, cut_out):
        assert Matte(support.encode(pixels, "PNG")).probability.tolist() == eye.tolist()
    faint = Matte([[1, 0, 200]]).warp(Warp.place((1, 3), (1, 2), 0, 0))
    assert read_back(ExampleBuilder().add_matte(faint))["matte"].array.tolist() == [[1, 0]]
    assert read_back(ExampleBuilder().add_matte(support.encode(eye, "PNG")))["matte"].array.max() == 255


def test_exr_depth():
    exr = pytest.importorskip("OpenEXR")
    exr.File({}, {"Y": np.array([[1.5, 1e10], [2, 3]], np.float32)}).write(file := io.BytesIO())
    assert Depth(file.getvalue()).metres.tolist() == [[1.5, 0], [2, 3]]


def test_npy_objects_are_never_unpickled():
    np.save(file := io.BytesIO(), np.array([[{}]]))
    with pytest.raises(InputError, match="objects"):
        _ = Depth(file.getvalue()).array


def test_ply_as_text_and_cut_short():
    properties = "".join(f"property float {name}\r\n" for name in ("x", "y", "z", "red", "green", "blue"))
    text = f"ply\r\nformat ascii 1.0\r\nelement vertex 2\r\n{properties}end_header\r\n1 2 3 1 0 0\r\n1 2 3 0 0.2 1\r\n"
    assert PointCloud.from_ply(text.encode()) == PointCloud([[1, 2, 3]] * 2, [[255, 0, 0], [0, 51, 255]])
    for damaged in (text.encode()[:-15], rendered.ply(*rendered.cloud(9, 0))[:-4], b"solid"):
        with pytest.raises(InputError, match="PLY"):
            PointCloud.from_ply(damaged)


def read_back(builder):
    return builder.contents()[0].decode(Record.parse(builder.serialize()))


def test_the_builder_takes_a_camera_before_its_image():
    points, colours = rendered.cloud(5, 0)
    builder = ExampleBuilder().add_camera([9, 8, 4, 3], t=[1, 2, 3]).add_point_cloud(rendered.ply(points, colours))
    with pytest.raises(InputError, match="size of its image"):
        builder.serialize()
    sample = read_back(builder.add_image(support.noise(6, 8)).add_matte(np.full((6, 8), 0.2), prefix="p"))
    assert (sample["camera"].size, sample["camera"].t.tolist()) == ((6, 8), [1, 2, 3])
    assert sample["point_cloud"] == PointCloud(points, colours)
    assert (sample["p/matte"].array == 51).all()
    with pytest.raises(InputError, match="the matte: the size"):
        builder.add_matte(np.zeros((2, 2)))
