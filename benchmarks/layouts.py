"""The same images and objects, written out in each dataset format."""

import collections
import csv
import dataclasses
import io
import json
import os
import pathlib
from collections.abc import Iterator

import numpy as np
import PIL.Image
import pycocotools.mask

from benchmarks import workloads


@dataclasses.dataclass(frozen=True)
class Photo:
    path: pathlib.Path
    height: int
    width: int
    objects: list[tuple[int, str, list[float], list[list[float]]]]
    """The class's number and name, xyxy, and outlines."""


def read(coco_folder: pathlib.Path) -> tuple[list[Photo], list[str]]:
    """The photos and the class names of `workloads.coco`."""
    coco = json.loads((coco_folder / "instances.json").read_bytes())
    names = [category["name"].replace(" ", "_") for category in coco["categories"]]
    numbers = {category["id"]: number for number, category in enumerate(coco["categories"])}
    objects = collections.defaultdict(list)
    for each in coco["annotations"]:
        (x, y, width, height), number = each["bbox"], numbers[each["category_id"]]
        if not each["iscrowd"]:
            box = [round(value, 2) for value in (x, y, x + width, y + height)]
            objects[each["image_id"]].append((number, names[number], box, each["segmentation"]))
    images = coco_folder / "images"
    return [Photo(images / e["file_name"], e["height"], e["width"], objects[e["id"]]) for e in coco["images"]], names


def _write(path: pathlib.Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _link(source: pathlib.Path, path: pathlib.Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    os.link(source, path)


def coco(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    _link(photos[0].path.parents[1] / "instances.json", folder / "annotations/instances_train.json")
    for photo in photos:
        _link(photo.path, folder / "images/train" / photo.path.name)


def voc(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    _write(folder / "labelmap.txt", "".join(f"{name}:::\n" for name in ("background", *names)))
    _write(folder / "ImageSets/Main/train.txt", "".join(f"{photo.path.stem}\n" for photo in photos))
    for photo in photos:
        objects = "".join(
            f"<object><name>{name}</name><pose>Left</pose><truncated>0</truncated><difficult>0</difficult><bndbox>"
            f"<xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>\n"
            for _, name, (left, top, right, bottom), _ in photo.objects
        )
        size = f"<size><width>{photo.width}</width><height>{photo.height}</height><depth>3</depth></size>"
        text = f"<annotation><filename>{photo.path.name}</filename>{size}\n{objects}</annotation>"
        _write(folder / f"Annotations/{photo.path.stem}.xml", text)
        _link(photo.path, folder / "JPEGImages" / photo.path.name)


def yolo(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    _write(folder / "obj.names", "\n".join(names))
    _write(folder / "obj.data", f"classes = {len(names)}\ntrain = data/train.txt\nnames = data/obj.names\n")
    _write(folder / "train.txt", "".join(f"data/obj_train_data/{photo.path.name}\n" for photo in photos))
    for photo in photos:
        rows = [
            f"{number} {(left + right) / 2 / photo.width:.6f} {(top + bottom) / 2 / photo.height:.6f} "
            f"{(right - left) / photo.width:.6f} {(bottom - top) / photo.height:.6f}\n"
            for number, _, (left, top, right, bottom), _ in photo.objects
        ]
        _write(folder / f"obj_train_data/{photo.path.stem}.txt", "".join(rows))
        _link(photo.path, folder / "obj_train_data" / photo.path.name)


def cvat(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    labels = "".join(f"<label><name>{name}</name></label>" for name in names)
    lines = [
        f"<annotations><version>1.1</version><meta><task><mode>annotation</mode><labels>{labels}</labels></task></meta>"
    ]
    for number, photo in enumerate(photos):
        lines.append(f'<image id="{number}" name="{photo.path.name}" width="{photo.width}" height="{photo.height}">')
        lines += [
            f'<box label="{name}" occluded="0" xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}" z_order="0"/>'
            for _, name, (left, top, right, bottom), _ in photo.objects
        ]
        lines.append("</image>")
        _link(photo.path, folder / "images" / photo.path.name)
    _write(folder / "train.xml", "\n".join([*lines, "</annotations>"]))


def table(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    with (folder / "train.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"])
        for photo in photos:
            rows = [[name, *box] for _, name, box, _ in photo.objects] or [[]]
            writer.writerows([photo.path.name, photo.width, photo.height, *row] for row in rows)
            _link(photo.path, folder / "images" / photo.path.name)


def labelme(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    for photo in photos:
        shapes = [
            {"label": name, "points": np.reshape(part, (-1, 2)).tolist(), "group_id": group, "shape_type": "polygon"}
            for group, (_, name, _, outlines) in enumerate(photo.objects)
            for part in outlines
        ]
        sizes = {"imageHeight": photo.height, "imageWidth": photo.width}
        _write(folder / f"{photo.path.stem}.json", json.dumps({"shapes": shapes, "imagePath": photo.path.name} | sizes))
        _link(photo.path, folder / photo.path.name)


def class_folders(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    for photo in photos:
        _link(photo.path, folder / (photo.objects[0][1] if photo.objects else "nothing") / photo.path.name)


def _drawn(photos: list[Photo], value: str) -> Iterator[tuple[Photo, bytes]]:
    """Each photo with a PNG of its objects' classes, or of Cityscapes' instance ids. Photos repeat, and so do these."""
    known: dict[str, bytes] = {}
    for photo in photos:
        if (key := repr((photo.height, photo.width, photo.objects))) not in known:
            ids = np.zeros((photo.height, photo.width), np.uint8 if value == "class" else np.uint16)
            for row, (number, _, _, outlines) in enumerate(photo.objects):
                runs = pycocotools.mask.merge(pycocotools.mask.frPyObjects(outlines, photo.height, photo.width))
                ids[pycocotools.mask.decode(runs) > 0] = (
                    number + 1 if value == "class" else 24000 + number % 5 * 1000 + row
                )
            PIL.Image.fromarray(ids).save(buffer := io.BytesIO(), "PNG")
            known[key] = buffer.getvalue()
        yield photo, known[key]


def masks(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    for photo, png in _drawn(photos, "class"):
        _write(folder / f"masks/{photo.path.stem}.png", png)
        _link(photo.path, folder / "images" / photo.path.name)


def cityscapes(folder: pathlib.Path, photos: list[Photo], names: list[str]) -> None:
    for photo, png in _drawn(photos, "instance"):
        _write(folder / f"gtFine/train/city/city_{photo.path.stem}_gtFine_instanceIds.png", png)
        _link(photo.path, folder / f"leftImg8bit/train/city/city_{photo.path.stem}_leftImg8bit.jpg")


def small_images(folder: pathlib.Path, count: int) -> None:
    """32 x 32 JPEGs in 1,000 class folders. Those of a folder are links to one file, which saves gigabytes."""
    pixels = np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)
    PIL.Image.fromarray(pixels).resize((32, 32)).save(buffer := io.BytesIO(), "JPEG")
    for number in range(min(count, 1000)):
        first = folder / f"n{number:08d}/image_{number:08d}.jpg"
        _write(first, workloads.distinct(buffer.getvalue(), number))
        for other in range(number + 1000, count, 1000):
            os.link(first, f"{first.parent}/image_{other:08d}.jpg")
