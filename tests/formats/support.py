"""Small datasets, and what their records hold according to TensorFlow's message class and Pillow."""

import json

import numpy as np
import PIL.Image

from tests import support

PHOTO = support.encode(support.noise(100, 200))
"""100 high and 200 wide."""
TINY = support.encode(support.noise(4, 4))


def write_files(folder, files):
    for name, content in files.items():
        support.write(folder / name, json.dumps(content) if isinstance(content, dict | list) else content)
    return folder


def png(ids, dtype=np.uint8, palette=None):
    image = PIL.Image.fromarray(np.array(ids, dtype))
    if palette is not None:
        image.putpalette(palette)
    return support.encode(image, "PNG")


def boxes(example):
    corners = np.array([example[f"image/object/bbox/{name}"] for name in ("xmin", "ymin", "xmax", "ymax")]).T
    return (corners * np.tile(example["image/width"] + example["image/height"], 2)).round(3).tolist()


def names(example):
    return [text.decode() for text in example["image/object/class/text"]]


def masks(example):
    return [support.decode(each) for each in example["image/object/mask"]]


def keypoints(example):
    x, y, flags = (np.array(example[f"image/object/keypoint/{name}"]) for name in ("x", "y", "visibility"))
    points = np.stack([x * example["image/width"], y * example["image/height"], flags], axis=1).round(3)
    return points.reshape(len(names(example)), -1, 3).tolist()


def raster(example, key="segmentation/class"):
    return support.decode(example[f"image/{key}/encoded"][0])


class Converted:
    def __init__(self, summary, folder):
        self.summary = summary
        self.splits = {
            split: {each["image/filename"][0].decode(): each for each in support.examples(folder, split)}
            for split in summary.manifest.splits
        }
        self.examples = {key: each for examples in self.splits.values() for key, each in examples.items()}

    @property
    def only(self):
        (example,) = self.examples.values()
        return example

    @property
    def keys(self):
        return {split: sorted(examples) for split, examples in self.splits.items()}

    def classes(self, feature="objects"):
        return {each.id: each.name for each in self.summary.manifest.classes[feature]}

    def findings(self, split="train"):
        return support.findings(self.summary, split)
