"""Layouts of encoded pixels. Whatever they write, TensorFlow decodes to the right values."""

import hashlib
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from pixrec import values
from pixrec.codecs import images
from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError
from pixrec.features.layouts.base import Context, Layout, prefixed
from pixrec.records.example import Kind, Record
from pixrec.values.arrays import as_numbers
from pixrec.values.masks import Bitmap
from pixrec.values.raster import Raster

WIDE_LABEL_MAP = "label map wider than 8 bits, which most trainers misread"
RAW_DTYPES = ("bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "float16", "float32", "float64")


class Encoded(NamedTuple):
    data: bytes
    format: str
    size: Size
    channels: int
    dtype: str


def _encode(pixels: Array, format: images.Format, context: Context) -> Encoded:
    pixels = np.atleast_3d(pixels)
    data = images.encode(pixels, format, context.jpeg_quality)
    return Encoded(data, format, (pixels.shape[0], pixels.shape[1]), pixels.shape[2], pixels.dtype.name)


def _reuse(raster: Raster, context: Context) -> Encoded:
    data, header = raster.data, raster.header
    assert data is not None and header is not None
    raster.check(decode_all=context.decode_all)
    dtype = "uint16" if header.bit_depth == 16 else "uint8"
    return Encoded(data, header.format, header.size, header.channels, dtype)


def _is_grey_png(raster: Raster, bit_depth: int) -> bool:
    header = raster.header
    return header is not None and (header.format, header.channels, header.bit_depth) == ("png", 1, bit_depth)


class RasterLayout(Layout, frozen=True):
    """KEY/encoded and KEY/format. The "raw" format is little-endian pixels in C order with no header, so
    KEY/height, KEY/width, KEY/channels and KEY/dtype go with it.
    """

    def keys(self) -> dict[str, Kind]:
        texts: dict[str, Kind] = {f"{self.key}/{name}": "bytes_list" for name in ("encoded", "format", "dtype")}
        return texts | {f"{self.key}/{name}": "int64_list" for name in ("height", "width", "channels")}

    def _write_encoded(self, record: Record, encoded: Encoded, *, with_shape: bool = False) -> None:
        record.add(f"{self.key}/encoded", "bytes_list", (encoded.data,))
        record.add(f"{self.key}/format", "bytes_list", (encoded.format.encode(),))
        if encoded.format == "raw":
            record.add(f"{self.key}/dtype", "bytes_list", (encoded.dtype.encode(),))
        if encoded.format == "raw" or with_shape:
            record.add(f"{self.key}/height", "int64_list", encoded.size[:1])
            record.add(f"{self.key}/width", "int64_list", encoded.size[1:])
            record.add(f"{self.key}/channels", "int64_list", (encoded.channels,))

    def stored_size(self, record: Record) -> Size | None:
        height = record.first(f"{self.key}/height", "int64_list") or 0
        width = record.first(f"{self.key}/width", "int64_list") or 0
        return (height, width) if height > 0 and width > 0 else None

    def _unnamed_dtype(self, bytes_per_pixel: int) -> str:
        """What raw pixels are if another writer has not said."""
        return "uint8"

    def _read_source(self, record: Record, context: Context) -> bytes | Array | None:
        """The encoded file or, for the raw format, the pixels."""
        data: bytes | None = record.first(f"{self.key}/encoded", "bytes_list")
        if not data or (record.first(f"{self.key}/format", "bytes_list") or b"").lower() != b"raw":
            return data or None
        size = self.stored_size(record) or context.size
        dtype = (record.first(f"{self.key}/dtype", "bytes_list") or b"").decode(errors="replace")
        dtype = dtype or self._unnamed_dtype(len(data) // (size[0] * size[1]) if size else 1)
        if dtype not in RAW_DTYPES or size is None or len(data) % (size[0] * size[1] * np.dtype(dtype).itemsize):
            raise InputError(f"{self.key}/encoded holds {len(data)} raw bytes, which are not {dtype} of size {size}")
        return np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).reshape(*size, -1)


class Picture(RasterLayout, frozen=True):
    """An `Image`. Sound JPEG and PNG files keep their bytes unless `format` asks for another."""

    format: images.Format | None = None
    described: bool = True
    """Whether the height, width and channels are written for every format."""
    sha256: bool = False
    """Whether KEY/key/sha256 holds the hash of the encoded bytes."""

    def keys(self) -> dict[str, Kind]:
        return super().keys() | ({f"{self.key}/key/sha256": "bytes_list"} if self.sha256 else {})

    def encode(self, value: Any, context: Context) -> Encoded:
        image = value if isinstance(value, values.Image) else values.Image(value).upright()
        header = image.header
        if header and header.portable and self.format in (None, header.format):
            return _reuse(image, context)
        format = self.format or image.format
        if header and not self.format:
            reason = "CMYK or another rare kind of JPEG" if header.format == "jpeg" else header.format.upper()
            context.note("repaired", "image transcoded", f"from {reason} to {format.upper()}")
        pixels = image.array
        if format in ("jpeg", "bmp") and header and (header.channels in (2, 4) or header.bit_depth == 16):
            pixels = images.to_rgb(pixels)
        return _encode(pixels, format, context)

    def write(self, record: Record, value: Any, context: Context) -> None:
        encoded = self.encode(value, context)
        self._write_encoded(record, encoded, with_shape=self.described)
        if self.sha256:
            digest = hashlib.sha256(encoded.data).hexdigest()
            record.add(f"{self.key}/key/sha256", "bytes_list", (digest.encode(),))

    def read(self, record: Record, context: Context) -> values.Image | None:
        source = self._read_source(record, context)
        return None if source is None else values.Image(source, rgb=True)


class LabelRaster(RasterLayout, frozen=True):
    """A `LabelMap`: an 8-bit or 16-bit grey PNG, or else raw int32. KEY/bit_depth says which."""

    ignore: int = 255
    alias: str | None = None
    """A second key for the same bytes."""
    raw: bool = False
    """Whether it is raw int32 even if the ids would fit a PNG."""

    def _unnamed_dtype(self, bytes_per_pixel: int) -> str:
        return "int32" if bytes_per_pixel == 4 else "uint8"

    def with_prefix(self, prefix: str) -> Self:
        alias = self.alias and prefixed(prefix, self.alias)
        return msgspec.structs.replace(self, key=prefixed(prefix, self.key), alias=alias)

    def keys(self) -> dict[str, Kind]:
        keys = super().keys()
        keys[f"{self.key}/bit_depth"] = "int64_list"
        return keys | ({self.alias: "bytes_list"} if self.alias else {})

    def encode(self, value: Any, context: Context) -> Encoded:
        labels = value if isinstance(value, values.LabelMap) else values.LabelMap(value)
        if self.raw:
            return _encode(as_numbers(labels.array, np.int32), "raw", context)
        if _is_grey_png(labels, 8):
            return _reuse(labels, context)
        ids = labels.narrowed()
        return _encode(ids, "raw" if ids.dtype == np.int32 else "png", context)

    def write(self, record: Record, value: Any, context: Context) -> None:
        encoded = self.encode(value, context)
        self._write_encoded(record, encoded)
        record.add(f"{self.key}/bit_depth", "int64_list", (8 * np.dtype(encoded.dtype).itemsize,))
        if encoded.dtype != "uint8" and not self.raw:
            context.note("noted", WIDE_LABEL_MAP, self.key)
        if self.alias:
            record.add(self.alias, "bytes_list", (encoded.data,))

    def read(self, record: Record, context: Context) -> values.LabelMap | None:
        source = self._read_source(record, context)
        if source is None and self.alias:
            source = record.first(self.alias, "bytes_list") or None
        return None if source is None else values.LabelMap(source, ignore=self.ignore)


class DepthRaster(RasterLayout, frozen=True):
    """A `Depth`: a 16-bit PNG or raw float32, with the stored units per metre under KEY/scale.

    A PNG whose KEY/dtype is "float16" holds the bit patterns of half floats.
    """

    def keys(self) -> dict[str, Kind]:
        return super().keys() | {f"{self.key}/scale": "float_list"}

    def write(self, record: Record, value: Any, context: Context) -> None:
        depth = value if isinstance(value, values.Depth) else values.Depth(value)
        if _is_grey_png(depth, 16):
            encoded = _reuse(depth, context)
        else:
            stored = depth.array.view(np.uint16) if depth.array.dtype == np.float16 else depth.array
            encoded = _encode(stored, "png" if stored.dtype == np.uint16 else "raw", context)
        self._write_encoded(record, encoded)
        if depth.half and encoded.format == "png":
            record.add(f"{self.key}/dtype", "bytes_list", (b"float16",))
        record.add(f"{self.key}/scale", "float_list", (depth.scale,))

    def read(self, record: Record, context: Context) -> values.Depth | None:
        source = self._read_source(record, context)
        scale = record.first(f"{self.key}/scale", "float_list")
        half = record.first(f"{self.key}/dtype", "bytes_list") == b"float16"
        return None if source is None else values.Depth(source, scale=scale, half=half)


class MaskList(Layout, frozen=True):
    """`Masks`: an 8-bit grey PNG of 0 and 1 for each object, as large as the image."""

    def keys(self) -> dict[str, Kind]:
        return {self.key: "bytes_list"}

    def write(self, record: Record, value: values.Masks, context: Context) -> None:
        record.add(self.key, "bytes_list", [mask.png for mask in value.encoded()])

    def read(self, record: Record, context: Context) -> values.Masks | None:
        files = record.get(self.key, "bytes_list")
        if files is None:
            return None
        masks = [Bitmap(file) for file in files]
        return values.Masks(masks, masks[0].size if masks else context.size or (1, 1))
