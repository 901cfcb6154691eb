"""The headline workload: 10,000 COCO images, through each interface."""

import pathlib
import sys
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row, Timing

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


def _rows(bench: Bench, folder: pathlib.Path, work: str, masks: bool) -> Iterator[Row]:
    copy = (sys.executable, PEERS / "copy_files.py", bench.output, folder / "images")
    peer, command, library, copying, hashing = bench.in_turn(
        lambda once: model_garden(once, folder, f"--include_masks={masks}"),
        lambda once: once.pixrec("convert", *workloads.coco_flags(folder, bench.output), f"--masks={masks}"),
        lambda once: once.process(sys.executable, "-c", _LIBRARY_CALL, folder, bench.output, masks),
        lambda once: once.process(*copy),
        lambda once: once.process(*copy, "--sha256"),
    )
    remark = f"output {command.output_bytes / peer.output_bytes - 1:+.1%}; peer {peer.largest_process / 1e6:,.0f} MB"
    yield Row(work, "command", command, SCRIPT, peer, 15, remark)
    yield Row(work, "library", library, SCRIPT, peer, 15)
    yield Row(work, "command", command, "the same, after its imports", peer.after_imports())
    yield Row(work, "command", command, "copying the files", copying, None if masks else 0.5)
    remark = f"that alone is {peer.seconds / hashing.seconds:.3g}x the script"
    yield Row(work, "command", command, "copying the files, with SHA-256", hashing, remark=remark)


def run(bench: Bench) -> Iterator[Row]:
    folder = workloads.coco(bench, bench.count(10_000))
    yield from _rows(bench, folder, "COCO with masks", True)
    yield from _rows(bench, folder, "COCO boxes only", False)
