"""One example at a time, from the first call to serialised bytes."""

import functools
import sys
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row, Timing

_ROWS = {
    "boxes": "JPEG bytes and 7 boxes",
    "array": "RGB array to PNG",
    "masks": "7 instance masks from arrays",
    "semantic": "Semantic mask",
}


def run(bench: Bench) -> Iterator[Row]:
    _, images = workloads.coco_sample(bench)

    def per_example(library: str, row: str, once: Bench) -> Timing:
        python = once.python(library) if library == "model_garden" else sys.executable
        return Timing(once.process(python, PEERS / "builder_rows.py", library, row, images).after_imports().seconds)

    for row, work in _ROWS.items():
        libraries = ("model_garden", "pixrec", "adapter")
        peer, ours, adapter = bench.in_turn(*(functools.partial(per_example, library, row) for library in libraries))
        yield Row(work, "ExampleBuilder", ours, "Model Garden's builder", peer, 3)
        yield Row(work, "TfExampleBuilder", adapter, "Model Garden's builder", peer, 2)
