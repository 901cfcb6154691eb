"""Inputs unlike the headline workload, and start-up."""

import collections
import functools
import json
import pathlib
import shutil
import sys
from collections.abc import Iterator

import numpy as np
import pycocotools.mask

from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row
from benchmarks.suites import coco

_as_png = functools.partial(workloads.resized, format="PNG")


def _crowded(sample: dict, files: dict[str, bytes]) -> None:
    by_image = collections.defaultdict(list)
    for each in sample["annotations"]:
        by_image[each["image_id"]].append(each)
    sample["annotations"] = [each for own in by_image.values() for each in (own * 1000)[:1000]]


def _as_rle(sample: dict, files: dict[str, bytes]) -> None:
    """Model Garden's script takes RLE only uncompressed, and only for crowds."""
    sizes = {image["id"]: (image["height"], image["width"]) for image in sample["images"]}
    for each in sample["annotations"]:
        if not each["iscrowd"]:
            parts = pycocotools.mask.frPyObjects(each["segmentation"], *sizes[each["image_id"]])
            flat = pycocotools.mask.decode(pycocotools.mask.merge(parts)).ravel("F")
            counts = np.diff(np.diff(flat, prepend=0).nonzero()[0], prepend=0, append=len(flat))
            each.update(iscrowd=1, segmentation={"size": sizes[each["image_id"]], "counts": counts.tolist()})


def _panoptic(bench: Bench, count: int) -> pathlib.Path:
    def make(folder: pathlib.Path) -> None:
        source = bench.data / "coco128_val"
        sample = json.loads((source / "panoptic/panoptic_val2017.json").read_bytes())
        models = {image["id"]: image for image in sample["images"]}
        images, annotations = [], []
        for name in ("images", "panoptic"):
            (folder / name).mkdir()
        for number in range(count):
            annotation = sample["annotations"][number % len(sample["annotations"])]
            image = models[annotation["image_id"]]
            shutil.copyfile(source / "images/val2017" / image["file_name"], folder / f"images/{number}.jpg")
            shutil.copyfile(
                source / "panoptic/panoptic_val2017" / annotation["file_name"], folder / f"panoptic/{number}.png"
            )
            images.append(image | {"id": number, "file_name": f"{number}.jpg"})
            annotations.append(annotation | {"image_id": number, "file_name": f"{number}.png"})
        (folder / "panoptic.json").write_text(json.dumps(sample | {"images": images, "annotations": annotations}))

    return bench.generated(f"panoptic-{count}", make)


def _beside_the_script(bench: Bench, work: str, folder: pathlib.Path, masks: bool, *flags: str) -> Iterator[Row]:
    peer = coco.model_garden(bench, folder, f"--include_masks={masks}")
    ours = bench.pixrec("convert", *workloads.coco_flags(folder, bench.output), f"--masks={masks}", *flags)
    remark = f"{peer.after_imports().seconds / ours.seconds:.3g}x after its imports"
    yield Row(work, "command", ours, coco.SCRIPT, peer, 2, remark)


def run(bench: Bench) -> Iterator[Row]:
    yield Row("`import pixrec`", "library", bench.process(sys.executable, "-c", "import pixrec"), remark="target 0.3 s")
    yield Row("`pixrec --help`", "command", bench.pixrec("--help"), remark="target 0.3 s")
    yield from _beside_the_script(bench, "20 images with masks", workloads.coco(bench, 20), True)
    thumbnails = functools.partial(workloads.resized, size=(64, 48))
    for what, full, make, masks in (
        ("thumbnails with boxes", 200_000, functools.partial(workloads.coco, name="small", change=thumbnails), False),
        ("12-megapixel photos with masks", 100, workloads.photos, True),
        ("images of 1,000 masks each", 50, functools.partial(workloads.coco, name="crowded", change=_crowded), True),
        ("images with RLE masks only", 2_000, functools.partial(workloads.coco, name="rle", change=_as_rle), True),
        ("PNG photos with boxes", 2_000, functools.partial(workloads.coco, name="png", change=_as_png), False),
    ):
        count = bench.count(full)
        yield from _beside_the_script(bench, f"{count:,} {what}", make(bench, count), masks)

    count = bench.count(2_000)
    folder = workloads.coco(bench, count)
    work = f"{count:,} images with masks, gzip (the script's are plain)"
    yield from _beside_the_script(bench, work, folder, True, "--compression=gzip")
    ours, limit = (
        bench.process(sys.executable, PEERS / "slow_store.py", job, folder, bench.output) for job in ("pixrec", "fetch")
    )
    yield Row(
        f"{count:,} images from a store with 30 ms of latency",
        "library",
        ours,
        "fetching them, 16 at a time on each core",
        limit,
        0.9,
    )
    folder = _panoptic(bench, count)
    ours = bench.pixrec(
        "convert", f"--input={folder}/panoptic.json", f"--images={folder}/images", f"--output={bench.output}"
    )
    yield Row(
        f"{count:,} panoptic images", "command", ours, remark="Model Garden's script crashes on these under NumPy 2"
    )
