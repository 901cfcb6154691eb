"""Decodes, resizes and saves every JPEG on all cores: pillow_shrink.py IMAGE_FOLDER OUTPUT MAX_SIDE."""

import functools
import multiprocessing
import os
import pathlib
import sys

import PIL.Image


def shrunk(path: pathlib.Path, max_side: int) -> PIL.Image.Image:
    image = PIL.Image.open(path)
    scale = max_side / max(image.size)
    return image.resize((round(image.width * scale), round(image.height * scale)))


def save(output: pathlib.Path, max_side: int, path: pathlib.Path) -> None:
    shrunk(path, max_side).save(output / path.name, quality=95)


def main(folder: str, output: str, max_side: str) -> None:
    os.makedirs(output)
    with multiprocessing.Pool() as pool:
        pool.map(functools.partial(save, pathlib.Path(output), int(max_side)), list(pathlib.Path(folder).iterdir()))


if __name__ == "__main__":
    main(*sys.argv[1:])
