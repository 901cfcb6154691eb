"""What a sample is made of.

Sizes are (height, width). Coordinates are continuous pixels from the top left corner, and boxes are xyxy.
Values never change once made, and rasters stay encoded until their pixels are needed.
"""

from pixrec.values.camera import Camera
from pixrec.values.depth import Depth
from pixrec.values.frame import Frame
from pixrec.values.image import Image
from pixrec.values.instances import Instances
from pixrec.values.keypoints import Skeleton
from pixrec.values.label_map import LabelMap, Panoptic
from pixrec.values.masks import Masks, Polygons, Rle
from pixrec.values.matte import Matte
from pixrec.values.point_cloud import PointCloud
from pixrec.values.sample import Sample
from pixrec.values.warp import Warp

__all__ = [
    "Camera",
    "Depth",
    "Frame",
    "Image",
    "Instances",
    "LabelMap",
    "Masks",
    "Matte",
    "Panoptic",
    "PointCloud",
    "Polygons",
    "Rle",
    "Sample",
    "Skeleton",
    "Warp",
]
