"""Small datasets, and ways to look at records that do not go through pixrec's readers."""

import io
import json
import multiprocessing
import os
import pathlib
import struct
import subprocess
import sys

import numpy as np
import PIL.Image

import pixrec
from pixrec.datasets import staging

ROOT = pathlib.Path(pixrec.__file__).parents[1]


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def encode(pixels, format="JPEG", orientation=None, **options):
    """Encodes with Pillow."""
    image = pixels if isinstance(pixels, PIL.Image.Image) else PIL.Image.fromarray(pixels)
    if orientation:
        options["exif"] = PIL.Image.Exif()
        options["exif"][0x0112] = orientation
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def decode(data):
    """Decodes with Pillow."""
    return np.asarray(PIL.Image.open(io.BytesIO(data)))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_coco(folder, annotations=(), *, images=None, categories=None, files=None, size=(100, 100), name="train"):
    """Writes a COCO file and its images, and returns the source. Whatever is not given is filled in."""
    images = [
        {"id": number, "file_name": f"{number}.jpg", "height": size[0], "width": size[1], **image}
        for number, image in enumerate(images or [{}], start=1)
    ]
    annotations = [{"id": n, "image_id": 1, "category_id": 1, **each} for n, each in enumerate(annotations, start=1)]
    if files is None:
        files = {image["file_name"]: encode(noise(*size, seed=number)) for number, image in enumerate(images)}
    for file_name, content in files.items():
        write(folder / "images" / file_name, content)
    coco = {"images": images, "annotations": annotations, "categories": categories or [{"id": 1, "name": "cat"}]}
    return pixrec.formats.Coco(write(folder / f"instances_{name}.json", json.dumps(coco)), folder / "images")


def payloads(folder, split="*"):
    """The records of a split's plain shards, in order."""
    for shard in sorted(pathlib.Path(folder).glob(f"{split}-*.tfrecord")):
        content, position = shard.read_bytes(), 0
        while position < len(content):
            (length,) = struct.unpack_from("<Q", content, position)
            yield content[position + 12 : position + 12 + length]
            position += length + 16


def parse(serialized):
    """An Example as a dict of lists, by TensorFlow's own message class."""
    from tensorflow.core.example import example_pb2

    found = example_pb2.Example.FromString(serialized).features.feature
    return {key: list(getattr(each, each.WhichOneof("kind")).value) for key, each in found.items()}


def examples(folder, split="*"):
    """A split's Examples as dicts of lists, by source id."""
    return sorted(map(parse, payloads(folder, split)), key=lambda example: int(example["image/source_id"][0]))


def findings(summary, split="train"):
    """How many findings of each kind a conversion made."""
    entry = summary.manifest.splits[split]
    return {tally.kind: tally.count for tally in entry.repairs + entry.skips}


def contents(folder, pattern="**/*"):
    """The bytes of each file, by relative path."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def watch_clearings(monkeypatch):
    """A list that gains the new processes that are alive whenever staged files are cleared away."""
    earlier, seen, discard = set(multiprocessing.active_children()), [], staging.discard

    def watched(*arguments, **options):
        seen.append(list(set(multiprocessing.active_children()) - earlier))
        discard(*arguments, **options)

    monkeypatch.setattr(staging, "discard", watched)
    return seen


def python_environment(**variables):
    """The environment in which another Python imports the pixrec under test."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": path, "PYTHONSAFEPATH": "", **variables}


def run_python(*arguments, check=True, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=python_environment(), timeout=120, **options)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def run_pixrec(*arguments, **options):
    return run_python("-m", "pixrec", *arguments, **options)


def shapes_source(shapes, split="train"):
    """One split of the `shapes` fixture, or of a copy of it in a bucket."""
    return pixrec.formats.Coco(f"{shapes}/annotations/instances_{split}.json", f"{shapes}/{split}")


def without_manifest(files):
    """The manifest's fingerprints cover the input files' times, which differ between copies of the input."""
    return {name: content for name, content in files.items() if name != "manifest.json"}
