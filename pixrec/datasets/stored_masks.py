"""Instance masks from records, which are written again as the bytes that they came in."""

import functools
from collections.abc import Iterator

import numpy as np

from pixrec.codecs import mask_png, rle
from pixrec.codecs.header import Array
from pixrec.values.masks import Bitmap, Masks, Patch


def stored_patch(mask: Bitmap) -> Patch:
    """The box around a mask's pixels. Those of an 8-bit grey PNG keep their values, which may be other than 1."""
    if mask.data is not None and mask.header is not None and mask_png.is_grey(mask.header):
        return Patch(*mask_png.to_window(mask.data, mask.header), mask.size)
    return Patch.of(mask)


def patches(masks: Masks) -> Iterator[Patch]:
    """Like `Masks.patches`, and several times as quick for masks from records."""
    if not all(isinstance(mask, Bitmap) for mask in masks.items):
        return masks.patches()
    stored = (stored_patch(mask) for mask in masks.items if isinstance(mask, Bitmap))
    return (Patch((each.pixels != 0).view(np.uint8), each.top, each.left, each.size) for each in stored)


class StoredBitmap(Bitmap):
    def draw(self) -> Array:
        return np.minimum(stored_patch(Bitmap(self.data or b"")).array, 1)

    @functools.cached_property
    def encoded(self) -> rle.EncodedMask:
        """Its own PNG if that is what trainers read, 8-bit grey of 0 and 1, and else a new one."""
        assert self.data is not None and self.header is not None
        if mask_png.is_grey(self.header) and (patch := stored_patch(self)).pixels.max(initial=0) <= 1:
            return rle.EncodedMask(self.data, int(np.count_nonzero(patch.pixels)), patch.box)
        return rle.dense_to_png(self.draw())


class StoredMasks(Masks):
    @classmethod
    def of(cls, masks: Masks) -> "StoredMasks":
        """From the masks of a decoded record."""
        files = [mask.data for mask in masks.items if isinstance(mask, Bitmap) and mask.data]
        return cls(map(StoredBitmap, files), masks.size)

    def encoded(self) -> list[rle.EncodedMask]:
        stored = [mask.encoded for mask in self.items if isinstance(mask, StoredBitmap)]
        return stored if len(stored) == len(self) else super().encoded()

    def count_rewritten(self) -> int:
        return sum(mask.encoded.png is not mask.data for mask in self.items if isinstance(mask, StoredBitmap))
