import collections
import json
import textwrap
import tracemalloc

import google_crc32c
import numpy as np
import pytest

import pixrec
from pixrec import features
from pixrec.datasets import plan
from pixrec.formats import Class, Item, Listing
from tests import support
from tests.support import shapes_source


class Numbers:
    """A user's source: `count` images in ten classes, sorted by class."""

    def __init__(self, count, image=None):
        self.count, self.image = count, image or support.encode(support.noise(4, 4))

    def scan(self, scanner):
        items = [Item(f"{number:05d}.jpg", data=number * 10 // self.count) for number in range(self.count)]
        schema = pixrec.Schema([features.Image(), features.ClassLabel()])
        return Listing(schema, {"train": items}, self.load, {"label": [Class(n, f"class {n}") for n in range(10)]})

    def load(self, item, loader):
        return pixrec.Sample(image=loader.image(self.image)[0], label=item.data)


def test_shards_are_equal_and_shuffled(tmp_path):
    summary = pixrec.convert(Numbers(1002), tmp_path, num_shards=4)

    assert sorted(shard.records for shard in summary.manifest.splits["train"].shards) == [250, 250, 251, 251]
    records = list(map(support.parse, support.payloads(tmp_path)))
    for start in (0, 250, 501, 751):
        assert len({each["image/class/label"][0] for each in records[start : start + 50]}) >= 8
    assert sorted(int(each["image/source_id"][0]) for each in records) == list(range(1, 1003))


def test_bytes_depend_on_the_seed_and_not_on_the_workers(shapes, tmp_path):
    for name, options in {"one": {"workers": 1}, "three": {"workers": 3}, "seeded": {"seed": 1}}.items():
        pixrec.convert(shapes_source(shapes), tmp_path / name, num_shards=5, **options)
    one, three, seeded = (support.contents(tmp_path / name) for name in ("one", "three", "seeded"))
    assert one == three
    assert one["train-00000-of-00005.tfrecord"] != seeded["train-00000-of-00005.tfrecord"]


@pytest.mark.parametrize(
    ("items", "total_bytes", "shards"),
    [(50, 8e6, 1), (10_000, 1.6e9, 32), (118_000, 19e9, 190), (1_000, 1e6, 10), (3, 1e9, 3), (0, 0, 1)],
)
def test_default_shard_count(items, total_bytes, shards):
    assert plan.default_shard_count(items, int(total_bytes)) == shards


def test_manifest_and_index_describe_the_shards(shapes, tmp_path):
    pixrec.convert(shapes_source(shapes), tmp_path, num_shards=2)
    pixrec.convert(shapes_source(shapes, "val"), tmp_path, masks=False)

    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert manifest["format_version"] == 1
    assert {name: split["records"] for name, split in manifest["splits"].items()} == {"train": 96, "val": 24}
    labels = collections.Counter(
        str(label) for each in support.examples(tmp_path, "train") for label in each["image/object/class/label"]
    )
    assert manifest["splits"]["train"]["class_counts"] == {"objects": labels}
    for shard in manifest["splits"]["train"]["shards"]:
        content = (tmp_path / shard["file"]).read_bytes()
        assert (shard["bytes"], int(shard["crc32c"], 16)) == (len(content), google_crc32c.value(content))
        offsets, sizes = np.loadtxt(tmp_path / "index" / shard["file"].replace("tfrecord", "idx"), int).T
        assert [int.from_bytes(content[offset : offset + 8], "little") + 16 for offset in offsets] == sizes.tolist()
        assert (len(sizes), sizes.sum()) == (shard["records"], len(content))
    assert pixrec.open(tmp_path, "train")[0]["objects"].masks is not None
    assert pixrec.open(tmp_path, "val")[0]["objects"].masks is None


def test_added_split_takes_the_folders_class_ids(tmp_path):
    cat, dog, eel = ({"name": name} for name in ("cat", "dog", "eel"))
    boxes = [{"bbox": [0, 0, 5, 5], "category_id": number} for number in (1, 2)]
    pixrec.convert(support.write_coco(tmp_path, boxes, categories=[cat | {"id": 1}, dog | {"id": 2}]), tmp_path / "out")
    val = support.write_coco(tmp_path / "v", boxes, categories=[dog | {"id": 1}, eel | {"id": 2}], name="val")

    summary = pixrec.convert(val, tmp_path / "out")
    assert [(each.id, each.name) for each in summary.manifest.classes["objects"]] == [
        (1, "cat"),
        (2, "dog"),
        (3, "eel"),
    ]
    assert support.examples(tmp_path / "out", "val")[0]["image/object/class/label"] == [2, 3]
    assert pixrec.convert(val, tmp_path / "out").unchanged == ("val",)


def test_gzip(tf, shapes, tmp_path):
    pixrec.convert(shapes_source(shapes), tmp_path / "plain")
    pixrec.convert(shapes_source(shapes), tmp_path / "gzip", compression="gzip")
    records = tf.data.TFRecordDataset(str(tmp_path / "gzip/train-00000-of-00001.tfrecord"), "GZIP")
    assert list(records.as_numpy_iterator()) == list(support.payloads(tmp_path / "plain"))


def test_unreadable_samples_are_all_listed_and_nothing_is_published(tmp_path):
    good = support.encode(support.noise(100, 100))
    source = support.write_coco(tmp_path, images=[{}] * 4, files={"1.jpg": good, "2.jpg": good[:3000], "3.jpg": b""})

    with pytest.raises(pixrec.ConversionError, match=r"(?s)3 of 4.*2\.jpg.*damaged.*3\.jpg.*empty.*4\.jpg.*no such"):
        pixrec.convert(source, tmp_path / "out", num_shards=2)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".pixrec"]

    summary = pixrec.convert(source, tmp_path / "out", on_error="skip")
    assert [each.item for each in summary.manifest.splits["train"].skips[0].listed] == ["2.jpg", "3.jpg", "4.jpg"]
    assert [each["image/filename"] for each in support.examples(tmp_path / "out")] == [[b"1.jpg"]]
    assert not (tmp_path / "out/.pixrec").exists()


def test_oversized_example_is_refused_by_name(tmp_path):
    with pytest.raises(pixrec.ConversionError, match=r"00000\.jpg: the example has .* over the limit of 100"):
        pixrec.convert(Numbers(1), tmp_path, max_example_bytes=100)


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_shard_is_streamed(tmp_path):
    source = Numbers(200, support.encode(support.noise(600, 600), "PNG"))
    assert peak_memory(lambda: pixrec.convert(source, tmp_path, num_shards=1)) < 50e6
    assert (tmp_path / "train-00000-of-00001.tfrecord").stat().st_size > 200e6


def test_many_masks_are_never_dense_at_once(tmp_path):
    triangles = [{"segmentation": [[at, at, at + 9, at, at + 9, at + 9]]} for at in range(0, 1500, 3)]
    files = {"1.jpg": support.encode(np.zeros((2000, 2000), np.uint8))}
    source = support.write_coco(tmp_path, triangles, size=(2000, 2000), files=files)

    def convert_and_read():
        pixrec.convert(source, tmp_path / "out")
        masks = pixrec.open(tmp_path / "out")[0]["objects"].masks
        assert (len(masks), masks[499][1498, 1504]) == (500, 1)

    assert peak_memory(convert_and_read) < 60e6


@pytest.mark.parametrize(
    "prelude",
    [
        pytest.param("", id="forked"),
        pytest.param("import tensorflow as tf; tf.constant(1) + 1", id="after TensorFlow", marks=pytest.mark.slow),
        pytest.param("import os; del os.fork; import pixrec.datasets.workers as w; w._can_fork = bool", id="no fork"),
    ],
)
def test_pool_runs_a_source_from_an_unguarded_script(tmp_path, prelude):
    script = """
        import os, sys, pixrec
        print("started")
        class Pids:
            def scan(self, scanner):
                items = [pixrec.formats.Item(str(number)) for number in range(8)]
                schema = pixrec.Schema([pixrec.features.Ints("pid", shape=())])
                return pixrec.formats.Listing(schema, {"train": items}, lambda *_: pixrec.Sample(pid=os.getpid()))
        pixrec.convert(Pids(), sys.argv[1], num_shards=4, workers=2)
        print(os.getpid() in [sample["pid"] for sample in pixrec.open(sys.argv[1])])
    """
    path = support.write(tmp_path / "script.py", prelude + textwrap.dedent(script))
    assert support.run_python(path, tmp_path / "out").stdout == "started\nFalse\n"
