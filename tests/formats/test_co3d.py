import json
import pickle

import numpy as np
import pytest

import pixrec
from pixrec import ConversionError, InputError, formats, values
from pixrec import transforms as T  # noqa: N812
from pixrec.reports import drawing
from tests import rendered, support


@pytest.fixture
def root(tmp_path):
    return tmp_path / "co3d"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("co3d")
    frames, sequences = rendered.scene(root)
    rendered.write_jgz(root, frames, sequences, fewview_dev=rendered.set_list(frames))
    return root


def convert(source, output, **settings):
    return pixrec.convert(source, output, **{"workers": 1, **settings})


def assert_shows_the_ball(camera, depth, pixels):
    points = camera.unproject_depth(depth)
    distances = np.abs(np.linalg.norm(points - rendered.CENTRE, axis=1) - rendered.RADIUS)
    assert len(points) > 500 and np.median(distances) < 0.008 and distances.max() < 0.04
    assert np.median(np.abs(pixels[depth.valid] - rendered.colour_of(points))) < 2.5


@pytest.mark.parametrize("transform", [None, T.FramePreset(128)])
@pytest.mark.parametrize(
    ("form", "format"),
    [
        ("jgz", "ndc_isotropic"),
        ("jgz", "ndc_norm_image_bounds"),
        ("sqlite", "ndc_isotropic"),
        ("sqlite", "ndc_norm_image_bounds"),
    ],
)
def test_a_rendered_scene_comes_back_from_both_readers(root, tmp_path, tf, form, format, transform):
    frames, sequences = rendered.scene(root, format=format)
    if form == "jgz":
        rendered.write_jgz(root, frames, sequences, dev=rendered.set_list(frames))
    else:
        rendered.write_sqlite(root, frames, sequences, rendered.set_list(frames))
    before = support.contents(root)
    convert(formats.detect(root, load="all"), tmp_path / "out", num_shards=2, transform=transform)
    assert support.contents(root) == before

    train = pixrec.open(tmp_path / "out", "train")
    assert (len(train), train.sequences) == (6, ["seq0", "seq1"])
    ordered = [each["frame"] for each in train.sequence("seq1")]
    assert [each.timestamp for each in ordered] == [1700000000.123456 + number / 30 for number in range(3)]
    assert {(each.category, each.type, each.camera_quality, each.original_size) for each in ordered} == {
        ("ball", "train", 1.5, (90, 120))
    }
    for example in pixrec.tfdata.load(tmp_path / "out", "train").as_numpy_iterator():
        sample = train.by_id(example["source_id"].decode())
        assert_shows_the_ball(sample["camera"], sample["depth"], sample["image"].array)
        index = int(sample["frame"].sequence[-1])
        assert sample["point_cloud"] == values.PointCloud(*rendered.cloud(200 + index, index))
        for name in ("K", "R", "t"):
            np.testing.assert_array_equal(example["camera"][name], getattr(sample["camera"], name))
        for name in ("timestamp", "valid", "crop_box"):
            np.testing.assert_allclose(example["frame"][name], getattr(sample["frame"], name), rtol=0, atol=1e-9)
        np.testing.assert_allclose(example["depth"], sample["depth"].metres, rtol=1e-6)
        np.testing.assert_allclose(example["matte"], sample["matte"].probability, rtol=1e-6)
        np.testing.assert_array_equal(example["depth_mask"], sample["depth_mask"].probability)
        np.testing.assert_array_equal(example["point_cloud"]["points"], sample["point_cloud"].points)


@pytest.mark.parametrize("letterbox", [False, True])
def test_the_camera_follows_a_resize_in_tensorflow(dataset, tmp_path, tf, letterbox):
    convert(formats.Co3d(dataset, load="all"), tmp_path)
    batches = pixrec.tfdata.load(tmp_path, "test", batch_size=2, size=(200, 160), letterbox=letterbox)
    batch = next(batches.as_numpy_iterator())
    camera = values.Camera(**{name: each[0] for name, each in batch["camera"].items()})
    assert_shows_the_ball(camera, values.Depth(batch["depth"][0]), batch["image"][0])
    assert batch["frame"]["valid"][0].sum() == (120 if letterbox else 200) * 160
    assert sorted(batch["point_cloud"]["count"]) == [200, 201]


