"""A set the size of COCO's train split, with its annotations and small image files; and runs that are killed."""

import hashlib
import io
import os
import pathlib
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator

import PIL.Image

from benchmarks import workloads
from benchmarks.harness import Bench, Row, Timing

_KILLS = 50


def _blank(sample: dict, files: dict[str, bytes]) -> None:
    for image in sample["images"]:
        PIL.Image.new("RGB", (image["width"], image["height"]), "grey").save(buffer := io.BytesIO(), "JPEG")
        files[image["file_name"]] = buffer.getvalue()


def _digests(folder: pathlib.Path) -> dict[pathlib.Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in files}


def _kills(bench: Bench) -> Row:
    flags = [*workloads.coco_flags(workloads.coco(bench, bench.count(500)), bench.output), "--num_shards=12"]
    undisturbed = bench.pixrec("convert", *flags)
    expected, rng, identical = _digests(bench.output), random.Random(0), 0
    command = [sys.executable, "-m", "pixrec", "convert", *flags]
    for _ in range(_KILLS):
        shutil.rmtree(bench.output)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
            time.sleep(rng.uniform(0.2, 1) * undisturbed.seconds)
            os.killpg(process.pid, signal.SIGKILL)
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        identical += _digests(bench.output) == expected
    return Row(
        "SIGKILL at a random moment, then a rerun", "command", undisturbed, remark=f"{identical} of {_KILLS} identical"
    )


def run(bench: Bench) -> Iterator[Row]:
    per_image = []
    for count in (bench.count(11_800), bench.count(118_000)):
        flags = workloads.coco_flags(workloads.coco(bench, count, "blank", _blank), bench.output)
        timing = bench.pixrec("convert", *flags, repeats=1)
        per_image.append(timing.seconds / count)
        remark = f"{per_image[-1] * 1e6:.0f} µs an image, {per_image[-1] / per_image[0] - 1:+.0%}"
        yield Row(f"{count:,} small images with masks", "command", timing, remark=remark)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "pixrec", "convert", *flags], stdout=subprocess.DEVNULL, check=True)
    yield Row("The same again, already finished", "command", Timing(time.perf_counter() - started))
    yield _kills(bench)
