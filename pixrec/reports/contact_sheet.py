"""`preview`: a contact sheet of samples with their annotations."""

import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import PIL.Image
import PIL.ImageDraw

from pixrec.datasets.classes import Classes
from pixrec.errors import InputError, about
from pixrec.records import storage
from pixrec.reports import colours, drawing, picking
from pixrec.reports.canvas import font_for, shortened
from pixrec.reports.parts import check_ending, open_splits
from pixrec.reports.picking import Pick

MOST_SAMPLES = 400
_WIDTHS = range(200, 8001)
_GAP, _CAPTION_HEIGHT, _CAPTION_SIZE = 8, 18, 12
_CAPTION_COLOUR = (150, 159, 180)
# The sum of the aspects in a row, for a sheet of many samples: four photos or so.
_ROW_ASPECT, _SHEET_ASPECT, _TALLEST = 5.4, 2.2, 0.6


class _Tile(NamedTuple):
    pick: Pick
    left: int
    top: int
    height: int


def preview(
    path: storage.PathLike,
    output: storage.PathLike | None = None,
    *,
    split: str | None = None,
    classes: Iterable[str | int] = (),
    ids: Iterable[str | int] = (),
    count: int = 12,
    width: int = 1600,
) -> PIL.Image.Image:
    """Draws samples side by side, with boxes, names, masks, keypoints, label maps and depth.

    Args:
        path: A dataset's folder, or TFRecords from anywhere: a folder, a file or a glob.
        output: A PNG or JPEG file to write the sheet to.
        split: By default, some of each.
        classes: Only samples that hold one of these, given by name or id.
        ids: Exactly these samples, given by source id or file name.
        count: How many samples to draw, unless `ids` says which.
        width: Of the sheet, in pixels.
    """
    classes, ids = ([each] if isinstance(each, str | int) else list(each) for each in (classes, ids))
    if not 1 <= (count := len(ids) or count) <= MOST_SAMPLES or width not in _WIDTHS:
        raise InputError(
            f"A sheet holds 1 to {MOST_SAMPLES} samples and is {_WIDTHS[0]} to {_WIDTHS[-1]:,} pixels wide, "
            f"but {count:,} samples and {width:,} pixels were asked for."
        )
    if classes and ids:
        raise InputError("Choose samples by class or by id, but not both.")
    if output is not None:
        check_ending(output := storage.absolute(output), (".png", ".jpg", ".jpeg"))
    datasets = open_splits(path, split)
    picks = picking.by_id(datasets, ids) if ids else picking.first(datasets, classes, count)
    if not (picks := [pick for pick in picks if drawing.aspect(pick.sample)]):
        raise InputError(f"There is nothing to draw in {datasets[0].path}. See what it holds with pixrec inspect.")
    sheet = _sheet(picks, datasets[0].classes, width)
    if output is not None:
        encoded = io.BytesIO()
        sheet.save(encoded, "PNG" if output.lower().endswith(".png") else "JPEG", quality=90, compress_level=3)
        storage.write(output, encoded.getvalue())
    return sheet


def _sheet(picks: list[Pick], classes: Classes, width: int) -> PIL.Image.Image:
    tiles = list(_tiles(picks, width))
    sheet = PIL.Image.new(
        "RGB", (width, tiles[-1].top + tiles[-1].height + _CAPTION_HEIGHT + _GAP // 2), colours.BACKDROP
    )
    pen, right = PIL.ImageDraw.Draw(sheet), 0
    picks.clear()
    while tiles:  # Each sample is let go once it is drawn, and its decoded pixels with it.
        pick, left, top, height = tiles.pop()
        with about(pick.caption):
            picture = drawing.draw(pick.sample, classes, height=height)
        sheet.paste(picture, (left, top + (height - picture.height) // 2))
        right = max(right, left + picture.width + _GAP)
        room = max(8, round(picture.width / (0.56 * _CAPTION_SIZE)))
        caption = shortened(pick.caption if len(pick.caption) <= room else pick.short_caption, room)
        pen.text((left, top + height + 3), caption, _CAPTION_COLOUR, font_for(caption, _CAPTION_SIZE))
    return sheet.crop((0, 0, min(right, width), sheet.height))


def _tiles(picks: Sequence[Pick], width: int) -> Iterator[_Tile]:
    """Rows of about equal length, each as high as makes it fill the width."""
    aspects = [drawing.aspect(pick.sample) for pick in picks]
    total = sum(aspects)
    rows = min(len(picks), max(1, round(total / _ROW_ASPECT), round(math.sqrt(total / _SHEET_ASPECT))))
    row_of = [
        int((end - own / 2) * rows / total) for end, own in zip(itertools.accumulate(aspects), aspects, strict=True)
    ]
    top = _GAP
    for _, group in itertools.groupby(range(len(picks)), row_of.__getitem__):
        members = list(group)
        room = width - _GAP * (len(members) + 1)
        height = max(1, int(min(room / sum(aspects[each] for each in members), _TALLEST * width)))
        left = float(_GAP)
        for each in members:
            yield _Tile(picks[each], round(left), top, height)
            left += aspects[each] * height + _GAP
        top += height + _CAPTION_HEIGHT + _GAP // 2
