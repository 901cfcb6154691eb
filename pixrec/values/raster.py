"""The base of images, label maps and depth maps."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pixrec.codecs import images
from pixrec.codecs.header import Array, Header, Size, check_size
from pixrec.errors import InputError, about
from pixrec.records import storage

if TYPE_CHECKING:
    import PIL.Image

type RasterSource = storage.PathLike | bytes | ArrayLike | PIL.Image.Image


class Raster:
    """A grid of pixels held as a path, encoded bytes or an array. Files are read and decoded on first use."""

    def __init__(self, source: RasterSource) -> None:
        self.path = ""
        self._data: bytes | None = None
        self._header: Header | None = None
        self._array: Array | None = None
        if isinstance(source, (bytes, bytearray, memoryview)):
            self._data = bytes(source)
        elif isinstance(source, (str, os.PathLike)):
            self.path = os.fspath(source)
        else:
            self._array = self._checked(self._from_memory(source))
            check_size(self.size)

    @property
    def data(self) -> bytes | None:
        """The encoded file, or None for a raster made from pixels."""
        if self._data is None and self.path:
            self._data = storage.read(self.path)
        return self._data

    @property
    def header(self) -> Header | None:
        if self._header is None and (data := self.data) is not None:
            with about(self.path):
                self._header = images.read_header(data)
        return self._header

    @property
    def size(self) -> Size:
        """(height, width), from the header if the pixels are not decoded yet."""
        if self._array is None and (header := self.header):
            return header.size
        return self.array.shape[0], self.array.shape[1]

    @property
    def array(self) -> Array:
        if self._array is None:
            data, header = self.data, self.header
            assert data is not None and header is not None
            with about(self.path):
                self._array = self._checked(self._decode(data, header))
        return self._array

    def check(self, *, decode_all: bool = False) -> None:
        """Raises InputError if the encoded file is damaged."""
        if (data := self.data) is not None and (header := self.header):
            with about(self.path):
                images.check(data, header, decode_all=decode_all)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r})" if self.path else f"{type(self).__name__}(size={self.size})"

    def _from_memory(self, source: Any) -> Array:
        return np.asarray(source)

    def _decode(self, data: bytes, header: Header) -> Array:
        if header.format == "jpeg":
            raise InputError("this is a JPEG, whose lossy compression has changed the values. Export it as PNG.")
        return images.decode_samples(data)

    def _checked(self, pixels: Array) -> Array:
        """The pixels in this type's own shape and dtype."""
        if pixels.ndim == 3 and pixels.shape[2] == 1:
            pixels = pixels[..., 0]
        if pixels.ndim != 2:
            raise InputError(f"expected one channel, of shape (height, width), but found shape {pixels.shape}")
        return pixels
