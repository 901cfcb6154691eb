import pytest

import pixrec
from pixrec.cli.main import main
from tests import support


def test_demo_runs_twice(tmp_path):
    for _ in range(2):
        assert "Try next" in support.run_pixrec("demo", f"--output={tmp_path}").stdout
    assert len(pixrec.open(tmp_path / "records", "val")) == 24


def test_flagfile_and_no_heavy_imports(shapes, tmp_path):
    flags = f"--input={shapes}/annotations/instances_val.json\n--images={shapes}/val\n--nomasks\n"
    flagfile = support.write(tmp_path / "flags", flags)
    done = support.run_python(
        "-Ximporttime", "-m", "pixrec", "convert", f"--flagfile={flagfile}", "--output", tmp_path / "out"
    )
    assert "val: 24 records" in done.stdout
    assert "tensorflow" not in done.stderr
    assert "apache_beam" not in done.stderr
    assert "image/object/mask" not in support.examples(tmp_path / "out")[0]


@pytest.mark.parametrize("arguments", [["convert", "--help"], ["help", "convert"]])
def test_help_shows_only_the_commands_own_flags(capsys, arguments):
    assert main(arguments) == 0
    text = capsys.readouterr().out
    assert all(word in text for word in ("Examples:", "--[no]masks", "--num_shards"))
    assert "logtostderr" not in text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["conver"], 2, "no command 'conver'"),
        (["inspect", "train-0", "train-1"], 2, "quote a glob"),
        (["convert", "--output=o"], 2, "--input is required"),
        (["convert", "--input=i", "--output=o", "--numshards=2"], 2, "Did you mean --num_shards?"),
        (["convert", "--input=i", "--output=o", "--on_error=maybe"], 2, "fail|skip"),
        (["convert", "--input=absent.json", "--output=o"], 1, "absent.json"),
        (["convert", "--input=broken.json", "--output=o"], 1, "broken.json, line 2"),
        (["convert", "--input=instances_train.json", "--output=o", "--num_shards=0"], 1, "num_shards is 0"),
        (["convert", "--input=instances_train.json", "--output=o", "--split=../up"], 1, "split name"),
    ],
)
def test_mistakes_get_a_message_and_leave_nothing_behind(tmp_path, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    support.write_coco(tmp_path)
    support.write(tmp_path / "broken.json", '{"images": [\n}')
    assert main(arguments) == status
    assert message in capsys.readouterr().err
    assert not (tmp_path / "o").exists()
