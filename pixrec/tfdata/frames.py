"""The specs of 3D frames as tensors."""

import tensorflow as tf

from pixrec import features
from pixrec.tfdata.canvas import Tensor
from pixrec.tfdata.fields import Scene
from pixrec.tfdata.specs import Fields, Padded, assemble


def _resized(size: Tensor, scene: Scene) -> tuple[Tensor, Tensor]:
    """The float64 (x, y) by which a value on a canvas of `size` is scaled, and the size that it then has."""
    canvas = scene.canvas
    if canvas.fixed is None:
        return tf.ones([2], tf.float64), size
    return tf.reverse(tf.cast(canvas.content, tf.float64) / tf.cast(size, tf.float64), [0]), tf.cast(
        canvas.output, tf.int64
    )


def _with(fields: Fields, **tensors: Tensor) -> Fields:
    return fields | {name: Padded(tensor, tf.zeros([], tensor.dtype)) for name, tensor in tensors.items()}


@assemble.register
def _camera(spec: features.Camera, fields: Fields, scene: Scene) -> Fields:
    scale, size = _resized(fields["size"].value, scene)
    return _with(fields, K=fields["K"].value * tf.pad(scale, [[0, 1]], constant_values=1)[:, None], size=size)


@assemble.register
def _matte(spec: features.Matte, fields: Fields, scene: Scene) -> Padded:
    return Padded(tf.cast(fields["levels"].value, tf.float32) / 255, tf.constant(0.0))


@assemble.register
def _frame(spec: features.Frame, fields: Fields, scene: Scene) -> Fields:
    original, placement = fields["original_size"].value, fields.pop("placement").value
    has_moved = fields["size"].value[0] > 0
    unmoved = tf.concat([tf.constant([1, 1, 0, 0, 0, 0], tf.float64), tf.cast(original[::-1], tf.float64)], 0)
    own_scale, offset, window = tf.split(tf.where(has_moved, placement, unmoved), [2, 2, 4])
    corners = (tf.reshape(window, [2, 2]) - offset) / own_scale
    scale, size = _resized(tf.where(has_moved, fields["size"].value, original), scene)
    window *= tf.tile(scale, [2])

    def inside(axis: int) -> Tensor:
        centres = tf.cast(tf.range(tf.maximum(size[1 - axis], 0)), tf.float64) + 0.5
        return (centres >= window[axis]) & (centres < window[axis + 2])

    return _with(
        fields,
        size=size,
        box=fields["box"].value * tf.tile(scale, [2]),
        crop_box=tf.concat([tf.reduce_min(corners, 0), tf.reduce_max(corners, 0)], 0),
        valid=tf.ensure_shape(inside(1)[:, None] & inside(0), scene.canvas.fixed or (None, None)),
    )


@assemble.register
def _cloud(spec: features.PointCloud, fields: Fields, scene: Scene) -> Fields:
    points = tf.reshape(tf.io.decode_raw(fields["points"].value, tf.float32), [-1, 3])
    colours = tf.io.decode_raw(fields["colours"].value, tf.uint8)
    colours = tf.pad(colours, [[0, tf.size(points) - tf.size(colours)]])
    return _with({}, points=points, colours=tf.reshape(colours, [-1, 3]), count=tf.shape(points)[0])


def cloud_id(serialized: Tensor) -> Tensor:
    """The source id of the cloud that a frame refers to, or -1."""
    key = features.PointCloudId().layout().key
    return tf.io.parse_single_example(serialized, {key: tf.io.FixedLenFeature([], tf.int64, -1)})[key]
