"""Instance masks, each kept in the form it came in until it is needed."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, cast, overload

import numpy as np

from pixrec.codecs import mask_png, png, polygons, rle, runs
from pixrec.codecs.header import Array, Size, check_size, describe_size
from pixrec.codecs.mask_png import EncodedMask
from pixrec.errors import InputError, about
from pixrec.values.arrays import as_numbers
from pixrec.values.raster import Raster
from pixrec.values.warp import Warp

# With more edges than one in so many pixels, a mask is sooner compressed as pixels than written from its runs.
_PIXELS_PER_EDGE = 32


class Polygons:
    """One object's outlines, in pixels. The mask is their union.

    Args:
        outlines: One outline or a list of them, each as x0, y0, x1, y1, ... or as (x, y) pairs. Those with
            fewer than three points enclose nothing; they are left out, and counted in `discarded`.
    """

    __slots__ = ("discarded", "parts")

    def __init__(self, outlines: Sequence[Any] = ()) -> None:
        parts = [_coordinates(outline) for outline in ([outlines] if _is_one_outline(outlines) else outlines)]
        self.parts = [part for part in parts if len(part) >= 6]
        self.discarded = len(parts) - len(self.parts)


def _warp_outlines(shapes: Sequence[Polygons], warp: Warp) -> Iterator[Polygons]:
    """Moves an image's outlines together, which shares NumPy's cost per call, and cuts them off at any padding.

    They may reach past the canvas, where nothing is drawn.
    """
    parts = [part for shape in shapes for part in shape.parts]
    if parts:
        bounds = list(itertools.accumulate((len(part) // 2 for part in parts), initial=0))
        points = warp.points(np.concatenate(parts).reshape(-1, 2))
        parts = [points[start:end].ravel() for start, end in itertools.pairwise(bounds)]
        if warp.pads:
            is_padded = np.not_equal(warp.window, (0, 0, *warp.size[::-1]))
            window = np.where(is_padded, warp.window, (-np.inf, -np.inf, np.inf, np.inf))
            is_outside = ((points < window[:2]) | (points > window[2:])).ravel()
            for index in np.logical_or.reduceat(is_outside, 2 * np.array(bounds[:-1])).nonzero()[0].tolist():
                parts[index] = polygons.clipped(parts[index], window.tolist())
    moved = iter(parts)
    for shape in shapes:
        warped = Polygons()
        warped.parts = [part for part in itertools.islice(moved, len(shape.parts)) if len(part) >= 6]
        yield warped


def _is_one_outline(outlines: Sequence[Any]) -> bool:
    if not len(outlines):
        return False
    if not hasattr(outlines[0], "__len__"):
        return True
    return len(outlines[0]) == 2 and all(np.shape(point) == (2,) for point in outlines)


def _coordinates(outline: Any) -> Array:
    try:
        coordinates = np.asarray(outline, np.float64).ravel()
    except TypeError, ValueError:
        raise InputError("a polygon holds something other than numbers") from None
    if len(coordinates) % 2:
        raise InputError(f"a polygon has {len(coordinates)} coordinates, but they come in (x, y) pairs")
    return coordinates


class Rle:
    """One object's mask as COCO run lengths: a list of counts, or their compressed string."""

    __slots__ = ("counts", "size")

    def __init__(self, counts: Sequence[int] | Array | str | bytes, size: Sequence[int]) -> None:
        if np.shape(size) != (2,):
            raise InputError(f"an RLE's size is [height, width], but found {size}")
        height, width = as_numbers(size, np.int64).tolist()
        self.size: Size = (height, width)
        check_size(self.size)
        if isinstance(counts, str | bytes):
            counts = rle.from_string(counts.encode() if isinstance(counts, str) else counts)
        self.counts = rle.checked(as_numbers(counts, np.int64), self.size)


