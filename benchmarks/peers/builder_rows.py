"""Times one builder row on 50 real images: builder_rows.py pixrec|adapter|model_garden ROW IMAGE_FOLDER."""

import io
import pathlib
import statistics
import sys
import time

import numpy as np
import PIL.Image

OBJECTS = 7


def inputs(path: pathlib.Path) -> dict:
    jpeg = path.read_bytes()
    pixels = np.asarray(PIL.Image.open(io.BytesIO(jpeg)).convert("RGB"))
    height, width = pixels.shape[:2]
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 0.5, (OBJECTS, 2))
    boxes = np.hstack([corners, corners + rng.uniform(0.05, 0.5, (OBJECTS, 2))])
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    masks = np.stack([((2 * x - a - c) / (c - a)) ** 2 + ((2 * y - b - d) / (d - b)) ** 2 < 1 for a, b, c, d in boxes])
    semantic = (masks * np.arange(1, OBJECTS + 1)[:, None, None]).max(axis=0)
    return {
        "jpeg": jpeg,
        "pixels": pixels,
        "boxes": boxes,
        "masks": masks.astype(np.uint8),
        "semantic": semantic.astype(np.uint8),
    }


def pixrec_rows() -> dict:
    from pixrec import ExampleBuilder as Builder

    labels = list(range(1, OBJECTS + 1))
    return {
        "boxes": lambda x: (
            Builder().add_image(x["jpeg"]).add_boxes(x["boxes"], labels, box_format="xyxy", normalized=True).serialize()
        ),
        "array": lambda x: Builder().add_image(x["pixels"]).serialize(),
        "masks": lambda x: Builder().add_instance_masks(x["masks"]).serialize(),
        "semantic": lambda x: Builder().add_semantic_mask(x["semantic"]).serialize(),
    }


def model_garden_rows(builder: type) -> dict:
    labels = list(range(1, OBJECTS + 1))
    return {
        "boxes": lambda x: (
            builder()
            .add_encoded_image_feature(x["jpeg"])
            .add_boxes_feature(*x["boxes"].T[[0, 2, 1, 3]].tolist(), labels)
            .serialized_example
        ),
        "array": lambda x: builder().add_image_matrix_feature(x["pixels"]).serialized_example,
        "masks": lambda x: builder().add_instance_mask_matrices_feature(x["masks"]).serialized_example,
        "semantic": lambda x: builder().add_semantic_mask_matrix_feature(x["semantic"]).serialized_example,
    }


def main(library: str, row: str, folder: str) -> None:
    if library == "pixrec":
        rows = pixrec_rows()
    else:
        if library == "adapter":
            from pixrec.builders import TfExampleBuilder
        else:
            from official.vision.data.tf_example_builder import TfExampleBuilder
        rows = model_garden_rows(TfExampleBuilder)
    samples = [inputs(path) for path in sorted(pathlib.Path(folder).iterdir())]
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        for sample in samples:
            rows[row](sample)
        seconds.append((time.perf_counter() - started) / len(samples))
    print(f"seconds={statistics.median(seconds)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
