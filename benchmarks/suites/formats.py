"""Each dataset format at 10,000 images against Datumaro's TFRecord export, and a million small images."""

import dataclasses
import functools
import pathlib
from collections.abc import Iterator

from benchmarks import layouts, workloads
from benchmarks.harness import PEERS, Bench, Row, Timing

# The work, its layout, Datumaro's name for the format if its export can do the job, and whether masks are written.
_WORK = (
    ("COCO folder, boxes", layouts.coco, "coco_instances", False),
    ("VOC, boxes", layouts.voc, "voc_detection", False),
    ("YOLO, boxes", layouts.yolo, "yolo", False),
    ("CVAT, boxes", layouts.cvat, "cvat", False),
    ("CSV, boxes", layouts.table, None, False),
    ("labelme, polygons", layouts.labelme, None, True),
    ("Class folders", layouts.class_folders, None, False),
    ("Mask folder", layouts.masks, None, False),
    ("Cityscapes: semantic, instances, panoptic", layouts.cityscapes, None, True),
)
# Datumaro runs in one process at a steady pace, so it is given a part of the images.
_PEER_SHARE = 5


def _dataset(bench: Bench, layout, count: int) -> pathlib.Path:
    source = workloads.coco(bench, count)
    return bench.generated(f"format-{layout.__name__}-{count}", lambda folder: layout(folder, *layouts.read(source)))


def _datumaro(bench: Bench, layout, format: str, count: int) -> Timing:
    part = max(count // _PEER_SHARE, 20)
    command = (PEERS / "datumaro_export.py", _dataset(bench, layout, part), format, bench.output)
    timing = bench.process(bench.python("datumaro"), *command, repeats=1).after_imports()
    return dataclasses.replace(timing, seconds=timing.seconds * count / part)


def run(bench: Bench) -> Iterator[Row]:
    count = bench.count(10_000)
    for work, layout, format, masks in _WORK:
        flags = (f"--input={_dataset(bench, layout, count)}", f"--output={bench.output}", f"--masks={masks}")
        ours = bench.pixrec("convert", *flags, repeats=None if format else 1)
        if format is None:
            yield Row(work, "command", ours, remark="Datumaro cannot read this, or its export leaves the labels out")
        else:
            peer = _datumaro(bench, layout, format, count)
            yield Row(work, "command", ours, "Datumaro, after its imports", peer, 5, "peer scaled from a fifth")

    count = bench.count(1_000_000)
    folder = bench.generated(f"small-{count}", functools.partial(layouts.small_images, count=count))
    ours = bench.pixrec("convert", f"--input={folder}", f"--output={bench.output}", repeats=1)
    verdict = "under" if (ours.all_processes or 0) < 1e9 else "over (missed)"
    yield Row(f"{count:,} small images in class folders", "command", ours, remark=f"memory: {verdict} 1 GB")
