"""Dataset formats. Each is a `Source`, and so can your own be."""

from pixrec.formats.coco import Coco
from pixrec.formats.source import Class, Item, Listing, Loader, Scanner, Source

__all__ = ["Class", "Coco", "Item", "Listing", "Loader", "Scanner", "Source"]
