import gc
import tempfile

import numpy as np
import pytest

import pixrec
from pixrec.cli.main import main
from pixrec.formats import Loader, Scanner
from tests import support
from tests.reports import foreign


def convert(source, output, **settings):
    return pixrec.convert(source, output, workers=1, **settings)


def names(summary):
    return {each.id: each.name for each in summary.manifest.classes["objects"]}


@pytest.fixture
def shapes_source(shapes):
    return pixrec.formats.Coco(shapes / "annotations/instances_val.json", shapes / "val")


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_resharding_gives_what_converting_that_way_would_have(shapes_source, tmp_path, compression):
    convert(shapes_source, tmp_path / "first", compression=compression, num_shards=2)
    direct = convert(shapes_source, tmp_path / "direct", num_shards=5, seed=7)
    again = pixrec.convert(pixrec.Records(tmp_path / "first"), tmp_path / "again", num_shards=5, seed=7)
    assert support.contents(tmp_path / "again", "val-*") == support.contents(tmp_path / "direct", "val-*")
    assert again.manifest.classes == direct.manifest.classes
    assert convert(pixrec.Records(tmp_path / "first"), tmp_path / "again", num_shards=5, seed=7).unchanged == ("val",)


def test_the_command_line_transforms_records(shapes_source, tmp_path):
    convert(shapes_source, tmp_path / "in")
    assert main(["convert", f"--input={tmp_path}/in", f"--output={tmp_path}/out", "--max_side=64", "--workers=1"]) == 0
    for before, after in zip(support.examples(tmp_path / "in"), support.examples(tmp_path / "out"), strict=True):
        assert after["image/width"] == [64] == [support.decode(after["image/object/mask"][0]).shape[1]]
        assert after["image/object/bbox/xmax"] == pytest.approx(before["image/object/bbox/xmax"], abs=1e-6)


def test_real_records_keep_every_value(data, tmp_path):
    convert(pixrec.Records(data / "raccoon_test/test.record"), tmp_path)
    written = {each["image/filename"][0]: each for each in support.examples(tmp_path)}
    for record in pixrec.open(data / "raccoon_test/test.record").records():
        before = support.parse(record.serialize())
        after = written.pop(before["image/filename"][0])
        assert after["image/original_id"] == before.pop("image/source_id")
        assert after.items() >= (before | {"image/format": [b"jpeg"]}).items()
    assert not written


def test_unknown_keys_survive_even_if_only_the_last_record_has_them(tmp_path):
    sound = np.zeros((40, 60), np.uint8)
    sound[10:20, 15:45] = 1
    mask = support.encode(sound, "PNG")
    extra = {"gps": [1.5, 2.5], "notes/raw": [b"\xff\x00"], "image/object/weight": [0.5]}
    examples = [foreign.example(number, object__mask=[mask]) for number in range(1, 40)]
    examples.append(foreign.example(99, object__mask=[support.encode(sound * 255, "PNG")]) | extra)
    for number, example in enumerate(examples):
        foreign.write(tmp_path / f"in/train-{number:05d}-of-00040", [example])
    summary = convert(pixrec.Records(tmp_path / "in/train-*"), tmp_path / "out")
    *others, last = support.examples(tmp_path / "out")
    assert last.items() >= (extra | {"image/source_id": [b"99"]}).items()
    assert all(each["image/object/mask"] == [mask] and "gps" not in each for each in others)
    assert (support.decode(last["image/object/mask"][0]) == sound).all()
    assert support.findings(summary) == {
        "instance masks rewritten as 8-bit PNGs of 0 and 1": 1,
        "columns that only other records have filled with defaults": 39,
    }
    assert all(each["image/object/weight"] == [1] for each in others)


def test_an_unknown_column_stays_in_line_when_an_object_is_dropped(tmp_path):
    corners = {"xmin": [2.0, 0.1], "xmax": [3.0, 0.5], "ymin": [0.1, 0.1], "ymax": [0.5, 0.5]}
    columns = {f"object__bbox__{name}": values for name, values in corners.items()}
    example = foreign.example(
        **columns, object__class__label=[1, 1], object__class__text=None, object__weight=[0.25, 0.5]
    )
    convert(pixrec.Records(foreign.write(tmp_path / "a.record", [example])), tmp_path / "out")
    assert support.examples(tmp_path / "out")[0]["image/object/weight"] == [0.5]


