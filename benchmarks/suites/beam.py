"""The headline workload as a Beam job."""

from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row

_RUNNER = ["--runner=FnApiRunner", "--direct_num_workers=2"]


def run(bench: Bench) -> Iterator[Row]:
    folder = workloads.coco(bench, bench.count(10_000))
    ours = bench.pixrec("convert", *workloads.coco_flags(folder, bench.output), *_RUNNER)
    script = [bench.python("model_garden"), PEERS / "model_garden_beam.py", folder, bench.output]
    peer = bench.process(*script, *_RUNNER, "--direct_running_mode=multi_processing", repeats=1)
    remark = f"peer {peer.all_processes / 1e6:,.0f} MB in all"
    yield Row("COCO with masks", "Beam", ours, "Model Garden's function and WriteToTFRecord", peer, 5, remark)
