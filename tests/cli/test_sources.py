import pytest

import pixrec
from pixrec.cli.main import main
from tests import support
from tests.formats.support import TINY, png, raster, write_files


def test_a_folder_needs_only_input_and_output_and_loads_no_other_parser(shapes, tmp_path):
    done = support.run_python("-Ximporttime", "-m", "pixrec", "convert", f"--input={shapes}", f"--output={tmp_path}")
    assert "Found COCO (boxes, masks" in done.stdout and "val (24 images)" in done.stdout
    assert not any(f" {name}\n" in done.stderr for name in ("yaml", "cv2", "xml.etree.ElementTree"))


def test_flags_reach_the_format_and_the_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"x/a.jpg": TINY, "y/a.png": png([[0, 255, 2, 0]] * 4)}))
    flags = ["--classes=background,crack,hole", "--mask_values=255:1", "--rename_classes=hole:crack", "--split=val"]
    assert main(["convert", "--input=x", "--labels=y", "--output=out", *flags]) == 0
    assert raster(support.examples(tmp_path / "out", "val")[0])[0].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("input", ["first", "first/val-*.tfrecord", "first/val-*"])
def test_records_as_input(shapes, tmp_path, monkeypatch, input):
    monkeypatch.chdir(tmp_path)
    assert main(["convert", f"--input={shapes}", "--output=first", "--split=val", "--limit=5"]) == 0
    assert main(["convert", f"--input={input}", "--output=second"]) == 0
    assert len(pixrec.open("second", "val")) == 5


def test_a_folder_of_converted_datasets_is_named_as_such(shapes, tmp_path, capsys):
    assert main(["convert", f"--input={shapes}", f"--output={tmp_path}/batches/a", "--limit=1"]) == 0
    assert main(["convert", f"--input={tmp_path}/batches", f"--output={tmp_path}/merged"]) == 1
    assert "holds converted datasets: a." in capsys.readouterr().err


def test_an_output_inside_other_peoples_records_is_not_read_as_input(shapes, tmp_path):
    pixrec.convert(support.shapes_source(shapes, "val"), tmp_path / "first")
    support.write(tmp_path / "old/val.record", next((tmp_path / "first").glob("val-*")).read_bytes())
    for _ in range(2):
        assert main(["convert", f"--input={tmp_path}/old", f"--output={tmp_path}/old/new", "--overwrite"]) == 0
        assert len(pixrec.open(tmp_path / "old/new")) == len(pixrec.open(tmp_path / "old")) == 24


@pytest.mark.parametrize("flag", ["--split_fractions=0.8,0.2", "--rename_classes=a:b,a:c", "--mask_values=x:1"])
def test_malformed_pairs(shapes, tmp_path, capsys, flag):
    assert main(["convert", f"--input={shapes}", f"--output={tmp_path}", flag]) == 2
    assert "takes distinct pairs" in capsys.readouterr().err
