"""Feature specs: which keys of an Example hold a value, and in what layout."""

from pixrec.features import layouts
from pixrec.features.identity import Filename, OriginalId, SourceId
from pixrec.features.objects import Boxes, InstanceMasks, Keypoints, Objects
from pixrec.features.plain import Bytes, Captions, ClassLabel, ClassLabels, Floats, Ints, Tensor, Text
from pixrec.features.rasters import Depth, Image, PackedPanoptic, PanopticMask, SemanticMask
from pixrec.features.schema import Schema
from pixrec.features.spec import Spec

__all__ = [
    "Boxes",
    "Bytes",
    "Captions",
    "ClassLabel",
    "ClassLabels",
    "Depth",
    "Filename",
    "Floats",
    "Image",
    "InstanceMasks",
    "Ints",
    "Keypoints",
    "Objects",
    "OriginalId",
    "PackedPanoptic",
    "PanopticMask",
    "Schema",
    "SemanticMask",
    "SourceId",
    "Spec",
    "Tensor",
    "Text",
    "layouts",
]
