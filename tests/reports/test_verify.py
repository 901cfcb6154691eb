import json

import numpy as np
import pytest

import pixrec
from pixrec import features, reports
from pixrec.cli.main import main
from pixrec.formats import Class
from pixrec.values import LabelMap, Sample
from tests import support
from tests.reports import foreign

FIRST, SECOND = "train-00000-of-00003.tfrecord", "train-00001-of-00003.tfrecord"
INDEX = "index/train-00000-of-00003.idx"


def offset_of(folder, record):
    return int((folder / INDEX).read_text().splitlines()[record].split()[0])


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


def swap(first, second):
    content = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(content)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


def miscount(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["splits"]["val"]["class_counts"]["objects"]["1"] += 1
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("options", [{}, {"decode": True}])
def test_sound_records_pass(records, options):
    verdict = reports.verify(records, **options)
    assert verdict and (verdict.records, verdict.shards) == (120, 6)


@pytest.mark.parametrize(
    ("damage", "place", "cause"),
    [
        (lambda at: flip(at / FIRST, offset_of(at, 5) + 99), f"{FIRST}, record 5:", "checksum is wrong"),
        (lambda at: flip(at / FIRST, offset_of(at, 7) + 1), f"{FIRST}, record 7:", "length's checksum"),
        (lambda at: cut(at / FIRST, offset_of(at, 9) + 50), f"{FIRST}, record 9:", "truncated"),
        (lambda at: cut(at / FIRST, offset_of(at, 9)), f"{FIRST}:", "truncated"),
        (lambda at: cut(at / FIRST, 0), f"{FIRST}:", "truncated"),
        (lambda at: (at / SECOND).unlink(), f"{SECOND}:", "missing"),
        (lambda at: swap(at / FIRST, at / SECOND), f"{FIRST}:", f"content of {SECOND}, so shards were swapped"),
        (lambda at: swap(at / FIRST, at / "val-00002-of-00003.tfrecord"), f"{FIRST}:", "content of val-00002"),
        (lambda at: swap(at / INDEX, at / "index/val-00000-of-00003.idx"), f"{INDEX}, record 0:", "index is stale"),
        (lambda at: cut(at / "ids/train-00000-of-00003.txt", 0), "ids/train-00000", "list of ids is stale"),
        (lambda at: (at / INDEX).unlink(), f"{INDEX}:", "missing"),
        (lambda at: support.write(at / "train-00007-of-00008.tfrecord", b""), "train-00007", "not in the manifest"),
        (miscount, "manifest.json:", "of class 1 in the objects of val"),
    ],
)
def test_damage_is_named_and_fails_the_command(copy, capsys, damage, place, cause):
    damage(copy)
    assert main(["verify", str(copy), "--workers=1"]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith(place) and cause in line for line in lines), lines


def test_goes_on_after_a_corrupt_record(copy):
    for record in (2, 20):
        flip(copy / FIRST, offset_of(copy, record) + 99)
    verdict = reports.verify(copy, workers=1)
    assert [problem.record for problem in verdict.problems] == [2, 20, None]
    assert verdict.records == 120


@pytest.mark.parametrize("damage", [lambda path: flip(path, 5000), lambda path: cut(path, -3)])
def test_gzip(tmp_path, damage):
    pixrec.convert(support.write_coco(tmp_path, images=[{}, {}]), tmp_path / "out", compression="gzip", workers=1)
    assert reports.verify(tmp_path / "out")
    damage(next((tmp_path / "out").glob("train-*")))
    assert not reports.verify(tmp_path / "out")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"object__class__label": [1, 1]}, "2 in image/object/class/label"),
        ({"object__bbox__ymax": None}, "one of everything"),
        ({"object__bbox__xmax": [45.0]}, "box 0 is not within the image"),
        ({"object__bbox__xmax": [float("nan")]}, "box 0 is not within the image"),
        ({"object__bbox__xmax": [0.1]}, "wrong order"),
        ({"height": [41]}, "the record says 41 high x 60 wide, but the image is 40 high"),
        ({"object__mask": [support.encode(np.ones((8, 8), np.uint8), "PNG")]}, "8 high x 8 wide, but the image"),
        ({"segmentation__class__encoded": [support.encode(np.ones((8, 8), np.uint8), "PNG")]}, "semantic: the size"),
        ({"object__class__label": [7]}, "class 7 is not among"),
        ({"encoded": [support.encode(support.noise(40, 60))[:-500]]}, "JPEG is damaged"),
        ({"source_id": [b"1"]}, "also that of a.record, record 0"),
    ],
)
def test_inconsistent_foreign_records(tmp_path, changes, cause):
    support.write(tmp_path / "label_map.pbtxt", "item { id: 1 name: 'cat' }")
    path = foreign.write(tmp_path / "a.record", [foreign.example(1), foreign.example(2, **changes), foreign.example(3)])
    (problem,) = reports.verify(path, workers=1).problems
    assert (problem.file, problem.record) == (str(path), 1)
    assert cause in problem.cause


def test_numerical_masks_are_no_fault(tmp_path):
    assert reports.verify(foreign.write(tmp_path / "a.record", [foreign.example(object__mask=[1.0] * 2400)]), workers=1)


def test_a_gap_among_foreign_shards(tmp_path):
    for number in (0, 2):
        foreign.write(tmp_path / f"train-0000{number}-of-00003", [foreign.example(number)])
    assert "train-00001-of-00003: the shard is missing" in str(reports.verify(tmp_path, workers=1))


def test_only_decoding_finds_an_unknown_id_in_a_label_map(tmp_path):
    sample = Sample(image=support.noise(8, 8), semantic=LabelMap(np.full((8, 8), 9, np.uint8)))
    specs = [features.Image(), features.SemanticMask()]
    pixrec.convert(foreign.Samples(specs, [sample], {"semantic": [Class(1, "road")]}), tmp_path, workers=1)
    assert reports.verify(tmp_path)
    assert "semantic: class 9 is not among" in str(reports.verify(tmp_path, decode=True))


def test_real_foreign_records_pass(data):
    assert reports.verify(data / "raccoon_test/test.record", decode=True).records == 40
    assert reports.verify(data / "raccoon_test/test.record")
