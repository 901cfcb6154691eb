"""CO3D's annotations, and the JSON files that hold them."""

import gzip
import io
import tempfile
import zlib
from typing import Any

import msgspec

from pixrec.errors import InputError
from pixrec.formats.json_files import read_json
from pixrec.records import storage

MAX_JSON_BYTES = 2 << 30
"""Unpacked. It holds over a million frames."""

type _Triple = tuple[float | None, float | None, float | None]
SetList = dict[str, list[tuple[str, int, str | None]]]
"""By subset, each frame's sequence, number and image path."""


class ImageEntry(msgspec.Struct, gc=False):
    size: tuple[int, int]
    path: str | None = None


class DepthEntry(msgspec.Struct, gc=False):
    path: str | None = None
    scale_adjustment: float | None = 1.0
    mask_path: str | None = None


class MaskEntry(msgspec.Struct, gc=False):
    path: str | None = None
    mass: float | None = None
    bounding_box_xywh: tuple[float, float, float, float] | None = None


class Viewpoint(msgspec.Struct, gc=False):
    """A NaN reads as None, and then fails its own frame rather than the whole file."""

    R: tuple[_Triple, _Triple, _Triple]
    T: _Triple
    focal_length: tuple[float | None, float | None]
    principal_point: tuple[float | None, float | None]
    intrinsics_format: str | None = None


class FrameEntry(msgspec.Struct, gc=False):
    sequence_name: str
    frame_number: int
    image: ImageEntry
    frame_timestamp: float | None = None
    depth: DepthEntry | None = None
    mask: MaskEntry | None = None
    viewpoint: Viewpoint | None = None
    meta: dict[str, Any] | None = None


class CloudEntry(msgspec.Struct, gc=False):
    path: str | None = None
    quality_score: float | None = None


class SequenceEntry(msgspec.Struct, gc=False):
    sequence_name: str
    category: str = ""
    point_cloud: CloudEntry | None = None
    viewpoint_quality_score: float | None = None


def read[T](path: str, type: type[T]) -> T:
    """Parses JSON, whether or not it is gzipped."""
    if not storage.is_file(path) or storage.read_range(path, 0, 2) != b"\x1f\x8b":
        return read_json(path, type)
    with tempfile.TemporaryDirectory() as folder:
        plain = storage.join(folder, "unpacked.json")
        with gzip.open(io.BytesIO(storage.read(path))) as stream, open(plain, "wb") as unpacked:
            try:
                while unpacked.write(stream.read(1 << 24)):
                    if unpacked.tell() > MAX_JSON_BYTES:
                        raise InputError(f"{path}: it unpacks to over the limit of {MAX_JSON_BYTES:,} bytes. Split it.")
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{path}: the gzip file is cut short or damaged ({error}). Fetch it again.") from None
        try:
            return read_json(plain, type)
        except InputError as error:
            raise InputError(str(error).replace(plain, path)) from None
