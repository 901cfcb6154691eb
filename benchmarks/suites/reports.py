"""Reading the headline workload's records back: verify, report, inspect, export and resharding."""

import pathlib
import sys
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row

TENSORFLOW = "tf.data, reading and parsing"
TENTH = "a tenth of the images"


def run(bench: Bench) -> Iterator[Row]:
    count = bench.count(10_000)
    images = workloads.coco(bench, count)
    for work, flags in (("with masks", ()), ("boxes only", ("--nomasks",))):
        records = workloads.records(bench, images, *flags)
        peer = bench.process(sys.executable, PEERS / "tf_read_and_parse.py", records / "*.tfrecord")
        ours = bench.pixrec("verify", records)
        yield Row(f"verify, {work}", "command", ours, TENSORFLOW, peer, 2)
        yield Row(f"verify, {work}", "command", ours, "the same, after its imports", peer.after_imports())

        conversion = bench.pixrec("convert", *workloads.coco_flags(images, bench.output), *flags)
        ours = bench.pixrec("report", records, f"--output={bench.output}/report.html")
        remark = f"page {(bench.output / 'report.html').stat().st_size / 1e6:.1f} MB"
        yield Row(f"report, {work}", "command", ours, "the conversion", conversion, 1, remark)

    records = workloads.records(bench, images)
    yield Row("inspect", "command", bench.pixrec("inspect", records))
    yield Row("preview of 12", "command", bench.pixrec("preview", records, f"--output={bench.output}/sheet.png"))
    yield Row("verify --decode", "command", bench.pixrec("verify", _tenth(bench), "--decode", repeats=1), remark=TENTH)
    for work, flags in (("reshard", ()), ("reshard from gzip", ("--compression=gzip",))):
        ours = bench.pixrec("convert", f"--input={_tenth(bench, *flags)}", f"--output={bench.output}", repeats=1)
        yield Row(work, "command", ours, remark=TENTH)

    ours = bench.pixrec("export", _tenth(bench), f"--output={bench.output}", repeats=1)
    peer = bench.process(
        bench.python("datumaro"), PEERS / "datumaro_to_coco.py", _tenth(bench), bench.output, repeats=1
    )
    yield Row("export to COCO", "command", ours, "Datumaro, after its imports", peer.after_imports(), 2, TENTH)


def _tenth(bench: Bench, *flags: str) -> pathlib.Path:
    return workloads.records(bench, workloads.coco(bench, bench.count(1_000)), *flags)
