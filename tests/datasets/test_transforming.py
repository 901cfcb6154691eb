"""Transforms in `convert` and on the command line."""

import json

import numpy as np
import pytest

import pixrec
from pixrec import transforms as T  # noqa: N812
from pixrec.datasets.workers import Workers
from tests import support
from tests.support import contents, decode, encode, examples, noise, write, write_coco

SQUARE = {"bbox": [20, 40, 40, 20], "segmentation": [[20, 40, 60, 40, 60, 60, 20, 60]], "area": 800}


def test_annotations_follow_and_a_small_image_keeps_its_bytes(tmp_path):
    files = {"1.jpg": encode(noise(100, 100)), "2.jpg": encode(noise(30, 40))}
    source = write_coco(tmp_path, [SQUARE], images=[{}, {"height": 30, "width": 40}], files=files)
    pixrec.convert(source, tmp_path / "out", transform=T.Resize(max_side=50), workers=1)
    large, small = examples(tmp_path / "out")
    assert small["image/encoded"] == [files["2.jpg"]]
    assert decode(large["image/encoded"][0]).shape == (50, 50, 3) and large["image/format"] == [b"jpeg"]
    assert (large["image/height"], large["image/object/area"]) == ([50], [200])
    assert large["image/object/bbox/xmax"] == [pytest.approx(0.6)]
    mask = decode(large["image/object/mask"][0])
    assert mask[20:30, 10:30].all() and mask.sum() == 200


def test_objects_that_a_crop_removes_are_listed_and_do_not_fail_the_run(tmp_path):
    source = write_coco(tmp_path, [{"bbox": [40, 40, 9, 9]}, *[{"bbox": [90, 90, 5, 5]}] * 150])
    summary = pixrec.convert(source, tmp_path / "out", transform=[T.CenterCrop(60)], workers=1)
    assert support.findings(summary) == {"object removed by the transform": 150}
    assert any(b"annotation 151" in content for content in contents(tmp_path / "out").values())


def test_random_transforms_give_the_same_shards_in_any_process(shapes, tmp_path):
    source = pixrec.formats.Coco(shapes / "annotations/instances_val.json", shapes / "val")
    chain = [T.RandomExpand(2), T.RandomCrop(64), T.RandomHorizontalFlip(), T.ColorJitter()]
    for workers in (1, 2):
        pixrec.convert(source, tmp_path / str(workers), transform=chain, workers=workers, num_shards=2)
    assert contents(tmp_path / "1", "*.tfrecord") == contents(tmp_path / "2", "*.tfrecord") != {}
    with pytest.raises(pixrec.DatasetError):
        pixrec.convert(source, tmp_path / "1", transform=chain[:-1], workers=1, num_shards=2)


def _opencv_threads(_):
    from pixrec.codecs import opencv

    return opencv.load().getNumThreads()


def test_opencv_starts_no_threads_in_workers():
    with Workers(2) as pool:
        assert max(pool.each(_opencv_threads, [1, 2])) <= 1


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ([T.Resize(8), T.Normalize()], "float pixels"),
        (T.Mixup(), "needs a second sample"),
        (T.Mixup([{}]), "Pass masks=False"),
        (T.ImageOnly(T.Resize(8)), "would not fit"),
        ("resize", "a transform is a function"),
    ],
)
def test_what_cannot_be_written_is_refused_before_any_work(transform, message, tmp_path):
    with pytest.raises(pixrec.InputError, match=message):
        pixrec.convert(write_coco(tmp_path, [SQUARE]), tmp_path / "out", transform=transform, workers=1)
    assert not list(tmp_path.glob("out/**/*.tfrecord"))


def test_mixup_with_partners_writes_scores(tmp_path):
    source = write_coco(tmp_path, [SQUARE])
    pixrec.convert(source, tmp_path / "plain", masks=False, workers=1)
    pixrec.convert(
        source, tmp_path / "mixed", masks=False, transform=T.Mixup(pixrec.open(tmp_path / "plain")), workers=1
    )
    scores = examples(tmp_path / "mixed")[0]["image/object/bbox/confidence"]
    assert len(scores) == 2 and sum(scores) == pytest.approx(1)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_damaged_image_is_caught_when_it_is_shrunk(format, tmp_path):
    sound = encode(noise(100, 100), format)
    broken = sound[:-900] if format == "JPEG" else sound[:-13] + bytes([sound[-13] ^ 1]) + sound[-12:]
    source = write_coco(tmp_path, files={"1.jpg": broken})
    with pytest.raises(pixrec.ConversionError, match="damaged"):
        pixrec.convert(source, tmp_path / "out", transform=T.Resize(max_side=20), workers=1)


def test_the_command_line(tmp_path):
    write_coco(tmp_path / "coco", [SQUARE])
    steps = write(tmp_path / "steps.yaml", "- HorizontalFlip\n- Pad: {size: 200}\n")
    flags = ["convert", f"--input={tmp_path}/coco", f"--transform={steps}"]
    for quality in (30, 95):
        support.run_pixrec(*flags, f"--output={tmp_path}/{quality}", "--max_side=100", f"--jpeg_quality={quality}")
    (low,), (high,) = examples(tmp_path / "30"), examples(tmp_path / "95")
    assert len(low["image/encoded"][0]) < len(high["image/encoded"][0]) / 2 and low["image/width"] == [100]
    np.testing.assert_allclose(low["image/object/bbox/xmin"] + low["image/object/bbox/xmax"], [0.2, 0.4], rtol=1e-6)
    recorded = json.dumps(json.loads((tmp_path / "30/manifest.json").read_text()))
    assert '{"HorizontalFlip": {"p": 1.0}}' in recorded and '"max_side": 100' in recorded

    steps.write_text("- Flip")
    failed = support.run_pixrec(*flags, f"--output={tmp_path}/bad", check=False)
    assert failed.returncode and "steps.yaml: step 1" in failed.stderr and "Traceback" not in failed.stderr


class _BareMatte:
    def scan(self, scanner):
        schema = pixrec.Schema([pixrec.features.Image(), pixrec.features.Matte()])
        return pixrec.formats.Listing(schema, {"train": [pixrec.formats.Item("one")]}, self.load)

    def load(self, item, loader):
        return pixrec.Sample(image=noise(4, 4), matte=np.tri(4))


def test_a_matte_given_as_an_array_moves_too(tmp_path):
    pixrec.convert(_BareMatte(), tmp_path, transform=T.HorizontalFlip(), workers=1)
    np.testing.assert_array_equal(pixrec.open(tmp_path)[0]["matte"].probability, np.tri(4)[:, ::-1])
