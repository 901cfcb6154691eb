"""A folder for each class, or images with no labels."""

import collections
import dataclasses

from pixrec import features
from pixrec.errors import InputError
from pixrec.formats import class_files, pairing, splits
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, folder_of, samples, stem_of
from pixrec.formats.source import Item, Listing, Loader, Scanner
from pixrec.formats.text_files import class_name
from pixrec.values import Sample

_UNLABELLED = "unlabelled"


class ImageFolder(Format):
    """CLASS/*.jpg or SPLIT/CLASS/*.jpg. Classes count from 0 in sorted order. See `Format` for the arguments."""

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        """None if there are files that may be annotations: the labels in those must not be lost unseen."""
        images = folder.ending(*IMAGE_SUFFIXES)
        if any(
            not class_files.is_class_file(file) for file in folder.ending(".json", ".jsonl", ".xml", ".csv", ".tsv")
        ):
            return []
        texts = {stem_of(file) for file in samples(folder.ending(".txt"))}
        return [] if texts and any(stem_of(image) in texts for image in images) else images[:1]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        folder = inputs.images
        images = folder.ending(*IMAGE_SUFFIXES)
        places = _places({folder_of(image) for image in images}, inputs.split_of())
        known = {} if self.classes is None else class_files.given_classes(self.classes).names
        classes = class_files.numbered({place.name for place in places.values() if place.name}, known, 0)
        labels = {each.name: each.id for each in classes}
        items = collections.defaultdict(list)
        top = folder.path("")
        for image in images:
            place = places[folder_of(image)]
            items[place.split].append(Item(image[place.start :], (top + image,), labels.get(place.name)))
        written = splits.chosen(items, self.split)
        if not written:
            raise InputError(f"Found no images in {folder.root}.")
        if len(images) < len(folder.files):
            for file in sorted(set(folder.visible).difference(images).union(folder.hidden)):
                scanner.note(next(iter(written)), "noted", "file ignored: hidden, or not an image", file)
        if not any(place.name for place in places.values()):
            return Listing(features.Schema([features.Image()]), written, _load, description="images with no labels")
        schema = features.Schema([features.Image(), features.ClassLabel()])
        return Listing(schema, written, _load, {"label": classes}, description="class folders", label_of=_label_of)


@dataclasses.dataclass(frozen=True)
class _Place:
    split: str
    name: str
    """The class; empty for none."""
    start: int
    """Where, in an image's path, its key begins."""


def _places(folders: set[str], default_split: str) -> dict[str, _Place]:
    parts = {folder: folder.split("/") if folder else [] for folder in folders}
    depth = _wrappers(list(parts.values()), until_split=True)
    tops = {each[depth] if len(each) > depth else "" for each in parts.values()}
    # A class may be called train, so folders are splits only if all are, or if two of them can be nothing else.
    named = {top for top in tops if splits.split_named(top)}
    has_splits = len(named) > 1 or len(set(map(splits.split_in, tops)) - {None}) == len(tops)
    groups = collections.defaultdict(list)
    for folder, its_parts in parts.items():
        groups["".join(its_parts[depth : depth + 1]) if has_splits else ""].append(folder)
    names = {top: splits.split_in(top) or splits.as_split_name(top) or _UNLABELLED for top in groups}
    if len(set(names.values())) < len(names):
        names = {top: splits.as_split_name(top) or _UNLABELLED for top in groups}

    starts = {top: _wrappers([parts[each] for each in its], until_split=False) for top, its in groups.items()}
    below = {top: {each: "".join(parts[each][starts[top] :][:1]) for each in its} for top, its in groups.items()}
    sure = {name for found in below.values() if len(set(found.values()) - {""}) > 1 for name in found.values()}
    places = {}
    for top, found in below.items():
        start, distinct = starts[top], set(found.values())
        # A split's one folder is a class, unless it is called something like images.
        if len(distinct) == 1 and (only := min(distinct)) not in sure:
            if not has_splits or start <= depth or _is_wrapper(only):
                found, start = dict.fromkeys(found, ""), start + bool(only)
        elif not sure and "" in distinct:
            found = dict.fromkeys(found, "")
        is_labelled = any(found.values())
        for folder, name in found.items():
            split = names[top] if has_splits else default_split
            # Trainers would take a missing label for -1, so loose images get a split of their own.
            is_loose = is_labelled and not name
            skipped = 0 if is_loose else sum(len(part) + 1 for part in parts[folder][:start])
            places[folder] = _Place(_UNLABELLED if is_loose else split, class_name(name), skipped)
    return places


def _is_wrapper(name: str) -> bool:
    return pairing.is_role(name) or splits.split_in(name) is not None or name.lower() == "unknown"


def _wrappers(paths: list[list[str]], *, until_split: bool) -> int:
    """How many leading folders all paths share, as an unpacked archive has them. The last folder never counts."""
    depth = 0
    while paths and all(len(path) > depth + 1 for path in paths) and len({path[depth] for path in paths}) == 1:
        if until_split and splits.split_named(paths[0][depth]):
            break
        depth += 1
    return depth


def _label_of(item: Item) -> int | None:
    label: int | None = item.data
    return label


def _load(item: Item, loader: Loader) -> Sample:
    return Sample(image=loader.image(item.files[0])[0], label=item.data)
