"""COCO's JSON."""

from pixrec.formats.coco.source import Coco

__all__ = ["Coco"]
