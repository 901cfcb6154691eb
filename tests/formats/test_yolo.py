import pytest

import pixrec
from tests.formats.support import PHOTO, boxes, keypoints, masks, names

ROW = "0 .5 .5 .2 .2\n"


def dataset(rows, yaml="names: [cat, dog]"):
    return {"images/a.jpg": PHOTO, "labels/a.txt": rows, "data.yaml": yaml}


def test_each_row_decides_its_own_kind(converted):
    done = converted(dataset("0 .1 .1 .9 .1 .9 .9 .1 .9\r\n\r\n1 .5 .5 .2 .2\n1.0\t.5 .5 .2 .2 .75"))
    assert boxes(done.only) == [[20, 10, 180, 90], [80, 40, 120, 60], [80, 40, 120, 60]]
    assert done.only["image/object/bbox/confidence"] == [1, 1, 0.75]
    assert masks(done.only)[0].sum() == 160 * 80
    assert [(e.id, e.name, e.source_ids) for e in done.summary.manifest.classes["objects"]] == [
        (1, "cat", (0,)),
        (2, "dog", (1,)),
    ]


def test_pose(converted):
    row = "0 .5 .5 .2 .2 .45 .5 2 0 0 0"
    done = converted(dataset(row, "names: [cat]\nkpt_shape: [2, 3]\nflip_idx: [1, 0]"))
    assert keypoints(done.only) == [[[90, 50, 2], [0, 0, 0]]]
    assert done.summary.manifest.schema_of()["objects"].skeleton.flip == (1, 0)
    with pytest.raises(pixrec.ConversionError, match=r"a\.txt, line 1.*kpt_shape"):
        converted(dataset(row))


def test_overshoot_is_clipped(converted):
    assert converted(dataset("0 0.95 0.5 0.100002 0.2")).only["image/object/bbox/xmax"] == [1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0 320 240 50 50", "not normalised"),
        ("2 .5 .5 .1 .1", r"class 2 is not among the 2 in .*data\.yaml"),
        ("0 .5 .5 .1", "4 fields"),
        ("0 .5 .5 .1 .1 7", "no confidence"),
        ("0 nan .5 .1 .1", "NaN"),
        ("cat .5 .5 .1 .1", "'cat', but must be a number"),
    ],
)
def test_bad_rows_name_file_and_line(converted, row, message):
    with pytest.raises(pixrec.ConversionError, match=rf"a\.txt, line 2: .*{message}"):
        converted(dataset(ROW + row))


def test_empty_and_missing_labels_are_counted_apart(converted):
    done = converted(dataset(ROW) | {"images/b.jpg": PHOTO, "labels/b.txt": "", "images/c.jpg": PHOTO})
    assert [len(names(each)) for each in done.examples.values()] == [1, 0, 0]
    assert done.findings().items() >= {"label file with no objects": 1, "image with no label file": 1}.items()


def test_class_names_wherever_tools_put_them(converted):
    files = {"images/a.jpg": PHOTO, "labels/a.txt": "1 .5 .5 .2 .2", "labels/classes.txt": "\ufeff猫\r\n"}
    with pytest.raises(pixrec.ConversionError, match=r"line 1: class 1 is not among the 1 in .*classes\.txt"):
        converted(files)
    assert names(converted(files, classes=["a", "b"]).only) == ["b"]
    notes = {"categories": [{"id": 0, "name": "dog"}, {"id": 1, "name": "猫"}]}
    done = converted(files | {"labels/classes.txt": "\ufeff猫\r\ndog\r\n", "notes.json": notes})
    assert done.classes() == {1: "猫", 2: "dog"}
    assert "class list that disagrees with another" in done.findings()


def test_roboflow_paths_and_names_that_yaml_would_change(converted):
    files = {"data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [no, 007]"}
    for label, split in enumerate(("train", "valid")):
        files |= {f"{split}/images/a.jpg": PHOTO, f"{split}/labels/a.txt": f"{label} .5 .5 .2 .2"}
    done = converted(files)
    assert {split: names(each["a.jpg"]) for split, each in done.splits.items()} == {"train": ["no"], "val": ["007"]}


def test_darknet_lists(converted):
    files = {f"obj/{each}.{suffix}": content for each in "ab" for suffix, content in (("jpg", PHOTO), ("txt", ROW))}
    files |= {"obj.names": "cat", "train.txt": "C:\\data\\obj\\a.jpg\r\n", "valid.txt": "./data/obj/b.jpg"}
    assert converted(files).keys == {"train": ["obj/a.jpg"], "valid": ["obj/b.jpg"]}


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        ("names: !!python/object/apply:os.getcwd [[]]", "class names must be"),
        ("names: " + "[" * 500 + "]" * 500, "nested more than"),
        ("names: [a]\n" + "#" * (3 << 20), "over the limit"),
        ("names: [a]\nkpt_shape: [17]", "kpt_shape must be"),
    ],
    ids=range(4),
)
def test_bad_yaml(converted, yaml, message):
    with pytest.raises(pixrec.InputError, match=rf"data\.yaml.*{message}"):
        converted(dataset(ROW, yaml))
