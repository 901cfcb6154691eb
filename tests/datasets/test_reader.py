import gzip
import pickle
import shutil
import struct
import tracemalloc

import fsspec
import google_crc32c
import numpy as np
import pytest

import pixrec
from pixrec.datasets import foreign, gzip_ranges, reader
from pixrec.formats import Class, pbtxt
from pixrec.records import tfrecord
from pixrec.records.example import Record
from tests import support

NAMES = [f"{number:04d}.jpg" for number in range(97, 121)]


@pytest.fixture(scope="module")
def records(shapes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    source = pixrec.formats.Coco(shapes / "annotations/instances_val.json", shapes / "val")
    for compression in ("none", "gzip"):
        pixrec.convert(source, folder / compression, num_shards=3, compression=compression)
    return folder / "none"


def keys(samples):
    return [sample.key for sample in samples]


def write_records(path, *examples):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for lists in examples or [{"n": [1]}]:
            record = Record()
            for key, values in lists.items():
                record.add(key, {bytes: "bytes_list", int: "int64_list", float: "float_list"}[type(values[0])], values)
            tfrecord.Writer(file).write(record.serialize())
    return path


@pytest.mark.parametrize("name", ["none", "gzip", "none/val-*", "gzip/*.tfrecord", "memory"])
def test_every_way_of_reading_agrees(records, shapes, name):
    path = records.parent / name
    if name == "memory":
        fsspec.filesystem("memory").put(str(records), "/reader", recursive=True)
        path = "memory://reader"
    dataset = pixrec.open(path)
    stored = [support.parse(payload)["image/filename"][0].decode() for payload in support.payloads(records)]
    assert keys(dataset) == keys(dataset.stream()) == keys(map(dataset.decode, dataset.records())) == stored
    assert keys(dataset[np.int64(-back)] for back in range(1, len(dataset) + 1)) == stored[::-1]
    copy = pickle.loads(pickle.dumps(dataset))
    assert copy.by_id(100)["image"].data == (shapes / "val/0100.jpg").read_bytes()
    assert [each.name for each in copy.classes["objects"]] == ["triangle", "square", "star", "disc"]
    with pytest.raises(IndexError):
        dataset[24]
    with pytest.raises(KeyError, match="no source id 1"):
        dataset.by_id(1)


@pytest.mark.parametrize("world_size", [1, 5, 30])
def test_ranks_get_equal_shares_in_an_order_set_by_seed_and_epoch(records, world_size):
    def shares(**options):
        return [keys(pixrec.open(records).stream(rank=n, world_size=world_size, **options)) for n in range(world_size)]

    first = shares(seed=1)
    assert sorted(key for share in first for key in share) == NAMES
    assert max(map(len, first)) - min(map(len, first)) <= 1
    assert first == shares(seed=1) != shares(seed=1, epoch=1)


def test_features_can_be_chosen(records):
    sample = pixrec.open(records, features=["objects/boxes"]).by_id(100)
    assert (sample.key, list(sample), list(sample["objects"].columns())) == ("0100.jpg", ["objects"], ["boxes"])
    np.testing.assert_array_equal(sample["objects"].boxes, pixrec.open(records).by_id(100)["objects"].boxes)


def test_a_transform_draws_by_seed_sample_and_epoch(records):
    def draws(samples):
        return {sample.key: sample["draw"] for sample in samples}

    dataset = pixrec.open(records, transform=lambda sample, rng: sample.replace(draw=rng.random()), seed=3)
    first, second = draws(dataset), draws(dataset.stream(seed=1, epoch=1))
    assert len({*first.values(), *second.values()}) == 2 * len(NAMES)
    dataset.set_epoch(1)
    assert draws(dataset[position] for position in range(len(dataset))) == second


@pytest.mark.slow
def test_in_a_grain_loader_with_several_workers(records, tmp_path):
    pytest.importorskip("grain")
    script = """
import sys, grain, pixrec
from absl import flags

if __name__ == "__main__":
    flags.FLAGS(sys.argv[:1])
    source = pixrec.open(sys.argv[1])
    sampler = grain.samplers.IndexSampler(len(source), shuffle=True, seed=0, num_epochs=1)
    for sample in grain.DataLoader(data_source=source, sampler=sampler, worker_count=2):
        assert sample["objects"].masks.array.shape[1:] == sample["image"].array.shape[:2]
        print(sample["filename"])
"""
    assert sorted(support.run_python(support.write(tmp_path / "load.py", script), records).stdout.split()) == NAMES


@pytest.mark.parametrize("damage", ["payload", "length", "cut", "cut between records"])
def test_damage_is_reported_with_shard_and_offset(records, tmp_path, damage):
    shard = shutil.copytree(records, tmp_path / "copy") / "val-00001-of-00003.tfrecord"
    content = bytearray(shard.read_bytes())
    offset = struct.unpack_from("<Q", content)[0] + 16
    if damage.startswith("cut"):
        del content[offset + 100 * (damage == "cut") :]
    else:
        content[offset + (100 if damage == "payload" else 6)] ^= 1
    shard.write_bytes(content)
    dataset = pixrec.open(shard.parent)
    for read in (lambda: list(dataset), lambda: dataset[9], lambda: list(dataset.stream(seed=0))):
        with pytest.raises(pixrec.DatasetError, match=f"{shard.name}: record at offset {offset}:"):
            read()
    assert dataset[8].key in NAMES


@pytest.mark.parametrize("length", [1 << 30, 1 << 60])
def test_a_false_length_with_a_true_checksum_allocates_little(tmp_path, length):
    crc = google_crc32c.value(struct.pack("<Q", length))
    header = struct.pack("<QI", length, ((crc >> 15 | crc << 17) + 0xA282EAD8) % (1 << 32))
    path = support.write(tmp_path / "a.tfrecord", header + b"short")
    tracemalloc.start()
    with pytest.raises(pixrec.DatasetError, match=r"offset 0: .*truncated"):
        pixrec.open(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 << 20


def test_indexes_may_be_missing_but_not_wrong(records, tmp_path):
    copy = shutil.copytree(records, tmp_path / "copy")
    (copy / "index/val-00000-of-00003.idx").write_text("0 99999999999\n" * 8)
    with pytest.raises(pixrec.DatasetError, match=r"\.idx is damaged"):
        pixrec.open(copy)[0]
    shutil.rmtree(copy / "index")
    shutil.rmtree(copy / "ids")
    assert pixrec.open(copy).by_id(100).key == "0100.jpg"


def test_gzip_ranges_in_any_order_across_members(tmp_path, monkeypatch):
    monkeypatch.setattr(gzip_ranges, "_SPACING", 5000)
    monkeypatch.setattr(gzip_ranges, "_STEP", 700)
    content = support.noise(100, 100).tobytes() + bytes(40_000) + support.noise(90, 90).tobytes()
    path = support.write(tmp_path / "a.gz", gzip.compress(content[:50_000]) + gzip.compress(content[50_000:]))
    ranges = gzip_ranges.GzipRanges(str(path))
    for offset, size in np.random.default_rng(0).integers(0, (len(content), 20_000), (100, 2)).tolist():
        assert ranges.read(offset, size) == content[offset : offset + size]


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001"], ["train", "validation"]),
        (["coco_train.record-00000-of-00001", "holdout-0.tfrec"], ["holdout", "train"]),
        (["valid/cats.tfrecord", "test/cats.tfrecord"], ["test", "valid"]),
        (["a.tfrecords", "b.tfrecords"], ["train"]),
        (["part-0", "part-1"], ["train"]),
        (["fit-0-of-1", "eval-0-of-1"], ["eval", "fit"]),
    ],
)
def test_splits_come_from_names(tmp_path, names, splits):
    for name in names:
        write_records(tmp_path / "data" / name)
    support.write(tmp_path / "data/notes.txt", "not records")
    assert reader.splits(tmp_path / "data") == splits
    assert sum(len(pixrec.open(tmp_path / "data", split)) for split in splits) == len(names)


