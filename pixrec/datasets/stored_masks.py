"""Instance masks from records, which are written again as the bytes that they came in."""

import functools

import numpy as np

from pixrec.codecs import images, rle
from pixrec.values.masks import Bitmap, Masks


class StoredBitmap(Bitmap):
    @functools.cached_property
    def encoded(self) -> rle.EncodedMask:
        """Its own PNG if that is what trainers read, 8-bit grey of 0 and 1, and else a new one."""
        data, header = self.data, self.header
        assert data is not None and header is not None
        if (header.format, header.channels, header.bit_depth) == ("png", 1, 8):
            pixels = images.decode_samples(data)
            left, top, right, bottom = box = rle.dense_box(pixels)
            if (window := pixels[top:bottom, left:right]).max(initial=0) <= 1:
                return rle.EncodedMask(data, int(np.count_nonzero(window)), box)
        return rle.dense_to_png(self.draw())


class StoredMasks(Masks):
    @classmethod
    def of(cls, masks: Masks) -> "StoredMasks":
        """From the masks of a decoded record."""
        return cls(
            [StoredBitmap(mask.data) for mask in masks.items if isinstance(mask, Bitmap) and mask.data], masks.size
        )

    def encoded(self) -> list[rle.EncodedMask]:
        stored = [mask.encoded for mask in self.items if isinstance(mask, StoredBitmap)]
        return stored if len(stored) == len(self) else super().encoded()

    def count_rewritten(self) -> int:
        return sum(mask.encoded.png is not mask.data for mask in self.items if isinstance(mask, StoredBitmap))
