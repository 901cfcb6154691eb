"""Chooses the samples of a preview."""

import contextlib
import difflib
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pixrec.datasets.reader import Dataset
from pixrec.datasets.record_file import text_of
from pixrec.errors import InputError
from pixrec.reports.labels import labels_in
from pixrec.values import Instances, Sample

_NAMING_KEYS = ("image/source_id", "image/filename", "image/original_id")


class Pick(NamedTuple):
    sample: Sample
    caption: str
    short_caption: str


def first(datasets: Sequence[Dataset], classes: Sequence[str | int], count: int) -> list[Pick]:
    """The splits take turns. Records are shuffled as they are written, so the first are a fair sample."""
    wanted = {str(each).casefold() for each in classes}
    known = [each for dataset in datasets for its in dataset.classes.values() for each in its]
    unknown = wanted - {each.name.casefold() for each in known} - {str(each.id) for each in known}
    if unknown and datasets[0].manifest:
        guesses = difflib.get_close_matches(min(unknown), [each.name for each in known], n=1)
        advice = f"Did you mean {guesses[0]!r}?" if guesses else "pixrec inspect lists the classes."
        raise InputError(f"There is no class {min(unknown)!r} in {datasets[0].path}. {advice}")
    turns = itertools.zip_longest(*(itertools.islice(_holding(dataset, wanted), count) for dataset in datasets))
    picks = list(itertools.islice((pick for turn in turns for pick in turn if pick), count))
    if wanted and not picks:
        raise InputError(
            f"No sample of {', '.join(each.split for each in datasets)} holds {' or '.join(sorted(wanted))}."
        )
    return picks


def by_id(datasets: Sequence[Dataset], ids: Sequence[str | int]) -> list[Pick]:
    """An id that several splits have is taken from the first."""
    found: dict[str, Pick | None] = dict.fromkeys(map(str, ids))
    for dataset, name in itertools.product([each for each in datasets if each.manifest], found):
        if not found[name]:
            with contextlib.suppress(KeyError):
                found[name] = _pick(dataset, dataset.by_id(name))
    records = ((dataset, record) for dataset in datasets for record in dataset.records())
    while not all(found.values()):
        if (entry := next(records, None)) is None:
            missing = ", ".join(repr(name) for name, pick in found.items() if not pick)
            raise InputError(f"No record of {datasets[0].path} has the source id or file name {missing}.")
        dataset, record = entry
        for name in {text_of(record, key) for key in _NAMING_KEYS} & found.keys():
            found[name] = found[name] or _pick(dataset, dataset.decode(record))
    return [pick for pick in found.values() if pick]


def _holding(dataset: Dataset, wanted: set[str]) -> Iterator[Pick]:
    """A name that is also a number, as the classes of digits are, counts as a name."""
    named = {(feature, each.id): each.name.casefold() for feature, its in dataset.classes.items() for each in its}
    numbers = wanted - set(named.values())

    def holds(feature: str, value: object) -> bool:
        labels = labels_in(feature, value)
        texts = value.texts.tolist() if isinstance(value, Instances) and value.texts is not None else []
        names = {named.get((feature, label), "") for label in labels} | {text.casefold() for text in texts}
        return bool(wanted & names or numbers.intersection(map(str, labels)))

    for sample in dataset:
        if not wanted or any(itertools.starmap(holds, sample.items())):
            yield _pick(dataset, sample)


def _pick(dataset: Dataset, sample: Sample) -> Pick:
    source_id, filename = sample.get("source_id"), sample.get("filename")
    parts = (dataset.split, f"id {source_id}" if source_id and source_id != filename else "", filename)
    words = [word for word in parts if word]
    return Pick(sample, "   ".join(words), "   ".join(words[:2]))
