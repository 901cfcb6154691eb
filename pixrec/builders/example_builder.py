"""Builds one tf.train.Example, call by call."""

import copy
import dataclasses
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from pixrec import features, values
from pixrec.builders.object_table import ObjectTable, check_corners
from pixrec.builders.tf_example import to_tf_example
from pixrec.codecs import images
from pixrec.codecs.header import Size
from pixrec.errors import InputError, about
from pixrec.features.layouts import Context, prefixed
from pixrec.features.schema import KeyOwners
from pixrec.values.arrays import as_numbers, as_strings
from pixrec.values.boxes import BoxFormat, check_format, to_xyxy
from pixrec.values.instances import as_keypoints
from pixrec.values.masks import Polygons, as_masks
from pixrec.values.raster import Raster, RasterSource


class ExampleBuilder:
    """Collects values and encodes them under Model Garden's keys. The calls chain, in any order.

        example = (
            ExampleBuilder()
            .add_image("street.jpg")
            .add_boxes([[48, 240, 195, 371]], labels=[18], box_format="xyxy")
            .build()
        )

    Rasters may be paths, encoded bytes, arrays or PIL images. `prefix=P` turns each key K into P/K;
    annotations belong to the image with their prefix, else to the one with none.
    """

    def __init__(self) -> None:
        self._specs: dict[str, features.Spec] = {}
        self._values: dict[str, Any] = {}
        self._image_sizes: dict[str, Size] = {}
        self._objects: dict[str, ObjectTable] = {}
        self._unsized_cameras: list[str] = []
        self._owners = KeyOwners()

    def add(self, spec: features.Spec, value: Any) -> Self:
        """Adds a value under any spec, your own included."""
        if isinstance(spec, features.Image):
            value = value if isinstance(value, values.Image) else values.Image(_own(value)).upright()
            size = value.size
        layouts = [layout.with_prefix(spec.prefix) for layout in spec.layouts().values()]
        self._owners.claim(spec.name, [key for layout in layouts for key in layout.keys()])  # noqa: SIM118
        name = spec.name if spec.name not in self._specs else layouts[0].key
        self._specs[name], self._values[name] = spec, _own(value)
        if isinstance(spec, features.Image):
            self._image_sizes[spec.prefix] = size
        return self

    def add_image(
        self,
        image: RasterSource | values.Image,
        *,
        format: str | None = None,
        source_id: int | str | bytes | None = None,
        filename: str | None = None,
        label: int | Sequence[int] | None = None,
        exif: Literal["apply", "ignore"] = "apply",
        prefix: str | None = None,
    ) -> Self:
        """Adds a picture. A sound JPEG or PNG keeps its bytes, and is not decoded.

        Args:
            image: An array is RGB of shape (height, width, 3), or grey.
            format: "png", "jpeg", "bmp" or "raw", in any case. By default, anything but a JPEG becomes a PNG.
            source_id: By default a decimal hash of the content that fits int64.
            filename: Stored as given.
            label: The image's class, or a list of its classes.
            exif: Whether to turn the picture as viewers do, or keep the pixels as stored. Annotations
                refer to the result.
        """
        prefix = prefix or ""
        if exif not in ("apply", "ignore"):
            raise InputError(f'exif is {exif!r}, but must be "apply" or "ignore"')
        picture = image if isinstance(image, values.Image) else values.Image(_own(image))
        picture = picture.upright() if exif == "apply" else picture.as_stored()
        self.add(features.Image(format=images.format_named(format) if format else None, prefix=prefix), picture)
        self.add(features.SourceId(prefix=prefix), _content_id(picture) if source_id is None else source_id)
        if filename is not None:
            self.add(features.Filename(prefix=prefix), filename)
        if label is not None:
            spec = features.ClassLabels if np.ndim(label) else features.ClassLabel
            self.add(spec(prefix=prefix), as_numbers(label, np.int64))
        return self

    def add_boxes(
        self,
        boxes: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        box_format: BoxFormat | None = None,
        normalized: bool = False,
        texts: Sequence[str] | None = None,
        scores: ArrayLike | None = None,
        is_crowd: ArrayLike | None = None,
        areas: ArrayLike | None = None,
        difficult: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
        clip: bool = False,
        store_pixels: bool = False,
        prefix: str | None = None,
    ) -> Self:
        """Adds a box for each object. The other columns are those of `Instances`.

        Args:
            boxes: Of shape (objects, 4).
            labels: Class ids. Detectors take 0 for background, so count from 1.
            box_format: Required: "xyxy", "xywh", "cxcywh" or "yxyx".
            normalized: Whether `boxes` are fractions of the image rather than pixels.
            clip: Cut boxes down to the image, instead of refusing those that reach well outside it.
            store_pixels: Write pixels under the keys that end in _pixels, which no trainer reads.
        """
        check_format(box_format)
        xyxy = to_xyxy(boxes, box_format or "xyxy")
        check_corners(xyxy)
        checked = values.Instances(
            xyxy,
            _own(labels),
            size=(1, 1),
            texts=_own(texts),
            scores=_own(scores),
            is_crowd=_own(is_crowd),
            areas=_own(areas),
            difficult=_own(difficult),
            attributes={name: _own(column) for name, column in (attributes or {}).items()},
        )
        table = self._table(prefix)
        table.add(checked.columns(), checked.attributes, normalized=normalized)
        table.clip, table.options["normalized"] = clip, not store_pixels
        return self

    def add_instance_masks(
        self, masks: Iterable[Any], *, areas: ArrayLike | None = None, prefix: str | None = None
    ) -> Self:
        """Adds a mask for each object, stored as an 8-bit PNG of 0 and 1.

        Args:
            masks: For each object: COCO polygons in pixels, a COCO RLE, an array, a PIL image, or a PNG's
                bytes or path. Or one array of shape (objects, height, width).
            areas: By default, each mask's number of pixels.
        """
        parsed = as_masks(masks)
        for mask in parsed:
            if not isinstance(mask, Polygons):
                self._check_size("a mask", mask.size, prefix)
        table = self._table(prefix)
        table.add({"masks": parsed, "areas": _own(areas)}, {})
        table.options["areas"] = True
        return self

    def add_keypoints(
        self,
        keypoints: ArrayLike,
        *,
        normalized: bool = False,
        skeleton: values.Skeleton | None = None,
        prefix: str | None = None,
    ) -> Self:
        """Adds (x, y) or (x, y, visibility) of shape (objects, keypoints, 2 or 3), in pixels unless `normalized`."""
        table = self._table(prefix)
        table.add({"keypoints": as_keypoints(keypoints).copy()}, {}, normalized=normalized)
        table.options["skeleton"] = skeleton
        return self

    def add_semantic_mask(
        self,
        mask: RasterSource,
        *,
        visualization: RasterSource | bool = False,
        ignore: int = 255,
        prefix: str | None = None,
    ) -> Self:
        """Adds a class id for each pixel, as a grey PNG of 8 bits or, where the ids need it, wider.

        Args:
            mask: A palette image gives its indices.
            visualization: A picture of the mask to store with it, or True to colour one.
            ignore: The id of pixels that have no label.
        """
        picture = None if isinstance(visualization, bool | None) else values.Image(_own(visualization))
        labels = values.LabelMap(_own(mask), ignore=ignore, visualization=picture)
        self._check_size("the semantic mask", labels.size, prefix)
        shown = picture is not None or visualization is True
        return self.add(features.SemanticMask(ignore=ignore, visualization=shown, prefix=prefix or ""), labels)

    def add_panoptic_mask(self, category: RasterSource, instance: RasterSource, *, prefix: str | None = None) -> Self:
        """Adds a category (0 for void) and an instance id (0 for stuff or void) for each pixel."""
        panoptic = values.Panoptic.of(_own(category), _own(instance))
        self._check_size("the panoptic mask", panoptic.size, prefix)
        return self.add(features.PanopticMask(prefix=prefix or ""), panoptic)

    def add_depth(self, depth: RasterSource, *, scale: float | None = None, prefix: str | None = None) -> Self:
        """Adds depth without loss: floats in metres, or uint16 with `scale` stored units per metre."""
        return self.add(features.Depth(prefix=prefix or ""), values.Depth(_own(depth), scale=scale))

    def add_camera(
        self,
        camera: values.Camera | ArrayLike,
        R: ArrayLike | None = None,  # noqa: N803
        t: ArrayLike | None = None,
        *,
        prefix: str | None = None,
    ) -> Self:
        """Adds a `Camera`, or the image's K (3 x 3, or fx, fy, cx, cy) with R and t from the world to the camera."""
        if not isinstance(camera, values.Camera):
            camera = values.Camera(camera, R, t, size=(1, 1))
            self._unsized_cameras.append(prefix or "")
        elif R is not None or t is not None:
            raise InputError("a Camera has its own R and t. Pass K with them, or the camera alone.")
        return self.add(features.Camera(prefix=prefix or ""), camera)

    def add_matte(self, matte: RasterSource, *, prefix: str | None = None) -> Self:
        """Adds the foreground's probability: floats from 0 to 1, levels up to 255, a binary mask or a cut-out."""
        soft = _own(matte if isinstance(matte, values.Matte) else values.Matte(_own(matte)))
        self._check_size("the matte", soft.size, prefix)
        return self.add(features.Matte(prefix=prefix or ""), soft)

    def add_point_cloud(self, points: Any, colours: ArrayLike | None = None, *, prefix: str | None = None) -> Self:
        """Adds points of shape (points, 3) with optional RGB colours, a `PointCloud`, or a PLY file's path or bytes."""
        if isinstance(points, str | bytes | os.PathLike):
            points = values.PointCloud.from_ply(points)
        if isinstance(points, values.PointCloud):
            points, colours = points.points, points.colours if colours is None else colours
        return self.add(features.PointCloud(prefix=prefix or ""), values.PointCloud(_own(points), _own(colours)))

    def add_ints(self, key: str, value: ArrayLike, *, prefix: str | None = None) -> Self:
        """Adds an integer, or a list or array of them."""
        return self._add_plain(features.Ints(key), as_numbers(value, np.int64), prefix)

    def add_floats(self, key: str, value: ArrayLike, *, prefix: str | None = None) -> Self:
        """Adds a float, or a list or array of them, as float32."""
        return self._add_plain(features.Floats(key), as_numbers(value, np.float32), prefix)

    def add_bytes(self, key: str, value: bytes | str | Sequence[bytes | str], *, prefix: str | None = None) -> Self:
        """Adds bytes or text, or a list of them. Text is stored as UTF-8."""
        return self._add_plain(features.Bytes(key), as_strings(value), prefix)

    def contents(self) -> tuple[features.Schema, values.Sample]:
        """The schema and the sample that the calls so far describe."""
        specs, sample = dict(self._specs), dict(self._values)
        for prefix, table in self._objects.items():
            objects = table.instances(self._image_sizes.get(prefix), self._image_sizes.get(""))
            name = prefixed(prefix, "objects")
            if name in specs:
                raise InputError(f"{name!r} is written twice, by add() and by the calls that add objects")
            specs[name], sample[name] = features.Objects.of(objects, prefix=prefix, **table.options), objects
        for prefix in self._unsized_cameras:
            if (size := self._image_sizes.get(prefix, self._image_sizes.get(""))) is None:
                raise InputError("K needs the size of its image. Add the image, or pass a pixrec.values.Camera.")
            camera = sample[name := prefixed(prefix, "camera")]
            sample[name] = values.Camera(camera.K, camera.R, camera.t, size=size)
        return features.Schema(specs), values.Sample(sample)

    def serialize(self) -> bytes:
        """The Example as bytes, ready for a TFRecord. It needs no TensorFlow."""
        schema, sample = self.contents()
        return schema.encode(sample).serialize()

    def build(self) -> Any:
        """The tf.train.Example."""
        return to_tf_example(self.serialize())

    def _add_plain(self, spec: features.Tensor, array: Any, prefix: str | None) -> Self:
        shape = (-1, *array.shape[1:]) if array.ndim else ()
        return self.add(dataclasses.replace(spec, shape=shape, prefix=prefix or ""), array)

    def _table(self, prefix: str | None) -> ObjectTable:
        return self._objects.setdefault(prefix or "", ObjectTable())

    def _check_size(self, what: str, size: Size, prefix: str | None) -> None:
        """Encoding checks this too, but here the traceback points at the call that is wrong."""
        with about(what):
            Context(self._image_sizes.get(prefix or ""), has_own_image=True).check_covers_image(size)


def _own(value: Any) -> Any:
    """Encoding happens at the end, by when the caller may have reused an array or deleted a file."""
    if isinstance(value, Raster):
        _ = value.data
    return copy.copy(value) if isinstance(value, np.ndarray | list) else value


def _content_id(image: values.Image) -> int:
    if image.data is not None:
        digest = hashlib.sha256(image.data)
    else:
        digest = hashlib.sha256(repr(image.array.shape).encode())
        digest.update(np.ascontiguousarray(image.array).data)
    return int.from_bytes(digest.digest()[:8]) >> 1
