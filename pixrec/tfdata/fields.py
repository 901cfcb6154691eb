"""Each layout as a tensor. This is all the TensorFlow code that a spec needs."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from pixrec.features import layouts
from pixrec.features.layouts.rasters import RAW_DTYPES
from pixrec.tfdata import decoding
from pixrec.tfdata.canvas import Canvas, Tensor, as_xy
from pixrec.tfdata.options import Options

_KINDS = {"bytes_list": (tf.string, ""), "float_list": (tf.float32, 0.0), "int64_list": (tf.int64, 0)}
_IMAGENET_MEAN = (123.675, 116.28, 103.53)
_IMAGENET_DEVIATION = (58.395, 57.12, 57.375)


class Lists(dict[str, Tensor]):
    """A parsed Example: a list under each key, which is empty if the record lacks it."""

    @classmethod
    def parse(cls, serialized: Tensor, wanted: Iterable[layouts.Layout], is_trusted: bool) -> Lists:
        """A raster's keys are scalars if it is certain that none holds an empty list, which spares copying it."""
        features = {}
        for layout in wanted:
            for key, kind in layout.keys().items():
                dtype, default = _KINDS[kind]
                if is_trusted and isinstance(layout, layouts.RasterLayout):
                    features[key] = tf.io.FixedLenFeature([], dtype, default)
                else:
                    features[key] = tf.io.FixedLenSequenceFeature([], dtype, allow_missing=True)
        return cls(tf.io.parse_single_example(serialized, features))

    def first(self, key: str) -> Tensor:
        """Empty or 0 if there is none."""
        values = self[key]
        return tf.concat([values, tf.zeros([1], values.dtype)], 0)[0] if values.shape.rank else values

    def stated_size(self, stem: str) -> Tensor:
        """int32 (height, width), or zeros."""
        return tf.cast(tf.stack([self.first(f"{stem}/height"), self.first(f"{stem}/width")]), tf.int32)

    def is_raw(self, stem: str) -> Tensor:
        return tf.strings.lower(self.first(f"{stem}/format")) == "raw"


@dataclasses.dataclass(frozen=True)
class Scene:
    """What reading one field needs to know."""

    lists: Lists
    canvas: Canvas
    is_trusted: bool
    """Whether pixrec wrote the record, so that its sizes are true and its masks are 0 and 1."""
    is_image: bool
    """Whether the field is the very image that the canvas was made for."""
    options: Options
    may_lack: bool = True
    """Whether some records do not have the feature."""


def padding(layout: layouts.Layout, dtype: tf.DType) -> Tensor:
    """What stands where there is no value."""
    if isinstance(layout, layouts.LabelRaster):
        return tf.constant(layout.ignore, dtype)
    return tf.constant(-1, dtype) if dtype.is_integer and not dtype.is_unsigned else tf.zeros([], dtype)


def picture_size(layout: layouts.RasterLayout, lists: Lists, is_trusted: bool) -> Tensor:
    stated = lists.stated_size(layout.key)
    if not is_trusted:
        data = lists.first(f"{layout.key}/encoded")
        stated = tf.cond((data == "") | lists.is_raw(layout.key), lambda: stated, lambda: decoding.photo_size(data))
    return tf.maximum(stated, 1)


@functools.singledispatch
def read(layout: layouts.Layout, scene: Scene) -> Tensor:
    """The field on its canvas, with a static rank. An absent one is empty, or filled with its padding."""
    raise NotImplementedError(type(layout))


@read.register
def _array(layout: layouts.Array, scene: Scene) -> Tensor:
    values = scene.lists[layout.key]
    if layout.dtype == "float64":
        values = tf.io.decode_raw(tf.strings.reduce_join(values), tf.float64)
    elif values.dtype != tf.string:
        values = tf.cast(values, layout.dtype)
    if layout.shape == (-1,):
        return values
    shape: Any = layout.shape
    if layout.shape_key:
        shape = tf.concat([scene.lists[layout.shape_key], [max(side, 0) for side in shape]], 0)[: len(shape)]
    elif -1 not in shape:
        absent = tf.constant(math.nan, values.dtype) if values.dtype.is_floating else padding(layout, values.dtype)
        missing = math.prod(shape) * tf.cast(tf.size(values) == 0, tf.int32)
        values = tf.concat([values, tf.fill([missing], absent)], 0)
    return tf.ensure_shape(tf.reshape(values, shape), [None if side < 0 else side for side in layout.shape])


@read.register
def _coordinates(layout: layouts.Coordinates, scene: Scene) -> Tensor:
    canvas, count = scene.canvas, len(layout.columns)
    rows = tf.stack([scene.lists[key] for key in layout.column_keys], axis=1)
    if canvas.fixed:
        factors = as_xy(canvas.content) / as_xy(canvas.output) if layout.normalized else canvas.scale
        rows *= tf.gather(factors, [column % 2 for column in range(count)])
    return tf.reshape(rows, [-1, layout.points, count]) if layout.points else rows


