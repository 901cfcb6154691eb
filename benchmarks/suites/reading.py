"""Reading for training. Times are for one example."""

import collections
import functools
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

    def epochs(row: str, folder: pathlib.Path) -> list[Timing]:
        """Ours, Model Garden's, and TensorFlow's decoders alone."""

        def epoch(library: str, once: Bench) -> Timing:
            python = once.python(library) if library == "model_garden" else sys.executable
            return once.process(python, PEERS / "read_records.py", library, row, folder).after_imports()

        return bench.in_turn(*(functools.partial(epoch, each) for each in ("pixrec", "model_garden", "decoding")))

    for row, work, target in (("masks", "Decode with masks", 2), ("boxes", "Decode boxes only", 1)):
        ours, peer, limit = epochs(row, records)
        yield Row(work, "tf.data", ours, DECODER, peer, target)
        yield Row(work, "tf.data", ours, "TensorFlow's image decoders alone", limit, 0.9)
    for grain, work in ((0, "Smooth"), (3, "Grainy")):
        large = workloads.records(bench, workloads.photos(bench, bench.count(300), grain), "--nomasks")
        ours, peer, limit = epochs("small", large)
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
