import shutil

import fsspec
import numpy as np
import pytest

import pixrec
from tests import support

tf = pytest.importorskip("tensorflow")
from pixrec import tfdata  # noqa: E402

COUNTS = [0, 3, 1, 2, 0, 1, 1, 2, 1, 1, 3]
IDS = list(range(1, len(COUNTS) + 1))


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Eleven images in two shards. Image N has COUNTS[N - 1] objects."""
    folder = tmp_path_factory.mktemp("records")
    shape = {"bbox": [2, 4, 10, 8], "segmentation": [[2, 4, 12, 4, 12, 12, 2, 12]]}
    annotations = [{"image_id": id, **shape} for id, count in zip(IDS, COUNTS, strict=True) for _ in range(count)]
    for number, annotation in enumerate(annotations):
        annotation["bbox"] = [2, 4, 10, 8 + number / 100]
    source = support.write_coco(folder, annotations, images=[{}] * len(IDS), size=(20, 30))
    pixrec.convert(source, folder / "plain", num_shards=2)
    pixrec.convert(source, folder / "gzip", num_shards=2, compression="gzip")
    return folder / "plain"


def ids(dataset):
    return [int(id) for example in dataset for id in np.ravel(example["source_id"])]


def test_padded_batches(records):
    dataset = tfdata.load(records, batch_size=4)
    assert dataset.cardinality() == 3
    for batch in dataset.as_numpy_iterator():
        counts, objects = [COUNTS[int(id) - 1] for id in batch["source_id"]], batch["objects"]
        assert objects["valid"].sum(axis=1).tolist() == counts
        assert objects["masks"].shape == (len(counts), max(counts), 20, 30)
        np.testing.assert_array_equal(objects["labels"], np.where(objects["valid"], 1, -1))
        np.testing.assert_array_equal(objects["masks"].sum(axis=(2, 3)), 80 * objects["valid"])


def test_ragged_batches(records):
    batch = next(iter(tfdata.load(records, batch_size=11, ragged=True, size=(10, 15))))
    counts = [COUNTS[int(id) - 1] for id in batch["source_id"].numpy()]
    assert batch["image"].shape == (11, 10, 15, 3)
    assert batch["objects"]["boxes"].row_lengths().numpy().tolist() == counts


def test_max_objects_gives_static_shapes_and_never_truncates_unasked(records):
    options = {"batch_size": 11, "drop_remainder": True, "size": (8, 8), "max_objects": 2}
    with pytest.raises(tf.errors.InvalidArgumentError, match="max_objects is 2"):
        list(tfdata.load(records, **options))
    dataset = tfdata.load(records, truncate=True, **options)
    assert all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(dataset.element_spec))
    assert next(iter(dataset))["objects"]["valid"].numpy().sum() == sum(min(count, 2) for count in COUNTS)


def test_the_graph_holds_no_python_and_decodes_only_what_was_chosen(records):
    graph = tfdata.load(records, features=["objects/boxes"], shuffle=True)._as_serialized_graph().numpy()
    assert b"ParseExample" in graph
    assert not any(op in graph for op in (b"PyFunc", b"DecodeJpeg", b"DecodePng"))
    with pytest.raises(pixrec.InputError, match="objects/boxes"):
        tfdata.load(records, features=["boxes"])


def test_shuffle_follows_the_seed_and_changes_each_epoch(records):
    first, again, other = (
        ids(tfdata.load(records, features=["source_id"], shuffle=True, seed=seed, repeat=2)) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert sorted(first[:11]) == sorted(first[11:]) == IDS and first[:11] != first[11:]


@pytest.mark.parametrize(("name", "workers"), [("plain", 2), ("plain", 12), ("gzip/*.tfrecord", 3)])
def test_each_record_goes_to_one_worker(records, name, workers):
    dataset_fn = tfdata.input_fn(records.parent / name, features=["source_id"], shuffle=True, batch_size=2 * workers)
    shares = [ids(dataset_fn(tf.distribute.InputContext(workers, rank, workers))) for rank in range(workers)]
    assert sorted(id for share in shares for id in share) == IDS
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_a_strategy_takes_the_input_fn(records):
    dataset_fn = tfdata.input_fn(records, features=["source_id"], batch_size=4)
    assert sorted(ids(tf.distribute.MirroredStrategy().distribute_datasets_from_function(dataset_fn))) == IDS


def test_a_store_that_tensorflow_does_not_know(records):
    fsspec.filesystem("memory").put(str(records), "/tfdata", recursive=True)
    assert sorted(ids(tfdata.load("memory://tfdata", shuffle=True))) == IDS


def test_damage_is_reported_with_shard_and_offset(records, tmp_path):
    shard = shutil.copytree(records, tmp_path / "copy") / "train-00001-of-00002.tfrecord"
    content, offset = shard.read_bytes(), pixrec.open(records).shards[1].offsets[2]
    place = f"{shard.name}: record at offset {offset}:"
    dataset = tfdata.load(shard.parent, features=["source_id"])
    shard.write_bytes(content[: offset + 20] + bytes([content[offset + 20] ^ 1]) + content[offset + 21 :])
    with pytest.raises(tf.errors.InvalidArgumentError, match=place):
        list(dataset)
    shard.write_bytes(content[: offset + 20])
    for path in (shard, shard.parent):
        with pytest.raises(pixrec.DatasetError, match=f"{place} .* truncated"):
            tfdata.load(path)
    shard.unlink()
    with pytest.raises(tf.errors.NotFoundError, match=shard.name):
        list(dataset)


@pytest.mark.parametrize(
    "name", ["coco", "raccoon_test/test.record", "datumaro_assets/tf_detection_api_dataset/*", "voc100_multiformat"]
)
def test_both_readers_agree_on_real_records(data, name, tmp_path):
    path = data / name
    if name == "coco":
        coco, path = data / "coco_tiny", tmp_path
        pixrec.convert(pixrec.formats.Coco(coco / "annotations/instances_val2017.json", coco / "val2017"), path)
    for example, sample in zip(tfdata.load(path).as_numpy_iterator(), pixrec.open(path), strict=True):
        assert example["filename"].decode() == sample.key
        if "image" in sample:
            np.testing.assert_array_equal(example["image"], sample["image"].array)
        if objects := sample.get("objects"):
            np.testing.assert_allclose(example["objects"]["boxes"], objects.boxes, atol=1e-3)
            np.testing.assert_array_equal(example["objects"]["labels"], objects.labels)
            assert objects.masks is None or np.array_equal(example["objects"]["masks"], objects.masks.array)


@pytest.mark.slow
def test_the_keras_example_learns(shapes, tmp_path):
    pixrec.convert(pixrec.formats.Coco(shapes / "annotations/instances_train.json", shapes / "train"), tmp_path)
    lines = support.run_python(support.ROOT / "examples/train_keras.py", tmp_path).stdout.splitlines()
    first, last = map(float, lines[-1].removeprefix("The loss fell from ").split(" to "))
    assert last < first / 3
