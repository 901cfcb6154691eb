"""Inputs unlike the headline workload, and start-up."""

import collections
import functools
import io
import json
import pathlib
import shutil
import sys
from collections.abc import Callable, Iterator

import numpy as np
import PIL.Image
import pycocotools.mask

from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row
from benchmarks.suites import coco

Change = Callable[[dict, dict[str, bytes]], None]
"""Rewrites the sample's annotations and image files in place."""


def _resized(size: tuple[int, int] | None, format: str, sample: dict, files: dict[str, bytes]) -> None:
    scales = {}
    for image in sample["images"]:
        picture = PIL.Image.open(io.BytesIO(files[image["file_name"]])).convert("RGB")
        picture, buffer = picture.resize(size or picture.size), io.BytesIO()
        picture.save(buffer, format, quality=92)
        files[image["file_name"]] = buffer.getvalue()
        scales[image["id"]] = (picture.width / image["width"], picture.height / image["height"])
        image.update(width=picture.width, height=picture.height)
    sample["annotations"] = [each for each in sample["annotations"] if not each["iscrowd"]]
    for each in sample["annotations"]:
        scale = scales[each["image_id"]]
        each["bbox"] = (np.reshape(each["bbox"], (2, 2)) * scale * 0.999).round(2).ravel().tolist()
        each["segmentation"] = [
            (np.reshape(part, (-1, 2)) * scale).round(2).ravel().tolist() for part in each["segmentation"]
        ]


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


def _changed(bench: Bench, name: str, count: int, change: Change) -> pathlib.Path:
    def make(folder: pathlib.Path) -> None:
        sample, images = workloads.coco_sample(bench)
        files = {path.name: path.read_bytes() for path in images.iterdir()}
        change(sample, files)
        workloads.write_repeated(folder, sample, files, count)

    return bench.generated(f"{name}-{count}", make)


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
    changes: list[tuple[str, str, int, Change, bool]] = [
        ("thumbnails", "thumbnails with boxes", 200_000, functools.partial(_resized, (64, 48), "JPEG"), False),
        ("large", "12-megapixel photos with masks", 100, functools.partial(_resized, (4000, 3000), "JPEG"), True),
        ("crowded", "images of 1,000 masks each", 50, _crowded, True),
        ("rle", "images with RLE masks only", 2_000, _as_rle, True),
        ("png", "PNG photos with boxes", 2_000, functools.partial(_resized, None, "PNG"), False),
    ]
    for name, what, full, change, masks in changes:
        count = bench.count(full)
        yield from _beside_the_script(bench, f"{count:,} {what}", _changed(bench, name, count, change), masks)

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
