"""Keeps, drops, renames and merges classes."""

import dataclasses
import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from pixrec import features
from pixrec.datasets.classes import ids_from_one
from pixrec.datasets.settings import Settings
from pixrec.errors import InputError
from pixrec.formats import Class, Item, Listing, Loader, Scanner, segments
from pixrec.formats.source import CLASS_LISTS, is_background
from pixrec.values import Instances, LabelMap, Panoptic, Sample


def apply(listing: Listing, settings: Settings, scanner: Scanner) -> Listing:
    """Renames first, so `keep_classes` may use either name. If a class goes, the rest are numbered without gaps."""
    _check_names(listing, settings)
    classes: dict[str, list[Class]] = {}
    new_ids = {}
    # Objects take the ids of the panoptic classes, so that the two still agree.
    for name in sorted(listing.classes, key=lambda name: name != "panoptic"):
        old, spec = listing.classes[name], listing.schema[name]
        if isinstance(spec, features.Objects):  # A placeholder that would not be written must not get a number.
            written = ids_from_one(old, listing.unused_classes.get(name, frozenset()))
            old = [each for each in old if each.id in written]
        groups = _groups(old, settings, keeps_background=isinstance(spec, features.SemanticMask))
        if not groups:
            raise InputError(f"No class of {name} is left. Check --keep_classes and --drop_classes.")
        if len(groups) == len({each.name for each in old}):
            ids = {new_name: members[0].id for new_name, members in groups.items()}
        else:
            is_from_one = isinstance(spec, features.Objects | features.PanopticMask)
            has_background = any(each.id == 0 and is_background(each.name) for each in next(iter(groups.values())))
            ids = {new_name: at for at, new_name in enumerate(groups, int(is_from_one and not has_background))}
            shared: dict[str, int] = {each.name: each.id for each in classes.get("panoptic", ())}
            ids = shared if name == "objects" and shared.keys() >= ids.keys() else ids
        classes[name] = [_merged(ids[new_name], new_name, members) for new_name, members in groups.items()]
        new_ids[name] = {each.id: ids[new_name] for new_name, members in groups.items() for each in members}

    unused = {
        name: frozenset(new_ids[name].values()) - {new for old, new in new_ids[name].items() if old not in its_unused}
        for name, its_unused in listing.unused_classes.items()
        if name in new_ids
    }
    splits = listing.splits
    if "label" in new_ids and listing.label_of is not None:
        splits = {split: _kept(items, listing, new_ids["label"], split, scanner) for split, items in splits.items()}
    backgrounds = frozenset(
        name for name, its in classes.items() if any(e.id == 0 and is_background(e.name) for e in its)
    )
    stuff = frozenset(each.id for each in classes.get("panoptic", ()) if each.is_thing is False)
    return listing.then(_Edit(new_ids, backgrounds, stuff), classes=classes, unused_classes=unused, splits=splits)


def _check_names(listing: Listing, settings: Settings) -> None:
    renames = settings.rename_classes or {}
    known = sorted({each.name for classes in listing.classes.values() for each in classes})
    asked = [*renames, *(set(settings.keep_classes or ()).union(settings.drop_classes or ()) - set(renames.values()))]
    for name in sorted(set(asked).difference(known)):
        guesses = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {guesses[0]!r}?" if guesses else f"It has: {', '.join(known[:30]) or 'none'}."
        raise InputError(f"The dataset has no class {name!r}. {hint}")


def _groups(classes: Sequence[Class], settings: Settings, *, keeps_background: bool) -> dict[str, list[Class]]:
    """The classes that stay, by their new name, in the order of `keep_classes` or else of their ids."""
    renames, drop = settings.rename_classes or {}, set(settings.drop_classes or ())
    keep = {name: at for at, name in enumerate(settings.keep_classes or ())}
    ranked = []
    for each in classes:
        name = renames.get(each.name, each.name)
        is_needed = keeps_background and each.id == 0 and is_background(each.name)
        rank = -1 if is_needed else keep.get(name, keep.get(each.name)) if keep else 0
        if rank is not None and drop.isdisjoint((name, each.name)):
            ranked.append((rank, each.id, name, each))
    groups: dict[str, list[Class]] = {}
    for _, _, name, each in sorted(ranked, key=lambda row: row[:2]):
        groups.setdefault(name, []).append(each)
    return groups


def _merged(label: int, name: str, members: list[Class]) -> Class:
    source_ids = tuple(sorted({source_id for each in members for source_id in each.source_ids or (each.id,)}))
    is_thing = members[0].is_thing and all(each.is_thing for each in members)
    return msgspec.structs.replace(members[0], id=label, name=name, source_ids=source_ids, is_thing=is_thing)


def _kept(items: Sequence[Item], listing: Listing, ids: Mapping[int, int], split: str, scanner: Scanner) -> list[Item]:
    assert listing.label_of is not None
    kept = [item for item in items if (label := listing.label_of(item)) is None or label in ids]
    if len(kept) < len(items):
        scanner.note(split, "noted", "images of dropped classes left out", split, f"{len(items) - len(kept):,} images")
    return kept


@dataclasses.dataclass(frozen=True)
class _Edit:
    """The step that gives a sample's labels their new ids.

    Attributes:
        ids: For each feature, the new id of each class that stays.
        backgrounds: The features in which 0 is the background, which is what the pixels of dropped classes become.
        stuff: The new panoptic classes that have no instances.
    """

    ids: dict[str, dict[int, int]]
    backgrounds: frozenset[str]
    stuff: frozenset[int]

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        owners = {name: name for name in self.ids} | dict.fromkeys(
            CLASS_LISTS if "objects" in self.ids else (), "objects"
        )
        return sample.replace({name: self._edited(sample[name], of) for name, of in owners.items() if name in sample})

    def _edited(self, value: Any, name: str) -> Any:
        ids = self.ids[name]
        if isinstance(value, Instances) and value.labels is not None:
            kept = value[np.array([label in ids for label in value.labels.tolist()], bool)]
            return kept.replace(labels=np.array([ids[each] for each in value.labels.tolist() if each in ids], np.int64))
        if isinstance(value, Panoptic):
            runs = segments.Runs(value.category.array)
            labels = [ids.get(each, 0) for each in runs.present]
            has_instances = runs.painted([int(bool(label) and label not in self.stuff) for label in labels])
            return Panoptic.of(runs.painted(labels), value.instance.array * has_instances)
        if isinstance(value, LabelMap):
            runs, rest = segments.Runs(value.array), 0 if name in self.backgrounds else value.ignore
            labels = [each if each == value.ignore else ids.get(each, rest) for each in runs.present]
            return LabelMap(runs.painted(labels), ignore=value.ignore)
        if np.ndim(value):
            return sorted({ids[each] for each in value if each in ids})
        if value not in ids:
            raise InputError("its class is dropped. Pass --on_error=skip to leave such images out.")
        return ids[value]
