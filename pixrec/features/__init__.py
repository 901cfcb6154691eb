"""Feature specs: which keys of an Example hold a value, and in what layout."""

from pixrec.features import layouts
from pixrec.features.frames import CLOUD_SPLIT, Camera, DepthMask, Frame, Matte, PointCloud, PointCloudId
from pixrec.features.identity import Filename, OriginalId, SourceId
from pixrec.features.objects import Boxes, InstanceMasks, Keypoints, Objects
from pixrec.features.plain import Bytes, Captions, ClassLabel, ClassLabels, Floats, Ints, Tensor, Text
from pixrec.features.rasters import Depth, Image, PackedPanoptic, PanopticMask, SemanticMask
from pixrec.features.schema import Schema
from pixrec.features.spec import Spec

__all__ = [
    "CLOUD_SPLIT",
    "Boxes",
    "Bytes",
    "Camera",
    "Captions",
    "ClassLabel",
    "ClassLabels",
    "Depth",
    "DepthMask",
    "Filename",
    "Floats",
    "Frame",
    "Image",
    "InstanceMasks",
    "Ints",
    "Keypoints",
    "Matte",
    "Objects",
    "OriginalId",
    "PackedPanoptic",
    "PanopticMask",
    "PointCloud",
    "PointCloudId",
    "Schema",
    "SemanticMask",
    "SourceId",
    "Spec",
    "Tensor",
    "Text",
    "layouts",
]
