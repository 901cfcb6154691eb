"""Inputs of any size, grown from the real samples."""

import collections
import json
import pathlib

from benchmarks.harness import Bench, UnavailableError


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


def coco(bench: Bench, count: int) -> pathlib.Path:
    """`count` COCO images with 7.6 objects each. At 10,000 this is the headline workload."""

    def make(folder: pathlib.Path) -> None:
        sample, images = coco_sample(bench)
        write_repeated(folder, sample, {path.name: path.read_bytes() for path in images.iterdir()}, count)

    return bench.generated(f"coco-{count}", make)


def coco_flags(folder: pathlib.Path, output: object) -> list[str]:
    return [f"--input={folder}/instances.json", f"--images={folder}/images", f"--output={output}"]


def coco_records(bench: Bench, count: int, *flags: str) -> pathlib.Path:
    """What `pixrec convert` makes of `coco`. Delete the folder after a change to what is written."""

    def make(folder: pathlib.Path) -> None:
        bench.pixrec("convert", *coco_flags(coco(bench, count), folder), *flags, repeats=1)

    return bench.generated("-".join([f"records-{count}", *(flag.strip("-") for flag in flags)]), make)
