"""The limit of any conversion: reads, checksums and durably writes the files of some folders, on every core."""

import argparse
import hashlib
import multiprocessing
import os
import pathlib

import google_crc32c

SHARDS = 32


def copy(paths: list[pathlib.Path], target: pathlib.Path, sha256: bool) -> None:
    with target.open("wb") as shard:
        for path in paths:
            content = path.read_bytes()
            google_crc32c.value(content)
            if sha256:
                hashlib.sha256(content)
            shard.write(content)
        shard.flush()
        os.fsync(shard.fileno())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("output", type=pathlib.Path)
    parser.add_argument("folders", type=pathlib.Path, nargs="+")
    parser.add_argument("--sha256", action="store_true", help="Hash each file too, as image/key/sha256 requires.")
    options = parser.parse_args()
    options.output.mkdir(parents=True)
    files = [path for folder in options.folders for path in sorted(folder.iterdir())]
    tasks = [(files[number::SHARDS], options.output / str(number), options.sha256) for number in range(SHARDS)]
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.starmap(copy, tasks, chunksize=1)
