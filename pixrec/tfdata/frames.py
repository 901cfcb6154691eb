"""The specs of 3D frames as tensors."""

import numpy as np
import tensorflow as tf

from pixrec import features
from pixrec.codecs.header import Array
from pixrec.datasets.sequences import Clouds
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


def shared_cloud(serialized: Tensor, own: dict[str, Tensor], clouds: Clouds) -> dict[str, Tensor]:
    """The cloud that a frame refers to. TensorFlow has no op to read one record by its place, so Python does that."""
    key = features.PointCloudId().layout().key

    def fetch(cloud_id: np.int64) -> tuple[Array, Array]:
        if (cloud := clouds.by_id(int(cloud_id))) is None:
            return np.zeros((0, 3), np.float32), np.zeros((0, 3), np.uint8)
        return cloud.points, np.zeros(cloud.points.shape, np.uint8) if cloud.colours is None else cloud.colours

    cloud_id = tf.io.parse_single_example(serialized, {key: tf.io.FixedLenFeature([], tf.int64, -1)})[key]
    fetched = tf.cond(
        cloud_id < 0,
        lambda: [own["points"], own["colours"]],
        lambda: tf.numpy_function(fetch, [cloud_id], [tf.float32, tf.uint8], stateful=False),
    )
    points, colours = (tf.ensure_shape(each, [None, 3]) for each in fetched)
    return {"points": points, "colours": colours, "count": tf.shape(points)[0]}
