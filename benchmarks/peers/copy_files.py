"""The limit of any conversion: reads, checksums and durably writes the files of some folders, on every core.

As in pixrec, the kernel is asked to write out early, and only the parent process waits for the disk.
"""

import argparse
import functools
import hashlib
import multiprocessing
import os
import pathlib

import google_crc32c

SHARDS = 32
WRITE_BACK_FILES = 25


def copy(shard: tuple[pathlib.Path, list[pathlib.Path]], sha256: bool) -> pathlib.Path:
    target, paths = shard
    with target.open("wb", buffering=1 << 20) as file:
        for number, path in enumerate(paths, start=1):
            content = path.read_bytes()
            google_crc32c.value(content)
            if sha256:
                hashlib.sha256(content)
            file.write(content)
            if number % WRITE_BACK_FILES == 0:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return target


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("output", type=pathlib.Path)
    parser.add_argument("folders", type=pathlib.Path, nargs="+")
    parser.add_argument("--sha256", action="store_true", help="Hash each file too, as image/key/sha256 requires.")
    options = parser.parse_args()
    options.output.mkdir(parents=True)
    files = [folder / name for folder in options.folders for name in sorted(os.listdir(folder))]
    shards = [(options.output / str(number), files[number::SHARDS]) for number in range(SHARDS)]
    with multiprocessing.get_context("fork").Pool() as pool:
        for written in pool.imap(functools.partial(copy, sha256=options.sha256), shards):
            with written.open("rb") as file:
                os.fsync(file.fileno())
