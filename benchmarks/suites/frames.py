"""RGB-D folders against copying their files, and CO3D with the preset against the same steps in Pillow."""

import functools
import gzip
import json
import pathlib
import shutil
import sys
from collections.abc import Iterator

import numpy as np
import PIL.Image

from benchmarks.harness import PEERS, Bench, Row, UnavailableError

_SIZE = (1280, 960)
_VIEWS = 5


def _rgbd(folder: pathlib.Path, real: pathlib.Path, count: int) -> None:
    for kind, suffix in (("color", "jpg"), ("depth", "png")):
        (folder / kind).mkdir()
        for number in range(count):
            shutil.copyfile(real / kind / f"{number % _VIEWS:05d}.{suffix}", folder / kind / f"{number:06d}.{suffix}")


def _co3d(folder: pathlib.Path, real: pathlib.Path, count: int) -> None:
    """Real pictures and depths at CO3D's resolution, with a soft ellipse for the foreground."""
    (sequence := folder / "room/0").mkdir(parents=True)
    endings = (".jpg", "_mask.png", "_depth.png", "_valid.png")
    frames = []
    for number in range(count):
        paths = [f"room/0/{number}{ending}" for ending in endings]
        if number < _VIEWS:
            picture = PIL.Image.open(real / f"color/{number:05d}.jpg").resize(_SIZE)
            depth = np.asarray(PIL.Image.open(real / f"depth/{number:05d}.png").resize(_SIZE, PIL.Image.NEAREST))
            rows, columns = np.indices(depth.shape)
            inside = 1 - np.hypot((columns - 600) / (220 + 60 * number), (rows - 500) / (200 + 40 * number))
            matte = (np.clip(inside * 30, 0, 1) * 255).astype(np.uint8)
            rasters = (
                np.asarray(picture),
                matte,
                (depth / 1000).astype(np.float16).view(np.uint16),
                depth * inside > 0,
            )
            for path, pixels in zip(paths, rasters, strict=True):
                PIL.Image.fromarray(pixels).save(folder / path, quality=90)
        else:
            for path, ending in zip(paths, endings, strict=True):
                shutil.copyfile(sequence / f"{number % _VIEWS}{ending}", folder / path)
        view = {"R": np.eye(3).tolist(), "T": [0, 0, 0], "focal_length": [2, 2], "principal_point": [0, 0]}
        frames.append(
            {
                "sequence_name": "0",
                "frame_number": number,
                "frame_timestamp": number / 30,
                "image": {"path": paths[0], "size": _SIZE[::-1]},
                "mask": {"path": paths[1]},
                "depth": {"path": paths[2], "scale_adjustment": 1, "mask_path": paths[3]},
                "viewpoint": view | {"intrinsics_format": "ndc_isotropic"},
            }
        )
    for name, content in (("frame", frames), ("sequence", [{"sequence_name": "0", "category": "room"}])):
        (folder / f"room/{name}_annotations.jgz").write_bytes(gzip.compress(json.dumps(content).encode()))
    (folder / "preset.yaml").write_text("- FramePreset\n")


def run(bench: Bench) -> Iterator[Row]:
    if not (real := bench.data / "depth_open3d").is_dir():
        raise UnavailableError(f"there is no {real}")
    output = f"--output={bench.output}"

    count = bench.count(10_000)
    folder = bench.generated(f"rgbd-{count}", functools.partial(_rgbd, real=real, count=count))
    ours = bench.pixrec("convert", f"--input={folder}/color", f"--depth={folder}/depth", "--depth_scale=1000", output)
    limit = bench.process(sys.executable, PEERS / "copy_files.py", bench.output, folder / "color", folder / "depth")
    yield Row(f"RGB-D, {count:,} frames", "command", ours, "copying the files", limit, 1 / 3)

    count = bench.count(1_000)
    folder = bench.generated(f"co3d-{count}", functools.partial(_co3d, real=real, count=count))
    ours, peer = bench.in_turn(
        lambda once: once.pixrec("convert", f"--input={folder}", f"--transform={folder}/preset.yaml", output),
        lambda once: once.process(sys.executable, PEERS / "pillow_frames.py", folder, bench.output),
    )
    yield Row(f"CO3D with the preset, {count:,} frames", "command", ours, "Pillow and NumPy", peer, 2)
