"""YOLO's text files, in the layouts of Ultralytics and of darknet."""

import collections
import dataclasses
import re
from typing import Any

from pixrec import limits
from pixrec.errors import InputError, about
from pixrec.formats import class_files, pairing, shapes, splits, yolo_rows
from pixrec.formats.base import Format, Inputs
from pixrec.formats.class_files import ClassFile
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, folder_of, listed, samples, stem_of
from pixrec.formats.source import Item, Listing, Scanner
from pixrec.formats.text_files import read_lines, read_yaml
from pixrec.values import Skeleton

_ROW = re.compile(rb"\d+(\.0*)?([ \t,]+[-+\d.eE]+){4}")
_YAML_KEY = re.compile(rb"""(^|[\r\n{,])\s*["']?(names|nc)["']?\s*:""")
_YAML_SPLITS = ("train", "val", "valid", "validation", "test", "minival")


class Yolo(Format):
    """A text file of boxes, polygons or poses for each image. The input is the folder, or its YAML file."""

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        rows = [file for file in samples(folder.ending(".txt"), 20) if _ROW.match(folder.head(file, 256))]
        return _descriptions(folder) + folder.ending(".data")[: len(folder.ending(".names"))] + samples(rows, 1)

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        path, description = _description(inputs)
        folder = inputs.labels or inputs.root
        images = pairing.pictures(inputs)
        files, lists = _text_files(folder, images)
        pairs = pairing.pair(files, images)
        pairs.orphans = [file for file in pairs.orphans if _ROW.match(folder.head(file, 256))]
        if not pairs.labels and not pairs.orphans:
            raise InputError(f"Found no YOLO label files in {folder.root}. Pass their folder as --labels.")
        pairing.check_paired(pairs, inputs)
        inputs = dataclasses.replace(inputs, annotations=folder)
        written = self._splits(description, lists, images, pairs, inputs, scanner)
        pairing.note_unpaired(pairs, written, inputs, scanner)

        known = self._classes(description, path, inputs, next(iter(written)), scanner)
        with about(path):
            skeleton, dimensions = _skeleton(description)
        parser = yolo_rows.Parser(frozenset(known.names), known.origin, skeleton.names if skeleton else (), dimensions)
        paired = list(pairs.labels.values())
        drawings = dict(zip(paired, scanner.map(shapes.lenient(parser), list(map(folder.path, paired))), strict=True))
        items: dict[str, list[Item]] = {split: [] for split in written}
        for split, image, key, drawing in shapes.on_images(written, pairs, drawings, scanner):
            items[split].append(
                shapes.item_of(key, (inputs.images.path(image),), drawing, pairs.problems.get(image, ""))
            )
        # Without names, 0 is taken for a class even if no row has it, so that ids never depend on the rows.
        names = known.names or {0: "0"} | {int(name): name for each in drawings.values() for name in each.names}
        return shapes.listing_of(items, list(drawings.values()), names, "YOLO", by_id=True, skeleton=skeleton)

    def _classes(
        self, description: dict[str, Any], path: str, inputs: Inputs, split: str, scanner: Scanner
    ) -> ClassFile:
        if self.classes is not None:
            return class_files.given_classes(self.classes)
        found = class_files.found_classes(inputs)
        if description.get("names") and not (isinstance(description["names"], str) and found):
            found.insert(0, ClassFile(class_files.names_in(description["names"], path), origin=path))
        if not found:
            scanner.note(split, "noted", "classes have no names", split, "they are named by id. Pass --classes.")
            return ClassFile()
        for other in found[1:]:
            if other.names != found[0].names:
                detail = f"{found[0].origin} is used. Pass --classes to pick."
                scanner.note(split, "noted", "class list that disagrees with another", other.origin, detail)
        return found[0]

    def _splits(
        self,
        description: dict[str, Any],
        lists: list[str],
        images: list[str],
        pairs: pairing.Pairs,
        inputs: Inputs,
        scanner: Scanner,
    ) -> dict[str, list[str]]:
        entries = {
            name: description[name] for name in _YAML_SPLITS if description.get(name) not in (None, "", "null", "~")
        }
        sets: dict[str, set[str]] = collections.defaultdict(set)
        missing: list[tuple[str, str]] = []
        for name, entry in entries.items():
            for each in entry if isinstance(entry, list) else [entry]:
                if not isinstance(each, str):
                    raise InputError(f"In the YAML file, {name} must be a path or a list of paths.")
                sets[name] |= _images_at(each, images, inputs, missing, name)
        for file in () if entries else lists:
            name = splits.split_in(stem_of(file)) or ""
            sets[name] |= _images_listed(inputs.root.path(file), inputs, missing, name)
        if not any(sets.values()):
            return splits.chosen(pairing.by_folder(images, pairs, inputs), self.split)
        # YAML files often say valid for a folder called val, or leave the test folder out.
        for found, members in pairing.by_folder(sorted(set(images).difference(*sets.values())), pairs, inputs).items():
            name = next((each for each in sets if splits.same_split(each, found)), found)
            if not sets.get(name) and splits.split_of_folder(folder_of(members[0])):
                sets[name] = set(members)
        written = pairing.from_lists({n: each for n, each in sets.items() if each}, images, self.split, scanner)
        for name in (name for name, members in sets.items() if not members and self.split is None):
            scanner.note(
                next(iter(written)), "noted", "split whose images are not here", name, str(entries.get(name, ""))
            )
        for name, line in missing:
            if name in written:
                scanner.note(name, "dropped", "listed image that is missing", line)
        return written


