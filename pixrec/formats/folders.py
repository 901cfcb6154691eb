"""A folder for each class, or images with no labels."""

import collections
import dataclasses
import re

from pixrec import features
from pixrec.errors import InputError
from pixrec.formats import class_files, pairing, split_lists, splits
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, folder_of, samples, stem_of
from pixrec.formats.source import Item, Listing, Loader, Scanner
from pixrec.formats.text_files import class_name, read_lines
from pixrec.values import Sample

_UNLABELLED = "unlabelled"
_TEXT_TABLE = re.compile(rb"[^\r\n]*\.(jpe?g|png|bmp)([ \t,]+\S|\r?\n\d+\s)", re.IGNORECASE)
"""An image's name with more after it, as in the text files of Keras YOLO and WIDER FACE."""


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
        texts = samples(folder.ending(".txt"))
        stems = set(map(stem_of, texts))
        if stems and any(stem_of(image) in stems for image in images):
            return []
        has_table = any(_TEXT_TABLE.match(folder.head(file, 1024)) for file in texts)
        is_labelled = has_table and any(each.name for each in _places(set(map(folder_of, images)), "").values())
        return [] if has_table and not is_labelled else images[:1]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        folder = inputs.images
        images = folder.ending(*IMAGE_SUFFIXES)
        places = _places({folder_of(image) for image in images}, inputs.split_of())
        known = {} if self.classes is None else class_files.given_classes(self.classes).names
        classes = class_files.numbered({place.name for place in places.values() if place.name}, known, 0)
        labels = {each.name: each.id for each in classes}
        items = collections.defaultdict(list)
        top = folder.path("")
        tabled = _tabled_classes(folder, images, labels)

        def item_of(image: str) -> Item:
            place = places[folder_of(image)]
            return Item(image[place.start :], (top + image,), labels.get(place.name, tabled.get(image)))

        if listed := split_lists.from_files(images, {}, inputs, self.split, scanner):
            written = {split: list(map(item_of, its_images)) for split, its_images in listed.items()}
        else:
            for image in images:
                items[places[folder_of(image)].split].append(item_of(image))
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


def _tabled_classes(folder: Folder, images: list[str], labels: dict[str, int]) -> dict[str, int]:
    """Tiny ImageNet keeps its validation images in one folder, and their classes in lines of "image class"."""
    files = [file for file in folder.ending(".txt") if splits.split_in(stem_of(file))]
    index = split_lists.Index(images if files else ())
    return {
        found[0]: labels[fields[1]]
        for file in files
        if _TEXT_TABLE.match(folder.head(file, 1024))
        for fields in map(str.split, read_lines(folder.path(file)))
        if len(fields) > 1 and fields[1] in labels and len(found := index.named_by(fields[0])) == 1
    }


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
    has_siblings = len(set(map(splits.pattern_of, tops))) < len(set(map(str.lower, tops)))
    has_splits = len(named) > 1 or has_siblings or len(set(map(splits.split_in, tops)) - {None}) == len(tops)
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
            if not has_splits or start <= depth or only == top or _is_wrapper(only):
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
