"""Reading for training. Times are for one example."""

import collections
import pathlib
import sys
from collections.abc import Iterable, Iterator

import pixrec
from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row, Timing, UnavailableError

DECODER = "Model Garden's decoder"


def run(bench: Bench) -> Iterator[Row]:
    records = workloads.records(bench, workloads.coco(bench, bench.count(1000)))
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
    for grain, work in ((0, "Smooth"), (3, "Grainy")):
        large = workloads.records(bench, workloads.photos(bench, bench.count(300), grain), "--nomasks")
        ours, peer, limit = (epoch(library, "small", large) for library in ("pixrec", "model_garden", "decoding"))
        work = f"{work} 12-megapixel photos at 320 x 320"
        yield Row(work, "tf.data", ours, f"{DECODER}, then a resize", peer, 2)
        yield Row(work, "tf.data", ours, "TensorFlow's JPEG decoder alone, at 1/8", limit, 0.9)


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