def test_files_keep_their_bytes_and_each_cloud_is_stored_once(dataset, tmp_path):
    convert(formats.Co3d(dataset, load="all"), tmp_path)
    stored = b"".join(support.payloads(tmp_path))
    for kind in ("images", "masks", "depths"):
        assert all(path.read_bytes() in stored for path in dataset.glob(f"ball/*/{kind}/*"))
    assert stored.count(rendered.cloud(200, 0)[0].tobytes()) == 1
    train = pixrec.open(tmp_path, "train")
    first = train[0]["point_cloud"]
    assert pickle.loads(pickle.dumps(train))[0]["point_cloud"] == first
    assert list(pixrec.open(tmp_path, "train", features=["point_cloud"])[0]) == ["point_cloud"]
    batch = T.collate(train)
    assert batch["point_cloud"]["points"].shape == (2, 201, 3)
    counts = batch["point_cloud"]["count"][batch["point_cloud"]["index"]]
    assert counts.tolist() == [200 + int(name[-1]) for name in batch["frame"]["sequence"]]


def test_max_points_is_seeded_and_any_number_of_workers_writes_the_same(dataset, tmp_path):
    for name, seed, workers in (("a", 0, 1), ("b", 0, 2), ("c", 1, 1)):
        convert(formats.Co3d(dataset, max_points=50, seed=seed), tmp_path / name, workers=workers, num_shards=2)
    assert support.contents(tmp_path / "a") == support.contents(tmp_path / "b")
    first, other = (next(pixrec.open(tmp_path / name, "train").sequence("seq0"))["point_cloud"] for name in "ac")
    assert first != other and len(np.unique(first.points, axis=0)) == 50
    np.testing.assert_allclose(first.colours, rendered.colour_of(first.points), atol=1.01)


def test_resharding_loses_nothing(dataset, tmp_path):
    convert(formats.Co3d(dataset, load="all"), tmp_path / "a", transform=T.FramePreset(64))
    convert(pixrec.Records(tmp_path / "a"), tmp_path / "b", num_shards=2, seed=5)
    assert sorted(support.payloads(tmp_path / "a")) == sorted(support.payloads(tmp_path / "b"))
    convert(pixrec.Records(tmp_path / "a", split="test"), tmp_path / "c")
    assert all("point_cloud" in sample for sample in pixrec.open(tmp_path / "c"))


def test_a_trial_and_new_splits_keep_every_frames_cloud(dataset, tmp_path):
    source = formats.Co3d(dataset, load="all", set_list="none")
    convert(source, tmp_path / "halves", split_fractions={"train": 0.5, "val": 0.5})
    assert all("point_cloud" in each for split in ("train", "val") for each in pixrec.open(tmp_path / "halves", split))
    convert(source, tmp_path / "trial", limit=1)
    (frame,), (cloud,) = (pixrec.open(tmp_path / "trial", split) for split in ("train", "point_clouds"))
    assert frame["point_cloud"] == cloud["point_cloud"]


def test_splits_can_be_converted_one_after_the_other(dataset, tmp_path):
    for split in ("train", "test"):
        convert(formats.Co3d(dataset, load="all", split=split), tmp_path)
    assert all("point_cloud" in sample for split in ("train", "test") for sample in pixrec.open(tmp_path, split))


