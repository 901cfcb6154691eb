"""Encoded images of any format. The format comes from the bytes, never from a file's name."""

import contextlib
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

import numpy as np

from pixrec.codecs import exif, jpeg, png
from pixrec.codecs.header import Array, Header, check_size
from pixrec.errors import InputError

if TYPE_CHECKING:
    import PIL.Image

Format = Literal["jpeg", "png", "bmp", "raw"]
DEFAULT_JPEG_QUALITY = 95

# Pillow opens more, among them EPS, which it hands to an interpreter.
_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "JPEG2000", "AVIF")


def format_named(name: str) -> Format:
    """A format from its name in any case."""
    for format in get_args(Format):
        if name.lower().replace("jpg", "jpeg") == format:
            return cast(Format, format)
    raise InputError(f"the format is {name!r}, but must be one of {', '.join(get_args(Format))}")


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[PIL.Image.Image]:
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS) as image:
            check_size((image.height, image.width))
            yield image
    except PIL.UnidentifiedImageError:
        raise InputError(
            f"not an image in a known format ({', '.join(_PILLOW_FORMATS)}), or its header is damaged; "
            f"it begins with {data[:24]!r}"
        ) from None
    except InputError, MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise half a dozen types for a damaged file.
        raise InputError(f"the image cannot be decoded ({error})") from None


def read_header(data: bytes) -> Header:
    if data.startswith(jpeg.SIGNATURE):
        header = jpeg.read_header(data)
    elif data.startswith(png.SIGNATURE):
        header = png.read_header(data)
    elif not data:
        raise InputError("the file is empty")
    else:
        with _opened(data) as image:
            mode = _photo_mode(image)
            header = Header(
                str(image.format).lower(),
                (image.height, image.width),
                channels=len(mode) if mode in ("LA", "RGB", "RGBA") else 1,
                orientation=pillow_orientation(image),
            )
    check_size(header.size)
    return header


def check(data: bytes, header: Header, *, decode_all: bool = False) -> None:
    """Raises InputError if the file is damaged. Only a doubtful file is decoded, unless `decode_all`."""
    if header.format == "png":
        png.check(data)
    # At its smallest scale libjpeg still reads every byte, in half the time.
    is_sound = header.portable and (
        header.format == "png" or jpeg.looks_sound(data) or jpeg.decode(data, 1, at_least=(1, 1)) is not None
    )
    if decode_all or not is_sound:
        decode(data, header)


def decode(data: bytes, header: Header) -> Array:
    """A picture's pixels as stored, of shape (height, width, channels). Palettes become colours."""
    if header.format == "jpeg":
        pixels = jpeg.decode(data, header.channels)
        if pixels is not None and header.portable:
            return pixels
    with _opened(data) as image:
        pixels = from_pillow(image)
    if header.format == "png" and header.channels == 2 and pixels.shape[2] == 4:
        return pixels[..., 2:]  # Pillow widens 16-bit grey and alpha to RGBA.
    return pixels


def decode_samples(data: bytes) -> Array:
    """The stored numbers of a mask or a depth map, of shape (height, width[, channels]). Palettes give indices."""
    with _opened(data) as image:
        return np.asarray(image)


def from_pillow(image: PIL.Image.Image) -> Array:
    mode = _photo_mode(image)
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def pillow_orientation(image: Any) -> int:
    # Pillow turns a TIFF upright by itself.
    tag = 1 if image.format == "TIFF" else image.getexif().get(exif.ORIENTATION_TAG)
    return tag if isinstance(tag, int) and 1 <= tag <= 8 else 1


def _photo_mode(image: PIL.Image.Image) -> str:
    if image.mode in ("L", "LA", "RGB", "RGBA", "F") or image.mode.startswith("I"):
        return image.mode
    if image.mode == "1":
        return "L"
    return "RGBA" if image.has_transparency_data else "RGB"


def to_rgb(pixels: Array) -> Array:
    """Three channels of uint8, as TensorFlow gives them: no alpha, and the high byte of 16 bits."""
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    return pixels[..., :3] if pixels.shape[2] >= 3 else np.repeat(pixels[..., :1], 3, axis=2)


def encode(pixels: Array, format: Format, jpeg_quality: int = DEFAULT_JPEG_QUALITY) -> bytes:
    """Encodes pixels of shape (height, width, channels)."""
    if format == "raw":
        return pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).tobytes()
    channels = pixels.shape[2]
    is_unsigned = pixels.dtype.kind == "u"
    if format == "png" and is_unsigned and pixels.itemsize <= 2 and channels <= 4:
        return png.encode(pixels)
    if format == "jpeg" and pixels.dtype == np.uint8 and channels in (1, 3):
        return jpeg.encode(pixels, jpeg_quality)
    if format == "bmp" and pixels.dtype == np.uint8 and channels in (1, 3):
        import PIL.Image

        buffer = io.BytesIO()
        PIL.Image.fromarray(pixels[..., 0] if channels == 1 else pixels).save(buffer, "BMP")
        return buffer.getvalue()
    raise InputError(
        f"{format.upper()} cannot hold {pixels.dtype} pixels of shape {pixels.shape}. Convert them to uint8 "
        '(0 to 255) of shape (height, width, 1 or 3), or ask for format="raw".'
    )