def _raw(layout: layouts.RasterLayout, scene: Scene, data: Tensor, result: tf.DType) -> Tensor:
    """Of shape (height, width, channels)."""
    stated = scene.lists.stated_size(layout.key)
    size = tf.where(stated > 0, stated, scene.canvas.source)
    named = scene.lists.first(f"{layout.key}/dtype")
    is_wide = isinstance(layout, layouts.LabelRaster) & (tf.strings.length(data) == 4 * tf.reduce_prod(size))
    named = tf.where(named == "", tf.where(is_wide, "int32", "uint8"), named)
    dtypes = ("uint8",) if result == tf.uint8 else RAW_DTYPES
    return tf.reshape(decoding.raw(data, named, dtypes, result), [size[0], size[1], -1])


@read.register
def _picture(layout: layouts.Picture, scene: Scene) -> Tensor:
    canvas, data = scene.canvas, scene.lists.first(f"{layout.key}/encoded")
    # A schema does not say what type raw pixels have, and float32 holds the usual ones exactly.
    dtype, channels = (tf.float32, None) if layout.format == "raw" else (tf.uint8, 3)

    def encoded() -> Tensor:
        if canvas.fixed and scene.is_image:
            return decoding.placed_photo(data, canvas)
        return placed(decoding.photo(data, is_jpeg_or_png=scene.is_trusted and layout.format != "bmp"))

    def blank() -> Tensor:
        return tf.ensure_shape(tf.zeros(tf.concat([canvas.source, [3]], 0), dtype), [None, None, 3])

    def unencoded() -> Tensor:
        pixels = tf.cond(data == "", blank, lambda: _raw(layout, scene, data, dtype))
        if channels:
            pixels = tf.gather(pixels, tf.range(3) * tf.cast(tf.shape(pixels)[2] >= 3, tf.int32), axis=2)
        return placed(tf.ensure_shape(pixels, [None, None, channels]))

    def placed(pixels: Tensor) -> Tensor:
        return canvas.smooth(pixels) if canvas.fixed else pixels

    if layout.format == "raw":
        pixels = unencoded()
    elif scene.is_trusted:  # Such a picture is never raw, so it is encoded or absent.
        pixels = tf.cond(data == "", lambda: placed(blank()), encoded) if scene.may_lack else encoded()
    else:
        pixels = tf.cond((data == "") | scene.lists.is_raw(layout.key), unencoded, encoded)
    if scene.is_image and scene.options.normalize:
        pixels = (tf.cast(pixels, tf.float32) - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    elif pixels.dtype != dtype:
        pixels = tf.cast(pixels + 0.5, dtype)
    return canvas.padded(pixels)


def _single_channel(layout: layouts.RasterLayout, scene: Scene, data: Tensor, fill: Tensor) -> Tensor:
    return tf.case(
        [
            (data == "", lambda: tf.fill(scene.canvas.source, fill)),
            (scene.lists.is_raw(layout.key), lambda: _raw(layout, scene, data, fill.dtype)[..., 0]),
        ],
        default=lambda: tf.cast(decoding.samples(data), fill.dtype),
    )


@read.register
def _labels(layout: layouts.LabelRaster, scene: Scene) -> Tensor:
    data = scene.lists.first(f"{layout.key}/encoded")
    if layout.alias:
        data = tf.where(data == "", scene.lists.first(layout.alias), data)
    ids = _single_channel(layout, scene, data, padding(layout, tf.int32))
    return scene.canvas.nearest(tf.ensure_shape(ids, [None, None]), layout.ignore)


def _as_half_floats(bit_patterns: Tensor) -> Tensor:
    return tf.cast(tf.bitcast(tf.cast(bit_patterns, tf.uint16), tf.float16), tf.float32)


@read.register
def _depth(layout: layouts.DepthRaster, scene: Scene) -> Tensor:
    stored = _single_channel(layout, scene, scene.lists.first(f"{layout.key}/encoded"), tf.constant(0.0))
    is_half = (scene.lists.first(f"{layout.key}/dtype") == "float16") & ~scene.lists.is_raw(layout.key)
    stored = tf.cond(is_half, lambda: _as_half_floats(stored), lambda: stored)
    scale = scene.lists.first(f"{layout.key}/scale")
    metres = tf.ensure_shape(stored, [None, None]) / tf.where(scale > 0, scale, 1.0)
    return scene.canvas.nearest(tf.where(tf.math.is_finite(metres) & (metres > 0), metres, 0.0))


@read.register
def _masks(layout: layouts.MaskList, scene: Scene) -> Tensor:
    canvas, files = scene.canvas, scene.lists[layout.key]
    static = canvas.fixed or (None, None)

    def decode(file: Tensor) -> Tensor:
        if scene.is_trusted:
            return canvas.nearest(tf.squeeze(tf.io.decode_png(file, 1), 2))
        return canvas.nearest(tf.cast(decoding.samples(file) > 0, tf.uint8))

    masks = tf.cond(
        tf.size(files) > 0,
        lambda: tf.map_fn(decode, files, fn_output_signature=tf.uint8, parallel_iterations=1),
        lambda: tf.zeros(tf.concat([[0], canvas.output], 0), tf.uint8),
    )
    return tf.ensure_shape(masks, [None, *static])
