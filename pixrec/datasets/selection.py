"""Which classes, splits and items of a source are converted."""

import bisect
import dataclasses
import hashlib
import heapq
import itertools
from collections.abc import Mapping, Sequence

from pixrec.datasets.settings import Settings
from pixrec.errors import InputError
from pixrec.features import CLOUD_SPLIT
from pixrec.formats import Item, Listing, Scanner
from pixrec.formats.splits import DEFAULT_SPLIT, same_split

_Splits = Mapping[str, Sequence[Item]]


def select(listing: Listing, settings: Settings, scanner: Scanner) -> Listing:
    before = listing.splits
    if settings.rename_classes or settings.keep_classes or settings.drop_classes:
        from pixrec.datasets import class_edits

        listing = class_edits.apply(listing, settings, scanner)
    splits = _chosen(listing, settings) if settings.split_fractions or settings.limit is not None else listing.splits
    if splits is not before:
        if not (splits := {name: items for name, items in splits.items() if items}):
            raise InputError("No image is left to convert. Check --keep_classes and --drop_classes.")
        _move_findings(before, splits, scanner, keep_others=settings.limit is None)
        for name in (name for name in settings.split_fractions or () if name not in splits):
            scanner.note(next(iter(splits)), "noted", "split that its fraction leaves empty", name)
    _note_overlaps(splits, scanner)
    return dataclasses.replace(listing, splits=splits)


def _chosen(listing: Listing, settings: Settings) -> _Splits:
    """Point clouds are neither divided nor limited: they go with the frames that refer to them."""
    own = dict(listing.splits)
    clouds = own.pop(CLOUD_SPLIT, ()) if "point_cloud_id" in listing.schema and len(own) > 1 else ()
    splits = _divided(own, settings.split_fractions) if settings.split_fractions else own
    if settings.limit is not None:
        splits = {name: _limited(items, settings.limit) for name, items in splits.items()}
        if listing.cloud_of:
            needed = {listing.cloud_of(item) for items in splits.values() for item in items}
            clouds = [cloud for cloud in clouds if cloud.id in needed]
    return {**splits, CLOUD_SPLIT: clouds} if clouds else splits


def _draw(purpose: bytes, text: str) -> float:
    """A number from 0 up to 1 that depends on nothing else, so adding images or changing the seed moves none."""
    digest = hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=6, person=purpose).digest()
    return int.from_bytes(digest) / (1 << 48)


def _divided(splits: _Splits, fractions: Mapping[str, float]) -> _Splits:
    """Divides the only split or else the training one. Held-out images never move into training."""
    whole = next((name for name in splits if len(splits) == 1 or same_split(name, DEFAULT_SPLIT)), None)
    if whole is None:
        raise InputError(f"--split_fractions divides one split. Pick one of {', '.join(splits)} with --split.")
    divided = {name: list(items) for name, items in splits.items() if name != whole}
    if taken := [name for name in divided if any(same_split(name, new) for new in fractions)]:
        raise InputError(
            f"The dataset has a split {taken[0]!r} already. Give the new one another name in --split_fractions, "
            f"or pass --split={whole} to convert that split alone."
        )
    names, bounds = list(fractions), list(itertools.accumulate(fractions.values()))[:-1]
    divided |= {name: [] for name in names}
    for item in splits[whole]:
        # Roboflow names the augmented copies of a photo PHOTO.rf.HASH.jpg, and those must stay together.
        divided[names[bisect.bisect_right(bounds, _draw(b"split", item.key.partition(".rf.")[0]))]].append(item)
    return divided


def _limited(items: Sequence[Item], limit: int) -> Sequence[Item]:
    """A sample from all over the split, since its first items are often of one class."""
    kept = heapq.nsmallest(limit, range(len(items)), key=lambda position: _draw(b"limit", items[position].key))
    return [items[position] for position in sorted(kept)]


def _move_findings(before: _Splits, after: _Splits, scanner: Scanner, *, keep_others: bool) -> None:
    """A finding follows its item. In a trial, losses elsewhere in the dataset must not count against the sample."""
    if not scanner.findings:
        return
    homes = {id(item): name for name, items in after.items() for item in items}
    findings, scanner.findings = scanner.findings, {}
    for split, its_findings in findings.items():
        by_key = {item.key: homes.get(id(item)) for item in before.get(split, ())}
        fallback = split if split in after else next(iter(after))
        for finding in its_findings:
            home = by_key.get(finding.item)
            if home or keep_others or (finding.item not in by_key and finding.action != "dropped"):
                scanner.findings.setdefault(home or fallback, []).append(finding)


def _note_overlaps(splits: _Splits, scanner: Scanner) -> None:
    homes: dict[tuple[str, str], str] = {}
    # The largest split comes last and is only looked up, which spares the memory.
    names = sorted(splits, key=lambda name: len(splits[name]))
    for name in names:
        for item in splits[name] if homes else ():
            if item.files and (home := homes.get((item.files[0], item.key))):
                scanner.note(name, "noted", "image that is in another split too", item.key, home)
        if name != names[-1]:
            homes |= {(item.files[0], item.key): name for item in splits[name] if item.files}
