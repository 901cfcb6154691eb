"""Formats in which one file lists many images by name."""

from collections.abc import Callable, Iterable, Sequence

from pixrec.errors import InputError
from pixrec.formats import pairing, shapes, splits
from pixrec.formats.base import Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, Match, stem_of
from pixrec.formats.shapes import Drawing
from pixrec.formats.source import Item, Scanner
from pixrec.records import storage


def items_of(
    files: Sequence[str],
    parse: Callable[[str], Iterable[tuple[str, Drawing]]],
    inputs: Inputs,
    wanted: str | None,
    scanner: Scanner,
) -> tuple[dict[str, list[Item]], list[Drawing]]:
    """The items of each split, and all drawings. `parse` gives each image's split, or "" if it does not say."""
    suffixes = {file[file.rfind(".") :].lower() for file in files}
    files = splits.with_siblings(files, inputs.annotations.ending(*suffixes))
    by_split, left_out = splits.of_files(files, inputs.split_of())
    entries: dict[str, dict[str, tuple[str, Drawing, Match]]] = {}
    for file_split, its_files in by_split.items():
        for path in map(inputs.annotations.path, its_files):
            drawings: dict[str, list[Drawing]] = {}
            for split, drawing in parse(path):
                drawings.setdefault(splits.as_split_name(split) or file_split, []).append(drawing)
            for split, its_drawings in drawings.items():
                matches = _matches([each.image for each in its_drawings], inputs, path, split)
                for drawing, match in zip(its_drawings, matches, strict=True):
                    entry = (path, drawing, match)
                    if (
                        first := entries.setdefault(split, {}).setdefault(match.path or drawing.image, entry)
                    ) is not entry:
                        raise InputError(
                            f"{drawing.image} is listed in {first[0]} and again in {path}. "
                            "List each image once, or pass one file as --input."
                        )
    items: dict[str, list[Item]] = {}
    top = inputs.images.path("")
    for split, its_entries in splits.chosen(entries, wanted).items():
        are_distinct = len({drawing.image for _, drawing, _ in its_entries.values()}) == len(its_entries)
        for place, (_, drawing, match) in its_entries.items():
            key = drawing.image if are_distinct else place.removeprefix(top)
            items.setdefault(split, []).append(
                shapes.item_of(key, (match.path,) if match.path else (), drawing, match.problem)
            )
            if not match.is_exact:
                scanner.note(split, "repaired", "image found under another path", key, place.removeprefix(top))
    first_split = next(iter(items), splits.DEFAULT_SPLIT)
    for file in left_out:
        scanner.note(first_split, "noted", "annotation file left out; pass it as --input to convert it", file)
    for image in () if inputs.is_file else pairing.pictures(inputs):
        if not any(top + image in its_entries for its_entries in entries.values()):
            scanner.note(first_split, "noted", "image that no annotation file lists, left out", image)
    return items, [drawing for its_entries in entries.values() for _, drawing, _ in its_entries.values()]


def _matches(names: list[str], inputs: Inputs, path: str, split: str) -> list[Match]:
    """Tables often give an image's id, which is its file name without the suffix."""
    images: Folder = inputs.images
    if bare := {name for name in names if not name.partition("?")[0].lower().endswith(IMAGE_SUFFIXES)}:
        suffixes = {stem_of(image): image[image.rfind(".") :] for image in reversed(pairing.pictures(inputs))}
        names = [
            name + suffixes.get(name.replace("\\", "/").rpartition("/")[2], "") if name in bare else name
            for name in names
        ]
    return images.match(names, near=storage.parent(path), split=split)
