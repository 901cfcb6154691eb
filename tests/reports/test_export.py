import contextlib
import json
import pathlib

import hypothesis
import hypothesis.strategies as st
import numpy as np
import PIL.Image
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import pixrec
from pixrec import features, reports
from pixrec.cli.main import main
from pixrec.formats import Class
from pixrec.records import storage
from pixrec.reports.export_names import Names
from pixrec.values import Image, Instances, LabelMap, Sample, Skeleton
from tests import support
from tests.reports import foreign


def exported(folder, split="train"):
    return json.loads((folder / f"annotations/instances_{split}.json").read_text())


@pytest.mark.parametrize("split", ["train", "val"])
def test_pycocotools_scores_the_round_trip_at_one(data, tmp_path, split):
    original, images = data / f"coco_tiny/annotations/instances_{split}2017.json", data / f"coco_tiny/{split}2017"
    pixrec.convert(pixrec.formats.Coco(original, images), tmp_path / "records", num_shards=2)
    assert main(["export", str(tmp_path / "records"), "--format=coco", f"--output={tmp_path / 'out'}"]) == 0
    truth, export = COCO(original), COCO(tmp_path / f"out/annotations/instances_{split}.json")
    assert len(export.anns) == len(truth.anns)
    assert export.cats == truth.cats
    for annotation in export.anns.values():
        annotation["score"] = 1
    for kind in ("bbox", "segm"):
        scoring = COCOeval(truth, export, kind)
        scoring.evaluate()
        scoring.accumulate()
        scoring.summarize()
        assert scoring.stats[0] == pytest.approx(1, abs=1e-9)
    for image_id, image in truth.imgs.items():
        assert export.imgs[image_id].items() <= image.items()
        assert (tmp_path / "out" / split / image["file_name"]).read_bytes() == (
            images / image["file_name"]
        ).read_bytes()
        for before, after in zip(truth.imgToAnns[image_id], export.imgToAnns[image_id], strict=True):
            assert after["bbox"] == pytest.approx(before["bbox"], abs=0.011)
            assert after["iscrowd"] == before["iscrowd"]
            assert (truth.annToMask(before) == export.annToMask(after)).all()


def test_names_stay_inside_and_no_image_replaces_another(tmp_path):
    outside = str(tmp_path / "absolute.jpg").encode()
    names = [
        b"../../up.jpg",
        outside,
        b"..\\..\\up.jpg",
        b"a.jpg",
        b"A.jpg",
        b"a.jpg/b.jpg",
        b"..",
        b"\xff\0",
        b"x.png",
    ]
    examples = [foreign.example(n, filename=[name], source_id=[b"same"]) for n, name in enumerate(names)]
    reports.export(foreign.write(tmp_path / "in/train.record", examples), tmp_path / "deep/out", workers=1)
    assert all(name.startswith(("in/", "deep/out/")) for name in support.contents(tmp_path))
    images = exported(tmp_path / "deep/out")["images"]
    assert len({image["id"] for image in images}) == len(names)
    written = [(tmp_path / "deep/out/train" / image["file_name"]).read_bytes() for image in images]
    assert written == [example["image/encoded"][0] for example in examples]


@hypothesis.given(st.lists(st.text("aA./\\: \0", max_size=8), max_size=12))
def test_any_names_become_distinct_relative_paths(given):
    names = Names()
    paths = [pathlib.PurePosixPath(names.claim(name, str(n), "png").lower()) for n, name in enumerate(given)]
    assert len(set(paths)) == len(paths)
    assert not any(path.is_absolute() or ".." in path.parts or set(path.parents) & set(paths) for path in paths)


def test_what_is_there_is_not_replaced_unasked_nor_followed_out(records, tmp_path):
    mine = support.write(tmp_path / "out/val/0097.jpg", "mine")
    with pytest.raises(pixrec.DatasetError, match="--overwrite"):
        reports.export(records, tmp_path / "out", workers=1)
    assert support.contents(tmp_path / "out") == {"val/0097.jpg": b"mine"}
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/val").symlink_to(mine.parent)
    with pytest.raises(pixrec.DatasetError, match="leads out"):
        reports.export(records, tmp_path / "linked", overwrite=True, workers=1)
    assert reports.export(records, tmp_path / "out", split="val", overwrite=True, workers=1).splits["val"][0] == 24


@pytest.mark.parametrize("fails", [False, True])
def test_what_a_stopped_worker_left_half_written_is_cleared_away(records, tmp_path, fails):
    storage.Drafts().write(f"{tmp_path}/val/0097.jpg", b"half")
    mine = support.write(tmp_path / "val/mine.tmp", "mine")
    if fails:
        (tmp_path / "val/0100.jpg").mkdir()
    with pytest.raises(pixrec.StorageError) if fails else contextlib.nullcontext():
        reports.export(records, tmp_path, split="val", overwrite=True, workers=2)
    assert list(tmp_path.rglob("*.tmp")) == [mine]


@pytest.mark.parametrize("fault", [{"object__class__label": [1, 1]}, {"object__bbox__xmax": [float("nan")]}])
def test_a_faulty_record_is_named_before_anything_is_written(tmp_path, fault):
    path = foreign.write(tmp_path / "a.record", [foreign.example(1), foreign.example(2, **fault)])
    with pytest.raises(pixrec.InputError, match=r"a\.record, record 1: "):
        reports.export(path, tmp_path / "out", workers=1)
    assert not (tmp_path / "out").exists()


def test_text_only_classes_and_a_turned_photo(tmp_path):
    turned = support.encode(support.noise(40, 60), orientation=6)
    path = foreign.write(tmp_path / "train.record", [foreign.example(encoded=[turned], object__class__label=None)])
    reports.export(path, tmp_path / "out", workers=1)
    coco = exported(tmp_path / "out")
    assert [(each["id"], each["name"]) for each in coco["categories"]] == [(1, "cat")]
    assert coco["annotations"][0]["bbox"] == [15, 10, 30, 10]
    assert PIL.Image.open(tmp_path / "out/train/1.jpg").getexif().get(0x0112, 1) == 1


def test_keypoints_go_out_and_maps_are_said_to_stay(tmp_path):
    skeleton = Skeleton(("head", "tail"), ((0, 1),))
    objects = Instances([[1, 1, 7, 7]], [1], size=(8, 8), keypoints=[[[2, 3, 2], [0, 0, 0]]], skeleton=skeleton)
    sample = Sample(image=Image(support.noise(8, 8)), objects=objects, semantic=LabelMap(np.ones((8, 8), np.uint8)))
    specs = [features.Image(), features.Objects.of(objects), features.SemanticMask()]
    pixrec.convert(foreign.Samples(specs, [sample], {"objects": [Class(1, "cat")]}), tmp_path / "in", workers=1)
    assert reports.export(tmp_path / "in", tmp_path / "out", workers=1).left_out == ["semantic"]
    coco = exported(tmp_path / "out")
    assert coco["categories"][0]["skeleton"] == [[1, 2]]
    assert coco["annotations"][0].items() >= {"keypoints": [2, 3, 2, 0, 0, 0], "num_keypoints": 1}.items()
