"""Turns vision datasets into sharded TFRecords of tf.train.Example, and reads them back for training."""

import importlib
from typing import TYPE_CHECKING, Any

from pixrec.errors import ConversionError, DatasetError, InputError, PixrecError, StorageError
from pixrec.version import VERSION

if TYPE_CHECKING:
    from pixrec.builders import ExampleBuilder
    from pixrec.conversion import convert
    from pixrec.datasets.reader import open
    from pixrec.datasets.record_source import Records
    from pixrec.datasets.settings import Settings
    from pixrec.features import Schema
    from pixrec.values import Sample

__version__ = VERSION
__all__ = [
    "ConversionError",
    "DatasetError",
    "ExampleBuilder",
    "InputError",
    "PixrecError",
    "Records",
    "Sample",
    "Schema",
    "Settings",
    "StorageError",
    "convert",
    "open",
]

# Imported on first use, so that nobody waits for NumPy, Beam or TensorFlow who does not need them.
_HOMES = {
    "ExampleBuilder": "builders",
    "Records": "datasets.record_source",
    "Sample": "values",
    "Schema": "features",
    "Settings": "datasets.settings",
    "convert": "conversion",
    "open": "datasets.reader",
}
_SUBPACKAGES = ("beam_jobs", "builders", "features", "formats", "reports", "tfdata", "transforms", "values")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"pixrec.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"pixrec.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'pixrec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
