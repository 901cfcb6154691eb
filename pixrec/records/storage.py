"""Files on a local disk or behind an fsspec URL such as gs:// or s3://, named by plain strings."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from pixrec.errors import InputError, PixrecError, StorageError
from pixrec.records import local_store, remote_store
from pixrec.records.stores import Stamp as Stamp
from pixrec.records.stores import Store

type PathLike = str | os.PathLike[str]

_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
_CREDENTIALS = re.compile(r"://[^/]*:[^@]*@|\?.*=")
_ABSENT = (FileNotFoundError, IsADirectoryError, NotADirectoryError)
_LOCAL, _REMOTE = local_store.LocalStore(), remote_store.RemoteStore()


def is_remote(path: str) -> bool:
    return _URL.match(path) is not None


def absolute(path: PathLike) -> str:
    """The form in which a user's path is kept: it means the same in every process."""
    text = os.fspath(path).removeprefix("file://")
    if not is_remote(text):
        return os.path.abspath(os.path.expanduser(text)).replace(os.sep, "/")
    if _CREDENTIALS.search(text):
        raise InputError(
            f"A {text.partition(':')[0]}:// URL holds credentials or a query, which would end up in messages "
            "and manifests. Pass the plain URL, and put credentials in the environment."
        )
    return text.rstrip("/")


def join(folder: str, *names: str) -> str:
    return "/".join((folder.rstrip("/"), *names))


def parent(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def _store(path: str) -> Store:
    return _REMOTE if is_remote(path) else _LOCAL


def _failure(verb: str, path: str, error: OSError) -> StorageError:
    return StorageError(
        f"Cannot {verb} {path}: {error.strerror or error}. Once that is put right, run the same command again."
    )


@contextlib.contextmanager
def _attempt(verb: str, path: str) -> Iterator[Store]:
    try:
        yield _store(path)
    except PixrecError:
        raise
    except OSError as error:
        raise _failure(verb, path, error) from error


def read(path: str) -> bytes:
    """A whole file. A missing one is an InputError, and a failing store a StorageError."""
    try:
        return _store(path).read(path)
    except _ABSENT:
        raise InputError(f"there is no file {path}") from None
    except OSError as error:
        # In a bucket, a refusal is about the credentials rather than about this one file.
        if isinstance(error, PermissionError) and not is_remote(path):
            raise InputError(f"no permission to read {path}") from None
        raise _failure("read", path, error) from error


def read_range(path: str, offset: int, size: int) -> bytes:
    with _attempt("read", path) as store:
        return store.read_range(path, offset, size)


def open_file(path: str) -> IO[bytes]:
    """Opens a file for reading from start to end."""
    with _attempt("open", path) as store:
        return store.open(path)


def is_file(path: str) -> bool:
    return stamps([path])[0] is not None


def is_folder(path: str) -> bool:
    with _attempt("look for", path) as store:
        return store.is_folder(path)


def stamps(paths: Sequence[str]) -> list[Stamp | None]:
    """The size and version of each file, or None where there is none."""
    stores, found = list(map(_store, paths)), {}
    for store in set(stores):
        its_paths = [path for path, its_store in zip(paths, stores, strict=True) if its_store is store]
        with _attempt("look at", its_paths[0]):
            found[store] = iter(store.stamps(its_paths))
    return [next(found[store]) for store in stores]


def list_folder(folder: str) -> tuple[list[str], list[str]]:
    """The sorted names of the subfolders and of the files in a folder. Both are empty if it is absent."""
    with _attempt("list", folder) as store:
        try:
            folders, files = store.list_folder(folder)
        except _ABSENT:
            return [], []
    return sorted(folders), sorted(files)


def walk(folder: str) -> list[str]:
    """The sorted paths, relative to `folder`, of all the files below it."""
    with _attempt("list", folder) as store:
        return sorted(store.walk(folder))


class Drafts:
    """Files that one process writes, and that another on the same machine may wait for the disk to take.

    Each appears whole and durable or not at all, in the order of writing, and by the end of `settle` at the latest.
    """

    def __init__(self) -> None:
        self._waiting: list[tuple[str, str]] = []

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[IO[bytes]]:
        with _attempt("write", path) as store, store.draft(path) as (file, draft):
            yield file
        self._waiting.append((draft, path))

    def write(self, path: str, data: bytes) -> None:
        with self.create(path) as file:
            file.write(data)

    def settle(self) -> None:
        while self._waiting:
            draft, path = self._waiting.pop(0)
            with _attempt("write", path) as store:
                store.settle(draft, path)


@contextlib.contextmanager
def create(path: str) -> Iterator[IO[bytes]]:
    """Writes a file that appears whole and durable when the block ends, or not at all."""
    drafts = Drafts()
    with drafts.create(path) as file:
        yield file
    drafts.settle()


def write(path: str, data: bytes) -> None:
    with create(path) as file:
        file.write(data)


def move(moves: Sequence[tuple[str, str]]) -> None:
    """Durably moves each source onto its target, within one store. Absent sources count as moved already."""
    if moves:
        with _attempt("move files to", parent(moves[0][1])) as store:
            store.move(moves)


def remove(paths: Iterable[str]) -> None:
    """Deletes those of the files, all in one store, that exist."""
    if listed := list(paths):
        with _attempt("delete files in", parent(listed[0])) as store:
            store.remove(listed)


def remove_drafts(folder: str) -> None:
    """Deletes what writers that were killed left half-written in a folder. A bucket has no such thing."""
    if not is_remote(folder):
        remove(join(folder, name) for name in list_folder(folder)[1] if local_store.DRAFT_NAME.fullmatch(name))


def prune(folder: str) -> None:
    """Deletes the empty folders at and below `folder`. A bucket has none."""
    if not is_remote(folder):
        for below, _, _ in os.walk(folder, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(below)
