"""Everything that a report says about a dataset, gathered in one pass over its records."""

import bisect
import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from pixrec.datasets.manifest import Tally
from pixrec.datasets.reader import Dataset
from pixrec.datasets.workers import Workers
from pixrec.reports.census import DIGEST, EXAMPLES, Census, CensusTaker, Digests, Example
from pixrec.reports.concerns import Concern
from pixrec.reports.labels import ClassKey
from pixrec.reports.parts import Part, Place, parts_of, repeats
from pixrec.terminal import counted

# A conversion has every mask in hand, and notes these. Taking its word spares decoding them all again.
_NOTED_BY_CONVERSION = {
    "object with an empty mask": Concern.EMPTY_MASK,
    "box that disagrees with its mask": Concern.STRAY_MASK,
}
_COPIES_SHOWN, _COPIES_LISTED = 2, 500


@dataclasses.dataclass(frozen=True)
class Survey:
    """The result of `survey`.

    Attributes:
        whole: The census of all the splits, with the findings that only show across files.
        names: What each class is called, whether or not it occurs.
        log: What the conversion repaired, dropped and skipped in each split.
        copies: More of the leaked and duplicate images than there is room to show.
    """

    datasets: Sequence[Dataset]
    splits: dict[str, Census]
    whole: Census
    names: dict[ClassKey, str]
    log: list[tuple[str, Tally]]
    copies: dict[Concern, list[Example]]


def survey(datasets: Sequence[Dataset], pool: Workers, *, audits: bool = True) -> Survey:
    tallies = [
        (dataset.split, tally)
        for dataset in datasets
        if dataset.manifest
        for tally in dataset.manifest.splits[dataset.split].skips + dataset.manifest.splits[dataset.split].repairs
    ]
    suspects = {item for _, tally in tallies for item in _items_shown(tally)}
    taker = CensusTaker(suspects, audits)
    parts, splits, digests = parts_of(datasets), {dataset.split: Census() for dataset in datasets}, []
    for part, (census, its_digests) in zip(parts, pool.each(taker, parts), strict=True):
        splits[part.split].add(census)
        digests.append(its_digests)

    whole = Census()
    for census in splits.values():
        whole.add(census)
    for kind, concern in _NOTED_BY_CONVERSION.items():
        for split, tally in tallies:
            if tally.kind == kind:
                # The census saw only the few that are shown.
                whole.flagged[concern] += tally.count - splits[split].flagged[concern]
    names = {key: str(whole.names.get(key) or key[1]) for key in whole.occurrences}
    for dataset in datasets:
        names |= {(feature, each.id): each.name for feature, its in dataset.classes.items() for each in its}
    copies: dict[Concern, list[Example]] = {}
    for concern, example in _copies(parts, digests):
        whole.flag(concern, example)
        if whole.flagged[concern] <= _COPIES_LISTED:
            copies.setdefault(concern, []).append(example)
    for concern, example in _missing_classes(splits, whole, names):
        whole.flag(concern, example)
    log = [(split, tally) for split, tally in tallies if tally.kind not in _NOTED_BY_CONVERSION]
    return Survey(datasets, splits, whole, names, log, copies)


def _items_shown(tally: Tally) -> list[str]:
    return list(dict.fromkeys(each.item for each in tally.listed))[:EXAMPLES]


def _copies(parts: Sequence[Part], digests: Sequence[Digests]) -> Iterator[tuple[Concern, Example]]:
    """One finding for each picture that is in several splits, and one for each split that repeats it."""
    starts = list(itertools.accumulate((len(each.numbers) for each in digests), initial=0))

    def place(position: int) -> Place:
        index = bisect.bisect_right(starts, position) - 1
        part, found, row = parts[index], digests[index], position - starts[index]
        return Place(part.split, part.file, found.numbers[row], found.offsets[row])

    for group in repeats(np.frombuffer(b"".join(each.digests for each in digests), DIGEST)):
        by_split = [list(places) for _, places in itertools.groupby(map(place, group.tolist()), lambda at: at.split)]
        if len(by_split) > 1:
            firsts = tuple(places[0] for places in by_split)
            others = ", ".join(each.split for each in firsts[_COPIES_SHOWN:])
            yield Concern.LEAK, Example(firsts[:_COPIES_SHOWN], others and f"also in {others}")
        for places in by_split:
            if len(places) > 1:
                yield Concern.DUPLICATE_IMAGE, Example(tuple(places[:_COPIES_SHOWN]), counted(len(places), "time"))


def _missing_from(key: ClassKey, splits: dict[str, Census]) -> list[str]:
    """The splits that lack a class. One with no labels at all, such as a test set, lacks nothing."""
    return [
        name
        for name, census in splits.items()
        if key not in census.occurrences and any(feature == key[0] for feature, _ in census.occurrences)
    ]


def _missing_classes(
    splits: dict[str, Census], whole: Census, names: dict[ClassKey, str]
) -> Iterator[tuple[Concern, Example]]:
    for key, _ in whole.occurrences.most_common():
        if lacking := _missing_from(key, splits):
            yield (
                Concern.MISSING_CLASS,
                whole.showing[key][0]._replace(detail=f"no {names[key]} in {', '.join(lacking)}"),
            )