@pytest.mark.parametrize("as_glob", [False, True])
def test_merging_matches_classes_by_name_and_loses_no_record(tmp_path, as_glob):
    for name, classes in (("a", ["cat", "dog"]), ("b", ["dog", "owl"])):
        categories = [{"id": number, "name": each} for number, each in enumerate(classes, start=1)]
        annotations = [{"bbox": [number, 1, 9, 9], "category_id": number} for number in (1, 2)]
        convert(support.write_coco(tmp_path / name, annotations, categories=categories), tmp_path / "in" / name)
    inputs = tmp_path / "in/*" if as_glob else [tmp_path / "in/a", tmp_path / "in/b"]
    assert names(convert(pixrec.Records(inputs), tmp_path / "out")) == {1: "cat", 2: "dog", 3: "owl"}
    first, second = support.examples(tmp_path / "out")
    assert (first["image/object/class/label"], second["image/object/class/label"]) == ([1, 2], [2, 3])
    assert second["image/object/class/text"] == [b"dog", b"owl"]
    assert (second["image/source_id"], second["image/original_id"]) == ([b"2"], [b"1"])
    assert first["image/filename"] == second["image/filename"] == [b"1.jpg"]


def test_files_that_number_their_classes_differently_are_not_mixed_up(tmp_path):
    foreign.write(tmp_path / "in/a.record", [foreign.example(1)])
    foreign.write(tmp_path / "in/b.record", [foreign.example(2, object__class__text=[b"dog"])])
    assert names(convert(pixrec.Records(tmp_path / "in/*.record"), tmp_path / "out")) == {1: "cat", 2: "dog"}
    assert [each["image/object/class/text"] for each in support.examples(tmp_path / "out")] == [[b"cat"], [b"dog"]]


def test_a_record_whose_columns_do_not_line_up_costs_the_others_nothing(tmp_path):
    examples = [foreign.example(1, filename=[b"\xff.jpg"]), foreign.example(2, object__class__label=[1, 1])]
    path = foreign.write(tmp_path / "a.record", examples)
    with pytest.raises(pixrec.ConversionError, match=r"2\.jpg: each object needs one of everything"):
        convert(pixrec.Records(path), tmp_path / "out")
    assert names(convert(pixrec.Records(path), tmp_path / "out", on_error="skip")) == {1: "cat"}
    assert [each["image/filename"] for each in support.examples(tmp_path / "out")] == [[b"\xff.jpg"]]


def test_one_id_for_two_classes_within_a_file_is_refused(tmp_path):
    path = foreign.write(tmp_path / "a.record", [foreign.example(1), foreign.example(2, object__class__text=[b"dog"])])
    with pytest.raises(pixrec.ConversionError, match="class 1 is 'cat' here, but 'dog' elsewhere"):
        convert(pixrec.Records(path), tmp_path / "out")


def test_merging_with_and_without_masks_needs_a_choice(shapes_source, tmp_path):
    convert(shapes_source, tmp_path / "masks")
    inputs = pixrec.Records([tmp_path / "masks", foreign.write(tmp_path / "val.record", [foreign.example()])])
    with pytest.raises(pixrec.ConversionError, match="--nomasks"):
        convert(inputs, tmp_path / "out")
    assert convert(inputs, tmp_path / "out", masks=False).manifest.splits["val"].records == 25


def test_split_chooses_among_several_and_names_a_single_one(tmp_path):
    for split in ("train", "val"):
        foreign.write(tmp_path / f"in/{split}.record", [foreign.example()])
    assert convert(pixrec.Records(tmp_path / "in", "val"), tmp_path / "a").written == ("val",)
    assert convert(pixrec.Records(tmp_path / "in/val.record", "test"), tmp_path / "b").written == ("test",)


def test_gzip_copies_are_removed_and_not_needed_on_other_machines(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(support.write(tmp_path / "tmp/keep", "").parent))
    path = foreign.write(tmp_path / "train.record.gz", [foreign.example(1), foreign.example(2)], "gzip")
    listing = pixrec.Records(path).scan(Scanner())
    (copy,) = (tmp_path / "tmp").glob("*/*")
    copy.unlink()
    assert listing.load(listing.splits["train"][1], Loader())["filename"] == "2.jpg"
    del listing
    gc.collect()
    assert [each.name for each in (tmp_path / "tmp").iterdir()] == ["keep"]