def _descriptions(folder: Folder) -> list[str]:
    return [file for file in folder.ending(".yaml", ".yml")[:100] if _YAML_KEY.search(folder.head(file))]


def _description(inputs: Inputs) -> tuple[str, dict[str, Any]]:
    """The dataset's YAML file and its content, if it has one."""
    is_given = inputs.is_file and inputs.annotations.ending(".yaml", ".yml")
    for folder in (inputs.annotations, inputs.root):
        if files := folder.files if is_given else _descriptions(folder):
            depth = min(file.count("/") for file in files)
            contents = {file: read_yaml(folder.path(file)) for file in files if file.count("/") == depth}
            (file, content), *others = contents.items()
            if not isinstance(content, dict):
                raise InputError(f"{folder.path(file)} must have keys such as names, train and val.")
            if any(_essence(other) != _essence(content) for _, other in others):
                raise InputError(
                    f"{folder.root} has several YAML files. Pass --input= one of {listed(list(contents))}."
                )
            return folder.path(file), content
    return "", {}


def _essence(content: Any) -> list[Any]:
    """What two files must agree on. Only what is flat is compared, since aliases can nest without end."""
    parts = [content.get(key) if isinstance(content, dict) else None for key in ("names", *_YAML_SPLITS)]
    parts = [list(part.values()) if isinstance(part, dict) else part for part in parts]
    return [[each for each in part if isinstance(each, str)] if isinstance(part, list) else part for part in parts]


def _text_files(folder: Folder, images: list[str]) -> tuple[list[str], list[str]]:
    """The label files, and the files that list a split's images."""
    stems = {stem_of(image) for image in images}
    files = [file for file in folder.ending(".txt") if stem_of(file) in stems or not class_files.is_class_file(file)]
    lists = [
        file
        for file in files
        if stem_of(file) not in stems
        and splits.split_in(stem_of(file))
        and (folder.head(file, 1024).splitlines() or [b""])[0]
        .strip()
        .lower()
        .decode(errors="replace")
        .endswith(IMAGE_SUFFIXES)
    ]
    # Other folders of text files, such as predictions, are not what a trainer would read.
    return [file for file in files if "/labels/" in f"/{file.lower()}"] or files, lists


def _images_at(entry: str, images: list[str], inputs: Inputs, missing: list[tuple[str, str]], split: str) -> set[str]:
    """The images in a folder or a list that the YAML names. Its paths are often of another machine."""
    if entry.lower().endswith(".txt"):
        (match,) = inputs.root.match([entry])
        return _images_listed(match.path, inputs, missing, split) if match.path else set()
    parts = [part for part in pairing.plain(entry).replace("\\", "/").split("/") if part not in ("", ".", "..")]
    top = pairing.plain("/".join(inputs.images.root.split("/")[-2:]))
    paths = {each: f"/{pairing.plain(each)}/" for each in set(map(folder_of, images))}
    for start in range(len(parts)):
        # That "images" ends valid/images does not make train/images the same folder.
        if start and all(map(pairing.is_role, parts[start:])) and splits.split_in(*parts[:start]):
            break
        ending = "/" + "/".join(parts[start:]) + "/"
        found = {each for each, path in paths.items() if path.startswith(ending)}
        found = found or {each for each, path in paths.items() if ending in path}
        if found := found or {
            each for each, path in paths.items() if f"/{top}{path}".replace("//", "/").endswith(ending)
        }:
            return {image for image in images if folder_of(image) in found}
    return set()


def _images_listed(path: str, inputs: Inputs, missing: list[tuple[str, str]], split: str) -> set[str]:
    lines = list(dict.fromkeys(read_lines(path)))
    matches = inputs.images.match(lines)
    missing += [(split, line) for line, match in zip(lines, matches, strict=True) if not match.path]
    return {match.path.removeprefix(inputs.images.path("")) for match in matches if match.path}


def _skeleton(description: dict[str, Any]) -> tuple[Skeleton | None, int]:
    if not description.get("kpt_shape"):
        return None, 0
    try:
        count, dimensions = map(int, description["kpt_shape"])
        flip = tuple(map(int, description.get("flip_idx") or ()))
    except TypeError, ValueError:
        count, dimensions, flip = 0, 0, ()
    if not 0 < count <= limits.MAX_KEYPOINTS or dimensions not in (2, 3):
        raise InputError(f"kpt_shape must be [keypoints, 2 or 3], with at most {limits.MAX_KEYPOINTS:,} keypoints.")
    if flip and sorted(flip) != list(range(count)):
        raise InputError(f"flip_idx must hold each of 0 to {count - 1} once.")
    given = description.get("kpt_names")
    names = next(iter(given.values()), None) if isinstance(given, dict) else given
    is_named = isinstance(names, list) and len({each for each in names if isinstance(each, str)}) == len(names) == count
    return Skeleton(tuple(names if is_named and names else map(str, range(count))), flip=flip), dimensions
