"""Reading for training. Times are for one example."""

import collections
import io
import pathlib
import sys
from collections.abc import Iterable, Iterator

import PIL.Image

import pixrec
from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row, Timing, UnavailableError

DECODER = "Model Garden's decoder"
_ENLARGEMENT = 6


def large_photos(bench: Bench, count: int) -> pathlib.Path:
    """Records of COCO's photos enlarged to about 10 megapixels, with boxes."""

    def make(folder: pathlib.Path) -> None:
        sample, images = workloads.coco_sample(bench)
        sample["images"], files = sample["images"][:10], {}
        for entry in sample["images"]:
            entry["width"], entry["height"] = size = entry["width"] * _ENLARGEMENT, entry["height"] * _ENLARGEMENT
            buffer = io.BytesIO()
            PIL.Image.open(images / entry["file_name"]).resize(size).save(buffer, "JPEG", quality=90)
            files[entry["file_name"]] = buffer.getvalue()
        for annotation in sample["annotations"]:
            annotation["bbox"] = [side * _ENLARGEMENT for side in annotation["bbox"]]
        workloads.write_repeated(folder, sample, files, count)
        bench.pixrec("convert", *workloads.coco_flags(folder, folder / "records"), "--masks=false", repeats=1)

    return bench.generated(f"reading-large-{count}", make) / "records"


def run(bench: Bench) -> Iterator[Row]:
    records = workloads.coco_records(bench, bench.count(1000))
    yield from _scans(bench, records)

    def epoch(library: str, row: str, folder: pathlib.Path) -> Timing:
        python = bench.python(library) if library == "model_garden" else sys.executable
        timing = bench.process(python, PEERS / "read_records.py", library, row, folder, bench.repeats, repeats=1)
        return timing.after_imports()

    for row, work, target in (("masks", "Decode with masks", 2), ("boxes", "Decode boxes only", 1)):
        ours = epoch("pixrec", row, records)
        yield Row(work, "tf.data", ours, DECODER, epoch("model_garden", row, records), target)
        limit = epoch("decoding", row, records)
        yield Row(work, "tf.data", ours, "TensorFlow's image decoders alone", limit, 0.9 if row == "masks" else None)
    large = large_photos(bench, bench.count(300))
    ours, peer = (epoch(library, "small", large) for library in ("pixrec", "model_garden"))
    yield Row("Large photos at 320 x 320", "tf.data", ours, f"{DECODER}, then a resize", peer, 2)


def _scans(bench: Bench, records: pathlib.Path) -> Iterator[Row]:
    try:
        from tfrecord import reader
    except ImportError:
        raise UnavailableError("pip install tfrecord") from None
    dataset = pixrec.open(records)

    def scan(read) -> Timing:
        return bench.call(lambda: collections.deque(read(), maxlen=0), per=len(dataset))

    def theirs() -> Iterable[object]:
        return (example for file in dataset.files for example in reader.tfrecord_loader(file, None))

    peer, name = scan(theirs), "the tfrecord package, which checks no CRC"
    yield Row("Undecoded scan", "Dataset.records", scan(dataset.records), name, peer, 2)
    yield Row("Scan into samples", "iteration", scan(dataset.__iter__), name, peer)
