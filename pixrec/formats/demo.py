"""Draws a small dataset in COCO's layout, for trying things out."""

import io
import json
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from pixrec.records import storage

SPLITS = {"train": 96, "val": 24}
_CORNERS = {"triangle": 3, "square": 4, "star": 10, "disc": 32}
_COLOURS = {"triangle": (235, 87, 87), "square": (47, 128, 237), "star": (242, 201, 76), "disc": (39, 174, 96)}
_OVERSAMPLING = 3


def draw_shapes(folder: storage.PathLike, seed: int = 0) -> None:
    """Writes FOLDER/annotations/instances_SPLIT.json and FOLDER/SPLIT/*.jpg. Files that are there stay untouched."""
    root, rng = storage.absolute(folder), np.random.default_rng(seed)
    categories = [{"id": number, "name": name} for number, name in enumerate(_CORNERS, start=1)]
    image_id = 0
    for split, count in SPLITS.items():
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []
        for _ in range(count):
            image_id += 1
            width, height = (int(rng.choice(sides)) for sides in ((256, 320), (192, 240)))
            shapes = _shapes(width, height, rng)
            images.append({"id": image_id, "file_name": f"{image_id:04d}.jpg", "width": width, "height": height})
            _write_new(storage.join(root, split, images[-1]["file_name"]), _jpeg(width, height, shapes, rng))
            for name, points in shapes:
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": image_id,
                        "category_id": list(_CORNERS).index(name) + 1,
                        "bbox": [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).round(2).tolist()],
                        "segmentation": [points.ravel().tolist()],
                        "iscrowd": 0,
                    }
                )
        coco = {"images": images, "annotations": annotations, "categories": categories}
        _write_new(storage.join(root, "annotations", f"instances_{split}.json"), json.dumps(coco).encode())


def _write_new(path: str, data: bytes) -> None:
    if not storage.is_file(path):
        storage.write(path, data)


def _shapes(width: int, height: int, rng: np.random.Generator) -> list[tuple[str, Any]]:
    """Up to four outlines, each in a quarter of the image of its own, so that none hides another."""
    cell = np.array([width, height]) / 2
    shapes = []
    for quarter in rng.permutation(4)[: rng.integers(1, 5)]:
        name = str(rng.choice(list(_CORNERS)))
        radius = rng.uniform(0.25, 0.48) * cell.min()
        centre = cell * (quarter % 2, quarter // 2) + rng.uniform(radius + 1, cell - radius - 1)
        corners = np.arange(_CORNERS[name])
        angles = rng.uniform(0, 2 * np.pi) + 2 * np.pi * corners / len(corners)
        radii = radius * np.where((name == "star") & (corners % 2 == 1), 0.45, 1)
        shapes.append((name, (centre + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)).round(2)))
    return shapes


def _jpeg(width: int, height: int, shapes: list[tuple[str, Any]], rng: np.random.Generator) -> bytes:
    backdrop = PIL.Image.fromarray(rng.integers(30, 100, (3, 4, 3), np.uint8))
    canvas = backdrop.resize((width * _OVERSAMPLING, height * _OVERSAMPLING), PIL.Image.Resampling.BILINEAR)
    for name, points in shapes:
        colour = np.clip(_COLOURS[name] + rng.integers(-20, 21, 3), 0, 255)
        PIL.ImageDraw.Draw(canvas).polygon((points * _OVERSAMPLING).ravel().tolist(), fill=tuple(colour.tolist()))
    buffer = io.BytesIO()
    canvas.reduce(_OVERSAMPLING).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
