import collections
import json

import pytest

import pixrec
from pixrec import reports
from pixrec.cli.main import main
from tests import support
from tests.reports import foreign


def test_a_manifest_is_enough(copy, shapes, capsys):
    for shard in copy.glob("*.tfrecord"):
        shard.unlink()
    assert main(["inspect", str(copy), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    coco = json.loads((shapes / "annotations/instances_val.json").read_text())
    counts = collections.Counter(str(each["category_id"]) for each in coco["annotations"])
    assert found["splits"]["val"].items() >= {"records": 24, "shards": 3, "class_counts": {"objects": counts}}.items()
    assert found["classes"]["objects"]["3"] == "star"
    assert found["schema"]["objects"]["keys"]["image/object/mask"] == "bytes_list"


def test_repairs_are_shown_and_names_cannot_steer_the_terminal(tmp_path):
    source = support.write_coco(tmp_path, [{"bbox": [90, 90, 50, 50]}], categories=[{"id": 1, "name": "\x1b[2Jcat"}])
    pixrec.convert(source, tmp_path / "out", workers=1)
    text = str(reports.inspect(tmp_path / "out"))
    assert "repaired 1: box clipped to the image" in text
    assert "\\x1b[2Jcat" in text and "\x1b" not in text


def test_foreign_records_are_counted(data):
    found = reports.inspect(data / "raccoon_test/test.record")
    assert (found.splits["test"].records, found.splits["test"].class_counts) == (40, {"objects": {1: 44}})
    assert "raccoon" in str(found).split("Class of objects")[1]


def test_one_record(tmp_path):
    examples = [foreign.example(1), foreign.example(2, gps=[float("nan")], blob=[b"\xff\x00"])]
    view = reports.inspect(foreign.write(tmp_path / "a.record", examples), record=1)
    found = json.loads(view.to_json(), parse_constant=pytest.fail)
    assert found["objects"] == {"objects": [{"boxes": [15, 10, 45, 20], "labels": 1, "texts": "cat"}]}
    assert found["features"]["image/blob"] == {"kind": "bytes_list", "values": ["<2 B>"]}
    assert "<JPEG, 40 high x 60 wide" in str(view)


def test_a_record_that_cannot_be_decoded_is_still_shown(tmp_path):
    view = reports.inspect(foreign.write(tmp_path / "a.record", [foreign.example(object__mask=[b"junk"])]), record=0)
    assert "not an image" in view.problem
    assert view.features["image/object/mask"]["values"] == ["junk"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["inspect"], 2, "Name the records"),
        (["inspect", "absent"], 1, "no file or folder"),
        (["inspect", "copy", "--record=96"], 1, "outside the 96 records"),
        (["verify", "copy", "--split=test"], 1, "has the splits train, val"),
        (["preview", "copy", "--class=stra"], 1, "Did you mean 'star'?"),
        (["preview", "copy", "--id=999"], 1, "'999'"),
        (["preview", "copy", "--count=100000"], 1, "1 to 400 samples"),
        (["preview", "copy", "--output=copy/manifest.json"], 1, "must end in .png"),
        (["report", "copy", "--output=copy/manifest.json"], 1, "must end in .html"),
        (["export", "copy"], 2, "--output is required"),
        (["export", "copy", "--output=o", "--format=voc"], 2, "coco"),
    ],
)
def test_mistakes_get_a_message(copy, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(copy.parent)
    assert main(arguments) == status
    assert message in capsys.readouterr().err


def test_no_command_imports_tensorflow(records, tmp_path):
    script = f"""
import sys
from pixrec import reports
reports.inspect({str(records)!r}); reports.verify({str(records)!r}); reports.preview({str(records)!r})
reports.report({str(records)!r}, "report.html"); reports.export({str(records)!r}, "out", split="val")
print([name for name in ("tensorflow", "apache_beam") if name in sys.modules])
"""
    assert support.run_python("-c", script, cwd=tmp_path).stdout == "[]\n"
