"""What is known of an encoded image without decoding it."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from pixrec.errors import InputError
from pixrec.limits import MAX_PIXELS, MAX_SIDE

type Array = NDArray[Any]
type Size = tuple[int, int]
"""(height, width)."""


class Header(NamedTuple):
    format: str
    size: Size
    channels: int
    """As decoded: 3 or 4 for a palette, 3 for CMYK."""
    bit_depth: int = 8
    orientation: int = 1
    """The EXIF tag, 1 to 8. TensorFlow ignores it."""
    portable: bool = False
    """Whether every trainer decodes these bytes to the right pixels."""


def describe_size(size: Size) -> str:
    return f"{size[0]} high x {size[1]} wide"


def check_size(size: Size) -> None:
    height, width = size
    if height <= 0 or width <= 0:
        raise InputError(f"the size is {describe_size(size)}, which holds no pixels")
    if height * width > MAX_PIXELS or max(size) > MAX_SIDE:
        raise InputError(
            f"the size is {describe_size(size)}, over the limit of {MAX_PIXELS:,} pixels "
            f"and {MAX_SIDE:,} a side. Cut the image into tiles."
        )
