"""Specs of images, label maps and depth."""

import dataclasses
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from pixrec import values
from pixrec.codecs import images
from pixrec.codecs.header import describe_size
from pixrec.errors import InputError
from pixrec.features.layouts import AnyLayout, Context, DepthRaster, LabelRaster, Picture
from pixrec.features.spec import SingleField, Spec


@dataclasses.dataclass(frozen=True, kw_only=True)
class Image(SingleField):
    """A picture, with its format, height, width and channels.

    Attributes:
        format: "jpeg", "png", "bmp" or "raw". By default JPEG and PNG files keep their bytes, and
            everything else becomes a PNG.
        sha256: Whether to store the hash of the encoded bytes too.
    """

    format: images.Format | None = None
    sha256: bool = False

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in get_args(images.Format):
            raise InputError(f"the image format is {self.format!r}, but must be one of {get_args(images.Format)}")

    def layout(self) -> Picture:
        return Picture("image", format=self.format, sha256=self.sha256)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SemanticMask(Spec):
    """A class for each pixel, as a `LabelMap`.

    Attributes:
        ignore: The id of pixels that have no label.
        visualization: Whether to store a picture of the mask too: the map's own, or else one in VOC's colours.
    """

    ignore: int = 255
    visualization: bool = False

    def default_name(self) -> str:
        return "semantic"

    def layouts(self) -> Mapping[str, AnyLayout]:
        layouts: dict[str, AnyLayout] = {"mask": LabelRaster("image/segmentation/class", ignore=self.ignore)}
        if self.visualization:
            layouts["visualization"] = Picture("image/segmentation/class/visualization", described=False)
        return layouts

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        mask = value if isinstance(value, values.LabelMap) else values.LabelMap(value)
        context.check_covers_image(mask.size)
        if not self.visualization:
            return {"mask": mask}
        picture = mask.visualization or mask.colourised()
        if picture.size != mask.size:
            raise InputError(f"it is {describe_size(mask.size)}, but its picture is {describe_size(picture.size)}")
        return {"mask": mask, "visualization": picture}

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> values.LabelMap | None:
        mask: values.LabelMap | None = fields["mask"]
        if mask is not None:
            mask.visualization = fields.get("visualization")
        return mask


@dataclasses.dataclass(frozen=True, kw_only=True)
class PanopticMask(Spec):
    """A category and an instance for each pixel, as a `Panoptic` or a pair of maps.

    Model Garden's builder and its loaders use different keys, so each map is stored under both.
    """

    def default_name(self) -> str:
        return "panoptic"

    def layouts(self) -> Mapping[str, AnyLayout]:
        return {
            name: LabelRaster(f"image/panoptic/{name}", ignore=0, alias=f"image/panoptic/{name}_mask")
            for name in ("category", "instance")
        }

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        panoptic = value if isinstance(value, values.Panoptic) else values.Panoptic.of(*value)
        context.check_covers_image(panoptic.size)
        return {"category": panoptic.category, "instance": panoptic.instance}

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> values.Panoptic:
        if fields["category"] is None or fields["instance"] is None:
            raise InputError("the record has only one of the category map and the instance map")
        return values.Panoptic(**fields)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PackedPanoptic(Spec):
    """A `Panoptic` as DeepLab2 stores it: raw int32 of category x `divisor` + instance, under the semantic key.

    Attributes:
        ignore: What void is stored as. Unless that is 0, categories are stored counting from 0, as Cityscapes' are.
    """

    divisor: int = 1000
    ignore: int = 0

    def default_name(self) -> str:
        return "panoptic"

    def layouts(self) -> Mapping[str, AnyLayout]:
        return {"packed": LabelRaster("image/segmentation/class", ignore=self.ignore * self.divisor, raw=True)}

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        panoptic = value if isinstance(value, values.Panoptic) else values.Panoptic.of(*value)
        context.check_covers_image(panoptic.size)
        if (highest := panoptic.instance.array.max()) >= self.divisor:
            raise InputError(f"there is an instance {highest}, but the label divisor is {self.divisor}")
        category = panoptic.category.array.astype(np.int64)
        if self.ignore:
            category = np.where(category == 0, self.ignore, category - 1)
        return {"packed": category * self.divisor + panoptic.instance.array}

    def from_fields(self, fields: Mapping[str, Any], context: Context) -> values.Panoptic:
        category, instance = divmod(fields["packed"].array, self.divisor)
        if self.ignore:
            category = np.where(category == self.ignore, 0, category + 1)
        return values.Panoptic.of(category, instance)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Depth(SingleField):
    """A depth map, stored without loss. It may have a resolution of its own."""

    def layout(self) -> DepthRaster:
        return DepthRaster("image/depth")
