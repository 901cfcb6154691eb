import json

import cv2
import numpy as np
import pytest

import pixrec
from pixrec import InputError, formats
from pixrec.formats.rgbd import calibration, matching
from tests import rendered, support

POSE = np.array([[0, -1, 0, 1.5], [1, 0, 0, 2], [0, 0, 1, -3], [0, 0, 0, 1]])
MATRIX = "\n".join(" ".join(map(str, row)) for row in POSE)


def write_pairs(folder, names):
    for number, name in enumerate(names):
        rendered.save(folder / f"rgb/{name}.jpg", support.noise(6, 8))
        rendered.save(folder / f"depth/{name}.png", np.full((3, 4), 1000 + number, np.uint16))


def test_real_pairs_come_back_bit_for_bit_and_agree_in_the_world(data, tmp_path, tf):
    folder = data / "depth_open3d"
    flags = (f"--input={folder}/color", f"--depth={folder}/depth", "--depth_scale=1000", f"--output={tmp_path}")
    support.run_pixrec(
        "convert", "--format=rgbd", *flags, "--intrinsics=525,525,319.5,239.5", f"--poses={folder}/trajectory.log"
    )
    examples = list(pixrec.tfdata.load(tmp_path).as_numpy_iterator())
    assert len(examples) == 5
    for example in examples:
        file = folder / "depth" / example["filename"].decode().replace("jpg", "png")
        assert file.read_bytes() in b"".join(support.payloads(tmp_path))
        stored = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(np.rint(example["depth"] * 1000), stored)
    first, *_, last = pixrec.open(tmp_path).sequence("")
    xy, expected = last["camera"].project(first["camera"].unproject_depth(first["depth"]))
    x, y = np.clip(xy, 0, (639, 479)).astype(int).T
    assert np.median(np.abs(last["depth"].metres[y, x] - expected)) < 0.015


@pytest.mark.parametrize("suffix", ["npy", "pfm", "tiff"])
def test_float_depth_needs_no_scale(tmp_path, suffix):
    depth = np.random.default_rng(0).random((6, 8), np.float32)
    rendered.save(tmp_path / "in/kitchen_color.png", support.noise(6, 8))
    (np.save if suffix == "npy" else cv2.imwrite)(f"{tmp_path}/in/kitchen_depth.{suffix}", depth)
    pixrec.convert(formats.detect(tmp_path / "in"), tmp_path / "out", workers=1)
    (sample,) = pixrec.open(tmp_path / "out")
    np.testing.assert_array_equal(sample["depth"].metres, depth)


def test_integer_depth_with_no_scale_is_refused_once(tmp_path):
    write_pairs(tmp_path, "ab")
    with pytest.raises(InputError, match=r"1000.*256.*5000.*--depth_scale"):
        pixrec.convert(formats.Rgbd(tmp_path / "rgb", depth=tmp_path / "depth"), tmp_path / "out")


@pytest.mark.parametrize(
    ("images", "depths", "expected"),
    [
        ("A.jpg b.jpg", "b.png a.png", "a.png b.png"),
        (
            "frame-01.color.png frame-02.color.png",
            "frame-02.depth.png frame-01.depth.png",
            "frame-01.depth.png frame-02.depth.png",
        ),
        ("cam2_0009.jpg cam2_0010.jpg cam2_0011.jpg", "d10_v1.png d9_v1.png", "d9_v1.png d10_v1.png"),
        ("left_1.jpg right_2.jpg", "d1.png d2.png", ""),
        ("1305031102.175304.png 1305031102.211214.png", "1305031102.160407.png 1305031102.194330.png", ""),
    ],
)
def test_pairing(images, depths, expected):
    assert matching.pair(images.split(), depths.split()) == dict(zip(images.split(), expected.split(), strict=False))


@pytest.mark.parametrize(("images", "depths"), [("a.jpg", "a.png a.npy"), ("f1.jpg f2.jpg", "d1.png d01.png d2.png")])
def test_an_ambiguous_pairing_is_refused(images, depths):
    with pytest.raises(InputError, match="ambiguous"):
        matching.pair(images.split(), depths.split())


def test_sequences_splits_pose_files_and_gaps(tmp_path):
    root = tmp_path / "in"
    for sequence in ("train/a", "val/b"):
        write_pairs(root / sequence, ["9", "10"])
        support.write(root / sequence / "pose/9.txt", MATRIX.encode())
    support.write(root / "train/a/pose/10.txt", b"-inf -inf -inf -inf\n" * 4)
    (root / "val/b/depth/10.png").rename(root / "val/b/depth/11.png")
    source = formats.detect(root, depth_scale=1000, intrinsics=(5, 5, 3.5, 2.5), poses=root)
    summary = pixrec.convert(source, tmp_path / "out", workers=1)
    tracked, lost = pixrec.open(tmp_path / "out", "train").sequence("train/a")
    np.testing.assert_allclose(tracked["camera"].pose, POSE)
    assert "camera" not in lost and (lost["frame"].number, lost["depth"].array[0, 0]) == (10, 1001)
    assert all(each in str(support.findings(summary)) for each in ("no pose", "depth map with no image"))
    assert "image with no depth map" in str(support.findings(summary, "val"))


@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        "\ufeffPose of frame\r\n\r\n" + MATRIX.replace("\n", "\r\n").replace(" ", ";").replace(".", ","),
        MATRIX.replace(" ", ", "),
        f"0\t0\t1\n{MATRIX}",
        " ".join(MATRIX.split()[:12]),
        "# timestamp tx ty tz qx qy qz qw\n17.5 1.5 2 -3 0 0 0.70710678 0.70710678",
    ],
)
def test_every_form_of_a_pose(tmp_path, text):
    (tmp_path / "poses").write_bytes(text.encode())
    np.testing.assert_allclose(calibration.read_poses(f"{tmp_path}/poses"), [POSE], atol=1e-7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.txt", "5 0 3.5\n0 6 2.5\n0 0 1"),
        ("k.txt", "5 0 3.5 0\n0 6 2.5 0\n0 0 1 0\n0 0 0 1"),
        ("k.csv", "fx,fy,cx,cy\n5,6,3.5,2.5"),
        ("k.json", json.dumps({"width": 8, "height": 6, "intrinsic_matrix": [5, 0, 0, 0, 6, 0, 3.5, 2.5, 1]})),
        ("k.json", json.dumps({"fx": 5, "fy": 6, "ppx": 3.5, "ppy": 2.5})),
    ],
)
def test_every_form_of_intrinsics(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert calibration.read_intrinsics(tmp_path / name).K == [[5, 0, 3.5], [0, 6, 2.5], [0, 0, 1]]


def test_a_trajectory_of_another_length_is_refused(tmp_path):
    write_pairs(tmp_path, ["1", "2"])
    (poses := tmp_path / "poses.txt").write_text(f"{MATRIX}\n" * 3)
    with pytest.raises(InputError, match="3 poses, but there are 2 images"):
        pixrec.convert(formats.Rgbd(tmp_path, depth_scale=1, intrinsics="5,5,3,2", poses=poses), tmp_path / "out")
