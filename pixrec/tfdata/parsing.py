"""Turns a serialised Example into tensors."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import tensorflow as tf

from pixrec import features
from pixrec.datasets.record_file import RecordFile
from pixrec.errors import InputError
from pixrec.features.selection import select
from pixrec.tfdata import fields, frames, shards, specs
from pixrec.tfdata.canvas import Canvas, Tensor
from pixrec.tfdata.options import Options


class Parser:
    """Maps one serialised Example to a dict of tensors.

    Args:
        is_trusted: Whether pixrec wrote the records, which spares some checks on each.
        is_padded: Whether a batch will pad them, so that the images' sizes and the objects' `valid` are needed.
        partial: The features that some records lack, if that is known.
        clouds: The records of the point clouds that frames share.
    """

    def __init__(
        self,
        schema: features.Schema,
        options: Options,
        *,
        is_trusted: bool = False,
        is_padded: bool = False,
        partial: Collection[str] | None = None,
        clouds: Sequence[RecordFile] = (),
    ) -> None:
        self._schema, self._names = select(schema, options.features)
        self._options, self._is_trusted, self._is_padded = options, is_trusted, is_padded
        self._partial = schema.keys() if partial is None else partial
        self._find_cloud = shards.finder(clouds) if "point_cloud" in self._names and any(map(len, clouds)) else None
        self._images = {name: self._schema.image_name(name) for name in self._names}
        if options.letterbox and not any(self._images.values()):
            raise InputError("letterbox needs the images' sizes, but the records hold no image.")
        used = [self._schema.layouts[name] for name in (*self._names, *filter(None, self._images.values()))]
        self._layouts = [layout for each in used for layout in each.values()]

    def __call__(self, serialized: Tensor) -> dict[str, Any]:
        example = dict(_part(self._parse(serialized), "value"))
        if self._find_cloud:
            parse = Parser(features.Schema([features.PointCloud()]), Options())
            example |= parse(self._find_cloud(frames.cloud_id(serialized), serialized))
        return example

    def paddings(self) -> dict[str, Any]:
        """What fills each tensor of a padded batch."""
        found = {}

        def trace(serialized: Tensor) -> None:
            found.update(tf.nest.map_structure(tf.get_static_value, _part(self._parse(serialized), "padding")))

        tf.function(trace, autograph=False).get_concrete_function(tf.TensorSpec([], tf.string))
        return found

    def _parse(self, serialized: Tensor) -> dict[str, Any]:
        options = self._options
        lists = fields.Lists.parse(serialized, self._layouts, self._is_trusted)
        canvases = {image: self._canvas(image, lists) for image in dict.fromkeys(self._images.values())}
        example = {}
        for name in self._names:
            spec, canvas = self._schema[name], canvases[self._images[name]]
            is_image = isinstance(spec, features.Image)
            scene = fields.Scene(lists, canvas, self._is_trusted, is_image, options, name in self._partial)
            read = {}
            for field, layout in self._schema.layouts[name].items():
                value = fields.read(layout, scene)
                read[field] = specs.Padded(value, fields.padding(layout, value.dtype))
            example[name] = specs.assemble(spec, read, scene)
            if isinstance(spec, features.Objects) and not (self._is_padded or options.max_objects):
                del example[name]["valid"]
            if is_image and (self._is_padded or options.size):
                example[f"{name}_size"] = specs.Padded(canvas.content, tf.constant(0))
            if is_image and options.size:
                example[f"{name}_original_size"] = specs.Padded(canvas.source, tf.constant(0))
        return example

    def _canvas(self, image: str | None, lists: fields.Lists) -> Canvas:
        size = tf.constant([1, 1])
        if image is not None:
            picture: Any = self._schema.layouts[image]["value"]
            size = fields.picture_size(picture, lists, self._is_trusted)
        return Canvas.of(size, self._options.size, self._options.letterbox)


def _part(tree: Any, name: str) -> Any:
    return {key: _part(each, name) for key, each in tree.items()} if isinstance(tree, dict) else getattr(tree, name)


def as_function(parse: Parser) -> Callable[[Tensor], dict[str, Any]]:
    """The parser is graph code already, and AutoGraph would take seconds to find that out."""
    function: Callable[[Tensor], dict[str, Any]] = tf.autograph.experimental.do_not_convert(lambda each: parse(each))
    return function


def parser(schema: features.Schema, **options: Any) -> Callable[[Tensor], dict[str, Any]]:
    """A function for `dataset.map` that parses one serialised Example.

    Args:
        schema: That of the records, such as `pixrec.open(path, split).schema`.
        options: See `Options`.
    """
    return as_function(Parser(schema, Options(**options)))
