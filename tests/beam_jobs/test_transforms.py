import json

import apache_beam as beam
import pytest

import pixrec
from pixrec import beam_jobs, features
from pixrec.beam_jobs import spill
from tests import support

LOCAL = ["--runner=FnApiRunner"]


@pytest.fixture(scope="module")
def records(shapes, tmp_path_factory):
    output = tmp_path_factory.mktemp("records")
    pixrec.convert(support.shapes_source(shapes, "val"), output, num_shards=3)
    return output


def copy(records, output, flags=LOCAL, *, serialized=False, **options):
    read = beam_jobs.ReadDataset(records, serialized=serialized)
    schema = None if serialized else read.schema
    with beam_jobs.make_pipeline(flags) as pipeline:
        _ = pipeline | read | beam_jobs.WriteDataset(output, "val", schema=schema, classes=read.classes, **options)
    if client := getattr(pipeline.result, "client", None):
        client.close()
    return support.contents(output)


@pytest.mark.parametrize("serialized", [False, True], ids=["samples", "bytes"])
def test_dataset_survives_reading_and_writing(records, tmp_path, serialized):
    files = copy(records, tmp_path, serialized=serialized, num_shards=40)

    ours, originals = support.examples(tmp_path), support.examples(records)
    for example in (*ours, *originals):
        example["image/object/mask"] = [support.decode(png).tolist() for png in example["image/object/mask"]]
    assert ours == originals
    assert sum(name.endswith(".tfrecord") for name in files) == 40
    assert not (tmp_path / ".pixrec").exists()
    dataset, original = pixrec.open(tmp_path), pixrec.open(records)
    assert dataset.by_id(100)["objects"].labels.tolist() == original.by_id(100)["objects"].labels.tolist()
    assert dataset.manifest.splits["val"].class_counts == original.manifest.splits["val"].class_counts


def test_bytes_do_not_depend_on_bundles_or_repeats(records, tmp_path, monkeypatch):
    expected = copy(records, tmp_path / "one", num_shards=2)
    monkeypatch.setattr(spill, "_FULL_BYTES", 20_000)
    assert copy(records, tmp_path / "many", [*LOCAL, "--direct_runner_bundle_repeat=1"], num_shards=2) == expected
    assert copy(records, tmp_path / "one", num_shards=2) == expected


@pytest.mark.slow
def test_dask_writes_the_same_bytes(records, dask_flags, tmp_path):
    on_dask = copy(records, tmp_path / "dask", [*dask_flags, "--dask_npartitions=3"], num_shards=2)
    assert on_dask == copy(records, tmp_path / "local", num_shards=2)


def test_builders_bring_their_schema_and_samples_get_an_id(tmp_path):
    def build(number):
        builder = pixrec.ExampleBuilder().add_ints("number", number)
        return builder.add_floats("half", number / 2) if number % 2 else builder

    with beam_jobs.make_pipeline(LOCAL) as pipeline:
        numbers = pipeline | beam.Create(range(4))
        _ = numbers | beam.Map(build) | "Builders" >> beam_jobs.WriteDataset(tmp_path / "a")
        write = beam_jobs.WriteDataset(tmp_path / "b", schema=pixrec.Schema([features.Ints("n")]))
        _ = numbers | beam.Map(lambda number: {"n": [number]}) | "Samples" >> write

    assert {each["number"]: each.get("half") for each in pixrec.open(tmp_path / "a")} == {
        0: None,
        1: 0.5,
        2: None,
        3: 1.5,
    }
    assert len({int(each["source_id"]) for each in pixrec.open(tmp_path / "b")}) == 4


def test_no_elements_make_an_empty_dataset(tmp_path):
    with beam_jobs.make_pipeline(LOCAL) as pipeline:
        _ = pipeline | beam.Create([]) | beam_jobs.WriteDataset(tmp_path)
    assert list(pixrec.open(tmp_path)) == []


def test_other_content_is_not_replaced_unasked(records, tmp_path):
    copy(records, tmp_path)
    with pytest.raises(pixrec.DatasetError, match="overwrite"):
        copy(records, tmp_path, seed=1)


@pytest.mark.slow
def test_pipeline_example(records, tmp_path):
    support.run_python(
        support.ROOT / "examples/beam_pipeline.py", f"--input={records}", f"--output={tmp_path}", "--split=val"
    )
    expected = sorted(text for each in pixrec.open(records) for text in each["objects"].texts)
    crops = pixrec.open(tmp_path)
    assert sorted(crops.classes["label"][each["label"]].name for each in crops) == expected


@pytest.mark.slow
@pytest.mark.parametrize("beam_flags", [[], ["--", *LOCAL]], ids=["pool", "beam"])
def test_source_example(shapes, tmp_path, beam_flags):
    boxes = support.write(
        tmp_path / "boxes.txt", "0100.jpg 1 2 30 40 cat\n0100.jpg -5 0 9 9 ant\n0101.jpg 0 0 5 5 cat\n"
    )
    flags = [f"--boxes={boxes}", f"--images={shapes}/val", f"--output={tmp_path}/out"]
    support.run_python(support.ROOT / "examples/custom_source.py", *flags, *beam_flags)
    objects = pixrec.open(tmp_path / "out").by_id(1)["objects"]
    assert (objects.boxes.round().tolist(), objects.texts.tolist()) == ([[1, 2, 30, 40], [0, 0, 9, 9]], ["cat", "ant"])
    assert json.loads((tmp_path / "out/manifest.json").read_text())["splits"]["train"]["repairs"][0]["count"] == 1