def test_withheld_empty_and_depthless_frames(root, tmp_path):
    frames, sequences = rendered.scene(root, sequences=1)
    frames[1]["depth"], sequences[0]["viewpoint_quality_score"] = None, float("nan")
    frames[2]["depth"]["mask_path"] = None
    rendered.save(root / frames[2]["mask"]["path"], np.zeros((90, 120), np.uint8))
    rendered.save(root / frames[3]["image"]["path"], np.zeros((90, 120, 3), np.uint8))
    rendered.save(root / frames[3]["depth"]["path"], np.zeros((90, 120), np.uint16))
    rendered.write_jgz(root, frames, sequences, dev=rendered.set_list(frames))
    summary = convert(formats.Co3d(root), tmp_path / "out", transform=T.FramePreset(64))
    normal, depthless, empty = pixrec.open(tmp_path / "out", "train").sequence("seq0")
    (withheld,) = pixrec.open(tmp_path / "out", "test")
    flags = [(each["frame"].is_withheld, each["frame"].is_empty) for each in (normal, empty, withheld)]
    assert flags == [(False, False), (False, True), (True, False)]
    assert "depth" not in depthless and not withheld["depth"].valid.any()
    assert (empty["frame"].box, empty["frame"].crop_box) == (None, pytest.approx((0, 0, 120, 90)))
    np.testing.assert_array_equal(empty["depth_mask"].array > 0, empty["depth"].valid)
    assert "withheld" in str(support.findings(summary, "test")) and "empty mask" in str(support.findings(summary))


def test_half_float_depth_alpha_and_an_untagged_viewpoint(root, tmp_path):
    (frame,), sequences = rendered.scene(root, sequences=1, views=1)
    frame |= {"image": {"path": "ball/seq0/cut.png", "size": [100, 200]}, "mask": None}
    rendered.save(root / "ball/seq0/cut.png", pixels := support.noise(100, 200, 4))
    rendered.save(root / frame["depth"]["path"], np.array([[15360, 16384, 0, 31744]], np.uint16))
    frame["depth"]["scale_adjustment"] = 2
    frame["viewpoint"] = {
        "R": np.eye(3).tolist(),
        "T": [0, 0, 0],
        "focal_length": [2, 2],
        "principal_point": [0.1, 0.2],
    }
    rendered.write_jgz(root, [frame], sequences)
    convert(formats.Co3d(root / "ball"), tmp_path / "out")
    (sample,) = pixrec.open(tmp_path / "out")
    assert sample["depth"].metres.tolist() == [[2, 4, 0, 0]]
    np.testing.assert_allclose(sample["camera"].K, [[200, 0, 90], [0, 100, 40], [0, 0, 1]])
    np.testing.assert_array_equal(sample["matte"].array, pixels[..., 3])


@pytest.mark.parametrize("path", ["../x.png", "ball/../../x.png", "..\\x.png", "{outside}", "C:\\x.png"])
def test_no_path_leads_outside_the_root(root, tmp_path, path):
    frames, sequences = rendered.scene(root, sequences=1, views=1)
    rendered.save(tmp_path / "x.png", np.zeros((90, 120), np.uint8))
    frames[0]["mask"]["path"] = sequences[0]["point_cloud"]["path"] = path.format(outside=tmp_path / "x.png")
    rendered.write_jgz(root, frames, sequences)
    with pytest.raises(ConversionError) as caught:
        convert(formats.Co3d(root, load="all"), tmp_path / "out")
    assert str(caught.value).count("leads outside") == 2


def test_what_is_ambiguous_or_wrong_is_named(root, tmp_path):
    frames, sequences = rendered.scene(root, sequences=1)
    frames[0]["viewpoint"]["intrinsics_format"] = "pixels"
    rendered.save(root / frames[1]["mask"]["path"], np.zeros((9, 12), np.uint8))
    rendered.write_jgz(root, frames[:3], sequences, few=rendered.set_list(frames), many={})
    with pytest.raises(InputError, match=r"several set lists.*few, many"):
        convert(formats.Co3d(root), tmp_path / "out")
    with pytest.raises(ConversionError) as caught:
        convert(formats.Co3d(root, set_list="few"), tmp_path / "out")
    assert all(each in str(caught.value) for each in ("'pixels'", "mask is 9 high", "no annotation file describes"))
    file = root / "ball/frame_annotations.jgz"
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"frame_annotations.jgz: the gzip file is cut short"):
        convert(formats.Co3d(root, set_list="few"), tmp_path / "out")


