"""Specs of plain numbers and text."""

import dataclasses

from pixrec.features.layouts import Array
from pixrec.features.layouts.numbers import DType
from pixrec.features.spec import SingleField


@dataclasses.dataclass(frozen=True)
class Tensor(SingleField):
    """An array under `key`. A -1 in `shape` is a length that varies, and () is a scalar."""

    key: str
    dtype: DType
    shape: tuple[int, ...] = (-1,)

    def default_name(self) -> str:
        return self.key

    def layout(self) -> Array:
        return Array(self.key, self.dtype, tuple(self.shape))


@dataclasses.dataclass(frozen=True)
class Ints(Tensor):
    """A list of integers."""

    dtype: DType = "int64"


@dataclasses.dataclass(frozen=True)
class Floats(Tensor):
    """A list of floats."""

    dtype: DType = "float32"


@dataclasses.dataclass(frozen=True)
class Bytes(Tensor):
    """A list of byte strings."""

    dtype: DType = "bytes"


@dataclasses.dataclass(frozen=True)
class Text(Tensor):
    """One string."""

    dtype: DType = "string"
    shape: tuple[int, ...] = ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClassLabel(SingleField):
    """The image's one class, counted from 0."""

    def default_name(self) -> str:
        return "label"

    def layout(self) -> Array:
        return Array("image/class/label", "int64")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClassLabels(SingleField):
    """The image's classes, of which there may be any number."""

    def default_name(self) -> str:
        return "labels"

    def layout(self) -> Array:
        return Array("image/class/label", "int64", (-1,))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Captions(SingleField):
    """Sentences about the image."""

    def layout(self) -> Array:
        return Array("image/caption", "string", (-1,))
