"""Casts. None of them wraps or truncates."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pixrec.codecs.header import Array
from pixrec.errors import InputError


def as_numbers(values: Any, dtype: DTypeLike) -> Array:
    """The values as an array of `dtype`. Floats may round, but nothing wraps, truncates or overflows."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("the rows have different lengths") from None
    if array.dtype == dtype:
        return array
    if array.dtype.kind not in "biuf" and array.size:
        raise InputError(f"expected numbers that fit {np.dtype(dtype)}, but found {_first(array)!r}")
    if np.can_cast(array.dtype, dtype):
        return array.astype(dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        cast = array.astype(dtype)
    changed = np.isinf(cast) != np.isinf(array) if cast.dtype.kind == "f" else cast != array
    if changed.any():
        raise InputError(f"{_first(array[changed])!r} does not fit {np.dtype(dtype)}")
    return cast


def as_strings(values: Any) -> Array:
    """Text or bytes as an array of objects. NumPy's own string types would drop trailing zero bytes."""
    array = np.array(values, dtype=object)
    for value in array.ravel().tolist():
        if not isinstance(value, (str, bytes)):
            raise InputError(f"expected text or bytes, but found {value!r}")
    return array


def rounded(pixels: Array, dtype: np.dtype[Any]) -> Array:
    """Computed pixels as `dtype`: the nearest values that it holds."""
    if pixels.dtype == dtype or dtype.kind == "f":
        return pixels.astype(dtype, copy=False)
    lowest = np.iinfo(dtype).min if dtype.kind == "i" else 0
    cast: Array = np.clip(np.rint(pixels.astype(np.float64, copy=False)), lowest, full_scale(dtype)).astype(dtype)
    return cast


def full_scale(dtype: np.dtype[Any]) -> int:
    """The value of white."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


def _first(array: Array) -> object:
    return array.ravel()[:1].tolist()[0]
