"""Object stores, through fsspec, with retries."""

import collections
import contextlib
import io
import os
import pathlib
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from pixrec.errors import InputError
from pixrec.records.stores import Stamp

CONCURRENT_REQUESTS = 16
RETRY_PAUSES = (0.2, 1.0, 3.0, 8.0)
_READ_AHEAD = 16 << 20
_EXTRAS = {"gs": "gcp", "gcs": "gcp", "s3": "s3", "s3a": "s3"}
_VERSION_FIELDS = ("ETag", "crc32c", "md5Hash", "etag", "mtime", "created")
_FINAL = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)


class RemoteStore:
    def read(self, path: str) -> bytes:
        return bytes(_call(path, "cat_file"))

    def read_range(self, path: str, offset: int, size: int) -> bytes:
        return bytes(_call(path, "cat_file", start=offset, end=offset + size))

    def open(self, path: str) -> IO[bytes]:
        return io.BufferedReader(_RangeReader(self, path, _call(path, "size")), _READ_AHEAD)

    def is_folder(self, path: str) -> bool:
        return bool(_entries(path))

    def stamps(self, paths: Sequence[str]) -> Iterable[Stamp | None]:
        if len(paths) <= CONCURRENT_REQUESTS:
            return [_stamp(info) for info in _concurrently(_info, paths)]
        # One listing answers for a thousand files.
        folders = list({path.rpartition("/")[0] for path in paths})
        listed = dict(zip(folders, _concurrently(_stamps_in, folders), strict=True))
        return [listed[folder].get(name) for folder, _, name in (path.rpartition("/") for path in paths)]

    def list_folder(self, folder: str) -> tuple[list[str], list[str]]:
        names = collections.defaultdict(list)
        for name, info in _entries(folder).items():
            names[info["type"]].append(name)
        return names["directory"], names["file"]

    def walk(self, folder: str) -> Iterable[str]:
        root = _inner_path(folder) + "/"
        found: list[str] = _call(folder, "find")
        return [name.removeprefix(root) for name in found if name.startswith(root) and name[-1] != "/"]

    @contextlib.contextmanager
    def draft(self, path: str) -> Iterator[tuple[IO[bytes], str]]:
        # An upload from a finished local file can be retried, and never shows a partial object.
        with tempfile.TemporaryDirectory(prefix=_spool_prefix(os.getpid())) as folder:
            spool = os.path.join(folder, "upload")
            with open(spool, "wb") as file:
                yield file, path
            _retrying(_filesystem(path).put_file, spool, path)

    def settle(self, draft: str, path: str) -> None:
        """An upload is whole and durable as soon as it ends."""

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        def copy(move: tuple[str, str]) -> None:
            with contextlib.suppress(FileNotFoundError):
                _call(move[0], "cp_file", move[1])

        # fsspec's own `mv` reads brackets in a name as a glob.
        _concurrently(copy, moves)
        self.remove([source for source, _ in moves])

    def remove(self, paths: Sequence[str]) -> None:
        def remove_one(path: str) -> None:
            with contextlib.suppress(FileNotFoundError):
                _call(path, "rm_file")

        _concurrently(remove_one, paths)


class _RangeReader(io.RawIOBase):
    """A file read by ranged requests, each of which is retried."""

    def __init__(self, store: RemoteStore, path: str, size: int) -> None:
        self._store, self._path, self._size, self._position = store, path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        data = self._store.read_range(self._path, self._position, wanted) if wanted > 0 else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def remove_spools(pid: int) -> None:
    """Deletes what a process that was killed had yet to upload."""
    with contextlib.suppress(OSError):
        for folder in pathlib.Path(tempfile.gettempdir()).glob(f"{_spool_prefix(pid)}*"):
            shutil.rmtree(folder)


def _spool_prefix(pid: int) -> str:
    # Containers may share the temporary folder, and have the same process ids.
    return f"pixrec-{socket.gethostname()}-{pid}-"


def _filesystem(path: str) -> Any:
    import fsspec

    protocol = path.partition("://")[0]
    # As Google's own clients do, offer an emulator no credentials.
    is_emulated = _EXTRAS.get(protocol) == "gcp" and "STORAGE_EMULATOR_HOST" in os.environ
    try:
        # Other processes write to the same folders, so a cached listing would be stale.
        return fsspec.filesystem(protocol, use_listings_cache=False, **({"token": "anon"} if is_emulated else {}))
    except ImportError as error:
        fix = f'Run pip install ".[{_EXTRAS[protocol]}]" in the pixrec checkout.' if protocol in _EXTRAS else error
        raise OSError(f"{protocol}:// needs another package. {fix}") from None
    except ValueError as error:
        raise InputError(f"Cannot use {path}: {error}.") from None


def _retrying[R](request: Callable[..., R], *args: Any, **kwargs: Any) -> R:
    pauses = iter(RETRY_PAUSES)
    while True:
        try:
            return request(*args, **kwargs)
        except _FINAL:
            raise
        except Exception as error:  # Each client library has its own family of errors.
            if (pause := next(pauses, None)) is None:
                raise OSError(f"{type(error).__name__}: {error}") from error
            time.sleep(pause)


def _call(path: str, method: str, *args: Any, **kwargs: Any) -> Any:
    return _retrying(getattr(_filesystem(path), method), path, *args, **kwargs)


def _concurrently[T, R](function: Callable[[T], R], values: Sequence[T]) -> list[R]:
    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as threads:
        return list(threads.map(function, values))


def _inner_path(path: str) -> str:
    return str(_filesystem(path)._strip_protocol(path)).rstrip("/")


def _entries(folder: str) -> dict[str, dict[str, Any]]:
    try:
        listed = _call(folder, "ls", detail=True)
    except FileNotFoundError:
        return {}
    root = _inner_path(folder) + "/"
    named = ((info["name"].removeprefix(root).rstrip("/"), info) for info in listed)
    return {name: info for name, info in named if name and info["name"].startswith(root)}


def _info(path: str) -> dict[str, Any] | None:
    try:
        return dict(_call(path, "info"))
    except FileNotFoundError:
        return None


def _stamp(info: dict[str, Any] | None) -> Stamp | None:
    if info is None or info["type"] != "file":
        return None
    return int(info["size"]), next((str(info[field]) for field in _VERSION_FIELDS if info.get(field)), "")


def _stamps_in(folder: str) -> dict[str, Stamp | None]:
    return {name: _stamp(info) for name, info in _entries(folder).items()}
