"""Feeds damaged input to one of our parsers, under a cap on memory and time: fuzz.py PARSER FOLDER TRIALS.

Each input must give a result or a PixrecError. Anything else ends the process, with the input left in FOLDER.
"""

import pathlib
import random
import resource
import signal
import sys
import warnings

import numpy as np

import pixrec
from pixrec.codecs import mask_png, rle, runs
from pixrec.records import tfrecord
from tests import support

MEMORY_BYTES, SECONDS_EACH = 2 << 30, 5
TOKENS = [
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"99999999999999999999",
    b"null",
    b'""',
    b"[]",
    b"{}",
    b"\xff\xff\xff\x7f",
    b"\0",
]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(min(len(content), rng.choice([64, 700, 1 << 20])) + 1)
        end = start + rng.choice([0, 1, 1, 2, 4, 50, 1 << 20])
        content[start:end] = rng.choice(
            [rng.randbytes(min(end - start, 4)), rng.choice(TOKENS), content[start:end] * 2, b""]
        )
    return bytes(content)


def framing(folder):
    seeds = []
    for compression in ("none", "gzip"):
        source = support.write_coco(folder, images=[{}] * 2, size=(8, 8))
        pixrec.convert(source, folder / compression, compression=compression, workers=1)
        seeds.append(next((folder / compression).glob("*.tfrecord")).read_bytes())
    return seeds, folder / "input", lambda path: list(tfrecord.read_file(str(path)))


def examples(folder):
    objects = [{"bbox": [0, 0, 5, 5], "segmentation": [[0, 0, 5, 0, 5, 5]], "keypoints": [1, 1, 2]}]
    pixrec.convert(support.write_coco(folder, objects, size=(8, 8)), folder / "out", workers=1)

    def parse(path):
        with (folder / "train.tfrecord").open("wb") as file:
            tfrecord.Writer(file).write(path.read_bytes())
        return list(pixrec.open(folder / "train.tfrecord"))

    return list(support.payloads(folder / "out")), folder / "input", parse


def images(folder):
    pixels = support.noise(24, 32)
    options = [{"orientation": 6}, {"progressive": True}, {"restart_marker_blocks": 2}]
    seeds = [support.encode(pixels, **each) for each in options]
    seeds += [support.encode(pixels, format, orientation=3) for format in ("PNG", "WEBP", "TIFF")]
    return seeds, folder / "input", lambda path: pixrec.ExampleBuilder().add_image(path).serialize()


def run_lengths(folder):
    def parse(path):
        counts = rle.checked(rle.from_string(path.read_bytes()), (20, 40))
        expected = (np.arange(len(counts)) % 2).repeat(counts).reshape(40, 20).T
        assert np.array_equal(support.decode(mask_png.from_runs([runs.from_counts(counts, (20, 40))])[0].png), expected)

    return [b"b24`00000000Zc0", b"0Pi0"], folder / "input", parse


def converting(source, output):
    return lambda _: pixrec.convert(source, output, workers=1, overwrite=True)


def yolo_rows(folder):
    support.write(folder / "in/images/a.jpg", support.encode(support.noise(20, 20)))
    support.write(folder / "in/classes.txt", "cat\ndog\n")
    seeds = [b"0 .1 .1 .9 .1 .9 .9 .1 .9\n1 .5 .5 .2 .2\n", b"1 0.5 0.5 0.2 0.2 0.9\r\n"]
    return seeds, folder / "in/labels/a.txt", converting(pixrec.formats.Yolo(folder / "in"), folder / "out")


def coco(folder):
    polygon = {"bbox": [0, 0, 5, 5], "segmentation": [[0, 0, 5, 0, 5, 5]], "keypoints": [1, 1, 2], "area": 9}
    source = support.write_coco(
        folder, [polygon, {"segmentation": {"size": [8, 8], "counts": [3, 3, 58]}}], size=(8, 8)
    )
    path = folder / "instances_train.json"
    return [path.read_bytes()], path, converting(source, folder / "out")


def manifest(folder):
    pixrec.convert(support.write_coco(folder, [{"bbox": [0, 0, 5, 5]}], size=(8, 8)), folder / "out", workers=1)
    path = folder / "out/manifest.json"

    def parse(_):
        dataset = pixrec.open(folder / "out")
        return list(dataset), [dataset[position] for position in range(min(len(dataset), 2))]

    return [b"".join(path.read_bytes().split())], path, parse


PARSERS = {each.__name__: each for each in (framing, examples, images, run_lengths, yolo_rows, coco, manifest)}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="PIL")
    seeds, path, parse = PARSERS[sys.argv[1]](pathlib.Path(sys.argv[2]))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    rng, refused = random.Random(0), 0
    for _ in range(int(sys.argv[3])):
        support.write(path, mutated(rng.choice(seeds), rng))
        signal.alarm(SECONDS_EACH)
        try:
            parse(path)
        except pixrec.PixrecError:
            refused += 1
    print(refused)
