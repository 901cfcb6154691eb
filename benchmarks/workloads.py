"""Inputs of any size, grown from the real samples."""

import collections
import io
import json
import pathlib
from collections.abc import Callable

import numpy as np
import PIL.Image

from benchmarks.harness import Bench, UnavailableError

Change = Callable[[dict, dict[str, bytes]], None]
"""Rewrites the sample's annotations and image files in place."""

DISTINCT_PHOTOS = 10


def distinct(jpeg: bytes, number: int) -> bytes:
    """The same picture in other bytes: a comment follows its first segment."""
    first_segment_end = 4 + int.from_bytes(jpeg[4:6])
    return jpeg[:first_segment_end] + b"\xff\xfe\x00\x12" + b"%016d" % number + jpeg[first_segment_end:]


def coco_sample(bench: Bench) -> tuple[dict, pathlib.Path]:
    """The annotations and the image folder of 50 real COCO images."""
    path = bench.data / "coco_tiny/annotations/instances_val2017.json"
    if not path.exists():
        raise UnavailableError("pass --data, the folder of the real sample datasets")
    return json.loads(path.read_bytes()), bench.data / "coco_tiny/val2017"


def write_repeated(folder: pathlib.Path, coco: dict, files: dict[str, bytes], count: int) -> None:
    """Writes instances.json and images/, with the given images and their annotations taken in turn."""
    annotations_of = collections.defaultdict(list)
    for annotation in coco["annotations"]:
        annotations_of[annotation["image_id"]].append(annotation)
    images, annotations = [], []
    (folder / "images").mkdir()
    for number in range(1, count + 1):
        model = coco["images"][number % len(coco["images"])]
        content = files[model["file_name"]]
        is_jpeg = content.startswith(b"\xff\xd8")
        images.append(model | {"id": number, "file_name": f"{number:012d}.{'jpg' if is_jpeg else 'png'}"})
        (folder / "images" / images[-1]["file_name"]).write_bytes(distinct(content, number) if is_jpeg else content)
        for annotation in annotations_of[model["id"]]:
            annotations.append(annotation | {"id": len(annotations) + 1, "image_id": number})
    (folder / "instances.json").write_text(json.dumps(coco | {"images": images, "annotations": annotations}))


def coco(bench: Bench, count: int, name: str = "coco", change: Change | None = None) -> pathlib.Path:
    """`count` COCO images with 7.6 objects each. At 10,000 and unchanged, this is the headline workload."""

    def make(folder: pathlib.Path) -> None:
        sample, images = coco_sample(bench)
        files = {path.name: path.read_bytes() for path in images.iterdir()}
        if change:
            change(sample, files)
        write_repeated(folder, sample, files, count)

    return bench.generated(f"{name}-{count}", make)


def resized(
    sample: dict, files: dict[str, bytes], size: tuple[int, int] | None = None, format: str = "JPEG", grain: float = 0
) -> None:
    """A `Change`. Crowds are left out, since their masks are run lengths."""
    scales = {}
    for image in sample["images"]:
        picture = PIL.Image.open(io.BytesIO(files[image["file_name"]])).convert("RGB")
        pixels, buffer = np.asarray(picture.resize(size or picture.size)), io.BytesIO()
        height, width = pixels.shape[:2]
        noise = np.random.default_rng(0).standard_normal((height, width, 1), np.float32) * grain
        PIL.Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(buffer, format, quality=90)
        files[image["file_name"]] = buffer.getvalue()
        scales[image["id"]] = (width / image["width"], height / image["height"])
        image.update(width=width, height=height)
    sample["annotations"] = [
        each for each in sample["annotations"] if each["image_id"] in scales and not each["iscrowd"]
    ]
    for each in sample["annotations"]:
        scale = scales[each["image_id"]]
        # Model Garden's script drops a box that rounding puts past the edge.
        each["bbox"] = (np.reshape(each["bbox"], (2, 2)) * scale * 0.999).round(2).ravel().tolist()
        each["segmentation"] = [
            (np.reshape(part, (-1, 2)) * scale).round(2).ravel().tolist() for part in each["segmentation"]
        ]


def photos(bench: Bench, count: int, grain: float = 3) -> pathlib.Path:
    """12-megapixel JPEGs: real pictures enlarged. With a sensor's grain they are as large as a phone's."""

    def enlarge(sample: dict, files: dict[str, bytes]) -> None:
        del sample["images"][DISTINCT_PHOTOS:]
        resized(sample, files, (4032, 3024), grain=grain)

    return coco(bench, count, f"photos-grain-{grain}", enlarge)


def coco_flags(folder: pathlib.Path, output: object) -> list[str]:
    return [f"--input={folder}/instances.json", f"--images={folder}/images", f"--output={output}"]


def records(bench: Bench, source: pathlib.Path, *flags: str) -> pathlib.Path:
    """What `pixrec convert` makes of a `coco` folder. Delete it after a change to what is written."""

    def make(folder: pathlib.Path) -> None:
        bench.pixrec("convert", *coco_flags(source, folder), *flags, repeats=1)

    return bench.generated("-".join(["records", source.name, *(flag.strip("-") for flag in flags)]), make)
