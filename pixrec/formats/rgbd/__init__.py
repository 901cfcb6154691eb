"""Folders of colour images and of depth maps, with optional intrinsics and poses."""

from pixrec.formats.rgbd.source import Rgbd

__all__ = ["Rgbd"]
