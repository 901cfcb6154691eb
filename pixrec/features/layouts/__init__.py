"""The closed set of ways in which a value lies in an Example.

Writing, reading with NumPy and parsing with TensorFlow are each written once per layout. A spec is only a
choice of layouts, so a new one needs no code for any of them.
"""

from pixrec.features.layouts.base import Context, Layout, prefixed
from pixrec.features.layouts.numbers import Array, Coordinates
from pixrec.features.layouts.rasters import DepthRaster, LabelRaster, MaskList, Picture, RasterLayout

type AnyLayout = Array | Coordinates | Picture | LabelRaster | DepthRaster | MaskList

__all__ = [
    "AnyLayout",
    "Array",
    "Context",
    "Coordinates",
    "DepthRaster",
    "LabelRaster",
    "Layout",
    "MaskList",
    "Picture",
    "RasterLayout",
    "prefixed",
]