def test_keys_beyond_the_survey_are_not_hidden(tmp_path, monkeypatch):
    monkeypatch.setattr(foreign, "SURVEYED_RECORDS", 1)
    path = write_records(tmp_path / "a.tfrecord", {"image/class/label": [3], "label": [b"x"]}, {"late": [0.5]})
    first, second = pixrec.open(path)
    assert (first["label"], first["record/label"].tolist(), second["late"].tolist()) == (3, [b"x"], [0.5])
    assert first.key != second.key


def test_what_is_not_records_is_named(tmp_path):
    with pytest.raises(pixrec.DatasetError, match="no file or folder"):
        pixrec.open(tmp_path / "absent")
    with pytest.raises(pixrec.DatasetError, match="no TFRecord or is corrupt"):
        pixrec.open(support.write(tmp_path / "a.txt", "some text, and more of it"))
    with pytest.raises(pixrec.DatasetError, match="no TFRecords"):
        pixrec.open(tmp_path)


def test_label_maps_keep_any_name(tmp_path):
    classes = [Class(1, 'a "b" \\ \n} item {'), Class(7, "猫's")]
    path = support.write(tmp_path / "map.pbtxt", b"\xef\xbb\xbf" + pbtxt.render(classes).replace(b"\n", b"\r\n"))
    assert pbtxt.read(str(path)) == classes


def test_raccoon_records_hold_what_their_csv_says(data):
    dataset = pixrec.open(data / "raccoon_test/test.record")
    rows = [line.split(",") for line in (data / "raccoon_test/test_labels.csv").read_text().splitlines()[1:]]
    found = [[sample.key, *box.round().astype(int)] for sample in dataset for box in sample["objects"].boxes]
    assert sorted(found) == sorted([row[0], *map(int, row[4:])] for row in rows)
    assert dataset.classes == {"objects": [Class(1, "raccoon")]}
