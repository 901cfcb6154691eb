"""The headline workload: 10,000 COCO images, through each interface."""

import pathlib
import sys
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row, Timing, folder_bytes

SCRIPT = "Model Garden's script"
_LIBRARY_CALL = """
import sys, pixrec
folder, output, masks = sys.argv[1:]
pixrec.convert(pixrec.formats.Coco(f"{folder}/instances.json", f"{folder}/images"), output, masks=masks == "True")
"""


def model_garden(bench: Bench, folder: pathlib.Path, *flags: str) -> Timing:
    return bench.process(
        bench.python("model_garden"),
        PEERS / "model_garden_script.py",
        f"--image_dir={folder}/images",
        f"--object_annotations_file={folder}/instances.json",
        f"--output_file_prefix={bench.output}/train",
        *flags,
        repeats=1,
    )


def copying(bench: Bench, *folders: pathlib.Path) -> Timing:
    return bench.process(sys.executable, PEERS / "copy_files.py", bench.output, *folders)


def run(bench: Bench) -> Iterator[Row]:
    folder = workloads.coco(bench, bench.count(10_000))
    for work, masks in (("COCO with masks", True), ("COCO boxes only", False)):
        peer = model_garden(bench, folder, f"--include_masks={masks}")
        peer_bytes = folder_bytes(bench.output)
        ours = bench.pixrec("convert", *workloads.coco_flags(folder, bench.output), f"--masks={masks}")
        remark = f"output {folder_bytes(bench.output) / peer_bytes - 1:+.1%}; peer {peer.largest_process / 1e6:,.0f} MB"
        yield Row(work, "command", ours, SCRIPT, peer, 15, remark)
        yield Row(
            work,
            "library",
            bench.process(sys.executable, "-c", _LIBRARY_CALL, folder, bench.output, masks),
            SCRIPT,
            peer,
            15,
        )
        yield Row(work, "command", ours, "the same, after its imports", peer.after_imports())
        if not masks:
            yield Row(work, "command", ours, "copying the files", copying(bench, folder / "images"), 0.5)
