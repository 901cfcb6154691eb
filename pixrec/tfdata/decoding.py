"""Decodes pixels in the graph, to the values that pixrec's own codecs give."""

import functools
import struct
import zlib
from collections.abc import Sequence

import tensorflow as tf

from pixrec.codecs import png
from pixrec.tfdata.canvas import Canvas, Tensor

_REDUCTIONS = (1, 2, 4, 8)
_PALETTE_TYPE = 3
_GREYS = b"PLTE" + bytes(level for level in range(256) for _ in "rgb")
_GREY_PALETTE = struct.pack(">I", 768) + _GREYS + struct.pack(">I", zlib.crc32(_GREYS))


def photo(data: Tensor, *, is_jpeg_or_png: bool = False) -> Tensor:
    """uint8 RGB. The default DCT is a quicker one, whose pixels differ from every other library's."""
    if is_jpeg_or_png:  # The JPEG operation takes both, and a branch costs a tenth of the decoding.
        return _jpeg(data, 1)
    return tf.cond(tf.io.is_jpeg(data), lambda: _jpeg(data, 1), lambda: _other_photo(data))


def placed_photo(data: Tensor, canvas: Canvas) -> Tensor:
    """float32 RGB of the canvas's content size. A JPEG is decoded no larger than that needs."""

    def jpeg() -> Tensor:
        room = tf.reduce_min(canvas.source // canvas.content)
        step = tf.reduce_sum(tf.cast(room >= _REDUCTIONS[1:], tf.int32))
        pixels = tf.switch_case(step, [functools.partial(_jpeg, data, ratio) for ratio in _REDUCTIONS])
        return canvas.smooth(pixels, tf.gather(_REDUCTIONS, step))

    return tf.cond(tf.io.is_jpeg(data), jpeg, lambda: canvas.smooth(_other_photo(data)))


def _jpeg(data: Tensor, ratio: int) -> Tensor:
    return tf.io.decode_jpeg(data, channels=3, ratio=ratio, dct_method="INTEGER_ACCURATE")


def _other_photo(data: Tensor) -> Tensor:
    pixels = tf.io.decode_image(data, channels=3, expand_animations=False)
    shape = tf.shape(pixels)  # A still WebP comes as one frame of an animation.
    return tf.reshape(pixels, [shape[-3], shape[-2], 3])


def photo_size(data: Tensor) -> Tensor:
    def other() -> Tensor:
        is_png = tf.strings.substr(data, 0, len(png.SIGNATURE)) == png.SIGNATURE
        return tf.cond(is_png, lambda: tf.reverse(_words(data, 16, 2), [0]), lambda: tf.shape(_other_photo(data))[:2])

    return tf.ensure_shape(tf.cond(tf.io.is_jpeg(data), lambda: tf.io.extract_jpeg_shape(data)[:2], other), [2])


def samples(data: Tensor) -> Tensor:
    """A PNG's stored numbers as int32 (height, width). Left alone, TensorFlow rescales them and applies palettes."""
    bit_depth, colour_type = tf.unstack(tf.io.decode_raw(tf.strings.substr(data, 24, 2), tf.uint8), 2)

    def first_channel(data: Tensor, channels: int = 1, dtype: tf.DType = tf.uint8) -> Tensor:
        pixels = tf.io.decode_png(data, channels, dtype)
        return tf.cast(tf.squeeze(pixels, 2) if channels == 1 else pixels[..., 0], tf.int32)

    return tf.case(
        [
            (colour_type == _PALETTE_TYPE, lambda: first_channel(_with_grey_palette(data), 3)),
            (bit_depth == 16, lambda: first_channel(data, dtype=tf.uint16)),
            (bit_depth == 1, lambda: tf.minimum(first_channel(data), 1)),
        ],
        default=lambda: first_channel(data),
    )


def _with_grey_palette(data: Tensor) -> Tensor:
    def end_of(chunk: Tensor) -> Tensor:
        return chunk + 12 + tf.maximum(_words(data, chunk, 1)[0], 0)

    (start,) = tf.while_loop(
        lambda chunk: tf.strings.substr(data, chunk + 4, 4) != b"PLTE",
        lambda chunk: (end_of(chunk),),
        (len(png.SIGNATURE),),
    )
    return tf.strings.join(
        [tf.strings.substr(data, 0, start), _GREY_PALETTE, tf.strings.substr(data, end_of(start), -1)]
    )


def _words(data: Tensor, start: Tensor | int, count: int) -> Tensor:
    return tf.io.decode_raw(tf.strings.substr(data, start, 4 * count), tf.int32, little_endian=False)


def raw(data: Tensor, named: Tensor, dtypes: Sequence[str], result: tf.DType) -> Tensor:
    """A flat list, from bytes of whichever of `dtypes` is `named`."""

    def decode(dtype: str) -> Tensor:
        # decode_raw has no uint32.
        numbers = tf.bitcast(tf.io.decode_raw(data, tf.int32), dtype) if dtype == "uint32" else None
        return tf.cast(tf.io.decode_raw(data, dtype) if numbers is None else numbers, result)

    index = tf.argmax(named == list(dtypes), output_type=tf.int32)
    return tf.switch_case(index, [functools.partial(decode, dtype) for dtype in dtypes])
