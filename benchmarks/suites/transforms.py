"""Augmentation against Albumentations, and shrinking large photos against Pillow."""

import functools
import os
import sys
from collections.abc import Callable, Iterator

import numpy as np
import PIL.Image

import pixrec
from benchmarks import workloads
from benchmarks.harness import PEERS, Bench, Row, UnavailableError
from benchmarks.peers.pillow_shrink import shrunk
from pixrec import transforms as T  # noqa: N812
from pixrec.codecs import opencv
from pixrec.datasets.workers import keep_freed_memory
from pixrec.values import Image, Instances, Sample, boxes

MAX_SIDE = 640


def run(bench: Bench) -> Iterator[Row]:
    yield from shrinking(bench)
    yield from augmentation(bench)


def decoded_samples(bench: Bench) -> list[Sample]:
    """Real COCO samples with their pixels decoded, and their masks as the annotations give them."""
    coco, folder = workloads.coco_sample(bench)
    samples = []
    for entry in coco["images"]:
        image = Image(Image(folder / entry["file_name"], rgb=True).array)
        own = [each for each in coco["annotations"] if each["image_id"] == entry["id"]]
        xyxy = boxes.to_xyxy([each["bbox"] for each in own], "xywh").clip(0, boxes.extent(image.size))
        labels, masks = ([each[name] for each in own] for name in ("category_id", "segmentation"))
        if own:
            samples.append(Sample(image=image, objects=Instances(xyxy, labels, size=image.size, masks=masks)))
    return samples


def our_pipeline(samples: list[Sample], side: int) -> Callable[[], None]:
    """A window of four fifths of each side, fitted into a square, flipped half the time, and padded."""
    rest = [T.Resize(side, keep_ratio=True), T.RandomHorizontalFlip(), T.Pad(side)]
    chains = [T.Compose([T.RandomWindow(_window(sample)), rest]) for sample in samples]

    def augment() -> None:
        rng = np.random.default_rng(0)
        for chain, sample in zip(chains, samples, strict=True):
            result = chain(sample, rng)
            _ = result["image"].array, result["objects"].boxes, result["objects"].masks.array

    return augment


def peer_pipeline(samples: list[Sample], side: int, antialias: bool = False) -> Callable[[], None]:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    try:
        import albumentations as peer
    except ImportError:
        raise UnavailableError("install albumentations") from None

    chains = [
        peer.Compose(
            [
                peer.RandomCrop(*_window(sample)),
                peer.LongestMaxSize(side, area_for_downscale="image" if antialias else None),
                peer.HorizontalFlip(),
                peer.PadIfNeeded(side, side, position="top_left"),
            ],
            bbox_params=peer.BboxParams("pascal_voc", label_fields=["labels"]),
            seed=number,
        )
        for number, sample in enumerate(samples)
    ]
    tables = [sample["objects"] for sample in samples]
    inputs = [
        {"image": sample["image"].array, "bboxes": table.boxes, "labels": table.labels, "masks": table.masks.array}
        for sample, table in zip(samples, tables, strict=True)
    ]

    def augment() -> None:
        for chain, given in zip(chains, inputs, strict=True):
            chain(**given)

    return augment


def _window(sample: Sample) -> tuple[int, int]:
    return sample.size[0] * 4 // 5, sample.size[1] * 4 // 5


def with_dense_masks(sample: Sample) -> Sample:
    return sample.replace(objects=sample["objects"].replace(masks=sample["objects"].masks.array))


def augmentation(bench: Bench) -> Iterator[Row]:
    opencv.load().setNumThreads(0)
    keep_freed_memory()  # For both. Otherwise page faults slow the peer more, since it allocates more.
    samples = decoded_samples(bench)
    forms = {"polygons": samples, "dense masks": list(map(with_dense_masks, samples))}
    for side, antialias, remark in (
        (640, False, "enlarges"),
        (320, True, "shrinks; both antialias"),
        (320, False, "shrinks; only pixrec antialiases"),
    ):
        pipelines = [peer_pipeline(samples, side, antialias), *(our_pipeline(each, side) for each in forms.values())]
        peer, *timings = bench.in_turn(
            *(functools.partial(Bench.call, function=each, per=len(samples)) for each in pipelines)
        )
        for form, ours in zip(forms, timings, strict=True):
            yield Row(f"Crop, resize, flip and pad to {side}", f"from {form}", ours, "Albumentations", peer, 2, remark)


def _psnr(first: object, second: object) -> float:
    return float(10 * np.log10(255**2 / np.mean((np.asarray(first, float) - np.asarray(second, float)) ** 2)))


def shrinking(bench: Bench) -> Iterator[Row]:
    folder = workloads.photos(bench, bench.count(300))
    peer = bench.process(
        sys.executable, PEERS / "pillow_shrink.py", folder / "images", bench.output, MAX_SIDE, repeats=1
    )
    names = sorted(path.name for path in bench.output.iterdir())[: workloads.DISTINCT_PHOTOS]
    exact = {name: shrunk(folder / "images" / name, MAX_SIDE) for name in names}
    peer_psnr = np.mean([_psnr(PIL.Image.open(bench.output / name), exact[name]) for name in names])
    ours = bench.pixrec("convert", *workloads.coco_flags(folder, bench.output), f"--max_side={MAX_SIDE}", "--nomasks")
    written = {sample["filename"]: sample["image"] for sample in pixrec.open(bench.output)}
    our_psnr = np.mean([_psnr(written[name].array, exact[name]) for name in names])
    remark = f"PSNR against Pillow's pixels before saving: {our_psnr:.1f} dB; its own files {peer_psnr:.1f} dB"
    yield Row(f"--max_side={MAX_SIDE} on 12-megapixel JPEGs", "command", ours, "Pillow", peer, 3, remark)
