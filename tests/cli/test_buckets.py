"""Each command, and both readers, on emulated buckets. The same work on a disk is the reference."""

import shutil

import pytest

import pixrec
from pixrec.cli.main import main
from pixrec.records import storage
from tests import object_stores, support

pytestmark = pytest.mark.slow

COMMANDS = [
    "convert --input={0}/in --output={0}/records --num_shards=2",
    "inspect {0}/records",
    "inspect {0}/records/val-* --record=3",
    "verify {0}/records --decode",
    "preview {0}/records --output={0}/out/sheet.png",
    "report {0}/records --output={0}/report.html",
    "export {0}/records --output={0}/out/coco",
    "convert --input={0}/records --output={0}/out/gzip --num_shards=3 --compression=gzip",
    "convert --input={0}/out/gzip/val-* --output={0}/out/plain --runner=FnApiRunner",
    "verify {0}/out/gzip/val-*",
]


def test_commands_write_the_same_files_as_on_a_disk(bucket, shapes, tmp_path):
    shutil.copytree(shapes, tmp_path / "in", ignore=shutil.ignore_patterns("*train*"))
    object_stores.upload(tmp_path, bucket)
    for command in COMMANDS:
        for root in (tmp_path, bucket):
            assert main([word.format(root) for word in command.split()]) == 0, command

    expected, found = support.contents(tmp_path / "out"), object_stores.contents(f"{bucket}/out")
    assert found.keys() == expected.keys()
    assert [name for name in found if found[name] != expected[name]] == ["gzip/manifest.json", "plain/manifest.json"]
    page = storage.read(f"{bucket}/report.html")
    assert page.count(b"<img") == (tmp_path / "report.html").read_bytes().count(b"<img") > 0
    names = sorted(path.name for path in (shapes / "val").iterdir())
    for path in ("records", "out/gzip", "out/plain/val-*"):
        assert sorted(sample["filename"] for sample in pixrec.open(f"{bucket}/{path}").stream()) == names


# TensorFlow's own gs:// client ignores the emulator and would call Google.
@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_tfdata_reads_a_store_that_tensorflow_lacks(bucket, shapes, tf):
    if "s3" in tf.io.gfile.get_registered_schemes():
        pytest.skip("this TensorFlow has its own s3:// client, which ignores the emulator")
    pixrec.convert(support.shapes_source(shapes, "val"), bucket, num_shards=2)
    found = [int(each["source_id"]) for each in pixrec.tfdata.load(bucket, "val", shuffle=True)]
    assert sorted(found) == list(range(97, 121))