def test_pytorch3ds_own_database_gives_its_frames_with_no_blobs(data, tmp_path):
    folder = data / "co3d_sql_pytorch3d"
    support.run_pixrec("convert", f"--input={folder}", f"--output={tmp_path}", "--load=none")
    for split, triples in json.loads((folder / "set_lists_100.json").read_text()).items():
        samples = list(pixrec.open(tmp_path, split, transform=T.FramePreset()))
        assert sorted([each["frame"].sequence, each["frame"].number, each["filename"]] for each in samples) == sorted(
            triples
        )
        assert len(samples) == 50
        np.testing.assert_allclose(samples[0]["camera"].K, [[400, 0, 400], [0, 400, 400], [0, 0, 1]])


@pytest.mark.slow
def test_a_database_in_a_bucket(root, tmp_path, bucket):
    frames, sequences = rendered.scene(root, sequences=1, views=2)
    rendered.write_sqlite(root, frames, sequences, rendered.set_list(frames))
    for file in (each for each in root.rglob("*") if each.is_file()):
        pixrec.records.storage.write(f"{bucket}/{file.relative_to(root)}", file.read_bytes())
    convert(formats.Co3d(bucket, load="all"), tmp_path / "remote")
    convert(formats.Co3d(root, load="all"), tmp_path / "local")
    assert sorted(support.payloads(tmp_path / "remote")) == sorted(support.payloads(tmp_path / "local"))


def test_the_reports_work(dataset, tmp_path):
    convert(formats.Co3d(dataset, load="all"), out := tmp_path / "out")
    support.run_pixrec("verify", out)
    assert "train: 6 images" in support.run_pixrec("export", out, f"--output={tmp_path / 'coco'}").stdout
    assert "camera" in support.run_pixrec("inspect", out).stdout
    for command, file in (("preview", "sheet.png"), ("report", "report.html")):
        support.run_pixrec(command, out, f"--output={tmp_path / file}")
        assert (tmp_path / file).stat().st_size > 1000
    assert support.decode(pixrec.open(out, "train")[0]._repr_png_()).ndim == 3


def test_a_drawing_dims_what_the_matte_leaves_out():
    sample = {"image": values.Image(np.full((240, 240, 3), 200, np.uint8)), "matte": values.Matte(np.tri(240))}
    drawn = np.asarray(drawing.draw(sample))
    assert drawn[200, 40].tolist() == [200] * 3 and drawn[40, 200].max() < 150


def test_tfds_reads_frames_and_clouds(dataset, tmp_path, tf):
    tfds = pytest.importorskip("tensorflow_datasets")
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    convert(formats.Co3d(dataset, load="all"), tmp_path)
    builder = tfds.builder_from_directory(str(tmp_path))
    frames, clouds = (list(builder.as_dataset(split=each).as_numpy_iterator()) for each in ("train", "point_clouds"))
    assert len(frames) == 6 and frames[0]["image/matte/encoded"].max() == 240
    assert frames[0]["image/encoded"].shape[-3:] == (90, 120, 3)
    assert sorted(len(each["image/point_cloud/points"][0]) for each in clouds) == [200 * 12, 201 * 12]


def test_mixup_is_refused_before_any_work(dataset, tmp_path):
    with pytest.raises(InputError, match="cannot hold a blend of 'frame'"):
        convert(formats.Co3d(dataset, load="images"), tmp_path, transform=T.Mixup([{}]))


def test_a_cut_out_is_batched_with_the_other_frames_as_rgb(root, tmp_path):
    frames, sequences = rendered.scene(root, sequences=1, views=2)
    frames[0] |= {"image": {"path": "ball/seq0/cut.png", "size": [90, 120]}, "mask": None}
    rendered.save(root / "ball/seq0/cut.png", pixels := support.noise(90, 120, 4))
    rendered.write_jgz(root, frames, sequences)
    convert(formats.Co3d(root), tmp_path / "out")
    np.testing.assert_array_equal(
        T.collate(list(pixrec.open(tmp_path / "out").sequence("seq0")))["image"][0], pixels[..., :3]
    )
