"""Counts what records hold. Each worker takes the census of one file, and those are added up."""

import array
import collections
import dataclasses
import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pixrec import features
from pixrec.codecs.header import Array, Size
from pixrec.datasets.record_file import text_of
from pixrec.errors import InputError
from pixrec.features.selection import without_masks
from pixrec.records.example import Record
from pixrec.reports import concerns
from pixrec.reports.concerns import Concern, Flag
from pixrec.reports.labels import ClassKey, labels_in
from pixrec.reports.parts import Part, Place
from pixrec.values import Instances, LabelMap, Panoptic, Sample, boxes

EXAMPLES = 6
PER_CLASS = 3
FIRST_PLACES = 36
BOX_SIDES = (0, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
"""Where each bin of the square root of a box's area begins."""
GRID = 20
DIGEST = np.dtype("S16")
_BATCH = 1000


class Example(NamedTuple):
    """What to show for a finding. Without `rows`, the whole sample."""

    places: tuple[Place, ...]
    detail: str = ""
    feature: str = ""
    rows: tuple[int, ...] = ()


@dataclasses.dataclass
class Census:
    """Its size does not grow with the number of records."""

    records: int = 0
    occurrences: collections.Counter[ClassKey] = dataclasses.field(default_factory=collections.Counter)
    """Objects for a table of objects, and images for anything else."""
    names: dict[ClassKey, str] = dataclasses.field(default_factory=dict)
    image_sizes: collections.Counter[Size] = dataclasses.field(default_factory=collections.Counter)
    objects_per_image: collections.Counter[int] = dataclasses.field(default_factory=collections.Counter)
    box_sides: Array = dataclasses.field(default_factory=lambda: np.zeros(len(BOX_SIDES), np.int64))
    box_centres: Array = dataclasses.field(default_factory=lambda: np.zeros((GRID, GRID), np.int64))
    flagged: collections.Counter[Concern] = dataclasses.field(default_factory=collections.Counter)
    examples: dict[Concern, list[Example]] = dataclasses.field(default_factory=dict)
    showing: dict[ClassKey, list[Example]] = dataclasses.field(default_factory=dict)
    first_places: list[Place] = dataclasses.field(default_factory=list)
    named_places: dict[str, Place] = dataclasses.field(default_factory=dict)

    def add(self, other: Census) -> None:
        self.records += other.records
        self.occurrences.update(other.occurrences)
        self.names |= other.names
        self.image_sizes.update(other.image_sizes)
        self.objects_per_image.update(other.objects_per_image)
        self.box_sides += other.box_sides
        self.box_centres += other.box_centres
        self.flagged.update(other.flagged)
        for concern, examples in other.examples.items():
            self.examples[concern] = (self.examples.get(concern, []) + examples)[:EXAMPLES]
        for key, examples in other.showing.items():
            self.showing[key] = (self.showing.get(key, []) + examples)[:PER_CLASS]
        self.first_places = (self.first_places + other.first_places)[:FIRST_PLACES]
        self.named_places |= other.named_places

    def flag(self, concern: Concern, example: Example) -> None:
        self.flagged[concern] += 1
        examples = self.examples.setdefault(concern, [])
        if len(examples) < EXAMPLES and not (examples and examples[-1].places == example.places):
            examples.append(example)


class Digests(NamedTuple):
    """The only thing that is kept for every record: 16 bytes of its image's hash, its number and its offset."""

    digests: bytearray
    numbers: array.array[int]
    offsets: array.array[int]


@dataclasses.dataclass(frozen=True)
class CensusTaker:
    """Takes the census of one file. The masks of vetted records are left alone: the manifest tells of them.

    Attributes:
        suspects: File names to find the places of, and to audit the masks of in any case.
        audits: Whether to decode label maps and masks, and to hash images.
    """

    suspects: Collection[str] = ()
    audits: bool = True

    def __call__(self, part: Part) -> tuple[Census, Digests]:
        census, digests = Census(), Digests(bytearray(), array.array("q"), array.array("q"))
        schema = without_masks(part.schema)  # Reading their headers would take longer than all the rest.
        picture = next((name for name, spec in schema.items() if isinstance(spec, features.Image)), "")
        stem = schema.layouts[picture]["value"].key if picture else ""
        pending: list[Instances] = []
        for place, payload in part.payloads():
            census.records += 1
            try:
                record = Record.parse(payload)
                filename = text_of(record, "image/filename")
                if is_suspect := filename in self.suspects:
                    census.named_places[filename] = place
                sample = schema.decode(record) if part.is_vetted and not is_suspect else part.decode(record)
                self._count(sample, place, census, pending)
                if picture in sample:
                    census.image_sizes[sample[picture].size] += 1
            except InputError as error:
                census.flag(Concern.UNREADABLE, Example((place,), str(error)))
                continue
            if self.audits and picture in sample:
                digests.digests.extend(_digest(record, stem, part.is_vetted))
                digests.numbers.append(place.number)
                digests.offsets.append(place.offset)
            if len(census.first_places) < FIRST_PLACES:
                census.first_places.append(place)
            if len(pending) >= _BATCH:
                _count_boxes(pending, census)
        _count_boxes(pending, census)
        return census, digests

    def _count(self, sample: Sample, place: Place, census: Census, pending: list[Instances]) -> None:
        for feature, value in sample.items():
            if isinstance(value, LabelMap | Panoptic) and not self.audits:
                continue
            labels = labels_in(feature, value)
            for label in labels:
                census.occurrences[feature, label] += 1
                shown = census.showing.setdefault((feature, label), [])
                if len(shown) < PER_CLASS and not (shown and place in shown[-1].places):
                    rows = [row for row, each in enumerate(labels) if each == label and isinstance(value, Instances)]
                    shown.append(Example((place,), "", feature, tuple(rows)))
            if isinstance(value, Instances):
                census.objects_per_image[len(value)] += 1
                pending.append(value)
                if value.texts is not None:
                    census.names.update(zip([(feature, label) for label in labels], value.texts.tolist(), strict=True))
            for flag in _flags(value, labels) if self.audits else ():
                census.flag(flag.concern, Example((place,), flag.detail, feature, flag.rows))


def _flags(value: Any, labels: Iterable[Any]) -> Iterator[Flag]:
    if isinstance(value, Instances):
        yield from concerns.in_boxes(value)
        yield from concerns.in_masks(value)
    elif isinstance(value, LabelMap) and set(labels) - {255} == {0} and value.array.max() == 255:
        yield Flag(Concern.BINARY_MAP)


def _digest(record: Record, stem: str, is_vetted: bool) -> bytes:
    if is_vetted and (stored := text_of(record, f"{stem}/key/sha256")):
        return bytes.fromhex(stored)[: DIGEST.itemsize]
    return hashlib.sha256(record.first(f"{stem}/encoded", "bytes_list")).digest()[: DIGEST.itemsize]


def _count_boxes(pending: list[Instances], census: Census) -> None:
    """Empties `pending`. Many images at once share NumPy's cost per call."""
    tables = [(each.boxes, each.size) for each in pending if each.boxes is not None]
    pending.clear()
    if not tables:
        return
    xyxy = np.nan_to_num(np.concatenate([table for table, _ in tables]), posinf=0, neginf=0)
    sizes = np.repeat([size for _, size in tables], [len(table) for table, _ in tables], axis=0)
    sides = np.sqrt(boxes.areas(xyxy).clip(0))[sizes.max(axis=1) > 1]
    census.box_sides += np.bincount(np.searchsorted(BOX_SIDES, sides, "right") - 1, minlength=len(BOX_SIDES))
    cells = ((xyxy[:, :2] + xyxy[:, 2:])[:, ::-1] / sizes * (GRID / 2)).clip(0, GRID - 1).astype(int)
    np.add.at(census.box_centres, (cells[:, 0], cells[:, 1]), 1)
