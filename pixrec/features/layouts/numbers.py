"""Layouts of numbers and text."""

import functools
from typing import Any, Literal, get_args

import numpy as np

from pixrec.codecs.header import Array as NumpyArray
from pixrec.errors import InputError
from pixrec.features.layouts.base import Context, Layout
from pixrec.records.example import Kind, Record
from pixrec.values.arrays import as_numbers, as_strings

DType = Literal[
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "float16",
    "float32",
    "float64",
    "string",
    "bytes",
]


class Array(Layout, frozen=True):
    """A scalar, a list or a tensor, flattened into one list.

    A -1 in `shape` is a length that varies; with more than one, the shape is stored under KEY/shape.
    An Example's floats have 32 bits, so float64 is stored as its little-endian bytes. A "string" is UTF-8.
    """

    dtype: DType
    shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.dtype not in get_args(DType):
            raise InputError(f"{self.key}: the dtype is {self.dtype!r}, but must be one of {get_args(DType)}")

    @functools.cached_property
    def kind(self) -> Kind:
        if self.dtype in ("string", "bytes", "float64"):
            return "bytes_list"
        return "float_list" if self.dtype.startswith("float") else "int64_list"

    @functools.cached_property
    def shape_key(self) -> str | None:
        return f"{self.key}/shape" if self.shape.count(-1) > 1 else None

    @functools.cached_property
    def _accepted_dtype(self) -> np.dtype[Any]:
        # The protobuf runtime rounds to float32 by itself.
        return np.dtype("float64" if self.dtype == "float32" else self.dtype)

    def keys(self) -> dict[str, Kind]:
        return {self.key: self.kind} | ({self.shape_key: "int64_list"} if self.shape_key else {})

    def write(self, record: Record, value: Any, context: Context) -> None:
        values: list[Any]
        if self.dtype in ("string", "bytes"):
            array = self._shaped(as_strings(value))
            # A file name that is not UTF-8 keeps its bytes.
            texts = array.ravel().tolist()
            values = [each.encode("utf-8", "surrogateescape") if isinstance(each, str) else each for each in texts]
        else:
            array = self._shaped(as_numbers(value, self._accepted_dtype))
            if self.dtype == "float64":
                values = [array.astype("<f8").tobytes()]
            else:
                values = (array.view(np.uint8) if self.dtype == "bool" else array).ravel().tolist()
        record.add(self.key, self.kind, values)
        if self.shape_key:
            record.add(self.shape_key, "int64_list", array.shape)

    def read(self, record: Record, context: Context) -> Any:
        values = record.get(self.key, self.kind)
        if values is None:
            return None
        shape = tuple(record.get(self.shape_key, "int64_list") or ()) if self.shape_key else self.shape
        try:
            if self.dtype == "string":
                array = np.array([text.decode(errors="replace") for text in values], object)
            elif self.dtype == "float64":
                array = np.frombuffer(b"".join(values), "<f8").copy()
            else:
                array = np.array(values[:], object if self.dtype == "bytes" else self.dtype)
            array = array.reshape(shape)
        except ValueError, OverflowError:
            raise InputError(f"{self.key} does not hold {self.dtype} of shape {shape}") from None
        return array if shape else array.item()

    def _shaped(self, array: NumpyArray) -> NumpyArray:
        if array.shape == self.shape or (array.ndim == 1 and self.shape == (-1,)):
            return array
        if self.shape in ((-1,), (1,)) and array.ndim == 0:
            return array.reshape(1)
        if array.shape == (0,) and -1 in self.shape:
            return array.reshape([max(length, 0) for length in self.shape])
        lengths = zip(self.shape, array.shape, strict=False)
        if array.ndim != len(self.shape) or any(wanted not in (-1, found) for wanted, found in lengths):
            raise InputError(f"expected shape {self.shape}, but found shape {array.shape}")
        return array


class Coordinates(Layout, frozen=True):
    """Positions on an image, with a float list under KEY/COLUMN for each column.

    The value has shape (rows, columns), or (rows, `points`, columns) if `points` is set. The columns are
    x and y in turn. It is in fractions of the image's width and height if `normalized`, else in pixels.
    """

    columns: tuple[str, ...]
    normalized: bool = True
    points: int | None = None

    @functools.cached_property
    def column_keys(self) -> list[str]:
        return [f"{self.key}/{column}" for column in self.columns]

    def keys(self) -> dict[str, Kind]:
        return dict.fromkeys(self.column_keys, "float_list")

    def write(self, record: Record, value: Any, context: Context) -> None:
        array = as_numbers(value, np.float64)
        row_shape = (len(self.columns),) if self.points is None else (self.points, len(self.columns))
        if array.size and array.shape[1:] != row_shape:
            raise InputError(f"expected rows of shape {row_shape}, but found shape {array.shape}")
        for key, column in zip(self.column_keys, array.reshape(-1, len(self.columns)).T.tolist(), strict=True):
            record.add(key, "float_list", column)

    def read(self, record: Record, context: Context) -> NumpyArray | None:
        columns = [record.get(key, "float_list") for key in self.column_keys]
        if all(column is None for column in columns):
            return None
        lengths = [len(column or ()) for column in columns]
        if len(set(lengths)) > 1 or lengths[0] % (self.points or 1):
            raise InputError(f"the lists under {self.key} do not line up: their lengths are {lengths}")
        rows = np.array([(column or ())[:] for column in columns], np.float64).T
        return rows.reshape(-1, self.points, len(columns)) if self.points else rows