class Bitmap(Raster):
    """One object's mask as pixels: anything but 0 is the object. `array` is uint8 0 and 1."""

    def window(self) -> Patch:
        """The box around the object. Nothing decoded is kept: thousands of masks must never all be dense at once."""
        if (stored := self.stored_window()) is not None:
            return Patch((stored.pixels != 0).view(np.uint8), stored.top, stored.left, self.size)
        dense = self.array if self.data is None else Bitmap(self.data).array
        left, top, right, bottom = runs.dense_box(dense)
        return Patch(dense[top:bottom, left:right], top, left, self.size)

    def stored_window(self) -> Patch | None:
        """For an 8-bit grey PNG, the box around the object with the file's own values, which may be other than 1."""
        data, header = self.data, self.header
        if data is None or header is None or not mask_png.is_grey(header):
            return None
        with about(self.path):
            return Patch(*mask_png.to_window(data, header), header.size)

    def encodable(self) -> EncodedMask | runs.Runs:
        """The file itself if it is what trainers read, 8-bit grey of 0 and 1. Else the runs to make one from."""
        if (data := self.data) and (stored := self.stored_window()) is not None and stored.pixels.max(initial=0) <= 1:
            self.check()
            return EncodedMask(data, int(np.count_nonzero(stored.pixels)), stored.box)
        patch = self.window()
        most_edges = patch.size[0] * patch.size[1] // _PIXELS_PER_EDGE
        traced = runs.from_window(patch.pixels, patch.top, patch.left, patch.size, at_most=most_edges)
        return traced or EncodedMask(png.encode(patch.array), int(np.count_nonzero(patch.pixels)), patch.box)

    def _checked(self, pixels: Array) -> Array:
        if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
            alpha = pixels[..., -1]
            pixels = pixels[..., :-1] if alpha.all() else alpha
        if pixels.ndim == 3 and pixels.shape[2] == 3:
            pixels = np.asarray(pixels.any(axis=2))
        pixels = super()._checked(pixels)
        if pixels.dtype.kind not in "biu" and not np.isin(pixels, (0, 1, 255)).all():
            raise InputError("the mask holds values other than 0 and 1. Apply a threshold, as in mask > 0.5.")
        # Pillow's booleans hold 255, so those are compared too.
        foreground: Array = (pixels.view(np.uint8) if pixels.dtype == bool else pixels) != 0
        return foreground.view(np.uint8)


class Patch(Bitmap):
    """A bitmap that is blank outside a window, which is all that it holds and all that a warp touches.

    With `is_tight`, the object touches each side of the window.
    """

    def __init__(self, pixels: Array, top: int, left: int, size: Size, *, is_tight: bool = True) -> None:
        self.pixels, self.top, self.left, self._size, self._is_tight = pixels, top, left, size, is_tight
        self.path, self._data, self._header, self._array = "", None, None, None

    def window(self) -> Patch:
        return self

    @property
    def size(self) -> Size:
        return self._size

    @property
    def array(self) -> Array:
        return self.paste(np.zeros(self._size, np.uint8))

    @property
    def box(self) -> tuple[int, int, int, int]:
        """xyxy around the foreground; zeros if there is none."""
        left, top, right, bottom = (0, 0, *self.pixels.shape[::-1]) if self._is_tight else runs.dense_box(self.pixels)
        return (self.left + left, self.top + top, self.left + right, self.top + bottom) if right else (0, 0, 0, 0)

    def paste(self, canvas: Array) -> Array:
        height, width = self.pixels.shape
        canvas[self.top : self.top + height, self.left : self.left + width] = self.pixels
        return canvas

    def warp(self, warp: Warp) -> Patch:
        (height, width), (rows, columns) = self.pixels.shape, warp.nearest
        rows, columns = rows - self.top, columns - self.left
        new_rows = ((rows >= 0) & (rows < height)).nonzero()[0]
        new_columns = ((columns >= 0) & (columns < width)).nonzero()[0]
        if not (len(new_rows) and len(new_columns)):
            return Patch(np.zeros((0, 0), np.uint8), 0, 0, warp.size)
        pixels = self.pixels[rows[new_rows]].take(columns[new_columns], axis=1)
        top, left = warp.slices[0].start + new_rows.item(0), warp.slices[1].start + new_columns.item(0)
        return Patch(pixels, top, left, warp.size, is_tight=False)


Mask = Polygons | Rle | Bitmap


def as_mask(value: Any) -> Mask:
    """Tells a mask's form from its type: lists are polygons, mappings are RLE, and the rest are pixels."""
    if isinstance(value, Mask):
        return value
    if isinstance(value, (list, tuple)):
        return Polygons(value)
    if isinstance(value, Mapping):
        if "counts" not in value or "size" not in value:
            raise InputError(f'an RLE has "counts" and "size", but found {list(value)}')
        return Rle(value["counts"], value["size"])
    return Bitmap(value)


def as_masks(values: Iterable[Any]) -> list[Mask]:
    if isinstance(values, (str, bytes, os.PathLike, dict)) or getattr(values, "ndim", None) == 2:
        raise InputError("expected a mask for each object, but found a single mask. Put it in a list.")
    return list(map(as_mask, values))


