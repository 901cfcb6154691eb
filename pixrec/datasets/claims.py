"""Keeps two runs from working on the same part of a folder, on a disk and in a bucket alike.

A run writes a claim and then reads the others. Of two runs that do so at once, at least one sees the other.
"""

import contextlib
import logging
import os
import random
import socket
import threading
import time
from collections.abc import Collection, Iterator

import msgspec

from pixrec.datasets.staging import WORK_FOLDER
from pixrec.errors import InputError, StorageError
from pixrec.records import storage

HEARTBEAT_SECONDS = 10.0
EXPIRY_SECONDS = 60.0

_log = logging.getLogger(__name__)


class _Claim(msgspec.Struct, frozen=True):
    parts: frozenset[str]
    host: str
    pid: int
    beat: int = 0

    def is_abandoned(self) -> bool:
        """Only a process on this machine can be asked."""
        if self.host != socket.gethostname() or os.name != "posix":
            return False
        try:
            os.kill(self.pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False


@contextlib.contextmanager
def claim(output: str, parts: Collection[str]) -> Iterator[None]:
    """Waits until no other live run claims any of `parts`, and holds them for the block."""
    folder = storage.join(output, WORK_FOLDER, "claims")
    path = storage.join(folder, f"{os.urandom(8).hex()}.json")
    own = _Claim(frozenset(parts), socket.gethostname(), os.getpid())
    released = threading.Event()
    heartbeat = threading.Thread(target=_keep_alive, args=(path, own, released), daemon=True)
    try:
        _acquire(folder, path, own)
        heartbeat.start()
        yield
    finally:
        released.set()
        if heartbeat.is_alive():
            heartbeat.join()
        with contextlib.suppress(StorageError):  # It expires, and must not hide the error that ended the block.
            storage.remove([path])
        storage.prune(storage.join(output, WORK_FOLDER))


def _acquire(folder: str, path: str, own: _Claim) -> None:
    first_seen: dict[tuple[str, _Claim], float] = {}
    started, has_said = time.monotonic(), False
    while True:
        _write(path, own)
        rivals = []
        for other_path, other in _claims(folder):
            # Timed by our own clock, since the other machine's may be off.
            silent_since = first_seen.setdefault((other_path, other), time.monotonic())
            if other.is_abandoned() or time.monotonic() - silent_since > EXPIRY_SECONDS:
                storage.remove([other_path])
            elif other_path != path and other.parts & own.parts:
                rivals.append(other)
        if not rivals:
            return
        storage.remove([path])
        first_seen.pop((path, own), None)
        if not has_said and time.monotonic() - started > 2:
            _log.warning(
                "Waiting for process %d on %s, which is writing to the same folder.", rivals[0].pid, rivals[0].host
            )
            has_said = True
        time.sleep(random.SystemRandom().uniform(0.05, 0.5))


def _claims(folder: str) -> Iterator[tuple[str, _Claim]]:
    for name in storage.list_folder(folder)[1]:
        path = storage.join(folder, name)
        if not name.endswith(".json"):
            storage.remove([path])  # Half-written. If its writer is alive after all, it tries again.
            continue
        with contextlib.suppress(InputError, msgspec.DecodeError):  # Released meanwhile.
            yield path, msgspec.json.decode(storage.read(path), type=_Claim)


def _write(path: str, own: _Claim) -> None:
    while True:
        drafts = storage.Drafts()
        drafts.write(path, msgspec.json.encode(own))
        try:
            return drafts.settle()
        except StorageError as error:
            was_swept_away = isinstance(error.__cause__, FileNotFoundError)
            if not was_swept_away:
                raise


def _keep_alive(path: str, own: _Claim, released: threading.Event) -> None:
    while not released.wait(HEARTBEAT_SECONDS):
        own = msgspec.structs.replace(own, beat=own.beat + 1)
        with contextlib.suppress(StorageError):
            _write(path, own)
