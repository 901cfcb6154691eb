"""Converts COCO from a store that answers each read after a delay: slow_store.py pixrec|fetch FOLDER OUTPUT."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import fsspec
from fsspec.implementations.local import LocalFileSystem

import pixrec
from pixrec.records import remote_store

LATENCY_SECONDS = 0.03


class SlowFileSystem(LocalFileSystem):
    protocol = "slow"

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return super()._strip_protocol(path.removeprefix("slow://"))

    def cat_file(self, path: str, *args: object, **kwargs: object) -> bytes:
        time.sleep(LATENCY_SECONDS)
        return super().cat_file(path, *args, **kwargs)


if __name__ == "__main__":
    job, folder, output = sys.argv[1:]
    fsspec.register_implementation("slow", SlowFileSystem)
    if job == "pixrec":
        source = pixrec.formats.Coco(f"slow://{folder}/instances.json", f"slow://{folder}/images")
        pixrec.convert(source, output, masks=False)
    else:
        with ThreadPoolExecutor(remote_store.CONCURRENT_REQUESTS * os.cpu_count()) as threads:
            store = SlowFileSystem()
            sum(threads.map(lambda path: len(store.cat_file(path)), store.find(f"{folder}/images")))
