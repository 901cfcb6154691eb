"""Semantic masks as files: grey, palette, 16-bit or in colour."""

import dataclasses
import functools
import io
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from pixrec import limits
from pixrec.codecs import images, png
from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError, about
from pixrec.formats import segments
from pixrec.formats.class_files import ClassFile, Colour
from pixrec.formats.files import listed
from pixrec.formats.source import Class, Loader, Scanner
from pixrec.values import LabelMap
from pixrec.values.label_map import label_colours

type Channel = Literal["red", "green", "blue"]
CHANNELS = ("red", "green", "blue")
IGNORE = 255

_IGNORED_NAMES = ("ignore", "ignored", "void")
_PROBES = 32


@functools.cache
def voc_colours() -> dict[Colour, int]:
    return {(red, green, blue): at for at, (red, green, blue) in enumerate(label_colours(np.arange(256)).tolist())}


@dataclasses.dataclass(frozen=True)
class MaskReader:
    """Turns a file's pixels into ids.

    Attributes:
        colours: The id of each colour.
        channel: The one that holds the ids, if there are no colours.
        values: Ids to replace.
        known: The ids that may occur, if that has yet to be checked.
    """

    colours: Mapping[Colour, int] = dataclasses.field(default_factory=dict)
    channel: Channel | None = None
    values: Mapping[int, int] = dataclasses.field(default_factory=dict)
    known: frozenset[int] | None = None
    ignore: int = IGNORE

    def read(self, stored: LabelMap, size: Size, loader: Loader) -> LabelMap:
        """The mask of an image of `size`. A file that holds the right ids already keeps its bytes."""
        header = stored.header
        is_plain = header is not None and (header.channels, header.bit_depth) == (1, 8) and header.size == size
        stored.ignore = self.ignore
        if is_plain and self.known is None and not self.values and not self.colours:
            return stored
        with about(stored.path):
            runs, ids = self.decode(stored)
            if self.known is not None and (unknown := sorted(set(ids) - self.known)):
                raise InputError(
                    f"it holds {listed(list(map(str, unknown)))}, which no class has as its id. "
                    f"Check --classes, or pass --mask_values={unknown[0]}:ID."
                )
        if is_plain and ids == runs.present:
            return stored
        return LabelMap(segments.fitted(runs.painted(ids), size, loader), ignore=self.ignore)

    def decode(self, stored: LabelMap) -> tuple[segments.Runs, list[int]]:
        """The file's runs, and the id that each value in them stands for."""
        data, header = stored.data, stored.header
        assert data is not None and header is not None
        if header.format == "jpeg":
            raise InputError("this mask is a JPEG, whose lossy compression has changed the ids. Export it as PNG.")
        pixels = images.decode_samples(data)
        if pixels.ndim == 3 and (self.channel or pixels.shape[2] == 2):
            pixels = pixels[..., CHANNELS.index(self.channel) if self.channel and pixels.shape[2] > 2 else 0]
        if pixels.ndim == 3:
            runs = segments.Runs(segments.packed(pixels))
            ids = self._of_colours([(each & 255, each >> 8 & 255, each >> 16) for each in runs.present])
        else:
            runs = segments.Runs(LabelMap(pixels).array)
            ids = runs.present
            if header.channels == 1 and header.bit_depth in (2, 4):  # Pillow stretches these to 0..255.
                ids = [each // (255 // ((1 << header.bit_depth) - 1)) for each in ids]
            if self.colours and data.startswith(png.SIGNATURE):
                # Optimisers reorder palettes, and save black and white as grey, so colours count where they all fit.
                shown = _shown_colours(data, ids)
                ids = [self.colours[each] for each in shown] if self.colours.keys() >= set(shown) else ids
        return runs, [self.values.get(each, each) for each in ids]

    def _of_colours(self, colours: list[Colour]) -> list[int]:
        unknown = [each for each in colours if each not in self.colours]
        if not unknown:
            return [self.colours[each] for each in colours]
        if not self.colours and all(red == green == blue for red, green, blue in colours):
            return [each[0] for each in colours]
        shown = listed([str(each) for each in unknown], 4)
        if self.colours:
            raise InputError(f"the colour map has no class for {shown}. Add a line for each, or export ids instead.")
        raise InputError(
            f"it holds colours, such as {shown}, rather than ids. Pass --classes=FILE with a line "
            '"name R G B" for each class, or --mask_channel=red if that channel holds the ids.'
        )

    def ids_in(self, path: str) -> list[int]:
        """Empty for a file that cannot be read, which fails when it is loaded."""
        try:
            return self.decode(LabelMap(path))[1]
        except InputError:
            return []


def _shown_colours(data: bytes, values: list[int]) -> list[Colour]:
    import PIL.PngImagePlugin

    palette = PIL.PngImagePlugin.PngImageFile(io.BytesIO(data)).palette
    if palette is None:
        return [(each, each, each) for each in values]
    table = bytes(palette.palette).ljust(768, b"\0")
    return [(table[3 * each], table[3 * each + 1], table[3 * each + 2]) for each in values]


def survey(
    reader: MaskReader, paths: Sequence[str], known: ClassFile, split: str, scanner: Scanner
) -> tuple[MaskReader, list[Class]]:
    """Settles the classes and the id to ignore. If no file lists the classes, every mask is read for its ids."""
    names = dict(known.names)
    ignored = [label for label, name in names.items() if name.strip("_").lower() in _IGNORED_NAMES and label]
    for label in ignored:
        del names[label]
    reader = dataclasses.replace(reader, colours=known.colours or reader.colours)
    read = paths[:: len(paths) // _PROBES + 1] if names else paths
    seen = {each for ids in scanner.map(reader.ids_in, read) for each in ids}
    if seen == {0, IGNORE} and IGNORE not in names:
        detail = "255 marks pixels to ignore, so nothing would be learnt. If it is a class, pass --mask_values=255:1."
        scanner.note(split, "noted", "masks that hold only 0 and 255", split, detail)
    highest = max(names or seen, default=0)
    ignore = IGNORE if highest < IGNORE or (highest == IGNORE and not names) else limits.MAX_MASK_CLASS
    if not names and (highest > limits.MAX_MASK_CLASS or min(seen, default=0) < 0):
        raise InputError(f"The masks hold ids outside 0 to {limits.MAX_MASK_CLASS:,}. Replace them with --mask_values.")
    reader = dataclasses.replace(
        reader,
        values=dict.fromkeys(ignored, ignore) | dict(reader.values),
        known=frozenset({*names, ignore, 0}) if names else None,
        ignore=ignore,
    )
    # Lists that start at 1, as label maps do, leave the background out.
    names = {0: "background"} | names if names else {each: str(each) for each in seen - {ignore}}
    return reader, [Class(label, name) for label, name in sorted(names.items())]


def blank(size: Size, ignore: int) -> LabelMap:
    pixels: Array = np.full(size, ignore, np.min_scalar_type(ignore))
    return LabelMap(pixels, ignore=ignore)
