"""One example at a time, from the first call to serialised bytes."""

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

    def per_example(python: str, library: str, row: str) -> Timing:
        timing = bench.process(python, PEERS / "builder_rows.py", library, row, images, repeats=1)
        return Timing(timing.after_imports().seconds)

    for row, work in _ROWS.items():
        peer = per_example(bench.python("model_garden"), "model_garden", row)
        for library, interface, target in (("pixrec", "ExampleBuilder", 3), ("adapter", "TfExampleBuilder", 2)):
            yield Row(
                work, interface, per_example(sys.executable, library, row), "Model Garden's builder", peer, target
            )
