"""Dataset formats. Each is a `Source`, and so can your own be. `detect` picks the one that fits a folder."""

from typing import TYPE_CHECKING, Any

from pixrec.formats.detection import FORMATS, detect
from pixrec.formats.source import Class, Item, Listing, Loader, Scanner, Source

if TYPE_CHECKING:
    from pixrec.formats.cityscapes import Cityscapes
    from pixrec.formats.co3d import Co3d
    from pixrec.formats.coco import Coco
    from pixrec.formats.cvat import Cvat
    from pixrec.formats.folders import ImageFolder
    from pixrec.formats.labelme import Labelme
    from pixrec.formats.masks import MaskFolder
    from pixrec.formats.rgbd import Rgbd
    from pixrec.formats.tables import Csv
    from pixrec.formats.voc import Voc
    from pixrec.formats.yolo import Yolo

__all__ = [
    "Cityscapes",
    "Class",
    "Co3d",
    "Coco",
    "Csv",
    "Cvat",
    "ImageFolder",
    "Item",
    "Labelme",
    "Listing",
    "Loader",
    "MaskFolder",
    "Rgbd",
    "Scanner",
    "Source",
    "Voc",
    "Yolo",
    "detect",
]


def __getattr__(name: str) -> Any:
    """Imports a format on first use, so that a conversion waits for no other than its own."""
    for entry in FORMATS.values():
        if entry.name == name:
            return entry.load()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
