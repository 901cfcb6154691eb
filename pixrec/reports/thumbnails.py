"""Chooses the few records that a report shows, and draws them."""

import collections
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pixrec.codecs import jpeg
from pixrec.datasets.classes import Classes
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
    rounds = [places[turn] for turn in range(PER_CLASS) for places in showing if turn < len(places)]
    chosen = dict.fromkeys(list(dict.fromkeys(rounds))[:_MOST_GALLERY])
    for census in found.splits.values():
        chosen |= dict.fromkeys(census.first_places[: max(0, _LEAST_GALLERY - len(rounds)) // len(found.splits) + 1])
    return [View(place) for place in list(chosen)[: _MOST_GALLERY + 4]]


def render(views: Iterable[View], found: Survey, pool: Workers) -> dict[View, Thumbnail]:
    by_file = collections.defaultdict(list)
    for view in sorted(set(views)):
        by_file[view.place.file].append(view)
    tasks = [
        (part, by_file[part.file][start : start + _PER_TASK])
        for part in parts_of(found.datasets)
        for start in range(0, len(by_file[part.file]), _PER_TASK)
    ]
    drawn = pool.each(functools.partial(_render_part, found.datasets[0].classes), tasks)
    return {view: thumbnail for thumbnails in drawn for view, thumbnail in thumbnails.items()}


def _render_part(classes: Classes, task: tuple[Part, Sequence[View]]) -> dict[View, Thumbnail]:
    part, views = task
    thumbnails = {}
    for view, payload in zip(views, part.payloads_at([view.place for view in views]), strict=True):
        try:
            thumbnails[view] = _thumbnail(part.decode(Record.parse(payload)), view, classes)
        except InputError:
            thumbnails[view] = Thumbnail(b"", (_HEIGHT, _HEIGHT), str(view.place), [])
    return thumbnails


def _thumbnail(sample: Sample, view: View, classes: Classes) -> Thumbnail:
    present = list({(feature, label): None for feature, value in sample.items() for label in labels_in(feature, value)})
    name = str(sample.get("filename") or sample.get("source_id") or view.place)
    if view.rows:
        image = sample.get(view.feature.removesuffix("objects") + "image", sample.get("image"))
        sample = Sample({"image": image, view.feature: sample[view.feature][list(view.rows)]})
    height = min(_HEIGHT, round((_MOST_PIXELS / (drawing.aspect(sample) or 1)) ** 0.5))
    picture = drawing.draw(sample, classes, height=height, rings=bool(view.rows))
    pixels = np.asarray(picture)
    # However noisy the pictures are, the page stays small.
    encodings = (jpeg.encode(pixels, quality) for quality in _QUALITIES)
    return Thumbnail(next((each for each in encodings if len(each) <= _MOST_BYTES), b""), picture.size, name, present)
