"""The kinds of depth file that are not pictures: NPY and OpenEXR."""

import io
import tokenize

import numpy as np

from pixrec.codecs.header import Array, check_size
from pixrec.errors import InputError

_NPY, _EXR = b"\x93NUMPY", b"\x76\x2f\x31\x01"
SIGNATURES = (_NPY, _EXR)
# Renderers give the sky some vast distance.
_FARTHEST = 1e9


def decode(data: bytes) -> Array:
    pixels = _npy(data) if data.startswith(_NPY) else _exr(data)
    while pixels.ndim > 2 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim > 1:
        check_size((pixels.shape[0], pixels.shape[1]))
    return pixels


def _npy(data: bytes) -> Array:
    try:
        pixels: Array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(f"the NPY file is damaged, or holds objects rather than numbers ({error})") from None
    return pixels


def _exr(data: bytes) -> Array:
    try:
        import OpenEXR  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError:
        raise InputError("reading EXR needs another package. Run: pip install OpenEXR") from None
    try:
        low, high = OpenEXR.File(io.BytesIO(data), header_only=True).header()["dataWindow"]
        check_size((int(high[1]) - int(low[1]) + 1, int(high[0]) - int(low[0]) + 1))
        channels = OpenEXR.File(io.BytesIO(data), separate_channels=True).channels()
        # In colour files every channel holds the depth. PyTorch3D takes OpenCV's first, which is blue.
        pixels = channels[next((name for name in "ZBY" if name in channels), min(channels))].pixels.astype(np.float32)
    except InputError:
        raise
    except Exception as error:  # The bindings raise several types for a damaged file.
        raise InputError(f"the EXR file cannot be decoded ({error})") from None
    return np.where(pixels > _FARTHEST, np.float32(0), pixels)
