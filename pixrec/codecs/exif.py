"""The EXIF orientation tag. Pillow can read it too, but slowly, and cannot say where it is."""

import struct

import numpy as np

from pixrec.codecs.header import Array, Size

ORIENTATION_TAG = 0x0112
_ENTRY_SIZE = 12
_SHORT, _LONG = 3, 4


def find_orientation(tiff: bytes) -> int | None:
    """The offset, in an EXIF block, of the byte that holds the orientation."""
    order = "<" if tiff.startswith(b"II") else ">"
    try:
        (directory,) = struct.unpack_from(order + "I", tiff, 4)
        (count,) = struct.unpack_from(order + "H", tiff, directory)
        for entry in range(directory + 2, directory + 2 + count * _ENTRY_SIZE, _ENTRY_SIZE):
            tag, kind, _, _ = struct.unpack_from(order + "HHII", tiff, entry)
            if tag == ORIENTATION_TAG and kind in (_SHORT, _LONG):
                return entry + 8 + (0 if order == "<" else 1 if kind == _SHORT else 3)
    except struct.error:  # Viewers show a photo whose EXIF block is broken as it is stored.
        pass
    return None


def orientation(tiff: bytes) -> int:
    offset = find_orientation(tiff)
    return tiff[offset] if offset is not None and 1 <= tiff[offset] <= 8 else 1


def upright_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation > 4 else size


def steps(orientation: int) -> tuple[int, int]:
    """For the upright picture's rows and its columns, -1 if they are stored in reverse and else 1."""
    return -1 if orientation in (3, 4, 7, 8) else 1, -1 if orientation in (2, 3, 6, 7) else 1


def upright(pixels: Array, orientation: int) -> Array:
    """Turns stored pixels to how a viewer shows them."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    row_step, column_step = steps(orientation)
    return np.ascontiguousarray(pixels[::row_step, ::column_step])
