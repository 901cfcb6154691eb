"""Class folders, and telling formats apart."""

import pytest

import pixrec
from tests.formats.support import PHOTO, TINY, write_files


def test_hidden_files_are_no_classes(converted):
    files = ["dog/2.jpeg", "cat/1.JPG", ".ipynb_checkpoints/3.jpg", ".DS_Store", "cat/._1.JPG"]
    done = converted(dict.fromkeys(files, TINY))
    assert {key: each["image/class/label"] for key, each in done.examples.items()} == {
        "cat/1.JPG": [0],
        "dog/2.jpeg": [1],
    }
    assert (done.classes("label"), sum(done.findings().values())) == ({0: "cat", 1: "dog"}, 3)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("train/a/1 train/b/1 val/b/1 test/1", {"train": ["a", "b"], "val": ["b"], "test": [None]}),
        (
            "zip/seg_train/seg_train/a/1 zip/seg_train/seg_train/b/1 zip/seg_test/seg_test/a/1",
            {"train": ["a", "b"], "test": ["a"]},
        ),
        ("bus/1 train/1 test_tube/1", {"train": ["bus", "test_tube", "train"]}),
        (
            "train/bus/1 train/train/1 val/train/1 test/images/1",
            {"train": ["bus", "train"], "val": ["train"], "test": [None]},
        ),
        ("a/x/1 a/y/1 b/1 loose", {"train": ["a", "a", "b"], "unlabelled": [None]}),
        ("val/a/1 val/b/1", {"val": ["a", "b"]}),
        ("images/1 images/2", {"train": [None, None]}),
    ],
)
def test_layouts(converted, files, expected):
    done = converted({f"{each}.jpg": TINY for each in files.split()})
    classes = done.classes("label") if done.summary.manifest.classes else {}
    found = {
        split: [classes.get(each.get("image/class/label", [None])[0]) for each in examples.values()]
        for split, examples in done.splits.items()
    }
    assert found == expected


def test_records_inside_the_input_are_not_read_as_input(tmp_path):
    write_files(tmp_path, {"cat/1.jpg": TINY, "dog/1.jpg": TINY})
    summaries = [pixrec.convert(pixrec.formats.detect(tmp_path), tmp_path / "records") for _ in range(2)]
    assert summaries[1].unchanged == ("train",)


def test_a_source_sees_files_that_were_added_later(tmp_path):
    source = pixrec.formats.detect(write_files(tmp_path / "in", {"cat/1.jpg": TINY, "dog/1.jpg": TINY}))
    pixrec.convert(source, tmp_path / "out")
    write_files(tmp_path / "in", {"dog/2.jpg": TINY})
    assert pixrec.convert(source, tmp_path / "out", overwrite=True).manifest.splits["train"].records == 3


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        (
            {"a.jpg": PHOTO, "a.txt": "0 .5 .5 .1 .1", "a.xml": "<annotation/>"},
            {},
            "(?s)--format=voc: a.xml.*=yolo: a.txt",
        ),
        ({"a.jpg": PHOTO, "regions.json": {"a": 1}}, {}, "regions.json, in no format.*--format=folder"),
        (
            {"one/a.jpg": PHOTO, "one/a.txt": "0 .5 .5 .1 .1", "two/x/b.jpg": PHOTO, "two/x/b.xml": "<annotation/>"},
            {},
            "several datasets: one, two",
        ),
        ({"notes.md": ""}, {}, "neither images nor annotations"),
        ({"a.jpg": PHOTO}, {"format": "kitti"}, "one of coco, voc"),
        ({"a.jpg": PHOTO}, {"mask_channel": "red"}, "does not apply to the format folder"),
        ({"train/a.jpg": PHOTO, "val/a.jpg": PHOTO}, {"split": "test"}, "one of train, val"),
    ],
)
def test_what_cannot_be_told_is_asked(converted, files, arguments, message):
    with pytest.raises(pixrec.InputError, match=message):
        converted(files, **arguments)
