"""The limit of any conversion: reads, checksums and durably writes the files of some folders, on every core."""

import multiprocessing
import os
import pathlib
import sys

import google_crc32c

SHARDS = 32


def copy(paths: list[pathlib.Path], target: pathlib.Path) -> None:
    with target.open("wb") as shard:
        for path in paths:
            content = path.read_bytes()
            google_crc32c.value(content)
            shard.write(content)
        shard.flush()
        os.fsync(shard.fileno())


if __name__ == "__main__":
    output, *folders = map(pathlib.Path, sys.argv[1:])
    output.mkdir(parents=True)
    files = [path for folder in folders for path in sorted(folder.iterdir())]
    with multiprocessing.Pool() as pool:
        pool.starmap(copy, [(files[number::SHARDS], output / str(number)) for number in range(SHARDS)], chunksize=1)
