"""Puts a spec's fields together, as its `from_fields` does. Only a spec that is more than its fields is here."""

import functools
from typing import Any, NamedTuple

import tensorflow as tf

from pixrec import features
from pixrec.features.objects import ATTRIBUTE_PREFIX
from pixrec.tfdata.canvas import Tensor, as_xy
from pixrec.tfdata.fields import Scene


class Padded(NamedTuple):
    """A tensor, and what fills the room that a batch leaves around it."""

    value: Tensor
    padding: Tensor


Fields = dict[str, Padded]


@functools.singledispatch
def assemble(spec: features.Spec, fields: Fields, scene: Scene) -> Any:
    """A `Padded`, or dicts of them. Numbers that depend on the image's size, as intrinsics do, are scaled here."""
    return next(iter(fields.values())) if len(fields) == 1 else fields


@assemble.register
def _semantic(spec: features.SemanticMask, fields: Fields, scene: Scene) -> Padded:
    return fields["mask"]


@assemble.register
def _packed(spec: features.PackedPanoptic, fields: Fields, scene: Scene) -> Fields:
    ids, void = fields["packed"].value, tf.constant(0)
    category = ids // spec.divisor
    if spec.ignore:
        category = tf.where(category == spec.ignore, void, category + 1)
    return {"category": Padded(category, void), "instance": Padded(ids % spec.divisor, void)}


@assemble.register
def _objects(spec: features.Objects, fields: Fields, scene: Scene) -> dict[str, Any]:
    canvas, options = scene.canvas, scene.options
    lengths = tf.stack([tf.shape(column.value)[0] for column in fields.values()])
    count = tf.reduce_max(lengths)
    if not scene.is_trusted:
        line_up = tf.reduce_all((lengths == count) | (lengths == 0))
        message = [f"Each object needs one of each of {list(fields)}, but a record has", lengths]
        with tf.control_dependencies([tf.Assert(line_up, message, summarize=len(fields))]):
            fields = {name: _completed(name, column, tf.identity(count)) for name, column in fields.items()}
    columns = {name: column.value for name, column in fields.items()}
    extent = as_xy(tf.shape(columns["masks"])[1:] if spec.masks else canvas.output)
    if spec.boxes:
        corners = columns["boxes"]
        if spec.normalized == (not options.normalized_boxes):
            corners = corners * tf.tile(extent if spec.normalized else 1 / extent, [2])
        columns["boxes"] = _in_format(corners, options.box_format)
    if spec.keypoints:
        points = columns["keypoints"] * (1.0 if options.normalized_boxes else extent)
        columns["keypoints"] = tf.concat([points, tf.cast(columns.pop("visibility"), tf.float32)[..., None]], 2)
    if spec.areas and canvas.fixed:
        columns["areas"] *= tf.reduce_prod(canvas.scale)

    table = {name: Padded(column, fields[name].padding) for name, column in columns.items()}
    table["valid"] = Padded(tf.ones([count], tf.bool), tf.constant(False))
    if options.max_objects:
        table = _limited(table, count, options.max_objects, options.truncate)
    attributes = {name: table.pop(ATTRIBUTE_PREFIX + name) for name in spec.attributes}
    return {**table, "attributes": attributes} if attributes else table


def _completed(name: str, column: Padded, count: Tensor) -> Padded:
    """Other writers leave a list empty where they have no values for it. Points with no flag are visible."""
    missing = count * tf.cast(tf.shape(column.value)[0] == 0, tf.int32)
    if name == "masks":  # Padding copies them even when it adds nothing.
        return Padded(tf.cond(missing > 0, lambda: _extended(column, missing), lambda: column.value), column.padding)
    fill = tf.constant(2, tf.int64) if name == "visibility" else column.padding
    return Padded(_extended(Padded(column.value, fill), missing), column.padding)


def _extended(column: Padded, rows: Tensor) -> Tensor:
    filler = tf.fill(tf.concat([[rows], tf.shape(column.value)[1:]], 0), column.padding)
    return tf.ensure_shape(tf.concat([column.value, filler], 0), [None, *column.value.shape[1:]])


def _limited(table: Fields, count: Tensor, most: int, truncate: bool) -> Fields:
    advice = f"objects, but max_objects is {most}. Raise it, or pass truncate=True to drop the rest."
    with tf.control_dependencies([] if truncate else [tf.Assert(count <= most, ["An example has", count, advice])]):
        room = tf.maximum(most - count, 0)
    return {
        name: Padded(tf.ensure_shape(_extended(Padded(value[:most], fill), room), [most, *value.shape[1:]]), fill)
        for name, (value, fill) in table.items()
    }


def _in_format(xyxy: Tensor, box_format: str) -> Tensor:
    if box_format == "xyxy":
        return xyxy
    if box_format == "yxyx":
        return tf.gather(xyxy, [1, 0, 3, 2], axis=1)
    low, high = tf.split(xyxy, 2, axis=1)
    return tf.concat([low if box_format == "xywh" else (low + high) / 2, high - low], 1)
