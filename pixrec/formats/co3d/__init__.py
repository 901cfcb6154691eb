"""CO3D, and other datasets in the layout of PyTorch3D's Implicitron."""

from pixrec.formats.co3d.source import Co3d

__all__ = ["Co3d"]
