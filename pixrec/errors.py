"""The errors that pixrec raises on purpose. Each message says what was found and what to do."""

# Without this, inspect.signature(ConversionError) fails on Finding, which is too slow to import here.
from __future__ import annotations

from collections.abc import Sequence
from types import TracebackType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pixrec.findings import Finding


class PixrecError(Exception):
    """The base of every error that the command line prints without a traceback."""


class InputError(PixrecError, ValueError):
    """A file, a value or a setting is wrong. In a conversion, the sample it concerns may be skipped."""


class DatasetError(PixrecError):
    """Written records are missing, unfinished, damaged or in the way."""


class StorageError(PixrecError, OSError):
    """The disk or the object store failed. It says nothing about the data, so nothing is skipped for it."""


class ConversionError(PixrecError):
    """A conversion ended without publishing anything. `findings` holds every sample or object at fault."""

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = findings


class about:  # noqa: N801 (reads as a phrase, like contextlib.suppress)
    """Puts `subject` in front of any InputError raised in the block."""

    __slots__ = ("_subject",)

    def __init__(self, subject: str) -> None:
        self._subject = subject

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, InputError) and self._subject:
            error.args = (f"{self._subject}: {error}",)
