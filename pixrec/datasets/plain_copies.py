"""Inflated copies of gzip TFRecords. A shuffle reads records in any order, which gzip cannot serve."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator

from pixrec.errors import StorageError
from pixrec.records import storage, tfrecord


class PlainCopies:
    """A temporary folder that goes when the object that made it does. Pickled copies only read from it."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._folder = ""

    def __fspath__(self) -> str:
        """Fingerprints go by this, and so do not change with the temporary folder's name."""
        return storage.base_name(self._source)

    def keeping(self, file: str, payloads: Iterable[bytes]) -> Iterator[bytes]:
        """Passes a file's payloads on, and writes them to its copy meanwhile."""
        try:
            if not self._folder:
                self._folder = tempfile.mkdtemp(prefix="pixrec-")
                weakref.finalize(self, _remove, self._folder, os.getpid())
            with open(self._copy_of(file), "wb") as copy:
                writer = tfrecord.Writer(copy)
                for payload in payloads:
                    writer.write(payload)
                    yield payload
        except StorageError:
            raise
        except OSError as error:
            raise StorageError(
                f"Cannot inflate {file} into {tempfile.gettempdir()}: {error.strerror or error}. "
                "Set TMPDIR to a folder with room for the uncompressed records."
            ) from error

    def find(self, file: str) -> str | None:
        """None on a machine other than the one that made the copy."""
        return copy if self._folder and os.path.isfile(copy := self._copy_of(file)) else None

    def _copy_of(self, file: str) -> str:
        return f"{self._folder}/{hashlib.sha256(os.fsencode(file)).hexdigest()}"


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
