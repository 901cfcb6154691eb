"""A picture being drawn on, which keeps its name tags from covering each other."""

import contextlib
import functools
from collections.abc import Sequence

import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from pixrec.reports import colours
from pixrec.reports.colours import Colour
from pixrec.terminal import printable

_LONGEST_TAG = 32
# Pillow's own font has little beyond ASCII.
_WIDE_FONTS = ("NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "msyh.ttc", "DejaVuSans.ttf")


class Canvas:
    def __init__(self, picture: PIL.Image.Image) -> None:
        self.picture = picture
        self.line_width = max(2, round(max(picture.size) / 320))
        self._text_size = max(11, round(7 + min(picture.height, 2 * picture.width) / 64))
        self._tags: list[tuple[int, int, int, int]] = []

    def tag(
        self, text: str, colour: Colour, places: Sequence[tuple[float, float]], anchor: tuple[float, float]
    ) -> None:
        """Writes the text at the first of `places` that is free, or not at all.

        `anchor` is the point of the tag that goes there, in fractions of its width and height.
        """
        tag = _tag(shortened(text, _LONGEST_TAG), colour, self._text_size)
        for x, y in places:
            left = max(0, min(round(x - anchor[0] * tag.width), self.picture.width - tag.width))
            top = max(0, min(round(y - anchor[1] * tag.height), self.picture.height - tag.height))
            right, bottom = left + tag.width, top + tag.height
            if not any(left < x1 and x0 < right and top < y1 and y0 < bottom for x0, y0, x1, y1 in self._tags):
                self._tags.append((left, top, right, bottom))
                self.picture.paste(tag, (left, top), tag)
                return

    def note(self, text: str) -> None:
        """Writes in a corner what holds for the whole picture."""
        width, height = self.picture.size
        self.tag(text, colours.BACKDROP, [(4, height - 4), (width, height - 4), (4, 0)], (0, 1))


def shortened(text: str, length: int) -> str:
    """One printable line, cut in the middle, since names tend to differ at their ends."""
    if len(text) > length:
        text = f"{text[: (length - 3) // 2]}...{text[-((length - 2) // 2) :]}"
    return printable(text).replace("\n", " ")


def font_for(text: str, size: int) -> PIL.ImageFont.FreeTypeFont | PIL.ImageFont.ImageFont:
    return _font(size, text.isascii())


@functools.cache
def _font(size: int, is_ascii: bool) -> PIL.ImageFont.FreeTypeFont | PIL.ImageFont.ImageFont:
    for name in () if is_ascii else _WIDE_FONTS:
        with contextlib.suppress(OSError):
            return PIL.ImageFont.truetype(name, size)
    return PIL.ImageFont.load_default(size)


@functools.lru_cache(maxsize=1024)
def _tag(text: str, colour: Colour, size: int) -> PIL.Image.Image:
    font, margin = font_for(text, size), round(size / 3)
    tag = PIL.Image.new("RGBA", (round(font.getlength(text)) + 2 * margin, size + margin))
    pen = PIL.ImageDraw.Draw(tag)
    pen.rounded_rectangle((0, 0, tag.width - 1, tag.height - 1), 2, colour)
    pen.text((margin, tag.height // 2), text, colours.legible_on(colour), font, anchor="lm")
    return tag
