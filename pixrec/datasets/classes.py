"""The class ids that are written: the source's own wherever trainers can use them."""

import dataclasses
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from pixrec.errors import InputError
from pixrec.features import Objects
from pixrec.formats import Class, Listing, Loader, Scanner, segments
from pixrec.formats.source import CLASS_LISTS, is_background
from pixrec.values import Instances, LabelMap, Panoptic, Sample

Classes = Mapping[str, Sequence[Class]]


def assign(listing: Listing, existing: Classes, scanner: Scanner) -> Listing:
    """Adds the step that relabels samples. `existing` are the classes of splits that are in the folder already."""
    written, relabellings, specs = {}, {}, {}
    for name, classes in listing.classes.items():
        spec = listing.schema[name]
        classes = [msgspec.structs.replace(each, source_ids=each.source_ids or (each.id,)) for each in classes]
        new_ids = {each.id: each.id for each in classes}
        if isinstance(spec, Objects):
            new_ids = ids_from_one(classes, listing.unused_classes.get(name, frozenset()))
            specs[name] = dataclasses.replace(spec, texts=True)
        kept = [each for each in classes if each.id in new_ids]
        new_ids = _aligned(kept, new_ids, existing.get(name, ()))
        written[name] = joined([], [msgspec.structs.replace(each, id=new_ids[each.id]) for each in kept])
        relabellings[name] = _Relabelling(new_ids, {each.id: each.name for each in kept})
        for each in kept:
            if new_ids[each.id] != each.id:
                reason = "to match the folder's splits" if existing.get(name) else "as detectors take 0 for background"
                detail = f"{name} class {each.id} is written as {new_ids[each.id]}, {reason}"
                scanner.note(next(iter(listing.splits)), "repaired", "class renumbered", each.name, detail)
        _note_lookalikes(kept, next(iter(listing.splits)), scanner)
    if "objects" in relabellings:
        relabellings |= {name: relabellings["objects"] for name in CLASS_LISTS if name in listing.schema}
    return listing.then(_Relabel(relabellings), schema=listing.schema.replace(specs), classes=written)


def _note_lookalikes(classes: Sequence[Class], split: str, scanner: Scanner) -> None:
    """Dog beside dog is mostly a slip, but A beside a is not, so only the user can merge them."""
    spellings: dict[str, str] = {}
    for each in classes:
        first = spellings.setdefault(unicodedata.normalize("NFKC", each.name).casefold().rstrip("."), each.name)
        if first != each.name and len(first) > 1:
            detail = f"to merge it with {first!r}, pass --rename_classes={each.name}:{first}"
            scanner.note(split, "noted", "class that is spelt almost like another", each.name, detail)


def ids_from_one(classes: Sequence[Class], unused: frozenset[int]) -> dict[int, int]:
    """Detectors take 0 for background. Which ids move never depends on which a split happens to use."""
    ids = {each.id: each.id for each in classes}
    zero = next((each for each in classes if each.id == 0), None)
    others = [each for each in classes if each is not zero]
    if zero and others and min(ids) == 0 and _is_placeholder(zero, others):
        namesakes = [each.id for each in others if each.name == zero.name]
        del ids[0]
        return ids if 0 in unused else ids | {0: namesakes[0] if namesakes else max(ids) + 1}
    shift = max(1 - min(ids, default=1), 0)
    return {each: each + shift for each in ids}


def _is_placeholder(zero: Class, others: Sequence[Class]) -> bool:
    """Roboflow gives id 0 to the parent of all classes, and labelme to the background."""
    is_parent = zero.supercategory != zero.name and all(each.supercategory == zero.name for each in others)
    return is_parent or is_background(zero.name)


def _aligned(classes: Sequence[Class], new_ids: dict[int, int], existing: Sequence[Class]) -> dict[int, int]:
    """A class that the folder knows keeps the id it has there, and a new one takes an id that is free."""
    if not existing:
        return new_ids
    names = {each.id: each.name for each in existing}
    by_name = {each.name: each.id for each in reversed(existing)}
    next_free = max(*names, *new_ids.values()) + 1
    aligned = {}
    for each in classes:
        wanted = new_ids[each.id]
        if names.get(wanted) != each.name:
            wanted = by_name.get(each.name, next_free if wanted in names else wanted)
            next_free += wanted == next_free
        aligned[each.id] = wanted
    return aligned


def are_related(first: Classes, second: Classes) -> bool:
    """Whether two sets of classes can be of one dataset: they share at least half of the shorter's names."""
    for feature in first.keys() & second.keys():
        ours, theirs = ({each.name for each in classes[feature]} for classes in (first, second))
        if 2 * len(ours & theirs) < min(len(ours), len(theirs)):
            return False
    return True


def joined(first: Sequence[Class], second: Sequence[Class]) -> list[Class]:
    """The classes of both, by id."""
    by_id: dict[int, Class] = {}
    for each in (*first, *second):
        known = by_id.setdefault(each.id, each)
        if known.name != each.name:
            raise InputError(f"class {each.id} is {known.name!r} in one and {each.name!r} in the other")
        by_id[each.id] = msgspec.structs.replace(known, source_ids=tuple(sorted({*known.source_ids, *each.source_ids})))
    return sorted(by_id.values(), key=lambda each: each.id)


@dataclasses.dataclass(frozen=True)
class _Relabelling:
    """The written id and the name for each of the source's ids."""

    ids: dict[int, int]
    names: dict[int, str]

    def __call__(self, value: Any) -> Any:
        if isinstance(value, Instances) and value.labels is not None:
            labels = value.labels.tolist()
            texts = np.array([self.names[label] for label in labels], object)
            return value.replace(labels=np.array([self.ids[label] for label in labels], np.int64), texts=texts)
        if isinstance(value, Panoptic):
            return Panoptic(self(value.category), value.instance)
        if isinstance(value, LabelMap):
            is_unchanged = all(old == new for old, new in self.ids.items())
            return value if is_unchanged else LabelMap(segments.replaced(value.array, self.ids), ignore=value.ignore)
        return [self.ids[label] for label in value] if np.ndim(value) else self.ids[value]


@dataclasses.dataclass(frozen=True)
class _Relabel:
    relabellings: dict[str, _Relabelling]

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        relabelled = {}
        for name, relabel in self.relabellings.items():
            if (value := sample.get(name)) is not None:
                try:
                    relabelled[name] = relabel(value)
                except KeyError as error:
                    raise InputError(f"{name}: class {error} is not among the dataset's classes.") from None
        return sample.replace(relabelled)
