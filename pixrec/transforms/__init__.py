"""Transforms that move every annotation together, at write time and at read time.

    from pixrec import transforms as T

    pixrec.convert(source, "records", transform=T.Resize(max_side=1024))
    dataset = pixrec.open("records", "train", transform=[T.RandomCrop(512), T.RandomHorizontalFlip()])
    batch = T.collate([dataset[0], dataset[1]], layout="chw")

Any function `transform(sample, rng) -> Sample` is a transform too.
"""

from pixrec.transforms import frame_batching as _frame_batching  # noqa: F401 (registers with `collate`)
from pixrec.transforms.base import Transform
from pixrec.transforms.batching import Collate, collate
from pixrec.transforms.compose import Compose, ImageOnly, apply
from pixrec.transforms.cropping import CenterCrop, Crop, RandomCrop, RandomWindow
from pixrec.transforms.foreground import BoxFromMatte, CropToBox, CropToForeground, FramePreset, MaskDepth, MaskImage
from pixrec.transforms.geometric import Draft, Geometric
from pixrec.transforms.loading import class_presence, load_batch
from pixrec.transforms.mixing import Mixup
from pixrec.transforms.padding import Letterbox, Pad, RandomExpand
from pixrec.transforms.photometric import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    ColorJitter,
    Normalize,
    ShuffleChannels,
    SwapRedBlue,
)
from pixrec.transforms.resizing import (
    HorizontalFlip,
    RandomHorizontalFlip,
    RandomResize,
    RandomVerticalFlip,
    Resize,
    VerticalFlip,
)
from pixrec.values import Warp

__all__ = [
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "BoxFromMatte",
    "CenterCrop",
    "Collate",
    "ColorJitter",
    "Compose",
    "Crop",
    "CropToBox",
    "CropToForeground",
    "Draft",
    "FramePreset",
    "Geometric",
    "HorizontalFlip",
    "ImageOnly",
    "Letterbox",
    "MaskDepth",
    "MaskImage",
    "Mixup",
    "Normalize",
    "Pad",
    "RandomCrop",
    "RandomExpand",
    "RandomHorizontalFlip",
    "RandomResize",
    "RandomVerticalFlip",
    "RandomWindow",
    "Resize",
    "ShuffleChannels",
    "SwapRedBlue",
    "Transform",
    "VerticalFlip",
    "Warp",
    "apply",
    "class_presence",
    "collate",
    "load_batch",
]