class Masks:
    """The masks of an image's objects. `masks[i]` is uint8 0 and 1, and `masks.array` stacks them all.

    Args:
        masks: For each object: polygons, a COCO RLE, an array, a PIL image, or a PNG's bytes or path.
        size: The image's (height, width).
    """

    __slots__ = ("_drawn", "_encoded", "items", "size")

    def __init__(self, masks: Iterable[Any], size: Size) -> None:
        self.items = as_masks(masks)
        self.size = size
        self._drawn: list[runs.Runs | None] | None = None
        self._encoded: list[EncodedMask] | None = None
        for index, mask in enumerate(self.items):
            if not isinstance(mask, Polygons) and mask.size != size:
                raise InputError(f"mask {index} is {describe_size(mask.size)}, but the image is {describe_size(size)}")

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Array]:
        """Draws one mask at a time."""
        return (patch.array for patch in self.patches())

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Self: ...
    def __getitem__(self, index: Any) -> Array | Self:
        chosen = np.arange(len(self))[index]
        rows = chosen.ravel().tolist()
        subset = type(self)([self.items[row] for row in rows], self.size)
        subset._drawn = self._drawn and [self._drawn[row] for row in rows]
        return subset if chosen.ndim else next(iter(subset))

    @property
    def array(self) -> Array:
        """uint8 of shape (objects, height, width)."""
        return self.paste(np.zeros((len(self), *self.size), np.uint8))

    def paste(self, canvases: Array) -> Array:
        """Draws each mask at the top left of its own blank canvas, which may be larger."""
        for canvas, patch in zip(canvases, self.patches(), strict=False):
            patch.paste(canvas)
        return canvases

    def patches(self, rows: Iterable[int] | None = None) -> Iterator[Patch]:
        """Draws one mask at a time, of all or of some rows, and only the window that it occupies."""
        (drawn,) = _runs_of([self])
        for row in range(len(self)) if rows is None else rows:
            mask, its_runs = self.items[row], drawn[row]
            yield cast(Bitmap, mask).window() if its_runs is None else Patch(*runs.to_window(its_runs), self.size)

    def warp(self, warp: Warp) -> Masks:
        """Polygons stay polygons. The other forms take the nearest pixel."""
        outlines = _warp_outlines([mask for mask in self.items if isinstance(mask, Polygons)], warp)
        patches = Masks([mask for mask in self.items if not isinstance(mask, Polygons)], self.size).patches()
        warped = [next(outlines) if isinstance(mask, Polygons) else next(patches).warp(warp) for mask in self.items]
        return Masks(warped, warp.size)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.array, dtype)

    def __repr__(self) -> str:
        return f"Masks({len(self)}, size={self.size})"

    def encoded(self) -> list[EncodedMask]:
        """Each mask's PNG, area and box."""
        if self._encoded is None:
            encode_together([self])
        return cast(list[EncodedMask], self._encoded)

    def boxes(self) -> Array:
        """xyxy around each mask: around its outline if it has one, else its pixels. Zeros if it is empty."""
        boxes, canvas = np.zeros((len(self), 4)), (0, 0, *self.size[::-1])
        for index, mask in enumerate(self.items):
            if not isinstance(mask, Polygons):
                boxes[index] = next(self[index : index + 1].patches()).box
            elif parts := [each for part in mask.parts if len(each := polygons.clipped(part, canvas))]:
                points = np.concatenate(parts).reshape(-1, 2)
                boxes[index] = *points.min(axis=0), *points.max(axis=0)
        return boxes


def encode_together(groups: Iterable[Masks]) -> None:
    """Does the work of `encoded` for several images at once, which takes half as long as one by one."""
    pending = [masks for masks in groups if masks._encoded is None]
    forms = [
        its_runs or cast(Bitmap, mask).encodable()
        for masks, drawn in zip(pending, _runs_of(pending), strict=True)
        for mask, its_runs in zip(masks.items, drawn, strict=True)
    ]
    made = iter(mask_png.from_runs(form for form in forms if isinstance(form, runs.Runs)))
    encoded = (form if isinstance(form, EncodedMask) else next(made) for form in forms)
    for masks in pending:
        masks._encoded = list(itertools.islice(encoded, len(masks)))


def _runs_of(groups: Sequence[Masks]) -> list[list[runs.Runs | None]]:
    """For each image, the runs of each mask that is not a bitmap. All outlines are drawn together, and once."""
    pending = [masks for masks in groups if masks._drawn is None]
    shapes = [
        polygons.Shape(mask.parts, masks.size)
        for masks in pending
        for mask in masks.items
        if isinstance(mask, Polygons)
    ]
    drawn = iter(polygons.to_runs(shapes))
    for masks in pending:
        masks._drawn = [
            next(drawn)
            if isinstance(mask, Polygons)
            else runs.from_counts(mask.counts, mask.size)
            if isinstance(mask, Rle)
            else None
            for mask in masks.items
        ]
    return [masks._drawn or [] for masks in groups]
