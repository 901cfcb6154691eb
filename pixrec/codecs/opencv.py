"""OpenCV, imported on first use: it is slow to load, and a process that has it cannot safely fork."""

import functools
import multiprocessing
import os
from typing import Any


def load() -> Any:
    """The cv2 module."""
    return _load(os.getpid())


@functools.cache
def _load(process_id: int) -> Any:
    import cv2

    if multiprocessing.parent_process() is not None:
        cv2.setNumThreads(0)  # A pool has a worker on every core already.
    return cv2
