"""Reading for training. Times are for one example."""

import collections
import functools
import pathlib
import shutil
import sys
from collections.abc import Iterable, Iterator

import pixrec
from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row, Timing, UnavailableError
from benchmarks.suites import coco

DECODER = "Model Garden's decoder"


def run(bench: Bench) -> Iterator[Row]:
    images = workloads.coco(bench, bench.count(1000))
    records = workloads.records(bench, images)
    yield from _scans(bench, records)

    def epochs(row: str, folder: pathlib.Path, *others: tuple[str, pathlib.Path]) -> list[Timing]:
        """Ours, Model Garden's, TensorFlow's decoders alone, and any others."""

        def epoch(library: str, its_folder: pathlib.Path, once: Bench) -> Timing:
            python = once.python(library) if library == "model_garden" else sys.executable
            return once.process(python, PEERS / "read_records.py", library, row, its_folder).after_imports()

        runs = [(library, folder) for library in ("pixrec", "model_garden", "decoding")]
        return bench.in_turn(*(functools.partial(epoch, *run) for run in (*runs, *others)))

    ours, peer, limit, on_its_own = epochs("masks", records, ("model_garden", _scripts_records(bench, images)))
    yield Row("Decode with masks", "tf.data", ours, f"{DECODER}, on its script's records", on_its_own, 2)
    yield Row("Decode with masks", "tf.data", ours, f"{DECODER}, on pixrec's", peer, 2)
    yield Row("Decode with masks", "tf.data", ours, "TensorFlow's image decoders alone", limit, 0.9)
    ours, peer, limit = epochs("boxes", records)
    yield Row("Decode boxes only", "tf.data", ours, DECODER, peer, 1)
    yield Row("Decode boxes only", "tf.data", ours, "TensorFlow's JPEG decoder alone", limit, 0.9)
    for grain, work in ((0, "Smooth"), (3, "Grainy")):
        large = workloads.records(bench, workloads.photos(bench, bench.count(150), grain), "--nomasks")
        ours, peer, limit = epochs("small", large)
        work = f"{work} 12-megapixel photos at 320 x 320"
        yield Row(work, "tf.data", ours, f"{DECODER}, then a resize", peer, 2)
        yield Row(work, "tf.data", ours, "TensorFlow's JPEG decoder alone, at 1/8", limit, 0.9)


def _scripts_records(bench: Bench, images: pathlib.Path) -> pathlib.Path:
    def make(folder: pathlib.Path) -> None:
        coco.model_garden(bench, images, "--include_masks")
        shutil.copytree(bench.output, folder, dirs_exist_ok=True)

    return bench.generated(f"script-records-{images.name}", make)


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
