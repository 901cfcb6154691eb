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
        (
            "1305031102.175304.png 1305031102.211214.png",
            "1305031102.160407.png 1305031102.250000.png",
            "1305031102.160407.png",
        ),
        ("7.000.png 7.010.png", "7.001.png", "7.001.png"),
    ],
)
def test_pairing(images, depths, expected):
    assert matching.pair(images.split(), depths.split()) == dict(zip(images.split(), expected.split(), strict=False))


@pytest.mark.parametrize(
    ("images", "depths"),
    [("a.jpg", "a.png a.npy"), ("f1.jpg f2.jpg", "d1.png d01.png d2.png"), ("f1.jpg f2.jpg", "d0.png d1.png")],
)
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
        "# timestamp qw qx qy qz tx ty tz\n17.5 0.70710678 0 0 0.70710678 1.5 2 -3",
        "# Each line: tx ty tz qx qy qz qw\n1.5 2 -3 0 0 0.70710678 0.70710678",
        "name,X,Y,Z,q_w,q_x,q_y,q_z\nfirst,1.5,2,-3,0.70710678,0,0,0.70710678",
    ],
)
def test_every_form_of_a_pose(tmp_path, text):
    (tmp_path / "poses").write_bytes(text.encode())
    np.testing.assert_allclose(calibration.read_poses(f"{tmp_path}/poses").poses, [POSE], atol=1e-7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.txt", "5 0 3.5\n0 6 2.5\n0 0 1"),
        ("k.txt", "5 0 3.5 0\n0 6 2.5 0\n0 0 1 0\n0 0 0 1"),
        ("k.csv", "camera,fx,cx,fy,cy\nleft,5,3.5,6,2.5"),
        ("k.csv", "fx,fy,cx,cy\n5,6,3.5,2.5"),
        ("k.json", json.dumps({"width": 8, "height": 6, "intrinsic_matrix": [5, 0, 0, 0, 6, 0, 3.5, 2.5, 1]})),
        ("k.json", json.dumps({"fx": 5, "fy": 6, "ppx": 3.5, "ppy": 2.5})),
        ("k.json", json.dumps({"camera": {"w": 8, "h": 6, "fx": 5, "fy": 6, "cx": 3.5, "cy": 2.5}})),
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


def write_frames(root, images, depths=()):
    for image in images:
        rendered.save(root / image, support.noise(6, 8))
    for number, depth in enumerate(depths):
        rendered.save(root / depth, np.full((6, 8), 1000 + number, np.uint16))


def converted(root, split="train", **options):
    """The split's samples by file name, and the findings as text."""
    summary = pixrec.convert(formats.detect(root, depth_scale=1000, **options), output := f"{root}_out", workers=1)
    return {each["filename"]: each for each in pixrec.open(output, split)}, str(support.findings(summary, split))


def test_tum_pairs_depth_and_poses_by_time(tmp_path):
    root = tmp_path / "in"
    images = [f"rgb/1305031102.{each}.png" for each in ("175304", "211214", "900000")]
    write_frames(root, images, [f"depth/1305031102.{each}.png" for each in ("100000", "160407", "226738")])
    lines = [f"1305031102.{step} {step} 0 0 0 0 0 1" for step in range(10, 30)]
    support.write(root / "groundtruth.txt", "\n".join(["# timestamp tx ty tz qx qy qz qw", *lines]).encode())
    samples, findings = converted(root, intrinsics="5,5,3.5,2.5", poses=root / "groundtruth.txt")
    *matched, late = (samples[image] for image in images)
    assert [(each["depth"].array[0, 0], each["camera"].pose[0, 3]) for each in matched] == [(1001, 18), (1002, 21)]
    assert (late["frame"].number, late["frame"].timestamp) == (2, 1305031102.9)
    assert "depth" not in late and "camera" not in late and "no pose" in findings


def test_scannet_scenes_have_their_own_intrinsics_and_labels_are_no_photos(tmp_path):
    root = tmp_path / "in"
    for scene, focal in (("scene0000_00", 5), ("scene0001_00", 6)):
        write_frames(root / scene, ["color/0.jpg"], ["depth/0.png", "label-filt/0.png"])
        support.write(root / scene / "pose/0.txt", MATRIX.encode())
        for name, fx in (("intrinsic_color", focal), ("intrinsic_depth", 9), ("extrinsic_color", 1)):
            support.write(root / scene / f"intrinsic/{name}.txt", f"{fx} 0 3.5\n0 5 2.5\n0 0 1".encode())
    samples, findings = converted(root, intrinsics=root, poses=root)
    assert [samples[name]["camera"].K[0, 0] for name in sorted(samples)] == [5, 6]
    assert "folder with no depth maps" in findings


def test_replica_scenes_have_their_own_trajectories(tmp_path):
    root = tmp_path / "in"
    for x, scene in enumerate(("office0", "room1")):
        write_frames(root / scene / "results", ["frame000000.jpg"], ["depth000000.png"])
        support.write(root / scene / "traj.txt", f"1 0 0 {x} 0 1 0 0 0 0 1 0 0 0 0 1".encode())
    samples, _ = converted(root, intrinsics="5,5,3.5,2.5", poses=root)
    assert [samples[name]["camera"].pose[0, 3] for name in sorted(samples)] == [0, 1]


def test_7_scenes_test_sequences_stay_out_of_training(tmp_path):
    root = tmp_path / "in"
    for number, split in ((1, "Train"), (2, "Test")):
        write_frames(root / f"chess/seq-0{number}", ["frame-000000.color.png"], ["frame-000000.depth.png"])
        support.write(root / f"chess/{split}Split.txt", f"sequence{number}\r\n".encode())
    assert list(converted(root, "test")[0]) == ["chess/seq-02/frame-000000.color.png"]


def test_kittis_selection_has_intrinsics_for_each_frame(tmp_path):
    root = tmp_path / "in"
    for frame in (5, 6):
        name = f"2011_09_26_drive_0002_sync_{{0}}_000000000{frame}_image_02".format
        depths = [f"{kind}/{name(kind)}.png" for kind in ("velodyne_raw", "groundtruth_depth")]
        write_frames(root, [f"image/{name('image')}.png"], depths)
        support.write(root / f"intrinsics/{name('image')}.txt", f"{frame} 0 3.5 0 5 2.5 0 0 1".encode())
    samples, _ = converted(root, intrinsics=root / "intrinsics")
    found = [(each["camera"].K[0, 0], each["depth"].array[0, 0]) for each in samples.values()]
    assert sorted(found) == [(5, 1001), (6, 1001)]


def test_kittis_drives_take_depth_and_split_from_another_tree(tmp_path):
    drive = "2011_09_26_drive_0002_sync"
    images = [f"2011_09_26/{drive}/image_0{camera}/data/0000000005.png" for camera in (0, 2, 3)]
    kinds = ("groundtruth/image_02", "groundtruth/image_03", "velodyne_raw/image_02")
    write_frames(tmp_path / "raw", images)
    write_frames(tmp_path / "depth", [], [f"val/{drive}/proj_depth/{kind}/0000000005.png" for kind in kinds])
    samples, _ = converted(tmp_path / "raw", "val", depth=tmp_path / "depth")
    assert {name: each["depth"].array[0, 0] for name, each in samples.items()} == {images[1]: 1000, images[2]: 1001}


@pytest.mark.parametrize(
    ("image", "depth", "format"), [("images/1.jpg", "depth/1.png", None), ("room/1.jpg", "room/1.png", "rgbd")]
)
def test_photos_need_not_be_called_rgb(tmp_path, image, depth, format):
    write_frames(tmp_path / "in", [image], [depth])
    assert converted(tmp_path / "in", format=format)[0][image]["depth"].metres.max() == 1


def test_a_split_with_no_depth_at_all_is_kept(tmp_path):
    write_frames(tmp_path / "in", ["train/rgb/1.jpg", "test/rgb/2.jpg"], ["train/depth/1.png"])
    assert list(converted(tmp_path / "in", "test")[0]) == ["test/rgb/2.jpg"]


def test_disparity_is_not_taken_for_metres_and_pfm_rows_run_upwards(tmp_path):
    write_frames(root := tmp_path / "in", ["im0.png"])
    support.write(root / "disp0.pfm", b"Pf\n2 2\n-0.0039\n" + np.array([1, 2, np.inf, 4], "<f4").tobytes())
    with pytest.raises(InputError, match=r"disparity.*--depth_scale=1"):
        pixrec.convert(formats.Rgbd(root), tmp_path / "out")
    pixrec.convert(formats.Rgbd(root, depth_scale=1), tmp_path / "out", workers=1)
    assert pixrec.open(tmp_path / "out")[0]["depth"].metres.tolist() == [[0, 4], [1, 2]]


@pytest.mark.parametrize("orientation", [3, 6])
def test_exif_does_not_turn_an_image_away_from_its_depth_and_camera(tmp_path, orientation):
    write_frames(root := tmp_path / "in", [], ["depth/1.png"])
    for name in ("1", "2"):
        support.write(root / f"rgb/{name}.jpg", support.encode(support.noise(6, 8), orientation=orientation))
    first, second = converted(root, intrinsics="5,5,3.5,2.5")[0].values()
    for sample in (first, second):
        np.testing.assert_allclose(sample["image"].array, support.decode(support.encode(support.noise(6, 8))), atol=3)
        assert sample["camera"].size == (6, 8)


def test_upright_depth_turns_the_image_and_needs_upright_intrinsics(tmp_path):
    root = tmp_path / "in"
    support.write(root / "rgb/1.jpg", support.encode(support.noise(6, 8), orientation=6))
    rendered.save(root / "depth/1.png", np.ones((8, 6), np.uint16))
    with pytest.raises(pixrec.ConversionError, match="lies the other way"):
        converted(root, intrinsics="5,5,3.5,2.5")
    assert converted(root, intrinsics="5,5,2.5,3.5")[0]["rgb/1.jpg"]["camera"].size == (8, 6)


def test_intrinsics_for_another_resolution_are_pointed_out(tmp_path):
    write_pairs(tmp_path / "in", "a")
    assert "far off centre" in converted(tmp_path / "in", intrinsics="2,2,1.5,1")[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [("17.5 1.5 2 -3 0 0 0", "unit quaternion"), ("time,x,y,z,qx,qy,qz,qw\nn/a,1,2,3,0,0,0,1", "line 2.*n/a")],
)
def test_a_damaged_pose_is_named(tmp_path, text, message):
    (tmp_path / "poses").write_text(text)
    with pytest.raises(InputError, match=message):
        calibration.read_poses(f"{tmp_path}/poses")


def test_a_raw_sensor_dump_is_not_taken_for_depth(tmp_path):
    root, ramp = tmp_path / "in", np.arange(1000, 1048).reshape(6, 8)
    for name, dtype in (("sound", ">u2"), ("dump", "<u2")):
        write_frames(root, [f"rgb/{name}.jpg"])
        support.write(root / f"depth/{name}.pgm", b"P5 8 6 65535\n" + ramp.astype(dtype).tobytes())
    samples, findings = converted(root)
    np.testing.assert_array_equal(samples["rgb/sound.jpg"]["depth"].array, ramp)
    assert "depth" not in samples["rgb/dump.jpg"] and "bytes swapped" in findings


@pytest.mark.parametrize(("stem", "farthest"), [("frame-000001", 0), ("1", 65.535)])
def test_65535_is_invalid_only_where_the_dataset_says_so(tmp_path, stem, farthest):
    write_frames(root := tmp_path / "in", [f"{stem}.color.jpg"])
    rendered.save(root / f"{stem}.depth.png", np.array([[65535, 2000]], np.uint16))
    (sample,) = converted(root)[0].values()
    np.testing.assert_allclose(sample["depth"].metres, [[farthest, 2]], rtol=1e-6)
