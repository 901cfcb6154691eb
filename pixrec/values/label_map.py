"""Rasters of ids: semantic masks and panoptic maps."""

import dataclasses

import numpy as np

from pixrec.codecs.header import Array, Size, describe_size
from pixrec.errors import InputError
from pixrec.values import resampling
from pixrec.values.arrays import as_numbers
from pixrec.values.image import Image
from pixrec.values.raster import Raster, RasterSource
from pixrec.values.warp import Warp


class LabelMap(Raster):
    """An integer id for each pixel. `array` has shape (height, width); a palette PNG gives its indices.

    Args:
        source: A path, encoded bytes, an array or a PIL image.
        ignore: The id of pixels that have no label, with which padding is filled.
        visualization: A picture of the map for people to look at.
    """

    def __init__(self, source: RasterSource, *, ignore: int = 255, visualization: Image | None = None) -> None:
        super().__init__(source)
        self.ignore = ignore
        self.visualization = visualization

    def narrowed(self) -> Array:
        """The ids in the first of uint8, uint16 and int32 that holds them all."""
        ids = self.array
        if ids.dtype == np.uint8:
            return ids
        if ids.min() >= 0 and (highest := ids.max()) < 1 << 16:
            return ids.astype(np.uint8 if highest < 1 << 8 else np.uint16, copy=False)
        return as_numbers(ids, np.int32)

    def colourised(self) -> Image:
        """The map in PASCAL VOC's colours, continued for any id."""
        ids = self.narrowed()
        if ids.dtype == np.int32:
            present, ids = np.unique(ids, return_inverse=True)
            return Image(label_colours(present).take(ids.reshape(self.size), axis=0))
        return Image(label_colours(np.arange(int(ids.max()) + 1)).take(ids, axis=0))

    def warp(self, warp: Warp) -> LabelMap:
        ids, picture = self.array, self.visualization
        if warp.pads and not np.iinfo(ids.dtype).min <= self.ignore <= np.iinfo(ids.dtype).max:
            ids = ids.astype(np.promote_types(ids.dtype, np.min_scalar_type(self.ignore)))
        if picture is not None:
            picture = picture.warp(dataclasses.replace(warp.at(picture.size), interpolation="nearest", fill=0))
        return LabelMap(
            resampling.nearest(ids, warp, self.ignore, warp.mode), ignore=self.ignore, visualization=picture
        )

    def _checked(self, pixels: Array) -> Array:
        if pixels.ndim == 3 and pixels.shape[2] in (2, 3, 4):
            colours = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., :1]
            if (colours != colours[..., :1]).any():
                raise InputError("the label map holds colours rather than ids. Map each colour to an id first.")
            pixels = pixels[..., 0]
        ids = super()._checked(pixels)
        return ids if ids.dtype.kind in "iu" else as_numbers(ids, np.uint8 if ids.dtype == bool else np.int32)


def label_colours(ids: Array) -> Array:
    """PASCAL VOC's colour for each id, of shape (..., 3): the id's bits, dealt to the channels from the top."""
    place = np.arange(8)[:, None]
    bits = (ids[..., None, None].astype(np.int64) >> (3 * place + np.arange(3))) & 1
    colours: Array = (bits << (7 - place)).sum(axis=-2).astype(np.uint8)
    return colours


@dataclasses.dataclass(frozen=True)
class Panoptic:
    """A category and an instance id for each pixel. Category 0 is void; instance 0 is stuff or void."""

    category: LabelMap
    instance: LabelMap

    def __post_init__(self) -> None:
        if self.category.size != self.instance.size:
            raise InputError(
                f"the category map is {describe_size(self.category.size)}, "
                f"but the instance map is {describe_size(self.instance.size)}"
            )

    @classmethod
    def of(cls, category: RasterSource | LabelMap, instance: RasterSource | LabelMap) -> Panoptic:
        """From paths, encoded bytes, arrays or PIL images."""
        return cls(*(ids if isinstance(ids, LabelMap) else LabelMap(ids, ignore=0) for ids in (category, instance)))

    @property
    def size(self) -> Size:
        return self.category.size

    def warp(self, warp: Warp) -> Panoptic:
        return Panoptic(self.category.warp(warp), self.instance.warp(warp))
