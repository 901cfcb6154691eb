"""Chooses the few records that a report shows, and draws or names them."""

import collections
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pixrec.codecs import jpeg
from pixrec.datasets.classes import Classes
from pixrec.datasets.record_file import text_of
from pixrec.datasets.workers import Workers
from pixrec.errors import InputError
from pixrec.records.example import Record
from pixrec.reports import drawing
from pixrec.reports.census import PER_CLASS
from pixrec.reports.labels import ClassKey, labels_in
from pixrec.reports.parts import Part, Place, parts_of
from pixrec.reports.survey import Survey
from pixrec.values import Sample

_HEIGHT, _MOST_PIXELS = 240, 180_000
_QUALITIES, _MOST_BYTES = (80, 60, 40, 20, 5), 28_000
_LEAST_GALLERY, _MOST_GALLERY = 36, 72
_PER_TASK = 16


class View(NamedTuple):
    """A record, or only some rows of one of its tables of objects."""

    place: Place
    feature: str = ""
    rows: tuple[int, ...] = ()


class Thumbnail(NamedTuple):
    jpeg: bytes
    """Empty if the record cannot be drawn."""
    size: tuple[int, int]
    name: str
    classes: list[ClassKey]


def gallery(found: Survey) -> list[View]:
    """Records that show every class, the rarest first, as far as there is room; then some of each split."""
    rarest_first = [key for key, _ in reversed(found.whole.occurrences.most_common())]
    showing = [found.whole.showing[key] for key in rarest_first]
    rounds = [examples[turn].places[0] for turn in range(PER_CLASS) for examples in showing if turn < len(examples)]
    chosen = dict.fromkeys(list(dict.fromkeys(rounds))[:_MOST_GALLERY])
    for census in found.splits.values():
        chosen |= dict.fromkeys(census.first_places[: max(0, _LEAST_GALLERY - len(rounds)) // len(found.splits) + 1])
    return [View(place) for place in list(chosen)[: _MOST_GALLERY + 4]]


def render(views: Iterable[View], found: Survey, pool: Workers) -> dict[View, Thumbnail]:
    return _for_each(functools.partial(_thumbnail_or_blank, found.datasets[0].classes), views, found, pool)


def names(views: Iterable[View], found: Survey, pool: Workers) -> dict[View, str]:
    return _for_each(lambda part, view, payload: _name(Record.parse(payload), view), views, found, pool)


def _for_each[T](
    function: Callable[[Part, View, bytes], T], views: Iterable[View], found: Survey, pool: Workers
) -> dict[View, T]:
    def visit(task: tuple[Part, Sequence[View]]) -> dict[View, T]:
        part, its_views = task
        payloads = part.payloads_at([view.place for view in its_views])
        return {view: function(part, view, payload) for view, payload in zip(its_views, payloads, strict=True)}

    by_file = collections.defaultdict(list)
    for view in sorted(set(views)):
        by_file[view.place.file].append(view)
    tasks = []
    for part in parts_of(found.datasets):
        if own := by_file[part.file]:
            # Each task on a gzip file inflates it from the start.
            step = len(own) if part.shard.is_gzip else _PER_TASK
            tasks += [(part, own[start : start + step]) for start in range(0, len(own), step)]
    return {view: result for results in pool.each(visit, tasks) for view, result in results.items()}


def _name(record: Record, view: View) -> str:
    return text_of(record, "image/filename") or text_of(record, "image/source_id") or str(view.place)


def _thumbnail_or_blank(classes: Classes, part: Part, view: View, payload: bytes) -> Thumbnail:
    try:
        record = Record.parse(payload)
        return _thumbnail(part.decode(record), _name(record, view), view, classes)
    except InputError:
        return Thumbnail(b"", (_HEIGHT, _HEIGHT), str(view.place), [])


def _thumbnail(sample: Sample, name: str, view: View, classes: Classes) -> Thumbnail:
    present = list({(feature, label): None for feature, value in sample.items() for label in labels_in(feature, value)})
    if view.rows:
        image = sample.get(view.feature.removesuffix("objects") + "image", sample.get("image"))
        sample = Sample({"image": image, view.feature: sample[view.feature][list(view.rows)]})
    height = min(_HEIGHT, round((_MOST_PIXELS / (drawing.aspect(sample) or 1)) ** 0.5))
    picture = drawing.draw(sample, classes, height=height, rings=bool(view.rows))
    pixels = np.asarray(picture)
    # However noisy the pictures are, the page stays small.
    encodings = (jpeg.encode(pixels, quality) for quality in _QUALITIES)
    return Thumbnail(next((each for each in encodings if len(each) <= _MOST_BYTES), b""), picture.size, name, present)
