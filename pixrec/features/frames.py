"""Specs of 3D frames: cameras, mattes, point clouds and what is known of a frame."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from pixrec import values
from pixrec.errors import InputError
from pixrec.features.layouts import AnyLayout, Array, Context, LabelRaster
from pixrec.features.spec import SingleField, Spec

CLOUD_SPLIT = "point_clouds"
"""The split that holds each sequence's point cloud once, in a record of its own."""

_FRAME_FIELDS = {
    name: Array(f"image/frame/{name}", dtype, shape)  # type: ignore[arg-type]
    for name, dtype, shape in (
        ("sequence", "string", ()),
        ("category", "string", ()),
        ("number", "int64", ()),
        ("timestamp", "float64", ()),
        ("type", "string", ()),
        ("camera_quality", "float64", ()),
        ("point_cloud_quality", "float64", ()),
        ("is_withheld", "bool", ()),
        ("is_empty", "bool", ()),
        ("meta", "string", ()),
        ("box", "float64", (4,)),
        ("original_size", "int64", (2,)),
        ("size", "int64", (2,)),
        ("placement", "float64", (8,)),
    )
}
_PLAIN_FRAME_FIELDS = tuple(_FRAME_FIELDS)[: tuple(_FRAME_FIELDS).index("meta")]


def _expect(value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"expected a pixrec.values.{kind.__name__}, but found {type(value).__name__}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Camera(Spec):
    """A `Camera`, in float64, with the size of the image that it refers to."""

    def layouts(self) -> Mapping[str, AnyLayout]:
        return {
            "K": Array("image/camera/K", "float64", (3, 3)),
            "R": Array("image/camera/R", "float64", (3, 3)),
            "t": Array("image/camera/t", "float64", (3,)),
            "size": Array("image/camera/size", "int64", (2,)),
        }

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        _expect(value, values.Camera)
        context.check_covers_image(value.size)
        return {"K": value.K, "R": value.R, "t": value.t, "size": value.size}

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> values.Camera:
        if missing := [name for name, field in fields.items() if field is None]:
            raise InputError(f"the record's camera has no {missing[0]}")
        return values.Camera(**fields)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Matte(Spec):
    """The foreground's probability, as an 8-bit grey PNG of 0 to 255."""

    def layouts(self) -> Mapping[str, AnyLayout]:
        return {"levels": LabelRaster("image/matte", ignore=0)}

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        matte = value if isinstance(value, values.Matte) else values.Matte(value)
        if type(self) is Matte:
            context.check_covers_image(matte.size)
        return {"levels": matte.verbatim or matte.array}

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> values.Matte:
        return values.Matte(fields["levels"].data or fields["levels"].array, exact=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DepthMask(Matte):
    """A `Matte` of the depths that are sure enough to evaluate on. Like depth, it may have a resolution of its own."""

    def default_name(self) -> str:
        return "depth_mask"

    def layouts(self) -> Mapping[str, AnyLayout]:
        return {"levels": LabelRaster("image/depth/mask", ignore=0)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class PointCloud(Spec):
    """A `PointCloud`, as the bytes of its little-endian float32 points and of its uint8 colours."""

    def default_name(self) -> str:
        return "point_cloud"

    def layouts(self) -> Mapping[str, AnyLayout]:
        return {name: Array(f"image/point_cloud/{name}", "bytes") for name in ("points", "colours")}

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        cloud = value if isinstance(value, values.PointCloud) else values.PointCloud(value)
        colours = None if cloud.colours is None else cloud.colours.tobytes()
        return {"points": cloud.points.astype("<f4", copy=False).tobytes(), "colours": colours}

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> values.PointCloud:
        points, colours = fields["points"] or b"", fields["colours"]
        if len(points) % 12 or (colours is not None and 4 * len(colours) != len(points)):
            raise InputError("the bytes of the points and their colours are not three numbers for each point")
        rgb = None if colours is None else np.frombuffer(colours, np.uint8).reshape(-1, 3)
        return values.PointCloud(np.frombuffer(points, "<f4").reshape(-1, 3), rgb)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PointCloudId(SingleField):
    """The source id, in the split "point_clouds", of the cloud that a sequence's frames share."""

    def default_name(self) -> str:
        return "point_cloud_id"

    def layout(self) -> Array:
        return Array("image/point_cloud/id", "int64")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Frame(Spec):
    """A `Frame`. Its `meta` is JSON, and "placement" is the scale, offset and window of its geometry, if it moved."""

    def layouts(self) -> Mapping[str, AnyLayout]:
        return _FRAME_FIELDS

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        _expect(value, values.Frame)
        context.check_covers_image(value.size)
        fields = {name: field for name in _PLAIN_FRAME_FIELDS if (field := getattr(value, name)) is not False}
        if not (moved := value.geometry).is_identity:
            fields |= {"size": moved.size, "placement": (*moved.scale, *moved.offset, *moved.window)}
        if value.meta:
            try:
                fields["meta"] = msgspec.json.encode(value.meta, order="deterministic")
            except (TypeError, ValueError, RecursionError) as error:
                raise InputError(f"meta must be what JSON can hold: {error}") from None
        fields |= {"box": value.box, "original_size": value.original_size}
        return {name: field for name, field in fields.items() if not (isinstance(field, str) and not field)}

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> values.Frame:
        found = {name: field for name, field in fields.items() if field is not None}
        found |= {name: tuple(field.tolist()) for name, field in found.items() if isinstance(field, np.ndarray)}
        try:
            geometry = values.Warp.identity(original := found.pop("original_size"))
            if placed := found.pop("placement", None):
                geometry = values.Warp(original, found.pop("size"), placed[:2], placed[2:4], placed[4:])
            meta = msgspec.json.decode(found.pop("meta", "{}"), type=dict[str, Any])
            return values.Frame(geometry=geometry, meta=meta, **found)
        except (KeyError, TypeError, ZeroDivisionError, RecursionError, msgspec.DecodeError) as error:
            raise InputError(f"the record's frame is incomplete or damaged: {error}") from None
