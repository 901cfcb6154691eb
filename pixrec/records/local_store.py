"""The local disk. fsspec would serve, but syncs nothing and costs more to import than a small job takes."""

import contextlib
import errno
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from pixrec.records.stores import Stamp

DRAFT_NAME = re.compile(r"\.pixrec-[0-9a-f]{16}\.tmp")
_WRITE_BACK_BYTES = 4 << 20
_BUFFER_BYTES = 1 << 20


class _EagerFile(io.BufferedWriter):
    """Has the kernel write data out while more is being made, so that the final sync has little to wait for."""

    _unwritten = 0

    def write(self, data: Any) -> int:
        size = super().write(data)
        self._unwritten += size
        if self._unwritten >= _WRITE_BACK_BYTES and hasattr(os, "posix_fadvise"):
            os.posix_fadvise(self.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            self._unwritten = 0
        return size


class LocalStore:
    def read(self, path: str) -> bytes:
        with open(path, "rb", buffering=0) as file:
            return file.readall()

    def read_range(self, path: str, offset: int, size: int) -> bytes:
        with open(path, "rb") as file:
            available = os.fstat(file.fileno()).st_size - offset
            if available <= 0:
                return b""
            file.seek(offset)
            return file.read(min(size, available))

    def open(self, path: str) -> IO[bytes]:
        return open(path, "rb")

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def stamps(self, paths: Sequence[str]) -> Iterable[Stamp | None]:
        return [_stamp(path) for path in paths]

    def list_folder(self, folder: str) -> tuple[list[str], list[str]]:
        folders: list[str] = []
        files: list[str] = []
        with os.scandir(folder) as entries:
            for entry in entries:
                (folders if entry.is_dir() else files).append(entry.name)
        return folders, files

    def walk(self, folder: str) -> Iterator[str]:
        pending: list[tuple[str, tuple[str, ...]]] = (
            [("", (os.path.realpath(folder),))] if os.path.isdir(folder) else []
        )
        while pending:
            prefix, ancestors = pending.pop()
            folders, files = self.list_folder(f"{folder}/{prefix}")
            yield from (prefix + name for name in files)
            for name in folders:
                # Links are followed, since datasets are often assembled from them, but not in circles.
                real = os.path.realpath(f"{folder}/{prefix}{name}")
                if real not in ancestors:
                    pending.append((f"{prefix}{name}/", (*ancestors, real)))

    @contextlib.contextmanager
    def draft(self, path: str) -> Iterator[tuple[IO[bytes], str]]:
        draft = f"{os.path.dirname(path) or '.'}/.pixrec-{os.urandom(8).hex()}.tmp"
        with self._removed_on_error(draft), _EagerFile(_open_new(draft), _BUFFER_BYTES) as file:
            yield file, draft

    def settle(self, draft: str, path: str) -> None:
        with self._removed_on_error(draft):
            with open(draft, "r+b", buffering=0) as file:
                os.fsync(file.fileno())
            os.replace(draft, path)

    @contextlib.contextmanager
    def _removed_on_error(self, path: str) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.remove([path])
            raise

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        folders = {os.path.dirname(target) for _, target in moves}
        for folder in folders:
            os.makedirs(folder, exist_ok=True)
        for source, target in moves:
            with contextlib.suppress(FileNotFoundError):
                os.replace(source, target)
        for folder in folders:
            _sync_folder(folder)

    def remove(self, paths: Sequence[str]) -> None:
        for path in paths:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                os.remove(path)


def _open_new(path: str, attempts: int = 5) -> io.FileIO:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return io.FileIO(path, "wb")
    except FileNotFoundError, FileExistsError:  # Another run may have pruned the folder while it was empty.
        if attempts == 1:
            raise
        return _open_new(path, attempts - 1)


def _stamp(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG):
            return None
        raise
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def _sync_folder(folder: str) -> None:
    # Windows and some network file systems cannot sync a folder.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
