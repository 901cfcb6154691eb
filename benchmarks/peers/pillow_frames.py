"""Crops CO3D frames to their foreground and resizes them to 800 x 800 with Pillow and NumPy, on every core."""

import gzip
import io
import json
import multiprocessing
import os
import pathlib
import sys

import numpy as np
import PIL.Image

SHARDS, SIDE = 32, 800


def frame_bytes(root: pathlib.Path, frame: dict) -> bytes:
    paths = (frame["image"]["path"], frame["mask"]["path"], frame["depth"]["path"], frame["depth"]["mask_path"])
    rasters = [PIL.Image.open(root / path) for path in paths]
    foreground = np.asarray(rasters[1]) > 0.4 * 255
    columns, rows = foreground.any(axis=0).nonzero()[0], foreground.any(axis=1).nonzero()[0]
    box = np.array([[columns[0], rows[0]], [columns[-1] + 1, rows[-1] + 1]])
    box = np.clip(box + (box[1] - box[0]) * [[-0.15], [0.15]], 0, rasters[0].size).round().astype(int)
    scale = SIDE / (box[1] - box[0]).max()
    size = tuple(((box[1] - box[0]) * scale).astype(int).tolist())
    output = io.BytesIO()
    for raster in rasters:
        is_photo = raster.format == "JPEG"
        method = PIL.Image.Resampling.BILINEAR if is_photo else PIL.Image.Resampling.NEAREST
        canvas = PIL.Image.new(raster.mode, (SIDE, SIDE))
        canvas.paste(raster.crop(box.ravel().tolist()).resize(size, method))
        canvas.save(output, raster.format, quality=95)
    view, unit = frame["viewpoint"], min(rasters[0].size) / 2
    centre = np.array(rasters[0].size) / 2 - np.array(view["principal_point"]) * unit - box[0]
    return output.getvalue() + (np.array([np.array(view["focal_length"]) * unit, centre]) * scale).tobytes()


def write(root: pathlib.Path, frames: list[dict], target: pathlib.Path) -> None:
    with target.open("wb") as shard:
        shard.writelines(frame_bytes(root, frame) for frame in frames)
        shard.flush()
        os.fsync(shard.fileno())


if __name__ == "__main__":
    root, output = map(pathlib.Path, sys.argv[1:])
    output.mkdir(parents=True)
    files = sorted(root.glob("*/frame_annotations.jgz"))
    frames = [frame for file in files for frame in json.loads(gzip.decompress(file.read_bytes()))]
    with multiprocessing.Pool() as pool:
        pool.starmap(write, [(root, frames[each::SHARDS], output / str(each)) for each in range(SHARDS)], chunksize=1)
